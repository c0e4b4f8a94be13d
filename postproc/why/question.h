/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the intervals that "kutrace why" is asked about. */
#ifndef KT_WHY_QUESTION_H
#define KT_WHY_QUESTION_H

#include "postproc/model/intervals.h"
#include "postproc/model/per_thread.h"
#include "postproc/select/selection.h"
#include "postproc/why/offer.h"

enum kt_subject {
	KT_SUBJECT_MARK,
	KT_SUBJECT_REQUEST,
	KT_SUBJECT_THREAD,
	KT_SUBJECT_TRIGGER,
};

struct kt_interval_list {
	struct kt_interval *items;
	size_t count, room;
};

struct kt_lifetime {
	uint64_t start;
	uint64_t end; /* 0 if it has no span */
};

/* The caller sets the first three, and leaves the rest zero. */
struct kt_question {
	const char *mark; /* a label or a pattern, or NULL */
	const char *request; /* an id, a name or a pattern, or NULL */
	const struct kt_selectors *selectors;

	enum kt_subject subject;
	struct kt_interval_list found; /* slowest first */
	struct kt_selection *selection;

	struct kt_trace *trace;
	struct kt_sink sink;
	struct kt_interval_sink interval_sink;
	struct kt_intervals *intervals;
	struct kt_interval_list repeats, lones;
	struct kt_gpu_sink gpu_sink;
	struct kt_offer marks, requests;
	KT_PER_THREAD(struct kt_lifetime) lifetimes;
	uint64_t request_id; /* if @request is one, or 0 */
	struct kt_map gpu_labels;
};

/* Plays @trace, and finds one interval at least. Or returns false, having said why. */
bool kt_question_ask(struct kt_question *question, struct kt_trace *trace);
void kt_question_free(struct kt_question *question);

#endif
