/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What changed between two traces. Everything goes by name, since ids differ, and is taken
 * per second of recorded time, since lengths do. docs/reports.md defines the figures.
 */
#ifndef KT_REPORT_DIFF_H
#define KT_REPORT_DIFF_H

#include "postproc/report/cpu_profile.h"
#include "postproc/report/latency.h"
#include "postproc/report/offcpu.h"

#define KT_LEAST_CHANGE_PERCENT 2 /* of the larger amount; less is taken for noise */

enum kt_side_name {
	KT_GOOD,
	KT_BAD,
	KT_SIDES,
};

struct kt_side {
	struct kt_scope scope;
	struct kt_offcpu offcpu;
	struct kt_cpu_profile profile;
	struct kt_latencies latency;
	double seconds; /* without the time that was lost */
	bool has_samples;
};

enum kt_change_kind {
	KT_CHANGE_TIME, /* who: a thread's name, or (GPU); what: a cause; where: a call, or empty */
	KT_CHANGE_FUNCTION, /* who: a thread's name; what: a function */
	KT_CHANGE_LATENCY, /* who: a group's key; what: a row's name */
	KT_CHANGE_RATE, /* likewise */
	KT_CHANGE_KINDS,
};

struct kt_change {
	const char *who; /* these are any bytes */
	const char *what;
	const char *where;
	double amounts[KT_SIDES]; /* nanoseconds in a second; for a rate, cases in one */
	double change; /* for a latency, what the slower cases cost in a second */

	bool blocked;
	const char *by; /* the waker or holder with most of the change, or NULL */
	double by_change;
	enum kt_latency_kind group;
	const struct kt_distribution *times[KT_SIDES];
};

struct kt_changes {
	struct kt_change **items; /* largest first */
	size_t count;
	size_t room;
};

struct kt_queue_change {
	const char *name; /* any bytes */
	uint64_t total_ns[KT_SIDES]; /* of whole stays */
	uint64_t stays[KT_SIDES];
	uint64_t partial[KT_SIDES]; /* stays that an end of the trace cut off */
};

/* Starts as all zeros. */
struct kt_diff {
	struct kt_side sides[KT_SIDES];
	uint32_t classes_off; /* at any time in either, so that what they tell is left out */
	struct kt_changes changes[KT_CHANGE_KINDS];
	struct kt_queue_change *queues; /* most growth first */
	size_t queue_count;
	struct kt_map entries;
	bool out_of_memory;
};

/* Returns false having said why. Free the diff either way. */
bool kt_diff_make(struct kt_diff *diff, char *const paths[KT_SIDES],
		  const struct kt_selectors *selectors);
void kt_diff_free(struct kt_diff *diff);

void kt_diff_print_text(const struct kt_diff *diff, bool all, FILE *out);
void kt_diff_print_json(const struct kt_diff *diff, FILE *out);

/* These are in diff_queues.c. The second returns how many queues changed. */
void kt_diff_compare_queues(struct kt_diff *diff);
size_t kt_diff_print_queues(const struct kt_diff *diff, bool all, FILE *out);
void kt_diff_put_queues(const struct kt_diff *diff, struct kt_json *json);

#endif
