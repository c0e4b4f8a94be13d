/* SPDX-License-Identifier: BSD-3-Clause */
/* A local folder in which each process of a job writes its packets, for the keeper to take. */
#ifndef KT_JOB_INBOX_H
#define KT_JOB_INBOX_H

#include <limits.h>
#include <stdbool.h>

#include "base/map.h"

struct kt_inbox {
	char path[PATH_MAX];
	struct kt_map offsets; /* how far each file has been read, by name */
	char *packets; /* end to end; the caller empties this */
	size_t bytes;
	size_t room;
};

/* Returns false, having said why. */
bool kt_inbox_open(struct kt_inbox *inbox);

/* Adds what is new to inbox->packets. Returns false if some had to wait for room there. */
bool kt_inbox_collect(struct kt_inbox *inbox);

void kt_inbox_close(struct kt_inbox *inbox);

#endif
