/* SPDX-License-Identifier: BSD-3-Clause */
/* The checks of "kutrace doctor". None changes anything. */
#ifndef KT_CONTROL_CHECKUP_H
#define KT_CONTROL_CHECKUP_H

#include "control/lib/diagnosis.h"

void kt_check_patch(struct kt_finding *finding);
void kt_check_module(struct kt_finding *finding);
void kt_check_permissions(struct kt_finding *finding);
void kt_check_clock(struct kt_finding *finding);
void kt_check_secure_boot(struct kt_finding *finding);
void kt_check_pressure(struct kt_finding *finding);
void kt_check_cgroups(struct kt_finding *finding);

void kt_check_gpu_driver(struct kt_finding *finding);
void kt_check_libcuda(struct kt_finding *finding);
void kt_check_shim(struct kt_finding *finding);

#endif
