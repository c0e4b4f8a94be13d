/* SPDX-License-Identifier: BSD-3-Clause */
/* Keeps a child streaming the ring to disk, if the configuration asks for that. */
#ifndef KT_DAEMON_STREAMING_H
#define KT_DAEMON_STREAMING_H

#include "control/daemon/daemon.h"

/* Returns whether the child runs. */
bool kt_streaming_poll(struct kt_daemon *daemon);

/* Asks it to finish its file. Unless the daemon is ending, another takes its place. */
void kt_streaming_interrupt(struct kt_daemon *daemon);

#endif
