// SPDX-License-Identifier: GPL-2.0-only
/* Handlers for the patch's hooks. All run with interrupts off, and only traps in NMIs. */
#include <linux/cgroup.h>
#include <linux/fs.h>
#include <linux/kutrace.h>

#include "calls.h"
#include "hooks.h"
#include "memory.h"
#include "recorder.h"
#include "tasks.h"
#include "watch.h"

void kt_describe_current(struct kt_block_header *header)
{
	header->tid = current->pid;
	header->context = kt_current_context();
	if (kt_classes_off & KT_CLASS_INTERRUPTS)
		return;
	if (in_serving_softirq())
		header->flags |= KT_BLOCK_IN_SOFTIRQ;
	if (in_hardirq())
		header->flags |= KT_BLOCK_IN_IRQ;
}

static void on_syscall_enter(struct pt_regs *regs, int nr)
{
	if (!kt_try_record_call(KT_EV_CALL, nr, kt_call_arg(regs, false, 0)))
		kt_record_call_slowly(regs, nr, false);
}

static void on_compat_enter(struct pt_regs *regs, int nr)
{
	if (!kt_try_record_call(KT_EV_COMPAT_CALL, nr, kt_call_arg(regs, true, 0)))
		kt_record_call_slowly(regs, nr, true);
}

static void on_syscall_exit(struct pt_regs *regs)
{
	kt_record_return(kt_call_result(regs));
}

static void on_exit_work_enter(void)
{
	kt_record(KT_EV_EXIT_WORK_ENTER, 0);
}

static void on_exit_work_exit(void)
{
	kt_record(KT_EV_EXIT_WORK_EXIT, 0);
}

static void on_trap_enter(struct pt_regs *regs, unsigned int vector)
{
	unsigned int trap = kt_trap_number(vector);

	if (unlikely(kt_trap_is_unmaskable(regs, vector))) {
		kt_record_nmi(KT_EV_TRAP + trap, kt_mode_of(regs));
		return;
	}
	if (trap == KT_TRAP_PAGE_FAULT)
		kt_fault_begins();
	kt_record(KT_EV_TRAP + trap, kt_mode_of(regs));
}

static void on_trap_exit(struct pt_regs *regs, unsigned int vector)
{
	unsigned int trap = kt_trap_number(vector);
	u32 arg = kt_mode_of(regs);

	if (unlikely(kt_trap_is_unmaskable(regs, vector))) {
		kt_record_nmi(KT_EV_TRAP_EXIT + trap, arg);
		return;
	}
	if (trap == KT_TRAP_PAGE_FAULT)
		arg |= kt_fault_ends();
	kt_record(KT_EV_TRAP_EXIT + trap, arg);
}

static void on_irq_enter(struct pt_regs *regs, unsigned int vector)
{
	kt_record(KT_EV_IRQ + KT_IRQ_SLOT(vector), kt_mode_of(regs));
}

static void on_irq_exit(struct pt_regs *regs, unsigned int vector)
{
	kt_record(KT_EV_IRQ_EXIT + KT_IRQ_SLOT(vector), kt_mode_of(regs));
}

static void on_sched_enter(void)
{
	kt_record(KT_EV_SCHED, 0);
}

static void (*sched_enter_extra)(void);
static bool sched_enter_is_set;

static void on_sched_enter_with_extra(void)
{
	typeof(sched_enter_extra) extra = READ_ONCE(sched_enter_extra);

	on_sched_enter();
	if (extra)
		extra();
}

/* The thread may have gone to sleep before the ring's oldest event. */
static void on_sched_exit(void)
{
	kt_record(KT_EV_SCHED_EXIT, kt_current_context());
}

static void on_throttle(struct cgroup *cgrp, int cpu, bool throttled)
{
	u64 id = cgroup_id(cgrp);

	kt_record_payload(throttled ? KT_EV_THROTTLE : KT_EV_UNTHROTTLE, cpu, &id, sizeof(id));
	kt_watch_throttle(cgrp, cpu, throttled);
}

static void on_swapin_enter(void)
{
	kt_record(KT_EV_SWAPIN_ENTER, 0);
}

static void on_swapin_exit(void)
{
	kt_record(KT_EV_SWAPIN_EXIT, 0);
}

static void on_ioctl(struct file *file, unsigned int cmd)
{
	kt_record_ioctl(file, cmd);
}

/* The hooks leave nothing to tracepoints that probes.c does not take. */
struct class_probe kt_hook_probes[1];

#define set_hook(name, installed) static_call_update(kutrace_##name, (installed) ? on_##name : NULL)

static void set_sched_enter(bool installed)
{
	void (*handler)(void) = sched_enter_extra ? on_sched_enter_with_extra : on_sched_enter;

	sched_enter_is_set = installed;
	static_call_update(kutrace_sched_enter, installed ? handler : NULL);
}

int kt_hooks_at_sched_enter(void (*also)(void))
{
	WRITE_ONCE(sched_enter_extra, also);
	set_sched_enter(sched_enter_is_set);
	return 0;
}

int kt_hooks_set(struct kt_sources on)
{
	set_hook(syscall_enter, on.entries & KT_CLASS_SYSCALLS);
	set_hook(compat_enter, on.entries & KT_CLASS_SYSCALLS);
	set_hook(ioctl, on.entries & KT_CLASS_SYSCALLS);
	set_hook(syscall_exit, on.exits & KT_CLASS_SYSCALLS);
	set_hook(exit_work_enter, on.entries & KT_CLASS_SYSCALLS);
	set_hook(exit_work_exit, on.exits & KT_CLASS_SYSCALLS);
	set_hook(trap_enter, on.entries & KT_CLASS_FAULTS);
	set_hook(trap_exit, on.exits & KT_CLASS_FAULTS);
	set_hook(swapin_enter, on.entries & KT_CLASS_FAULTS);
	set_hook(swapin_exit, on.exits & KT_CLASS_FAULTS);
	set_hook(irq_enter, on.entries & KT_CLASS_INTERRUPTS);
	set_hook(irq_exit, on.exits & KT_CLASS_INTERRUPTS);
	set_sched_enter(on.entries & KT_CLASS_CORE);
	set_hook(sched_exit, on.exits & KT_CLASS_CORE);
	set_hook(throttle, on.entries & KT_CLASS_CORE);
	return 0;
}

void kt_hooks_remove(void)
{
	kt_hooks_set((struct kt_sources){});
	/* A thread can be preempted between the key and the call, but not inside a handler. */
	synchronize_rcu();
}

void kt_hooks_enable(void)
{
	static_branch_enable(&kutrace_key);
}

void kt_hooks_disable(void)
{
	static_branch_disable(&kutrace_key);
}
