/* SPDX-License-Identifier: BSD-3-Clause */
/* The child that writes a snapshot and its page. */
#ifndef KT_DAEMON_SAVER_H
#define KT_DAEMON_SAVER_H

#include "control/daemon/daemon.h"

enum kt_saver_outcome {
	KT_SAVED,
	KT_NOT_SAVED,
	KT_SAVED_WITHOUT_PAGE
};

/* Returns an outcome. */
int kt_save_pending(struct kt_daemon *daemon);

#endif
