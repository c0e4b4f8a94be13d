// SPDX-License-Identifier: GPL-2.0-only
/*
 * No tracepoint ends a page fault. But the last thing that a successful one does is to count
 * itself as minor or major for perf, and a counter with a period of one calls us each time.
 */
#include <linux/cpuhotplug.h>
#include <linux/perf_event.h>
#include <linux/workqueue.h>

#include "arch.h"
#include "fault_counters.h"
#include "probe.h"

static const struct source {
	u64 counted;
	u32 event;
	u32 arg;
} sources[] = {
	{ PERF_COUNT_SW_PAGE_FAULTS_MIN, KT_EV_TRAP_EXIT + KT_TRAP_PAGE_FAULT },
	{ PERF_COUNT_SW_PAGE_FAULTS_MAJ, KT_EV_TRAP_EXIT + KT_TRAP_PAGE_FAULT, KT_FAULT_MAJOR },
#ifndef CONFIG_X86
	/* Only x86 has a tracepoint at the beginning. */
	{ PERF_COUNT_SW_PAGE_FAULTS, KT_EV_TRAP + KT_TRAP_PAGE_FAULT },
#endif
};

static DEFINE_PER_CPU(struct perf_event *, counters[ARRAY_SIZE(sources)]);
static struct cpumask new_cpus;
static int hotplug_state; /* above 0 while on */
static int failure;

static void on_counted(struct perf_event *counter, struct perf_sample_data *sample,
		       struct pt_regs *regs)
{
	const struct source *source = counter->overflow_handler_context;

	kt_record_anywhere(source->event, source->arg | kt_mode_of(regs));
}

static void stop_counting(unsigned int cpu)
{
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		if (per_cpu(counters[i], cpu))
			perf_event_release_kernel(per_cpu(counters[i], cpu));
		per_cpu(counters[i], cpu) = NULL;
	}
}

static int start_counting(unsigned int cpu)
{
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		struct perf_event_attr attr = {
			.type = PERF_TYPE_SOFTWARE,
			.size = sizeof(attr),
			.config = sources[i].counted,
			.sample_period = 1,
		};
		struct perf_event *counter = perf_event_create_kernel_counter(
			&attr, cpu, NULL, on_counted, (void *)&sources[i]);

		/* A CPU that has gone again is no failure. */
		if (IS_ERR(counter))
			return PTR_ERR(counter) == -ENODEV ? 0 : PTR_ERR(counter);
		per_cpu(counters[i], cpu) = counter;
	}
	return 0;
}

/* A CPU's counters do not survive its going offline. */
static void serve_new_cpus(struct work_struct *work)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		if (!cpumask_test_and_clear_cpu(cpu, &new_cpus))
			continue;
		stop_counting(cpu);
		failure = start_counting(cpu) ?: failure;
	}
}

static DECLARE_WORK(serving, serve_new_cpus);

/* Making or freeing such a counter takes the hotplug lock, which is held here. */
static int on_cpu_online(unsigned int cpu)
{
	cpumask_set_cpu(cpu, &new_cpus);
	queue_work(system_unbound_wq, &serving);
	return 0;
}

static int start(void)
{
	failure = 0;
	hotplug_state =
		cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "trace/kutrace:faults", on_cpu_online, NULL);
	flush_work(&serving);
	return min(hotplug_state, 0) ?: failure;
}

static void stop(void)
{
	unsigned int cpu;

	cpuhp_remove_state_nocalls(hotplug_state);
	hotplug_state = 0;
	flush_work(&serving);
	for_each_possible_cpu(cpu)
		stop_counting(cpu);
}

int kt_fault_counters_set(bool on)
{
	if (on && hotplug_state <= 0)
		return start();
	if (!on && hotplug_state > 0)
		stop();
	return 0;
}
