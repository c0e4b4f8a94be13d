/* SPDX-License-Identifier: BSD-3-Clause */
/* Arms the triggers, in the module and with the kernel's pressure files, and gathers their hits. */
#ifndef KT_DAEMON_TRIGGERS_H
#define KT_DAEMON_TRIGGERS_H

#include "control/daemon/daemon.h"

/* Arms those of @config, which becomes the daemon's. On failure it says why, and keeps the old. */
bool kt_triggers_configure(struct kt_daemon *daemon, const struct kt_config *config);

/* Passes on the module's alerts, and follows cgroups that come and go. */
void kt_triggers_poll(struct kt_daemon *daemon);

/* Takes what poll() said of a trigger's pressure_fd. */
void kt_triggers_take_pressure(struct kt_daemon *daemon, struct kt_trigger *trigger, int events);

void kt_triggers_take_signal(struct kt_daemon *daemon, uint32_t sender);

#endif
