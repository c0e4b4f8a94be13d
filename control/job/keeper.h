/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The one process on each host that writes a job's file. The first rank there starts it, outside
 * the launcher's reach, and it ends with the last. A member connects and gets a reply, sends its
 * packets, shuts its side down, and gets another.
 */
#ifndef KT_JOB_KEEPER_H
#define KT_JOB_KEEPER_H

#include <limits.h>
#include <sys/socket.h>
#include <unistd.h>

#include "control/kutrace.h"
#include "control/lib/launcher.h"

struct kt_keeper_reply {
	bool is_recording;
	bool has_kernel;
	char inbox[PATH_MAX];
	char messages[2 * PATH_MAX]; /* lines that no member has shown yet */
};

/* Leaves a keeper on @listener, which stays open here too. Returns 0 or an errno. */
int kt_keeper_start(int listener, const char *folder, const struct kt_job_place *place,
		    const struct kutrace_options *options);

/* Anyone can take or call an abstract address, so each side asks who the other is. */
static inline bool kt_is_own_user(int socket)
{
	struct ucred peer;
	socklen_t bytes = sizeof(peer);

	return !getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &bytes) && peer.uid == geteuid();
}

#endif
