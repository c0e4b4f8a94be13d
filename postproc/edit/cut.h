/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes a range of a trace as a trace of its own. */
#ifndef KT_EDIT_CUT_H
#define KT_EDIT_CUT_H

#include "format/chunk.h"
#include "postproc/edit/range.h"

struct kt_cut_plan {
	FILE *out;
	bool may_compress; /* as the input is */
	int write_error; /* these two are results; a negative errno */
	bool damaged; /* which was said, and the result reads as cut */
};

/* Returns false, having said why, if the result is not to be used. */
bool kt_cut(const struct kt_range *range, struct kt_cut_plan *plan);

#endif
