// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/report/summary_condition.h"

static void keep_frequency_until(struct kt_condition *cpu, uint64_t time)
{
	if (time <= cpu->latest_mhz_ns)
		return;
	cpu->mhz_times_ns += (double)cpu->mhz * (double)(time - cpu->latest_mhz_ns);
	cpu->latest_mhz_ns = time;
}

static void set_frequency(struct kt_condition *cpu, uint32_t mhz, uint64_t time)
{
	if (!mhz)
		return;
	keep_frequency_until(cpu, time);
	if (!cpu->mhz)
		cpu->first_mhz_ns = time;
	if (!cpu->mhz || mhz < cpu->least_mhz)
		cpu->least_mhz = mhz;
	if (mhz > cpu->most_mhz)
		cpu->most_mhz = mhz;
	cpu->mhz = mhz;
}

void kt_condition_point(struct kt_condition *cpu, const struct kt_event *event, bool undisturbed)
{
	switch (event->id) {
	case KT_EV_STEAL:
		cpu->steal_ns += event->arg;
		break;
	case KT_EV_FREQUENCY:
		set_frequency(cpu, kt_frequency_mhz(event), event->time);
		break;
	case KT_EV_IDLE_ENTER:
		cpu->sleep = event->arg < KT_IDLE_STATES ? &cpu->idle[event->arg] : NULL;
		cpu->counted_ns = event->time;
		if (cpu->sleep)
			cpu->sleep->entries++;
		break;
	case KT_EV_IDLE_EXIT:
		if (cpu->sleep && undisturbed && event->time > cpu->counted_ns)
			cpu->sleep->ns += event->time - cpu->counted_ns;
		cpu->sleep = NULL;
		break;
	default:
		break;
	}
}

void kt_condition_finish(struct kt_condition *cpu, uint64_t end_ns)
{
	keep_frequency_until(cpu, end_ns);
}

void kt_condition_carry_on(struct kt_condition *later, uint64_t begin_ns)
{
	later->sleep = &later->carried;
	later->counted_ns = begin_ns;
}

static void add_frequencies(struct kt_condition *cpu, const struct kt_condition *later)
{
	if (!later->mhz)
		return;
	set_frequency(cpu, later->least_mhz, later->first_mhz_ns);
	set_frequency(cpu, later->most_mhz, later->first_mhz_ns);
	cpu->mhz = later->mhz;
	cpu->mhz_times_ns += later->mhz_times_ns;
	cpu->latest_mhz_ns = later->latest_mhz_ns;
}

void kt_condition_add(struct kt_condition *cpu, const struct kt_condition *later)
{
	cpu->steal_ns += later->steal_ns;
	add_frequencies(cpu, later);
	for (int i = 0; i < KT_IDLE_STATES; i++) {
		cpu->idle[i].entries += later->idle[i].entries;
		cpu->idle[i].ns += later->idle[i].ns;
	}
	if (cpu->sleep)
		cpu->sleep->ns += later->carried.ns;
	if (later->sleep != &later->carried)
		cpu->sleep = later->sleep ? &cpu->idle[later->sleep - later->idle] : NULL;
	cpu->counted_ns = later->counted_ns;
}

uint32_t kt_mean_mhz(const struct kt_condition *cpu)
{
	uint64_t ns = cpu->latest_mhz_ns - cpu->first_mhz_ns;

	return ns ? (uint32_t)(cpu->mhz_times_ns / (double)ns + 0.5) : cpu->mhz;
}
