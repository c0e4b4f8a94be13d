// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cpu.h>
#include <linux/mutex.h>
#include <linux/smp.h>
#include <linux/timekeeping.h>
#include <linux/workqueue.h>

#include "cgroups.h"
#include "counters.h"
#include "cpus.h"
#include "mark.h"
#include "names.h"
#include "origins.h"
#include "pool.h"
#include "readout.h"
#include "recorder.h"
#include "session.h"
#include "stacks.h"
#include "watch.h"

#define GROWTH_PERIOD (HZ / 2)
#define KERNEL_FLAGS                                              \
	((KT_FROM_TRACEPOINTS ? KT_SESSION_TRACEPOINTS : 0) |     \
	 (KT_HAS_IPI_TRACEPOINTS ? 0 : KT_SESSION_NO_IPI_SENDS) | \
	 (KT_FROM_TRACEPOINTS && IS_ENABLED(CONFIG_ARM64) ? KT_SESSION_NO_FORK_RETURNS : 0))

static DEFINE_MUTEX(lock); /* guards all below, and the pool's life */
static struct kt_status session; /* complete once stopped */
static struct kt_task_table tasks_at_start, tasks_at_stop;
static int hotplug_state;
static LIST_HEAD(clients);
static u32 chosen_off; /* the session's own choice of classes, before what clients want */
static u32 chosen_extras; /* likewise */
static size_t settled_names; /* no writer is still at work on these */
static u64 grown_ns;
static bool is_asleep;

static void grow(struct work_struct *work);
static DECLARE_DELAYED_WORK(growth, grow);

/* A stop cancels this while it holds the lock. */
static void grow(struct work_struct *work)
{
	if (mutex_trylock(&lock)) {
		u64 now = ktime_get_ns();

		session.flags &= ~KT_SESSION_CAPPED;
		if (!kt_pool_grow(session.history_ns, max(now - grown_ns, 1ULL)))
			session.flags |= KT_SESSION_CAPPED;
		grown_ns = now;
		mutex_unlock(&lock);
	}
	queue_delayed_work(system_unbound_wq, &growth, GROWTH_PERIOD);
}

static int on_cpu_dead(unsigned int cpu)
{
	kt_recorder_close_cpu(cpu);
	return 0;
}

static int set_stacks(u32 flags)
{
	session.flags = (session.flags & ~KT_SESSION_ANY_STACKS) | flags;
	kt_origins_set_holding(flags);
	return kt_stacks_set(!(kt_classes_off & KT_CLASS_SAMPLES), flags);
}

static int set_counters(u32 flags)
{
	int err = kt_counters_set(flags);

	if (!err)
		session.flags = (session.flags & ~KT_SESSION_COUNTERS) | flags;
	return err;
}

static int set_extras(u32 flags)
{
	return set_stacks(flags & KT_SESSION_ANY_STACKS) ?:
							   set_counters(flags & KT_SESSION_COUNTERS);
}

static int attach(void)
{
	/* A CPU that comes up needs nothing: its first event opens a block. */
	hotplug_state = cpuhp_setup_state_nocalls(CPUHP_BP_PREPARE_DYN, "trace/kutrace:dead", NULL,
						  on_cpu_dead);
	return min(hotplug_state, 0) ?: kt_sources_attach(chosen_off) ?: set_extras(chosen_extras);
}

static void detach(void)
{
	unsigned int cpu;

	cancel_delayed_work_sync(&growth);
	kt_mark_set_running(false);
	kt_recorder_set_running(false);
	kt_stacks_set(false, 0);
	kt_sources_detach();
	kt_counters_set(0);
	kt_origins_stop();
	if (hotplug_state > 0)
		cpuhp_remove_state_nocalls(hotplug_state);
	for_each_possible_cpu(cpu)
		kt_recorder_close_cpu(cpu);
	settled_names = kt_names_count();
}

