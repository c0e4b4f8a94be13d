// SPDX-License-Identifier: GPL-2.0-only
/* Tracepoint probes. They find interrupts on or off, and on some kernels can be preempted. */
#include <linux/binfmts.h>
#include <linux/interrupt.h>
#include <linux/sched.h>
#include <linux/tracepoint.h>
#include <trace/events/ipi.h>
#include <trace/events/irq.h>
#include <trace/events/oom.h>
#include <trace/events/sched.h>
#include <trace/events/task.h>

#include "cgroups.h"
#include "cpus.h"
#include "devices.h"
#include "hooks.h"
#include "lexicon.h"
#include "memory.h"
#include "probe.h"
#include "ranks.h"
#include "recorder.h"
#include "tasks.h"
#include "waits.h"
#include "watch.h"

void kt_record_anywhere(u32 event, u32 arg)
{
	unsigned long flags;

	if (unlikely(in_nmi())) {
		kt_record_nmi(event, arg);
		return;
	}
	raw_local_irq_save(flags);
	kt_record(event, arg);
	raw_local_irq_restore(flags);
}

/* An exec outside the group's leader changes two tids, well before its tracepoint says so. */
static __always_inline void follow_tid(const struct task_struct *running)
{
	if (likely(running->pid == raw_cpu_read(kt_main.running_tid)))
		return;
	kt_record_slow(KT_EV_NEW_TID, running->pid);
	raw_cpu_write(kt_main.running_tid, running->pid);
}

static __always_inline bool is_stalled_on_memory(const struct task_struct *task)
{
#ifdef CONFIG_PSI
	return task->in_memstall;
#else
	return false;
#endif
}

static __always_inline u32 departure(const struct task_struct *prev, bool preempt,
				     unsigned int state)
{
	if (preempt || state == TASK_RUNNING)
		return 0;
	if (unlikely(state & TASK_DEAD))
		return KT_SWITCH_BLOCKED | KT_SWITCH_DEAD;
	return KT_SWITCH_BLOCKED | (state & TASK_UNINTERRUPTIBLE ? KT_SWITCH_UNINTERRUPTIBLE : 0) |
	       (prev->in_iowait ? KT_SWITCH_IOWAIT : 0) |
	       (is_stalled_on_memory(prev) ? KT_SWITCH_MEMSTALL : 0) |
	       kt_awaited(state) << KT_SWITCH_AWAITED_SHIFT;
}

/* Interrupts are off. Returns the tid that the record gives. */
static noinline u32 record_identity(enum kt_task_change change, struct task_struct *task,
				    const char *name)
{
	struct kt_task identity;

	follow_tid(current);
	kt_task_identify(task, name, &identity);
	kt_record_payload(KT_EV_TASK, change, &identity, sizeof(identity));
	return identity.tid;
}

/* Interrupts are off. */
static void on_sched_switch(void *data, bool preempt, struct task_struct *prev,
			    struct task_struct *next, unsigned int prev_state)
{
	u32 flags = departure(prev, preempt, prev_state);
	u32 tid = next->pid;

	follow_tid(prev);
	/* An exit can take so long that the ring overwrites its first record. */
	if (unlikely(flags & KT_SWITCH_DEAD))
		record_identity(KT_TASK_EXIT, prev, prev->comm);
	/* A dying leader may have lost its tid to an exec that has not yet said so. */
	if (unlikely(next->exit_state))
		tid = record_identity(KT_TASK_DYING, next, next->comm);
	kt_switch_begins();
	kt_record(KT_EV_SWITCH, tid | flags);
	raw_cpu_write(kt_main.running_tid, tid);
	kt_switch_ends(next);
	kt_faults_switch(prev, next);
	if (kt_watches_run_queues())
		kt_watch_switch(flags ? NULL : prev, next);
}

/* Unlike sched_wakeup, this runs in the true waker. */
static void on_sched_waking(void *data, struct task_struct *task)
{
	kt_record_anywhere(KT_EV_WAKEUP, task->pid | kt_waker_level() << KT_WAKEUP_LEVEL_SHIFT);
	if (kt_watches_run_queues())
		kt_watch_wakeup(task);
}

static void on_sched_wakeup_new(void *data, struct task_struct *task)
{
	on_sched_waking(data, task);
}

static void on_softirq_entry(void *data, unsigned int number)
{
	kt_record_anywhere(KT_EV_SOFTIRQ, number);
}

static void on_softirq_exit(void *data, unsigned int number)
{
	kt_record_anywhere(KT_EV_SOFTIRQ_EXIT, number);
}

static void on_irq_handler_entry(void *data, int irq, struct irqaction *action)
{
	const char *name = kt_handler_name(irq, action->name);

	kt_record_anywhere(KT_EV_HANDLER_ENTER, kt_lexicon_handler(irq, name, kt_irq_is_gpu));
}

static void on_irq_handler_exit(void *data, int irq, struct irqaction *action, int result)
{
	kt_record_anywhere(KT_EV_HANDLER_EXIT, irq);
}

