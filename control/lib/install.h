/* SPDX-License-Identifier: BSD-3-Clause */
/* How far the module's installation has come, and the next step. */
#ifndef KT_CONTROL_INSTALL_H
#define KT_CONTROL_INSTALL_H

#include "control/lib/diagnosis.h"

/* In both, @built is the file that "make module" left, or NULL if none is known. */
void kt_examine_unloaded_module(struct kt_finding *finding, const char *built);

/* Sets the fix for a kernel that refuses the module's signature, or its lack of one. */
void kt_fix_signature(struct kt_finding *finding, const char *built);

/* By lockdown, which Secure Boot brings, or by module.sig_enforce. */
bool kt_kernel_wants_signature(void);

#endif