static void release(void)
{
	struct kt_client *client;

	list_for_each_entry(client, &clients, link) {
		client->wanted = 0;
		client->wanted_extras = 0;
	}
	kt_origins_destroy();
	kt_task_table_free(&tasks_at_start);
	kt_task_table_free(&tasks_at_stop);
	kt_cgroups_free();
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
	session.listed_ticks = session.start.ticks;
	kt_recorder_set_running(true);
	on_each_cpu(wake_stream, NULL, true);
	err = kt_task_table_take(&tasks_at_start);
	session.begin_ticks = kt_clock_ticks();
	kt_cpus_announce();
	kt_mark_set_running(!(chosen_off & KT_CLASS_MARKS));
	return err;
}

static bool are_extras(u32 flags)
{
	flags &= ~KT_SESSION_COUNTERS;
	return !flags || flags == KT_SESSION_STACKS || flags == KT_SESSION_ANY_STACKS;
}

static bool is_valid(const struct kt_start *request)
{
	u64 most_history_ns = request->flags & KT_SESSION_RING ? KT_MAX_HISTORY_NS : 0;

	return are_extras(request->flags & ~(KT_SESSION_RING | KT_SESSION_DAEMON)) &&
	       !(request->classes_off & ~KT_ALL_CLASSES) && request->history_ns <= most_history_ns;
}

int kt_session_start(const struct kt_start *request)
{
	int err;

	if (!is_valid(request))
		return -EINVAL;
	guard(mutex)(&lock);
	if (session.state != KT_SESSION_IDLE)
		return -EBUSY;
	if (is_asleep)
		return -EAGAIN;
	err = kt_origins_create() ?: kt_pool_create(request);
	if (err) {
		kt_origins_destroy();
		return err;
	}
	chosen_off = request->classes_off;
	chosen_extras = request->flags & KT_SESSION_EXTRAS;
	session = (struct kt_status){
		.session = ktime_get_boottime_ns(),
		.state = KT_SESSION_RUNNING,
		.flags = request->flags | KERNEL_FLAGS,
		.history_ns = request->history_ns,
		.classes_off = chosen_off,
		.classes_ever_off = chosen_off,
	};
	kt_clock_choose(&session);
	kt_recorder_reset();
	kt_names_reset();
	settled_names = kt_names_count();
	kt_mark_reset();
	kt_watch_reset();
	err = attach() ?: open_window();
	if (err) {
		detach();
		release();
	} else if (session.history_ns) {
		grown_ns = ktime_get_ns();
		queue_delayed_work(system_unbound_wq, &growth, GROWTH_PERIOD);
	}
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
	kt_mark_report(status);
	if (kt_clock_went_bad())
		status->flags |= KT_SESSION_UNSTABLE_CLOCK;
	kt_pool_usage(&status->blocks, &status->used_blocks);
	kt_recorder_report(status);
}

