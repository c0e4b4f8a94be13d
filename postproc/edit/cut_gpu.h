/* SPDX-License-Identifier: BSD-3-Clause */
/* Keeps the GPU markers that bear on a range, wherever in the files they were sent. */
#ifndef KT_EDIT_CUT_GPU_H
#define KT_EDIT_CUT_GPU_H

#include "format/chunk.h"
#include "postproc/edit/range.h"

/*
 * Writes them as GPU chunks, but for the packets in the range's own blocks. Other blocks are
 * searched only if @in_blocks. Returns false, having said why.
 */
bool kt_cut_markers(const struct kt_range *range, bool in_blocks, struct kt_chunk_writer *writer);

/* Whether any packet came through the kernel in @slice. */
bool kt_slice_has_packets(const struct kt_slice *slice);

#endif
