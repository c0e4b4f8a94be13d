/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KT_USER_STACK_H
#define KT_USER_STACK_H

#include "capture.h"

/*
 * Adds the current thread's PC, whatever can serve an unwinder in the first @scanned_bytes of its
 * stack, and the chains of frame pointers that lead on from there. With 0, adds the PC alone.
 */
void kt_add_user_stack(struct kt_capture *capture, struct pt_regs *regs, size_t scanned_bytes);

#endif
