// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cpu.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "arch.h"
#include "counters.h"
#include "recorder.h"

#ifdef CONFIG_PERF_EVENTS

#define TENDING_PERIOD HZ

static unsigned long llc_event;
module_param(llc_event, ulong, 0644);
MODULE_PARM_DESC(llc_event, "raw PMU event to count as last-level cache misses; 0 for the usual");

enum counter {
	CYCLES,
	INSTRUCTIONS,
	MISSES,
	COUNTERS,
};

/* One CPU's counters. One that is not wanted, or that this CPU lacks, is NULL. */
struct panel {
	struct kt_meter meter;
	struct perf_event *events[COUNTERS];
	struct list_head link;
	bool lacks_for_now; /* an event that perf may yet grant */
};

static DEFINE_PER_CPU(struct panel __rcu *, panels);
static DEFINE_MUTEX(lock); /* guards changes of those, and @counted */
static u32 counted;
static int hotplug_state;

/* This is perf_event_read_local(), which is not exported, for an event of this CPU. */
static bool read_event(struct perf_event *event, u64 *count)
{
	if (!event || event->state != PERF_EVENT_STATE_ACTIVE || event->hw.state & PERF_HES_STOPPED)
		return false;
	event->pmu->read(event);
	*count = local64_read(&event->count);
	return true;
}

struct kt_meter *kt_meter_read(void)
{
	struct panel *panel = rcu_dereference_sched(*raw_cpu_ptr(&panels));
	struct kt_meter *meter;

	if (!panel)
		return NULL;
	meter = &panel->meter;
	meter->live = 0;
	if (read_event(panel->events[CYCLES], &meter->now.cycles) &&
	    read_event(panel->events[INSTRUCTIONS], &meter->now.instructions))
		meter->live |= KT_COUNTED_IPC;
	if (read_event(panel->events[MISSES], &meter->now.misses))
		meter->live |= KT_COUNTED_MISSES;
	return meter;
}

static void choose_event(enum counter counter, struct perf_event_attr *attr)
{
	unsigned long raw = READ_ONCE(llc_event);

	attr->type = PERF_TYPE_HARDWARE;
	if (counter == CYCLES) {
		attr->config = PERF_COUNT_HW_CPU_CYCLES;
	} else if (counter == INSTRUCTIONS) {
		attr->config = PERF_COUNT_HW_INSTRUCTIONS;
	} else if (raw) {
		attr->type = PERF_TYPE_RAW;
		attr->config = raw;
	} else if (kt_cache_misses_are_last_level()) {
		attr->config = PERF_COUNT_HW_CACHE_MISSES;
	} else {
		attr->type = PERF_TYPE_HW_CACHE;
		attr->config = PERF_COUNT_HW_CACHE_LL | PERF_COUNT_HW_CACHE_OP_READ << 8 |
			       PERF_COUNT_HW_CACHE_RESULT_MISS << 16;
	}
}

/* A pinned event is never multiplexed: it counts all the time, or perf gives it up. */
static struct perf_event *create_event(enum counter counter, unsigned int cpu)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .pinned = 1, .exclude_guest = 1 };

	choose_event(counter, &attr);
	return perf_event_create_kernel_counter(&attr, cpu, NULL, NULL, NULL);
}

/* Perf found it no counter, gave its counter to another event, or saw its CPU go offline. */
static bool is_given_up(const struct perf_event *event)
{
	return event && READ_ONCE(event->state) < PERF_EVENT_STATE_INACTIVE;
}

static int add_event(struct panel *panel, enum counter counter, unsigned int cpu)
{
	struct perf_event *event = create_event(counter, cpu);
	int err = PTR_ERR_OR_ZERO(event);

	if (!err) {
		panel->events[counter] = event;
		return is_given_up(event) ? -ENOSPC : 0;
	}
	if (err == -ENOMEM || err == -EBUSY) {
		panel->lacks_for_now = true;
		return err == -EBUSY ? -ENOSPC : err;
	}
	if (counter != MISSES)
		return -ENODEV;
	/* Every PMU counts cycles, so they tell a missing event from a missing PMU. */
	event = create_event(CYCLES, cpu);
	if (IS_ERR(event))
		return -ENODEV;
	perf_event_release_kernel(event);
	return -ENXIO;
}

