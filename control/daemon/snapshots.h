/* SPDX-License-Identifier: BSD-3-Clause */
/* Decides which hits get a snapshot, and when that is saved. */
#ifndef KT_DAEMON_SNAPSHOTS_H
#define KT_DAEMON_SNAPSHOTS_H

#include "control/daemon/daemon.h"

void kt_snapshots_take_hit(struct kt_daemon *daemon, struct kt_trigger *trigger,
			   const struct kt_alert *alert);

/* Returns whether a snapshot is pending or being saved. */
bool kt_snapshots_poll(struct kt_daemon *daemon);

#endif