int kt_session_stop(u64 id, u32 reason)
{
	guard(mutex)(&lock);
	if (id && id != session.session)
		return -ESTALE;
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

/* Hibernation syncs the disks before it freezes anyone, which leaves time for a new start. */
void kt_session_set_asleep(bool asleep)
{
	mutex_lock(&lock);
	is_asleep = asleep;
	mutex_unlock(&lock);
	if (asleep)
		kt_session_stop(0, KT_SESSION_SUSPENDED);
}

int kt_session_status(struct kt_status *status)
{
	guard(mutex)(&lock);
	*status = session;
	if (session.state == KT_SESSION_RUNNING) {
		mark_end(status);
		add_up(status);
	}
	return 0;
}

static bool is_in_state(u64 id, enum kt_session_state state)
{
	return session.state == state && session.session == id;
}

static void checkpoint(void *ticks)
{
	kt_recorder_checkpoint(*(u64 *)ticks);
}

/* Names are written where preemption is off. */
static void settle_names(void)
{
	size_t count = kt_names_count();

	if (count != settled_names)
		synchronize_rcu();
	settled_names = count;
}

int kt_session_sync(struct kt_client *client, struct kt_sync *request)
{
	struct kt_status *status = &request->status;

	if (request->flags & ~KT_SYNC_TASKS || request->reserved)
		return -EINVAL;
	guard(mutex)(&lock);
	if (!is_in_state(request->session, KT_SESSION_RUNNING))
		return -ESTALE;
	*status = session;
	if (request->flags & KT_SYNC_TASKS) {
		kt_tasks_keep_long_names();
		kt_task_table_free(&client->tasks);
		status->listed_ticks = kt_clock_ticks();
		if (kt_task_table_take(&client->tasks))
			return -ENOMEM;
	}
	/* A CPU on its way down would take no interrupt, and have closed no block. */
	cpus_read_lock();
	mark_end(status);
	on_each_cpu(checkpoint, &status->end_ticks, true);
	cpus_read_unlock();
	settle_names();
	add_up(status);
	return 0;
}

static int change_classes(u32 off)
{
	int err = kt_sources_change(off);

	kt_mark_set_running(!(kt_classes_off & KT_CLASS_MARKS));
	session.classes_off = kt_classes_off;
	session.classes_ever_off |= kt_classes_off;
	session.classes_ticks = kt_clock_ticks();
	return err;
}

static int apply_classes(void)
{
	u32 off = chosen_off, extras = chosen_extras;
	struct kt_client *client;
	int err;

	if (session.state != KT_SESSION_RUNNING)
		return 0;
	list_for_each_entry(client, &clients, link) {
		off &= ~client->wanted;
		extras |= client->wanted_extras;
	}
	err = off == session.classes_off ? 0 : change_classes(off);
	return set_extras(extras) ?: err;
}

int kt_session_set_classes(struct kt_client *client, const struct kt_classes *request)
{
	u32 extras_before;
	int err;

	if ((request->on | request->off | request->wanted) & ~KT_ALL_CLASSES ||
	    !are_extras(request->wanted_extras))
		return -EINVAL;
	guard(mutex)(&lock);
	if (!is_in_state(request->session, KT_SESSION_RUNNING))
		return -ESTALE;
	chosen_off = (chosen_off | request->off) & ~request->on;
	client->wanted = request->wanted;
	extras_before = client->wanted_extras;
	client->wanted_extras = request->wanted_extras;
	err = apply_classes();
	/* A wish that cannot be met must not fail the other clients' changes too. */
	if (err && client->wanted_extras != extras_before) {
		client->wanted_extras = extras_before;
		apply_classes();
	}
	return err;
}

void kt_session_join(struct kt_client *client)
{
	guard(mutex)(&lock);
	list_add(&client->link, &clients);
}

void kt_session_leave(struct kt_client *client)
{
	guard(mutex)(&lock);
	list_del(&client->link);
	kt_task_table_free(&client->tasks);
	if (client->wanted || client->wanted_extras)
		apply_classes();
}

static bool is_readable(u64 id)
{
	return session.state != KT_SESSION_IDLE && session.session == id;
}

int kt_session_read(struct kt_client *client, struct kt_read *request)
{
	guard(mutex)(&lock);
	if (!is_readable(request->session))
		return -ESTALE;
	switch (request->table) {
	case KT_TABLE_BLOCK_HEADERS:
		return kt_copy_headers(request);
	case KT_TABLE_TASKS_AT_START:
		return kt_copy_tasks(request, &tasks_at_start);
	case KT_TABLE_TASKS_AT_STOP:
		return kt_copy_tasks(request, &tasks_at_stop);
	case KT_TABLE_TASKS_AT_SYNC:
		return kt_copy_tasks(request, &client->tasks);
	case KT_TABLE_CGROUPS:
		return kt_cgroups_copy(request);
	case KT_TABLE_NAMES:
		return kt_copy_array(request, kt_names(), settled_names, sizeof(struct kt_name));
	default:
		return -EINVAL;
	}
}

int kt_session_read_block(const struct kt_read_block *request)
{
	guard(mutex)(&lock);
	return is_readable(request->session) ? kt_copy_block(request) : -ESTALE;
}

int kt_session_read_origin(struct kt_origin_request *request)
{
	guard(mutex)(&lock);
	return is_readable(request->session) ? kt_origin_read(request) : -ESTALE;
}

int kt_session_open_origin(const struct kt_origin_request *request)
{
	guard(mutex)(&lock);
	return is_readable(request->session) ? kt_origin_open(request->id) : -ESTALE;
}

int kt_session_discard(u64 id)
{
	guard(mutex)(&lock);
	if (!is_in_state(id, KT_SESSION_STOPPED))
		return -ESTALE;
	release();
	return 0;
}