/* After a failure, the CPU counts as much as it can. */
static int add_panel(unsigned int cpu)
{
	struct panel *panel = kzalloc_node(sizeof(*panel), GFP_KERNEL, cpu_to_node(cpu));
	int ipc_err = 0, misses_err = 0;

	if (!panel)
		return -ENOMEM;
	if (counted & KT_SESSION_IPC)
		ipc_err = add_event(panel, CYCLES, cpu) ?: add_event(panel, INSTRUCTIONS, cpu);
	if (counted & KT_SESSION_LLC)
		misses_err = add_event(panel, MISSES, cpu);
	rcu_assign_pointer(per_cpu(panels, cpu), panel);
	return ipc_err ?: misses_err;
}

static struct panel *panel_of(unsigned int cpu)
{
	return rcu_dereference_protected(per_cpu(panels, cpu), lockdep_is_held(&lock));
}

/* It is enough that one CPU can count it all, since a machine's CPUs may differ. */
static int add_panels(void)
{
	bool some_count = false;
	unsigned int cpu;
	int err = 0;

	cpus_read_lock();
	for_each_online_cpu(cpu) {
		if (panel_of(cpu))
			continue;
		err = add_panel(cpu);
		some_count |= !err;
	}
	cpus_read_unlock();
	return some_count ? 0 : err;
}

static bool is_broken(const struct panel *panel)
{
	for (int i = 0; i < COUNTERS; i++)
		if (is_given_up(panel->events[i]))
			return true;
	return panel->lacks_for_now;
}

static void remove_panels(bool only_broken)
{
	struct panel *panel, *next;
	LIST_HEAD(removed);
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		panel = panel_of(cpu);
		if (!panel || (only_broken && !is_broken(panel)))
			continue;
		RCU_INIT_POINTER(per_cpu(panels, cpu), NULL);
		list_add(&panel->link, &removed);
	}
	if (list_empty(&removed))
		return;
	synchronize_rcu();
	list_for_each_entry_safe(panel, next, &removed, link) {
		for (int i = 0; i < COUNTERS; i++)
			if (panel->events[i])
				perf_event_release_kernel(panel->events[i]);
		kfree(panel);
	}
}

static void tend(struct work_struct *work);
static DECLARE_DELAYED_WORK(tending, tend);

/* Perf tells nobody when it gives an event up, and never tries it again. */
static void tend(struct work_struct *work)
{
	guard(mutex)(&lock);
	remove_panels(true);
	add_panels();
	queue_delayed_work(system_unbound_wq, &tending, TENDING_PERIOD);
}

static int on_cpu_online(unsigned int cpu)
{
	mod_delayed_work(system_unbound_wq, &tending, 0);
	return 0;
}

static void stop(void)
{
	if (hotplug_state > 0)
		cpuhp_remove_state_nocalls(hotplug_state);
	hotplug_state = 0;
	cancel_delayed_work_sync(&tending);
	guard(mutex)(&lock);
	kt_recorder_set_counting(false);
	remove_panels(false);
	counted = 0;
}

static void leave_fast_path(void *unused)
{
	kt_recorder_leave_fast_path();
}

static int start(u32 flags)
{
	int err;

	if (!flags)
		return 0;
	guard(mutex)(&lock);
	counted = flags;
	hotplug_state = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "trace/kutrace:counters",
						  on_cpu_online, NULL);
	if (hotplug_state < 0)
		return hotplug_state;
	/* No reading is taken until every event takes one. */
	kt_recorder_set_counting(true);
	on_each_cpu(leave_fast_path, NULL, true);
	err = add_panels();
	queue_delayed_work(system_unbound_wq, &tending, TENDING_PERIOD);
	return err;
}

int kt_counters_set(u32 flags)
{
	u32 before = counted;
	int err;

	if (flags == before)
		return 0;
	stop();
	err = start(flags);
	if (!err)
		return 0;
	stop();
	/* What cannot be had again now is left to tend(). */
	start(before);
	return err;
}

#else

struct kt_meter *kt_meter_read(void)
{
	return NULL;
}

int kt_counters_set(u32 flags)
{
	return flags ? -EOPNOTSUPP : 0;
}

#endif
