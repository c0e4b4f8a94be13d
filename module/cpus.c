// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cpufreq.h>
#include <linux/cpuidle.h>
#include <linux/kernel_stat.h>
#include <linux/math64.h>
#include <linux/units.h>
#include <trace/events/power.h>

#include "arch.h"
#include "cpus.h"
#include "lexicon.h"
#include "sources.h"

struct condition {
	unsigned int requested_khz; /* by cpufreq; any CPU may write it */
	unsigned long polled_jiffies;
	u64 stolen_ns;
	struct kt_cycles cycles;
};

static DEFINE_PER_CPU(struct condition, conditions);

/*
 * The mean since the last time, while the CPU was not idle; or 0. A CPU that counts cycles often
 * picks its own frequency, and cpufreq then knows only what it asked for.
 */
static u64 measure_khz(struct condition *cpu)
{
	const struct kt_cycles *last = &cpu->cycles;
	struct kt_cycles now;
	u64 scaled, khz = 0;

	if (!kt_read_cycles(&now))
		return 0;
	/* Firmware may reset the counters, and a hypervisor may leave them at 0. */
	if (last->nominal && now.nominal > last->nominal &&
	    !check_mul_overflow(now.actual - last->actual, (u64)now.nominal_khz, &scaled))
		khz = div64_u64(scaled, now.nominal - last->nominal);
	cpu->cycles = now;
	return khz;
}

static void record_frequency(unsigned int cpu, u64 khz)
{
	u64 mhz = DIV_ROUND_CLOSEST(khz, KHZ_PER_MHZ);

	if (mhz && mhz <= U16_MAX)
		kt_record_anywhere(KT_EV_FREQUENCY, mhz | cpu << KT_FREQUENCY_CPU_SHIFT);
}

static bool is_on(void)
{
	return !(READ_ONCE(kt_classes_off) & KT_CLASS_IDLE);
}

static void on_cpu_frequency(void *data, unsigned int khz, unsigned int cpu)
{
	if (kt_counts_cycles() || cpu >= nr_cpu_ids)
		return;
	WRITE_ONCE(per_cpu(conditions, cpu).requested_khz, khz);
	record_frequency(cpu, khz);
}

static void on_cpu_idle(void *data, unsigned int state, unsigned int cpu)
{
	if (state == (unsigned int)PWR_EVENT_EXIT)
		kt_record_anywhere(KT_EV_IDLE_EXIT, 0);
	else
		kt_record_anywhere(KT_EV_IDLE_ENTER, state);
}

struct class_probe kt_cpu_probes[] = {
	{ PROBE(cpu_idle), KT_CLASS_IDLE },
	{ PROBE(cpu_frequency), KT_CLASS_IDLE },
	{},
};

/* What one event cannot hold is left for the next. */
static void poll_steal(struct condition *cpu)
{
	u32 ns = min_t(u64, kcpustat_this_cpu->cpustat[CPUTIME_STEAL] - cpu->stolen_ns, U32_MAX);

	cpu->stolen_ns += ns;
	if (ns && is_on())
		kt_record_anywhere(KT_EV_STEAL, ns);
}

void kt_cpus_poll(void)
{
	struct condition *cpu = this_cpu_ptr(&conditions);
	unsigned long now = jiffies;

	guard(irqsave)();
	poll_steal(cpu);
	if (cpu->polled_jiffies == now || !is_on())
		return;
	cpu->polled_jiffies = now;
	record_frequency(smp_processor_id(),
			 kt_counts_cycles() ? measure_khz(cpu) : READ_ONCE(cpu->requested_khz));
}

static void name_idle_states(void)
{
	const struct cpuidle_driver *driver;

	/* A driver's module is freed only after a grace period. */
	guard(rcu)();
	driver = cpuidle_get_driver();
	for (int i = 0; driver && i < driver->state_count; i++)
		kt_lexicon_add_idle_state(i, driver->states[i].name);
}

static void begin_counting(void *unused)
{
	struct condition *cpu = this_cpu_ptr(&conditions);

	cpu->stolen_ns = kcpustat_this_cpu->cpustat[CPUTIME_STEAL];
	cpu->cycles.nominal = 0;
}

void kt_cpus_start(void)
{
	unsigned int cpu;

	name_idle_states();
	for_each_possible_cpu(cpu) {
		struct condition *condition = &per_cpu(conditions, cpu);

		WRITE_ONCE(condition->requested_khz,
			   kt_counts_cycles() ? 0 : cpufreq_quick_get(cpu));
		if (!cpu_online(cpu))
			condition->stolen_ns = kcpustat_cpu(cpu).cpustat[CPUTIME_STEAL];
	}
	on_each_cpu(begin_counting, NULL, true);
}

void kt_cpus_announce(void)
{
	unsigned int cpu;

	if (!is_on())
		return;
	for_each_online_cpu(cpu)
		record_frequency(cpu, READ_ONCE(per_cpu(conditions, cpu).requested_khz));
}
