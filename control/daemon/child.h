/* SPDX-License-Identifier: BSD-3-Clause */
/* The processes that wait for disks in the daemon's place. */
#ifndef KT_DAEMON_CHILD_H
#define KT_DAEMON_CHILD_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/clock.h"

#define KT_STUCK_NS (60 * KT_SECOND)

struct kt_daemon;

struct kt_child {
	pid_t pid; /* or 0 */
	const char *job; /* such as "saving a snapshot" */
	uint64_t alive_ns; /* the latest sign of progress */
	bool is_stuck;
};

/*
 * Runs @work, which returns the exit status, in a process that has none of our descriptors.
 * That gets the signal @death if we die, unless it is 0. Returns false, having said why.
 */
bool kt_child_start(struct kt_daemon *daemon, struct kt_child *child, const char *job,
		    int (*work)(struct kt_daemon *daemon), int death);

/* True once, when it has ended. One that is stuck is reported, and in the end killed. */
bool kt_child_reap(struct kt_daemon *daemon, struct kt_child *child, int *status);

/* Makes the folder and its parents as needed. Returns 0 or a negative errno. */
int kt_make_folder(const char *path, mode_t mode);

#endif
