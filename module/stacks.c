// SPDX-License-Identifier: GPL-2.0-only
/*
 * Stacks are taken in the tick's interrupt and on the way into the scheduler. In both places
 * interrupts are off and no spinlock is held, not even the run queue's.
 */
#include <linux/hrtimer.h>
#include <linux/sched/task_stack.h>
#include <trace/events/timer.h>
#include <asm/irq_regs.h>

#include "hooks.h"
#include "kernel_stack.h"
#include "probe.h"
#include "stacks.h"
#include "tasks.h"
#include "user_stack.h"

/* Enough to get from a library without frame pointers back to a caller that has them. */
#define SHALLOW_BYTES 512
#define DEEP_BYTES SZ_64K

static struct kt_capture __percpu *captures;
static size_t scanned_bytes __read_mostly; /* 0 without stacks */
static void *tick_function __read_mostly;
static bool is_sampling;

static struct kt_capture *begin(u32 event)
{
	struct kt_capture *capture = this_cpu_ptr(captures);

	kt_capture_begin(capture, event);
	return capture;
}

/* During an exec, the registers are the old program's and the memory may be the new one's. */
static void add_user_stack(struct kt_capture *capture, size_t bytes)
{
	if (current->mm && !kt_task_is_kernel(current) && !current->in_execve)
		kt_add_user_stack(capture, task_pt_regs(current), bytes);
}

static void take_stack(void)
{
	size_t bytes = READ_ONCE(scanned_bytes);
	struct kt_capture *capture;

	if (is_idle_task(current) || READ_ONCE(current->__state) == TASK_DEAD)
		return;
	guard(rcu)();
	capture = begin(KT_EV_STACK);
	kt_add_leaving_stack(capture);
	add_user_stack(capture, bytes);
	kt_capture_end(capture);
}

static void take_sample(struct pt_regs *regs)
{
	size_t bytes = is_idle_task(current) ? 0 : READ_ONCE(scanned_bytes);
	struct kt_capture *capture = begin(KT_EV_SAMPLE);

	guard(rcu)();
	if (!user_mode(regs) && bytes)
		kt_add_interrupted_stack(capture, regs);
	else if (!user_mode(regs))
		kt_capture_add(capture,
			       kt_kernel_word(&capture->places, instruction_pointer(regs)));
	if (user_mode(regs) || bytes)
		add_user_stack(capture, bytes);
	kt_capture_end(capture);
}

/* The kernel exports no way to the tick's timer, which runs only in high resolution. */
static noinline void learn_tick(void *function)
{
	char *name = this_cpu_ptr(captures)->places.name;

	if (hrtimer_resolution != HIGH_RES_NSEC)
		return;
	sprint_symbol_no_offset(name, (unsigned long)function);
	if (strstarts(name, KT_TICK_FUNCTION))
		WRITE_ONCE(tick_function, function);
}

static void on_hrtimer_expire_entry(void *data, KT_HRTIMER_PROTO)
{
	if (unlikely(!READ_ONCE(tick_function)) && irqs_disabled())
		learn_tick(timer->function);
	if (timer->function == READ_ONCE(tick_function) && in_hardirq() && get_irq_regs())
		take_sample(get_irq_regs());
}

static struct probe tick_probe = PROBE(hrtimer_expire_entry);

static void match_tracepoint(struct tracepoint *tracepoint, void *data)
{
	if (!strcmp(tracepoint->name, tick_probe.name))
		tick_probe.tracepoint = tracepoint;
}

int kt_stacks_init(void)
{
	int err;

	for_each_kernel_tracepoint(match_tracepoint, NULL);
	if (!tick_probe.tracepoint) {
		pr_err("kutrace: this kernel has no tracepoint %s\n", tick_probe.name);
		return -ENOENT;
	}
	captures = alloc_percpu(struct kt_capture);
	err = captures ? kt_kernel_stack_init() ?: kt_places_init() : -ENOMEM;
	if (err) {
		kt_kernel_stack_exit();
		free_percpu(captures);
	}
	return err;
}

void kt_stacks_exit(void)
{
	kt_places_exit();
	kt_kernel_stack_exit();
	free_percpu(captures);
}

static int set_sampling(bool on)
{
	int err = 0;

	if (on && !is_sampling)
		err = tracepoint_probe_register(tick_probe.tracepoint, tick_probe.handler, NULL);
	else if (!on && is_sampling)
		tracepoint_probe_unregister(tick_probe.tracepoint, tick_probe.handler, NULL);
	is_sampling = on && !err;
	return err;
}

int kt_stacks_set(bool samples, u32 flags)
{
	size_t bytes = flags & KT_SESSION_DWARF ? DEEP_BYTES : flags ? SHALLOW_BYTES : 0;
	int err = 0;

	if (bytes != scanned_bytes) {
		WRITE_ONCE(scanned_bytes, bytes);
		err = kt_hooks_at_sched_enter(bytes ? take_stack : NULL);
	}
	return set_sampling(samples) ?: err;
}
