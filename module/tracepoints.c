// SPDX-License-Identifier: GPL-2.0-only
/*
 * hooks.c for a kernel without the patch: the same events, as far as tracepoints give them.
 * format/unseen.c lists what they do not.
 */
#include <linux/file.h>
#include <linux/moduleparam.h>
#include <linux/seccomp.h>
#include <linux/signal.h>
#include <linux/uaccess.h>
#include <trace/events/signal.h>
#include <trace/events/syscalls.h>
#include <asm/irq_regs.h>
#include <asm/unistd.h>

#include "calls.h"
#include "fault_counters.h"
#include "hooks.h"
#include "recorder.h"
#include "tasks.h"

/* Tells any user, through sysfs, which kind of module this is. */
static bool tracepoints = true;
static const struct kernel_param_ops constant_ops = {
	.set = param_set_bool_enable_only,
	.get = param_get_bool,
};
module_param_cb(tracepoints, &constant_ops, &tracepoints, 0444);
MODULE_PARM_DESC(tracepoints, "Always on: this module was built for a kernel without the patch");

/* The event that opens a block may be an interrupt's entry, so the header claims no interrupt. */
void kt_describe_current(struct kt_block_header *header)
{
	header->tid = current->pid;
	header->context = kt_current_context();
}

#define COMPAT_IOCTL 54 /* on i386 and on 32-bit Arm */

/* Another thread may replace the descriptor before the call looks it up. */
static void record_ioctl(const struct pt_regs *regs, bool compat)
{
	struct file *file = fget(*kt_call_arg(regs, compat, 0));

	if (!file)
		return;
	scoped_guard(irqsave)
		kt_record_ioctl(file, *kt_call_arg(regs, compat, 1));
	fput(file);
}

/*
 * The probes of system calls find interrupts on, and from Linux 6.13 preemption too. Each slow
 * path does the whole job and takes the probe's own arguments, so a fast one needs no stack frame.
 */
static noinline __noclone void enter_slowly(void *data, struct pt_regs *regs, long unused)
{
	bool compat = kt_call_is_compat(current);
	int nr = kt_call_number(regs);

	raw_local_irq_disable();
	kt_record_call_slowly(regs, nr, compat);
	raw_local_irq_enable();
	if (nr == (compat ? COMPAT_IOCTL : __NR_ioctl))
		record_ioctl(regs, compat);
}

/* seccomp and ptrace come before sys_enter, and a call that they refuse has only its sys_exit. */
static bool may_have_been_refused(void)
{
	return !raw_cpu_read(kt_main.call_ticks) &&
	       (seccomp_mode(&current->seccomp) || current->ptrace);
}

static noinline __noclone void exit_slowly(void *data, struct pt_regs *regs, long value)
{
	raw_local_irq_disable();
	if (may_have_been_refused())
		kt_record(kt_call_is_compat(current) ? KT_EV_COMPAT_CALL_ENDS : KT_EV_CALL_ENDS,
			  kt_call_number(regs));
	kt_record(value == (s32)value ? KT_EV_RETURN : KT_EV_WIDE_RETURN, value);
	raw_local_irq_enable();
}

/* Where Xen PV is possible, the usual way costs a no-op more. Its guests take the slow paths. */
#ifdef CONFIG_PARAVIRT_XXL
#define mask_interrupts native_irq_disable
#define unmask_interrupts native_irq_enable
#define can_mask_interrupts() (!boot_cpu_has(X86_FEATURE_XENPV))
#else
#define mask_interrupts raw_local_irq_disable
#define unmask_interrupts raw_local_irq_enable
#define can_mask_interrupts() true
#endif

static void on_sys_enter(void *data, struct pt_regs *regs, long nr)
{
	mask_interrupts();
	if (unlikely(kt_call_is_compat(current) || (int)nr == __NR_ioctl) ||
	    !kt_try_record_call(KT_EV_CALL, nr, kt_call_arg(regs, false, 0)))
		return enter_slowly(NULL, regs, nr);
	unmask_interrupts();
}

/* Unlike in kt_record_return(), one return may follow another. */
static void on_sys_exit(void *data, struct pt_regs *regs, long value)
{
	u64 ticks, elapsed;

	mask_interrupts();
	ticks = kt_counter_ticks();
	elapsed = ticks - raw_cpu_read(kt_main.call_ticks);
	if (unlikely(elapsed > KT_FOLD_MAX_TICKS))
		return exit_slowly(NULL, regs, value);
	if (value == (s8)value) {
		kt_fold_return(value, elapsed);
		raw_cpu_write(kt_main.call_ticks, 0);
	} else if (likely(value == (s32)value) && kt_has_room(ticks)) {
		kt_put_word(ticks, KT_EV_RETURN, value, 0);
	} else {
		return exit_slowly(NULL, regs, value);
	}
	unmask_interrupts();
}

/* A fault that may not sleep only jumps to its fixup, and so ends here too. */
static void on_page_fault(void *data, unsigned long address, struct pt_regs *regs,
			  unsigned long error_code)
{
	kt_record_anywhere(KT_EV_TRAP + KT_TRAP_PAGE_FAULT, kt_mode_of(regs));
	if (unlikely(in_nmi() || pagefault_disabled()))
		kt_record_anywhere(KT_EV_TRAP_EXIT + KT_TRAP_PAGE_FAULT, kt_mode_of(regs));
}

/* The end of a fault that fails in user mode. */
static void on_signal_generate(void *data, int signal, struct kernel_siginfo *info,
			       struct task_struct *task, int group, int result)
{
	bool is_for_fault = (signal == SIGSEGV || signal == SIGBUS) && info > SEND_SIG_PRIV &&
			    info->si_code > SI_USER && info->si_code < SI_KERNEL;

