/* SPDX-License-Identifier: BSD-3-Clause */
/* Verifies a raw trace of KUtrace's: its size, headers, times, mix of events and balance. */
#ifndef KT_CLASSIC_RAW_CHECK_H
#define KT_CLASSIC_RAW_CHECK_H

#include <stdio.h>

#include "postproc/classic/raw.h"

struct kt_raw_check_options {
	bool verbose; /* a line for each block */
	bool hex; /* each block's header words */
	bool faults_optional;
};

/* Prints the findings, but no verdict. Returns whether it passed. */
bool kt_raw_check(struct kt_raw *raw, const struct kt_raw_check_options *options, FILE *out);

#endif
