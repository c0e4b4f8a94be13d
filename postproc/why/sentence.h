/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef KT_WHY_SENTENCE_H
#define KT_WHY_SENTENCE_H

#include "postproc/why/path.h"

/*
 * Says in plain words what a stride's thread did, with its deed's details if @in_detail.
 * The caller frees the text, which is NULL if memory runs out.
 */
char *kt_sentence(const struct kt_trace *trace, const struct kt_stride *stride, bool in_detail);

#endif
