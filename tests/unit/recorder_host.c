// SPDX-License-Identifier: GPL-2.0-only
#include "tests/unit/recorder_host.h"

#include "module/pool.h"

struct kt_block host_blocks[HOST_BLOCKS];
struct kt_meter host_meter;
bool kt_clock_is_counter = true;

static struct kt_block *slots[HOST_BLOCKS];
static size_t slot_count, tickets;
static bool is_ring;

u64 kt_clock_ticks(void)
{
	return kt_counter_ticks();
}

void kt_describe_current(struct kt_block_header *header)
{
	header->tid = 1;
}

struct kt_meter *kt_meter_read(void)
{
	return &host_meter;
}

struct kt_block *kt_pool_first(unsigned int cpu, enum kt_stream_kind kind)
{
	return &host_blocks[cpu + kind];
}

struct kt_block *kt_pool_exchange(struct kt_block *closed)
{
	struct kt_block **slot = &slots[tickets % slot_count];
	struct kt_block *next = *slot;

	if (tickets++ >= slot_count && !is_ring)
		return NULL;
	*slot = closed;
	return next;
}

void host_start(size_t pool_blocks, bool ring)
{
	memset(host_blocks, 0, sizeof(host_blocks));
	for (size_t i = 0; i < pool_blocks; i++)
		slots[i] = &host_blocks[KT_STREAM_KINDS + i];
	slot_count = pool_blocks;
	tickets = 0;
	is_ring = ring;
	host_meter = (struct kt_meter){ 0 };
	kt_recorder_set_counting(false);
	kt_recorder_reset();
	kt_recorder_set_running(true);
}
