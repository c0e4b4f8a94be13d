/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds a stretch of time among the files of a trace. */
#ifndef KT_EDIT_RANGE_H
#define KT_EDIT_RANGE_H

#include "postproc/edit/moment.h"
#include "postproc/edit/survey.h"

/* One file, and what is wanted of it. */
struct kt_part {
	struct kt_survey survey;
	int64_t origin_ns; /* on an axis that all the files share */
	uint64_t from; /* ticks; it may begin before the file does */
	uint64_t to;
};

struct kt_range {
	struct kt_part *files; /* all of them, in order of time */
	size_t file_count;
	struct kt_part *parts; /* those that are wanted */
	size_t part_count;
	uint64_t whole_ns; /* from the start of the first file to the end of the last */
	uint64_t skipped_ns; /* from that start to the range */
};

/* These return false, having said why. Free the range either way. */
bool kt_range_open(struct kt_range *range, struct kt_inputs *inputs);
bool kt_range_choose(struct kt_range *range, struct kt_moment from, struct kt_moment to);

/* Chooses the trigger of a lone file, and as much around it as makes a page that opens quickly. */
bool kt_range_choose_trigger(struct kt_range *range);

void kt_range_free(struct kt_range *range);

#endif
