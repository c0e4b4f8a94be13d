/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef KT_REPORT_GPU_REPLAY_H
#define KT_REPORT_GPU_REPLAY_H

#include "postproc/report/gpu_launcher.h"

/*
 * Plays the kernel's events a second time, if they include any of @launchers, and charges
 * their gaps with what they did. Returns false as kt_gpu_find_causes() does.
 */
bool kt_gpu_replay(struct kt_gpu_report *report, struct kt_launcher *launchers, size_t count);

#endif
