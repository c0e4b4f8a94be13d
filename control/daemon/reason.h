/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef KT_DAEMON_REASON_H
#define KT_DAEMON_REASON_H

#include "control/daemon/config.h"

/* When a trigger fired, and why, in a sentence. */
struct kt_trigger_chunk kt_reason(const struct kt_trigger_config *trigger,
				  const struct kt_alert *alert);

#endif
