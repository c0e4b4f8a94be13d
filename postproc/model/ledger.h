/* SPDX-License-Identifier: BSD-3-Clause */
/* What the three sorts of intervals share: marks.c, requests.c and locks.c. */
#ifndef KT_MODEL_LEDGER_H
#define KT_MODEL_LEDGER_H

#include <sys/queue.h>

#include "base/map.h"
#include "postproc/model/intervals.h"
#include "postproc/model/per_thread.h"

/* Here an interval is open while it has a label. */
struct kt_occupation {
	struct kt_interval work;
	struct kt_interval lock_wait;
};

struct kt_entry_key {
	uint64_t kind; /* enum kt_interval_kind */
	uint64_t id;
	const struct kt_thread *thread; /* or NULL */
};

/* The start of what is kept for a thread's label, a request, or a thread's hold on a lock. */
struct kt_entry {
	struct kt_entry_key key;
	struct kt_interval interval;
	TAILQ_ENTRY(kt_entry) link;
};

struct kt_intervals {
	const struct kt_trace_info *info;
	struct kt_machine *m;
	struct kt_interval_sink *sink;
	struct kt_map labels; /* their values are for marks.c */
	struct kt_map by_key;
	TAILQ_HEAD(, kt_entry) entries;
	KT_PER_THREAD(struct kt_occupation) occupations;
};

/* These two return NULL, and fail the play, if memory runs out. A new entry has @bytes zeros. */
void **kt_ledger_label(struct kt_intervals *ledger, const char *text, size_t most_bytes);
void *kt_ledger_entry(struct kt_intervals *ledger, struct kt_entry_key key, size_t bytes);

void *kt_ledger_find(const struct kt_intervals *ledger, struct kt_entry_key key);
void kt_ledger_drop(struct kt_intervals *ledger, struct kt_entry *entry);

/* Hands over @interval if it is open, and closes it. */
void kt_ledger_end(struct kt_intervals *ledger, struct kt_interval *interval, uint64_t time);

/* The same at the end of the window. */
void kt_ledger_cut_off(struct kt_intervals *ledger, struct kt_interval *interval);

void kt_marks_event(struct kt_intervals *ledger, const struct kt_event *event,
		    struct kt_thread *thread);
void kt_marks_finish(struct kt_intervals *ledger, struct kt_entry *entry);

void kt_requests_event(struct kt_intervals *ledger, const struct kt_event *event,
		       struct kt_thread *thread);
void kt_requests_finish(struct kt_intervals *ledger, struct kt_entry *entry);

void kt_locks_event(struct kt_intervals *ledger, const struct kt_event *event,
		    struct kt_thread *thread);

#endif