	if (is_for_fault && task == current && in_task())
		kt_record_anywhere(KT_EV_TRAP_EXIT + KT_TRAP_PAGE_FAULT, 0);
}

/* Only some interrupts, the timer's among them, publish their registers. */
static u32 interrupted_mode(void)
{
	const struct pt_regs *regs = get_irq_regs();

	return regs && !in_serving_softirq() ? kt_mode_of(regs) : 0;
}

static void on_vector_entry(void *data, int vector)
{
	kt_record(KT_EV_IRQ + KT_IRQ_SLOT(vector), interrupted_mode());
}

static void on_vector_exit(void *data, int vector)
{
	kt_record(KT_EV_IRQ_EXIT + KT_IRQ_SLOT(vector), 0);
}

/* This comes after each handler that an NMI is offered to. */
static void on_nmi_handler(void *data, void *handler, s64 ns, int handled)
{
	if (handled <= 0)
		return;
	kt_record_nmi(KT_EV_TRAP + KT_TRAP_NMI, clamp_t(s64, ns, 0, U32_MAX >> KT_NMI_AGE_SHIFT)
							<< KT_NMI_AGE_SHIFT);
	kt_record_nmi(KT_EV_TRAP_EXIT + KT_TRAP_NMI, 0);
}

static void (*sched_enter_extra)(void);

/*
 * The scheduler tells RCU as it begins: with interrupts off and, unlike at sched_switch, before it
 * locks the run queue. So does KVM, as it enters a guest.
 */
static void on_rcu_utilization(void *data, const char *phase)
{
	typeof(sched_enter_extra) extra = READ_ONCE(sched_enter_extra);

	if (extra && !strcmp(phase, "Start context switch") && !(current->flags & PF_VCPU))
		extra();
}

#define OPTIONAL(event, function, ...)                                                   \
	{                                                                                \
		{ .name = event, .handler = function }, .is_optional = true, __VA_ARGS__ \
	}
#define VECTOR_ENTRY(name) OPTIONAL(#name "_entry", on_vector_entry, .class = KT_CLASS_INTERRUPTS)
#define VECTOR_EXIT(name) \
	OPTIONAL(#name "_exit", on_vector_exit, .class = KT_CLASS_INTERRUPTS, .is_exit = true)

enum {
	SCHED_ENTER,
	CALL_EXIT,
	CALL_ENTER
};

/* A kernel that lacks an optional one has no such interrupt either, or is not for x86. */
struct class_probe kt_hook_probes[] = {
	[SCHED_ENTER] = OPTIONAL("rcu_utilization", on_rcu_utilization), /* only for stacks */
	[CALL_EXIT] = { PROBE(sys_exit), KT_CLASS_SYSCALLS, .is_exit = true },
	[CALL_ENTER] = { PROBE(sys_enter), KT_CLASS_SYSCALLS },
	{ PROBE(signal_generate), KT_CLASS_FAULTS, .is_exit = true },
	OPTIONAL("page_fault_user", on_page_fault, .class = KT_CLASS_FAULTS),
	OPTIONAL("page_fault_kernel", on_page_fault, .class = KT_CLASS_FAULTS),
	OPTIONAL("nmi_handler", on_nmi_handler, .class = KT_CLASS_FAULTS),
	VECTOR_EXIT(local_timer),
	VECTOR_ENTRY(local_timer),
	VECTOR_EXIT(reschedule),
	VECTOR_ENTRY(reschedule),
	VECTOR_EXIT(call_function),
	VECTOR_ENTRY(call_function),
	VECTOR_EXIT(call_function_single),
	VECTOR_ENTRY(call_function_single),
	VECTOR_EXIT(irq_work),
	VECTOR_ENTRY(irq_work),
	VECTOR_EXIT(x86_platform_ipi),
	VECTOR_ENTRY(x86_platform_ipi),
	VECTOR_EXIT(thermal_apic),
	VECTOR_ENTRY(thermal_apic),
	VECTOR_EXIT(threshold_apic),
	VECTOR_ENTRY(threshold_apic),
	VECTOR_EXIT(deferred_error_apic),
	VECTOR_ENTRY(deferred_error_apic),
	VECTOR_EXIT(error_apic),
	VECTOR_ENTRY(error_apic),
	VECTOR_EXIT(spurious_apic),
	VECTOR_ENTRY(spurious_apic),
	{},
};

int kt_hooks_at_sched_enter(void (*also)(void))
{
	const struct probe *probe = &kt_hook_probes[SCHED_ENTER].probe;
	int err = 0;

	if (probe->tracepoint && also && !sched_enter_extra)
		err = tracepoint_probe_register(probe->tracepoint, probe->handler, NULL);
	else if (probe->tracepoint && !also && sched_enter_extra)
		tracepoint_probe_unregister(probe->tracepoint, probe->handler, NULL);
	WRITE_ONCE(sched_enter_extra, err ? NULL : also);
	return err;
}

int kt_hooks_set(struct kt_sources on)
{
	if (!can_mask_interrupts()) {
		kt_hook_probes[CALL_EXIT].probe.handler = exit_slowly;
		kt_hook_probes[CALL_ENTER].probe.handler = enter_slowly;
	}
	return kt_fault_counters_set(on.exits & KT_CLASS_FAULTS);
}

void kt_hooks_enable(void)
{
}

void kt_hooks_disable(void)
{
	kt_fault_counters_set(false);
}

void kt_hooks_remove(void)
{
}
