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

uint32_t kt_mean_mhz(const struct kt_condition *cpu)
{
	uint64_t ns = cpu->latest_mhz_ns - cpu->first_mhz_ns;

	return ns ? (uint32_t)(cpu->mhz_times_ns / (double)ns + 0.5) : cpu->mhz;
}
