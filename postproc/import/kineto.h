/* SPDX-License-Identifier: BSD-3-Clause */
/* One element of "traceEvents", as kineto, the PyTorch profiler's library, has written them. */
#ifndef KT_IMPORT_KINETO_H
#define KT_IMPORT_KINETO_H

#include "postproc/import/profile.h"
#include "postproc/import/scanner.h"

#define KT_KINETO_NO_ID INT64_MIN

/* Keys come in any order, so the texts wait here until the event is known to be wanted. */
struct kt_kineto_event {
	struct kt_profile_event event; /* its type is 0 if it is of no use; it has no names yet */
	char phase;
	int64_t pid;
	char label[KT_TASK_NAME_BYTES]; /* what a metadata event calls its process */
	char remark[128];
	int32_t rank; /* the caller's to set: the profile's own, if it is known yet */
	struct kt_profile_collective collective; /* of a run or an operator */
	char collective_name[64];
	size_t name_bytes;
	char name[KT_SCAN_TEXT_BYTES + 1];
};

/* Returns false if the next value is not a whole object. */
bool kt_kineto_read(struct kt_scanner *scanner, struct kt_kineto_event *read);

#endif
