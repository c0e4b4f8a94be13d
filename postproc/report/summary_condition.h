/* SPDX-License-Identifier: BSD-3-Clause */
/* One CPU's frequency, idle states and stolen time, added up. */
#ifndef KT_REPORT_SUMMARY_CONDITION_H
#define KT_REPORT_SUMMARY_CONDITION_H

#include "format/machine.h"

#define KT_IDLE_STATES 16 /* Linux has at most 10 */

struct kt_idle_total {
	uint64_t entries;
	uint64_t ns; /* without the interrupts that came meanwhile */
};

/* Ready for use when zeroed. */
struct kt_condition {
	uint64_t steal_ns;

	uint32_t mhz; /* the latest, or 0 if there was none */
	uint32_t least_mhz;
	uint32_t most_mhz;
	uint64_t first_mhz_ns;
	uint64_t latest_mhz_ns;
	double mhz_times_ns; /* between those two times */

	struct kt_idle_total idle[KT_IDLE_STATES];
	struct kt_idle_total carried; /* the state that an earlier part left it in, if any */
	struct kt_idle_total *sleep; /* the state that it is in, or NULL */
	uint64_t counted_ns; /* that state's time is added up to here */
};

/* @event is a KT_POINT about this CPU, which is @undisturbed if it is in no frame. */
void kt_condition_point(struct kt_condition *cpu, const struct kt_event *event, bool undisturbed);
void kt_condition_finish(struct kt_condition *cpu, uint64_t end_ns);

/* For a part of the trace that begins at @begin_ns, and is then added to what came before. */
void kt_condition_carry_on(struct kt_condition *later, uint64_t begin_ns);
void kt_condition_add(struct kt_condition *cpu, const struct kt_condition *later);

/* Over the time from the first frequency on. */
uint32_t kt_mean_mhz(const struct kt_condition *cpu);

static inline void kt_condition_span(struct kt_condition *cpu, const struct kt_span *span)
{
	if (!cpu->sleep || span->end <= cpu->counted_ns)
		return;
	if (span->kind == KT_IDLE)
		cpu->sleep->ns += span->end - cpu->counted_ns;
	else if (!span->thread || span->thread->task.tid)
		cpu->sleep = NULL;
	cpu->counted_ns = span->end;
}

#endif
