/* SPDX-License-Identifier: BSD-3-Clause */
/* The Prometheus text file. */
#ifndef KT_DAEMON_METRICS_H
#define KT_DAEMON_METRICS_H

#include "control/daemon/daemon.h"

/* Writes it if daemon->report_ns has come. Returns whether that is still to be finished. */
bool kt_metrics_poll(struct kt_daemon *daemon);

#endif
