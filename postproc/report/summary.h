/* SPDX-License-Identifier: BSD-3-Clause */
/* Where the time of each CPU and thread went. docs/commands.md defines the figures. */
#ifndef KT_REPORT_SUMMARY_H
#define KT_REPORT_SUMMARY_H

#include <stdio.h>

#include "postproc/read/parts.h"
#include "postproc/report/summary_condition.h"
#include "postproc/report/summary_counters.h"
#include "postproc/report/tally.h"

#define KT_CALL_KINDS (KT_KIND_BIT(KT_CALL) | KT_KIND_BIT(KT_COMPAT_CALL))
#define KT_IOCTL_KINDS KT_KIND_BIT(KT_IOCTL)
#define KT_MEMORY_KINDS (KT_KIND_BIT(KT_RECLAIM) | KT_KIND_BIT(KT_COMPACTION))
#define KT_INTERRUPT_KINDS (KT_KIND_BIT(KT_IRQ) | KT_KIND_BIT(KT_HANDLER) | KT_KIND_BIT(KT_SOFTIRQ))

/* Indexed by kind, with all frames under KT_KERNEL. */
struct kt_times {
	uint64_t ns[KT_KINDS];
};

/* A fault counts at its entry, and turns out to be major at its exit. */
struct kt_fault_counts {
	uint64_t all;
	uint64_t major;
	uint64_t major_unbegun; /* their entries were before the window, or before the part */
};

struct kt_cpu_summary {
	struct kt_times times;
	struct kt_tally entries; /* of traps and interrupts; only their counts are whole */
	struct kt_condition condition;
	struct kt_counter_totals counters;
};

struct kt_thread_summary {
	const struct kt_thread *thread;
	struct kt_times times;
	struct kt_tally calls; /* only their counts are whole */
	uint64_t call_count;
	struct kt_fault_counts faults;
	uint64_t reclaim_ns; /* these two are part of its time in the kernel */
	uint64_t compaction_ns;
	uint64_t voluntary_switches;
	uint64_t involuntary_switches;
	uint64_t untold_switches; /* of an imported file, where nothing shows which they were */
	struct kt_counter_totals counters;
};

struct kt_trip_sum {
	uint64_t count;
	uint64_t ns;
};

struct kt_summary {
	struct kt_sink sink;
	struct kt_trace *trace;
	struct kt_cpu_summary *cpus;
	struct kt_thread_summary **threads; /* those alive in the window, most CPU time first */
	size_t thread_count;
	size_t thread_room;
	struct kt_tally totals; /* every frame, with the time spent in it and not deeper */
	struct kt_fault_counts faults;
	uint64_t switches;
	uint64_t marks;
	bool has_steal; /* if not, a hypervisor may be keeping it from the kernel */
	bool has_counters;
	bool has_ioctls; /* of GPU drivers */
	bool out_of_memory;
	struct kt_trip_sum trip_sums[KT_TRIP_FAULT + 1]; /* scratch, cheaper than a tally */
};

/* Readies @summary as a sink for @trace. False if memory runs out; free it either way. */
bool kt_summary_init(struct kt_summary *summary, struct kt_trace *trace);

extern const struct kt_part_ops kt_summary_part_ops;

/* Plays @trace. Returns false, having said why, on failure; free the summary either way. */
bool kt_summary_make(struct kt_summary *summary, struct kt_trace *trace);
void kt_summary_free(struct kt_summary *summary);

static inline uint64_t kt_on_cpu_ns(const struct kt_times *times)
{
	return times->ns[KT_USER] + times->ns[KT_KERNEL];
}

/* These return false if memory runs out. Without @all, the text shows only the top of each list. */
bool kt_summary_print_json(const struct kt_summary *summary, FILE *out);
bool kt_summary_print_text(const struct kt_summary *summary, bool all, FILE *out);

#endif
