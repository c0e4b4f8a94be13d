/* SPDX-License-Identifier: BSD-3-Clause */
/* Keeps a ring running: ours, one that an earlier daemon left, or a user's. */
#ifndef KT_DAEMON_RING_H
#define KT_DAEMON_RING_H

#include "control/daemon/daemon.h"

/* Brings daemon->ring up to date. Returns false if a ring could not be started just now. */
bool kt_ring_poll(struct kt_daemon *daemon);

/* After a reload. */
void kt_ring_reconfigure(struct kt_daemon *daemon, const struct kt_start *old);

/* Discards the ring, unless it is a user's or somebody has stopped it. */
void kt_ring_end(struct kt_daemon *daemon);

#endif
