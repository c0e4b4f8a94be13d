// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cpu.h>
#include <linux/mutex.h>
#include <linux/smp.h>
#include <linux/timekeeping.h>
#include <linux/uaccess.h>

#include "hooks.h"
#include "mark.h"
#include "names.h"
#include "pool.h"
#include "recorder.h"
#include "session.h"
#include "tasks.h"

static DEFINE_MUTEX(lock); /* guards all below, and the pool's life */
static struct kt_status session; /* complete once stopped */
static struct kt_task_table tasks_at_start, tasks_at_stop;
static int hotplug_state;

static int on_cpu_dead(unsigned int cpu)
{
	kt_recorder_close_cpu(cpu);
	return 0;
}

static int attach(void)
{
	int err;

	/* A CPU that comes up needs nothing: its first event opens a block. */
	hotplug_state = cpuhp_setup_state_nocalls(CPUHP_BP_PREPARE_DYN, "trace/kutrace:dead", NULL,
						  on_cpu_dead);
	if (hotplug_state < 0)
		return hotplug_state;
	err = kt_probes_attach();
	if (err)
		goto remove_state;
	err = kt_gpu_probes_attach();
	if (!err) {
		kt_hooks_enable();
		return 0;
	}

	kt_probes_detach();
remove_state:
	cpuhp_remove_state_nocalls(hotplug_state);
	return err;
}

static void detach(void)
{
	unsigned int cpu;

	kt_mark_set_running(false);
	kt_recorder_set_running(false);
	kt_hooks_disable();
	kt_gpu_probes_detach();
	/* Its grace period also covers the hooks, the marks and the GPU probes. */
	kt_probes_detach();
	cpuhp_remove_state_nocalls(hotplug_state);
	for_each_possible_cpu(cpu)
		kt_recorder_close_cpu(cpu);
}

static void release(void)
{
	kt_task_table_free(&tasks_at_start);
	kt_task_table_free(&tasks_at_stop);
	kt_pool_destroy();
	session = (struct kt_status){};
}

static void wake_stream(void *unused)
{
	kt_recorder_wake_stream();
}

/*
 * Hooks come alive one by one, so the gate opens after them all. The window
 * opens later still, once every CPU has a block and every thread is listed.
 */
static int open_window(void)
{
	int err;

	kt_clock_sample(&session.start);
	kt_recorder_set_running(true);
	on_each_cpu(wake_stream, NULL, true);
	err = kt_task_table_take(&tasks_at_start);
	session.begin_ticks = kt_clock_ticks();
	kt_mark_set_running(true);
	return err;
}

int kt_session_start(const struct kt_start *request)
{
	int err;

	if (request->flags & ~KT_SESSION_RING || request->reserved)
		return -EINVAL;
	guard(mutex)(&lock);
	if (session.state != KT_SESSION_IDLE)
		return -EBUSY;
	err = kt_pool_create(request->buffer_bytes, request->flags & KT_SESSION_RING);
	if (err)
		return err;
	session = (struct kt_status){
		.session = ktime_get_boottime_ns(),
		.state = KT_SESSION_RUNNING,
		.flags = request->flags,
	};
	kt_clock_choose(&session);
	kt_recorder_reset();
	kt_names_reset();
	err = attach();
	if (!err) {
		err = open_window();
		if (err)
			detach();
	}
	if (err)
		release();
	return err;
}

static void mark_end(struct kt_status *status)
{
	status->end_ticks = kt_clock_ticks();
	kt_clock_sample(&status->stop);
}

static void add_up(struct kt_status *status)
{
	status->cpus = cpumask_last(cpu_present_mask) + 1;
	status->lost.marks = kt_mark_drops();
	if (kt_clock_went_bad())
		status->flags |= KT_SESSION_UNSTABLE_CLOCK;
	kt_pool_usage(&status->blocks, &status->used_blocks);
	kt_recorder_report(status);
}

int kt_session_stop(u32 reason)
{
	guard(mutex)(&lock);
	if (session.state != KT_SESSION_RUNNING)
		return session.state == KT_SESSION_IDLE ? -ESRCH : 0;
	/* If memory is short, the table lacks some threads that slept throughout. */
	if (session.flags & KT_SESSION_RING)
		kt_task_table_take(&tasks_at_stop);
	mark_end(&session);
	kt_tasks_keep_long_names();
	detach();
	add_up(&session);
	session.flags |= reason;
	session.state = KT_SESSION_STOPPED;
	return 0;
}

void kt_session_status(struct kt_status *status)
{
	guard(mutex)(&lock);
	*status = session;
	if (session.state == KT_SESSION_RUNNING) {
		mark_end(status);
		add_up(status);
	}
}

static bool is_stopped(u64 id)
{
	return session.state == KT_SESSION_STOPPED && session.session == id;
}

static int copy_array(struct kt_read *request, const void *items, size_t count, size_t item_bytes)
{
	size_t first = min_t(u64, request->first, count);
	size_t wanted = min_t(size_t, request->count, count - first);

	request->count = count;
	if (wanted && copy_to_user(u64_to_user_ptr(request->items), items + first * item_bytes,
				   wanted * item_bytes))
		return -EFAULT;
	return 0;
}

static int copy_blocks(struct kt_read *request, bool with_words)
{
	void __user *to = u64_to_user_ptr(request->items);
	size_t count = kt_pool_count();

	for (u64 i = request->first; i < count && i - request->first < request->count; i++) {
		const struct kt_block *block = kt_pool_block(i);
		size_t words = with_words ? block->header.words : 0;

		if (copy_to_user(to, block, sizeof(block->header) + words * sizeof(*block->words)))
			return -EFAULT;
		to += with_words ? sizeof(*block) : sizeof(block->header);
		cond_resched();
	}
	request->count = count;
	return 0;
}

static int copy_tasks(struct kt_read *request, const struct kt_task_table *table)
{
	return copy_array(request, table->entries, table->count, sizeof(*table->entries));
}

int kt_session_read(struct kt_read *request)
{
	const struct kt_name *names;
	size_t count;

	guard(mutex)(&lock);
	if (!is_stopped(request->session))
		return -ESTALE;
	switch (request->table) {
	case KT_TABLE_BLOCK_HEADERS:
	case KT_TABLE_BLOCKS:
		return copy_blocks(request, request->table == KT_TABLE_BLOCKS);
	case KT_TABLE_TASKS_AT_START:
		return copy_tasks(request, &tasks_at_start);
	case KT_TABLE_TASKS_AT_STOP:
		return copy_tasks(request, &tasks_at_stop);
	case KT_TABLE_NAMES:
		names = kt_names(&count);
		return copy_array(request, names, count, sizeof(*names));
	default:
		return -EINVAL;
	}
}

int kt_session_discard(u64 id)
{
	guard(mutex)(&lock);
	if (!is_stopped(id))
		return -ESTALE;
	release();
	return 0;
}
