/* SPDX-License-Identifier: BSD-3-Clause */
/* Whether the loaded module and this program can work together, and if not, which to upgrade. */
#ifndef KT_CONTROL_VERSIONS_H
#define KT_CONTROL_VERSIONS_H

#include "control/lib/diagnosis.h"
#include "module/uapi/kutrace_ioctl.h"

/* Asks through either device. All is 0 for a module that is too old to answer. */
struct kt_version kt_ask_version(int fd);

bool kt_versions_fit(const struct kt_version *module);

/* A fault unless they fit, and a warning if another release is installed than is loaded. */
void kt_examine_versions(struct kt_finding *finding, const struct kt_version *module);

/* The module fits, but is too old to @action. */
void kt_find_lack(struct kt_finding *finding, const struct kt_version *module, const char *action);

#endif
