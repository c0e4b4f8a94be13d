/* SPDX-License-Identifier: BSD-3-Clause */
/* Sends markers to the kernel's buffer or to the process's own file. Any thread may call these. */
#ifndef KT_SHIM_OUTPUT_H
#define KT_SHIM_OUTPUT_H

#include "gpu-shim/thread.h"

void kt_output_start(void);

/* A word that is not zero while markers have somewhere to go. NULL if they never have yet. */
const volatile uint32_t *kt_output_gate(void);

/* Any record but a call. The names that it mentions follow by themselves. */
void kt_output_record(const struct kt_gpu_head *record);

/* This one takes no lock. */
void kt_output_loss(enum kt_gpu_loss reason, uint64_t count);

/* Makes room in a thread's ring. */
void kt_output_take_calls(struct kt_shim_thread *thread);

/* Whether to send a call that is still under way. @announced_ns may be that of an earlier one. */
bool kt_announcement_is_due(uint64_t enter_ns, uint64_t announced_ns, uint64_t now);

/* Sends all that there is. Returns false if that was nothing, and nothing is owed. */
bool kt_output_flush(bool is_last);

#endif
