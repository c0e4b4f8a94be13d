/* SPDX-License-Identifier: BSD-3-Clause */
/* For the commands that treat KUtrace's raw files and all other traces differently. */
#ifndef KT_CLASSIC_EITHER_H
#define KT_CLASSIC_EITHER_H

#include "postproc/classic/raw.h"
#include "postproc/read/trace.h"

/* One of the two is open. */
struct kt_either {
	struct kt_raw *raw;
	struct kt_trace *trace;
};

/* @path may be "-". A pipe is copied to $TMPDIR. Returns false, having said why. */
bool kt_either_open(struct kt_either *either, const char *path);
void kt_either_close(struct kt_either *either);

#endif
