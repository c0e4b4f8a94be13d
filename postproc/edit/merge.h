/* SPDX-License-Identifier: BSD-3-Clause */
/* Joins the GPU markers of many files, and the kernel events of at most one, into one trace. */
#ifndef KT_EDIT_MERGE_H
#define KT_EDIT_MERGE_H

#include "format/chunk.h"
#include "postproc/edit/inputs.h"

/*
 * Returns false, having said why, if the inputs do not belong together. Damage is named, and
 * noted in @inputs.
 */
bool kt_merge_inputs(struct kt_inputs *inputs, struct kt_chunk_writer *writer);

#endif
