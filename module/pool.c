// SPDX-License-Identifier: GPL-2.0-only
/*
 * A pool is a circle of slots and a hand. A stream that closes a block moves the
 * hand on and swaps its block with the one in that slot. So blocks come round again
 * in the order they closed, and no writer ever waits for another. A ring grows by
 * slots at the circle's end, which leaves that order as it is.
 */
#include <linux/math64.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "pool.h"

#define DEFAULT_RING_BYTES_PER_CPU SZ_8M
#define DEFAULT_BYTES_PER_CPU SZ_16M
#define DEFAULT_LEAST_BYTES SZ_128M
#define GROWING_RING_BYTES_PER_CPU SZ_256M
#define LEAST_BLOCKS_PER_NODE 2
#define RESERVE_SHARE 10 /* no ring grows into the last tenth of memory */

/* A failed allocation is the user's to deal with, and no reason to kill anything. */
#define GFP_POOL (GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

struct node_pool {
	atomic_long_t hand;
	atomic_long_t trades; /* since the ring last looked at its size */
	atomic_long_t used;
	struct kt_block **slots;
	long count;
	long room;
} ____cacheline_aligned;

static struct node_pool *pools;
static struct kt_block **blocks; /* each stream's first, by CPU, and then the pools' */
static size_t block_count;
static bool is_ring;

static u64 available_bytes(void)
{
	return (u64)si_mem_available() << PAGE_SHIFT;
}

static u64 default_bytes(const struct kt_start *request)
{
	u64 cpus = num_present_cpus();
	u64 bytes = max_t(u64, cpus * DEFAULT_BYTES_PER_CPU, DEFAULT_LEAST_BYTES);

	if (request->flags & KT_SESSION_RING)
		bytes = cpus * (request->history_ns ? GROWING_RING_BYTES_PER_CPU :
						      DEFAULT_RING_BYTES_PER_CPU);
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

/* A CPU that is added later finds a pool too. */
static long share_of(int node, u64 bytes)
{
	long per_cpu = DIV_ROUND_UP(bytes / KT_BLOCK_BYTES, num_present_cpus());
	unsigned int cpu;
	long share = 0;

	for_each_present_cpu(cpu)
		share += node_of(cpu) == node ? per_cpu : 0;
	return max_t(long, share, LEAST_BLOCKS_PER_NODE);
}

static int near(int node)
{
	return node_online(node) ? node : NUMA_NO_NODE;
}

static int fill_pool(int node, long count)
{
	struct node_pool *pool = &pools[node];

	while (pool->count < count) {
		int err = add_block(near(node));

		if (err)
			return err;
		pool->slots[pool->count] = blocks[block_count - 1];
		/* Pairs with move_hand(). */
		smp_store_release(&pool->count, pool->count + 1);
	}
	return 0;
}

static int make_lists(size_t streams, u64 bytes)
{
	size_t total = streams;

	pools = kcalloc(nr_node_ids, sizeof(*pools), GFP_POOL);
	for (int node = 0; pools && node < nr_node_ids; node++) {
		struct node_pool *pool = &pools[node];

		pool->room = share_of(node, bytes);
		pool->slots =
			kvmalloc_node(pool->room * sizeof(*pool->slots), GFP_POOL, near(node));
		if (!pool->slots)
			return -ENOMEM;
		total += pool->room;
	}
	if (pools)
		blocks = kvmalloc_array(total, sizeof(*blocks), GFP_POOL);
	return blocks ? 0 : -ENOMEM;
}

int kt_pool_create(const struct kt_start *request)
{
	size_t streams = (size_t)nr_cpu_ids * KT_STREAM_KINDS;
	u64 bytes = request->buffer_bytes ?: default_bytes(request);
	int err;

	if (bytes > available_bytes() / 4 * 3)
		return -ENOMEM;
	is_ring = request->flags & KT_SESSION_RING;
	err = make_lists(streams, bytes);
	if (request->history_ns)
		bytes = min_t(u64, bytes, (u64)num_present_cpus() * DEFAULT_RING_BYTES_PER_CPU);
	for (size_t i = 0; i < streams && !err; i++)
		err = add_block(cpu_online(i / KT_STREAM_KINDS) ? node_of(i / KT_STREAM_KINDS) :
								  NUMA_NO_NODE);
	for (int node = 0; node < nr_node_ids && !err; node++)
		err = fill_pool(node, min(share_of(node, bytes), pools[node].room));
	if (err)
		kt_pool_destroy();
	return err;
}

/* A ring never shrinks, so a machine that is short of memory keeps what it has. */
static long spare_blocks(void)
{
	long pages = si_mem_available() - (long)(totalram_pages() / RESERVE_SHARE);

	return (max(pages, 0L) << PAGE_SHIFT) / 4 / KT_BLOCK_BYTES;
}

/* A burst can at most double a pool. */
bool kt_pool_grow(u64 history_ns, u64 elapsed_ns)
{
	bool enough = true;

	for (int node = 0; node < nr_node_ids; node++) {
		struct node_pool *pool = &pools[node];
		u64 trades = atomic_long_xchg(&pool->trades, 0);
		long needed = mul_u64_u64_div_u64(trades + trades / 4, history_ns, elapsed_ns);
		long wanted = min(needed, 2 * pool->count);

		fill_pool(node, min3(wanted, pool->room, pool->count + spare_blocks()));
		enough &= pool->count >= wanted;
	}
	return enough;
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

/* Returns the slot that the hand was at. */
static long move_hand(struct node_pool *pool)
{
	long at = atomic_long_read(&pool->hand), next;

	do {
		/* Pairs with fill_pool(): a slot is set before it counts. */
		next = at + 1 < smp_load_acquire(&pool->count) ? at + 1 : 0;
	} while (!atomic_long_try_cmpxchg(&pool->hand, &at, next));
	return at;
}

static struct kt_block *trade(struct node_pool *pool, struct kt_block *closed)
{
	/* xchg() orders our words before the block's next owner reads its header. */
	struct kt_block *block = xchg(&pool->slots[move_hand(pool)], closed);

	atomic_long_inc(&pool->trades);
	if (!block->header.sequence)
		atomic_long_inc(&pool->used);
	return block;
}

struct kt_block *kt_pool_exchange(struct kt_block *closed)
{
	int home = numa_node_id();

	if (is_ring)
		return trade(&pools[home], closed);

	/* Far memory is better than an early end. */
	for (int i = 0; i < nr_node_ids; i++) {
		struct node_pool *pool = &pools[(home + i) % nr_node_ids];
		long at = atomic_long_fetch_inc(&pool->used);

		if (at < pool->count)
			return pool->slots[at];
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
		*used += min(atomic_long_read(&pools[node].used), pools[node].count);
	}
}
