// SPDX-License-Identifier: GPL-2.0-only
/*
 * A pool is a circle of slots and a ticket counter. A stream that closes a block
 * takes a ticket and swaps its block with the one in that slot. So blocks come
 * round again in the order they closed, and no writer ever waits for another.
 */
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "pool.h"

#define DEFAULT_RING_BYTES_PER_CPU SZ_8M
#define DEFAULT_BYTES_PER_CPU SZ_16M
#define DEFAULT_LEAST_BYTES SZ_128M
#define LEAST_BLOCKS_PER_NODE 2

/* A failed allocation is the user's to deal with, and no reason to kill anything. */
#define GFP_POOL (GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

struct node_pool {
	atomic64_t tickets;
	struct kt_block **slots;
	size_t count;
} ____cacheline_aligned;

static struct node_pool *pools;
static struct kt_block **blocks; /* each stream's first, by CPU, and then the pools' */
static size_t block_count;
static bool is_ring;

static u64 available_bytes(void)
{
	return (u64)si_mem_available() << PAGE_SHIFT;
}

static u64 default_bytes(bool ring)
{
	u64 cpus = num_present_cpus();
	u64 bytes = ring ? cpus * DEFAULT_RING_BYTES_PER_CPU :
			   max_t(u64, cpus * DEFAULT_BYTES_PER_CPU, DEFAULT_LEAST_BYTES);

	return min(bytes, available_bytes() / 4);
}

static int add_block(int node)
{
	struct kt_block *block = kvmalloc_node(sizeof(*block), GFP_POOL, node);

	if (!block)
		return -ENOMEM;
	/* Only the words that a header counts are ever read, so they need no clearing. */
	memset(&block->header, 0, sizeof(block->header));
	blocks[block_count++] = block;
	cond_resched();
	return fatal_signal_pending(current) ? -EINTR : 0;
}

static int node_of(unsigned int cpu)
{
	return cpu_possible(cpu) ? max(cpu_to_node(cpu), 0) : 0;
}

/* Returns the number of blocks in all pools. A CPU that is added later finds one too. */
static size_t share_out(u64 bytes)
{
	size_t per_cpu = DIV_ROUND_UP(bytes / KT_BLOCK_BYTES, num_present_cpus());
	size_t total = 0;
	unsigned int cpu;

	for_each_present_cpu(cpu)
		pools[node_of(cpu)].count += per_cpu;
	for (int node = 0; node < nr_node_ids; node++) {
		pools[node].count = max_t(size_t, pools[node].count, LEAST_BLOCKS_PER_NODE);
		total += pools[node].count;
	}
	return total;
}

static int fill_pool(int node)
{
	struct node_pool *pool = &pools[node];
	int near = node_online(node) ? node : NUMA_NO_NODE;
	int err = 0;

	pool->slots = kvmalloc_node(pool->count * sizeof(*pool->slots), GFP_POOL, near);
	if (!pool->slots)
		return -ENOMEM;
	for (size_t i = 0; i < pool->count && !err; i++) {
		err = add_block(near);
		pool->slots[i] = blocks[block_count - 1];
	}
	return err;
}

int kt_pool_create(u64 bytes, bool ring)
{
	size_t streams = (size_t)nr_cpu_ids * KT_STREAM_KINDS;
	int err = 0;

	if (!bytes)
		bytes = default_bytes(ring);
	if (bytes > available_bytes() / 4 * 3)
		return -ENOMEM;
	is_ring = ring;
	pools = kcalloc(nr_node_ids, sizeof(*pools), GFP_POOL);
	if (pools)
		blocks = kvmalloc_array(streams + share_out(bytes), sizeof(*blocks), GFP_POOL);
	if (!blocks)
		err = -ENOMEM;
	for (size_t i = 0; i < streams && !err; i++)
		err = add_block(cpu_online(i / KT_STREAM_KINDS) ? node_of(i / KT_STREAM_KINDS) :
								  NUMA_NO_NODE);
	for (int node = 0; node < nr_node_ids && !err; node++)
		err = fill_pool(node);
	if (err)
		kt_pool_destroy();
	return err;
}

void kt_pool_destroy(void)
{
	while (block_count) {
		kvfree(blocks[--block_count]);
		cond_resched();
	}
	for (int node = 0; pools && node < nr_node_ids; node++)
		kvfree(pools[node].slots);
	kvfree(blocks);
	kfree(pools);
	blocks = NULL;
	pools = NULL;
}

struct kt_block *kt_pool_first(unsigned int cpu, enum kt_stream_kind kind)
{
	return blocks[cpu * KT_STREAM_KINDS + kind];
}

static u64 take_ticket(struct node_pool *pool)
{
	return atomic64_inc_return(&pool->tickets) - 1;
}

struct kt_block *kt_pool_exchange(struct kt_block *closed)
{
	int home = numa_node_id();
	struct node_pool *pool = &pools[home];

	/* xchg() orders our words before the block's next owner reads its header. */
	if (is_ring)
		return xchg(&pool->slots[take_ticket(pool) % pool->count], closed);

	/* Far memory is better than an early end. */
	for (int i = 0; i < nr_node_ids; i++) {
		u64 ticket;

		pool = &pools[(home + i) % nr_node_ids];
		ticket = take_ticket(pool);
		if (ticket < pool->count)
			return pool->slots[ticket];
	}
	return NULL;
}

size_t kt_pool_count(void)
{
	return block_count;
}

const struct kt_block *kt_pool_block(size_t position)
{
	return blocks[position];
}

void kt_pool_usage(u64 *count, u64 *used)
{
	*count = 0;
	*used = 0;
	for (int node = 0; node < nr_node_ids; node++) {
		*count += pools[node].count;
		*used += min_t(u64, atomic64_read(&pools[node].tickets), pools[node].count);
	}
}
