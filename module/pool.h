/* SPDX-License-Identifier: GPL-2.0-only */
/* The session's blocks: a pool for each NUMA node, and one block in each stream's hands. */
#ifndef KT_POOL_H
#define KT_POOL_H

#include "uapi/kutrace_ioctl.h"

/* Returns 0 or a negative errno. */
int kt_pool_create(const struct kt_start *request);
void kt_pool_destroy(void);

/*
 * Grows a ring towards holding @history_ns, at the rate of the @elapsed_ns since the last call.
 * Returns false if it would have liked more.
 */
bool kt_pool_grow(u64 history_ns, u64 elapsed_ns);

/* The block that a stream starts with. */
struct kt_block *kt_pool_first(unsigned int cpu, enum kt_stream_kind kind);

/*
 * Trades a closed block for the next one, in any context, without waiting. In a
 * ring that is the block that closed longest ago, with its header intact;
 * otherwise it is an unused one, or NULL once they are gone.
 */
struct kt_block *kt_pool_exchange(struct kt_block *closed);

/* Every block, for reading. An unused one has sequence 0. */
size_t kt_pool_count(void);
const struct kt_block *kt_pool_block(size_t position);

/* The blocks of the pools alone, and how many of those have been handed out. */
void kt_pool_usage(u64 *blocks, u64 *used);

#endif
