/* SPDX-License-Identifier: BSD-3-Clause */
/* The namer's work, for its child process alone. */
#ifndef KT_SYMBOLS_ANSWER_H
#define KT_SYMBOLS_ANSWER_H

#include "format/code.h"

/* As kt_namer.answer. What cannot be found stays unnamed, and false is for want of memory. */
bool kt_answer(const struct kt_inquiry *inquiry, struct kt_code *code);

#endif
