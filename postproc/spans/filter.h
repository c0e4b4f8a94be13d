/* SPDX-License-Identifier: BSD-3-Clause */
/* What the filters of span JSON share. docs/filters.md describes them. */
#ifndef KT_SPANS_FILTER_H
#define KT_SPANS_FILTER_H

#include "postproc/spans/writer.h"

#define KT_STDIN_NAME "standard input"

struct kt_span_filter {
	void (*take)(struct kt_span_filter *filter, const struct kt_text_span *span);
	/* May be NULL. It may put more spans, and change the header. */
	void (*finish)(struct kt_span_filter *filter, struct kt_spans_header *header);

	struct kt_spans_writer writer;
	bool failed; /* and has said why; nothing is written then */
};

/* Passes the spans of @fd through @filter to @out, and says how many. Returns the exit status. */
int kt_filter_spans(struct kt_span_filter *filter, int fd, FILE *out);

/* A @take that changes nothing. */
void kt_filter_keep(struct kt_span_filter *filter, const struct kt_text_span *span);

void kt_filter_out_of_memory(struct kt_span_filter *filter);

/* Whether a table that holds @count sums may have one more. If not, the filter has failed. */
bool kt_filter_may_add_sum(struct kt_span_filter *filter, size_t count);

/* The filters. Each returns the exit status. */
int kt_trim_to_times(int fd, int64_t start_ns, int64_t stop_ns, FILE *out);
int kt_trim_to_label(int fd, const char *label, FILE *out);
int kt_coarsen_spans(int fd, int64_t grain_ns, FILE *out);

enum kt_profile_rows {
	KT_PROFILE_EACH_ROW,
	KT_PROFILE_GROUPS,
	KT_PROFILE_ALL_GROUPS, /* even those of one row */
};

int kt_profile_spans(int fd, enum kt_profile_rows rows, FILE *out);
int kt_name_kernel_samples(int fd, const char *kallsyms_path, FILE *out);
int kt_name_user_samples(int fd, const char *maps_path, FILE *out);

#endif