#if KT_HAS_IPI_TRACEPOINTS
static void on_ipi_send_cpu(void *data, const unsigned int cpu, unsigned long site, void *callback)
{
	kt_record_anywhere(KT_EV_IPI, cpu | 1U << KT_IPI_COUNT_SHIFT);
}

static void on_ipi_send_cpumask(void *data, const struct cpumask *cpus, unsigned long site,
				void *callback)
{
	kt_record_anywhere(KT_EV_IPI, cpumask_first(cpus) | cpumask_weight(cpus)
								    << KT_IPI_COUNT_SHIFT);
}
#endif

void kt_record_task(enum kt_task_change change, struct task_struct *task, const char *name)
{
	guard(irqsave)();
	record_identity(change, task, name);
}

/* sched_process_fork would miss the workers of io_uring and vhost. */
static void on_task_newtask(void *data, KT_NEWTASK_PROTO)
{
	kt_ranks_inherit(task);
	kt_record_task(KT_TASK_BIRTH, task, task->comm);
}

static void on_sched_process_exec(void *data, struct task_struct *task, pid_t old_tid,
				  struct linux_binprm *bprm)
{
	kt_ranks_exec();
	kt_record_task(KT_TASK_EXEC, task, task->comm);
}

static void on_task_rename(void *data, struct task_struct *task, const char *name)
{
	kt_record_task(KT_TASK_RENAME, task, name);
}

static void on_sched_process_exit(void *data, KT_EXIT_PROTO)
{
	kt_task_keep_long_name(task);
	kt_record_task(KT_TASK_EXIT, task, task->comm);
}

static void on_mark_victim(void *data, struct task_struct *task, uid_t uid)
{
	kt_record_anywhere(KT_EV_OOM_KILL, task->pid);
	kt_watch_event(KT_RULE_OOM_KILL, task, "", 0);
}

static struct class_probe own_probes[] = {
	{ PROBE(sched_switch), KT_CLASS_CORE },
	{ PROBE(sched_waking), KT_CLASS_CORE },
	{ PROBE(sched_wakeup_new), KT_CLASS_CORE },
	{ PROBE(task_newtask), KT_CLASS_CORE },
	{ PROBE(sched_process_exec), KT_CLASS_CORE },
	{ PROBE(task_rename), KT_CLASS_CORE },
	{ PROBE(sched_process_exit), KT_CLASS_CORE },
	{ PROBE(mark_victim), KT_CLASS_CORE },
	{ PROBE(softirq_entry), KT_CLASS_INTERRUPTS },
	{ PROBE(softirq_exit), KT_CLASS_INTERRUPTS, .is_exit = true },
	{ PROBE(irq_handler_entry), KT_CLASS_INTERRUPTS },
	{ PROBE(irq_handler_exit), KT_CLASS_INTERRUPTS, .is_exit = true },
#if KT_HAS_IPI_TRACEPOINTS
	{ PROBE(ipi_send_cpu), KT_CLASS_INTERRUPTS },
	{ PROBE(ipi_send_cpumask), KT_CLASS_INTERRUPTS },
#endif
	{},
};

static struct class_probe *const all_probes[] = {
	own_probes,    kt_hook_probes,	 kt_cgroup_probes,
	kt_cpu_probes, kt_memory_probes, kt_wait_probes,
};

static void match_tracepoint(struct tracepoint *tracepoint, void *data)
{
	for (struct class_probe *each = data; each->probe.name; each++)
		if (!strcmp(tracepoint->name, each->probe.name))
			each->probe.tracepoint = tracepoint;
}

static int find(struct class_probe *probes)
{
	for_each_kernel_tracepoint(match_tracepoint, probes);
	for (const struct class_probe *each = probes; each->probe.name; each++) {
		if (!each->probe.tracepoint && !each->is_optional) {
			pr_err("kutrace: this kernel has no tracepoint %s\n", each->probe.name);
			return -ENOENT;
		}
	}
	return 0;
}

int kt_probes_find(void)
{
	int err = 0;

	for (size_t i = 0; !err && i < ARRAY_SIZE(all_probes); i++)
		err = find(all_probes[i]);
	return err;
}

/* Only attaching can fail. */
static int set(struct class_probe *probes, struct kt_sources on)
{
	for (struct class_probe *each = probes; each->probe.name; each++) {
		const struct probe *probe = &each->probe;
		bool wanted = probe->tracepoint &&
			      each->class & (each->is_exit ? on.exits : on.entries);
		int err = 0;

		if (wanted && !each->attached)
			err = tracepoint_probe_register(probe->tracepoint, probe->handler, NULL);
		else if (!wanted && each->attached)
			tracepoint_probe_unregister(probe->tracepoint, probe->handler, NULL);
		if (err)
			return err;
		each->attached = wanted;
	}
	return 0;
}

int kt_probes_set(struct kt_sources on)
{
	int err = 0;

	for (size_t i = 0; !err && i < ARRAY_SIZE(all_probes); i++)
		err = set(all_probes[i], on);
	return err;
}
