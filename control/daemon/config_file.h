/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef KT_DAEMON_CONFIG_FILE_H
#define KT_DAEMON_CONFIG_FILE_H

#include "control/daemon/config.h"

#define KT_CONFIG_PATH "/etc/kutrace.conf"

/*
 * Reads @path. For NULL that is KT_CONFIG_PATH, or the packaged file if there is none.
 * Returns the name of what it read, or NULL having said why.
 */
const char *kt_config_load(const char *path, struct kt_config *config);

#endif
