/* SPDX-License-Identifier: GPL-2.0-only */
/* The rest of the module, as far as the recorder needs it in user space. */
#ifndef KT_TESTS_RECORDER_HOST_H
#define KT_TESTS_RECORDER_HOST_H

#include "module/recorder.h"

#define HOST_BLOCKS 128

/* The two streams' first blocks, and then the pool. */
extern struct kt_block host_blocks[HOST_BLOCKS];

/* What the recorder reads while it is counting. */
extern struct kt_meter host_meter;

void host_start(size_t pool_blocks, bool ring);

#endif
