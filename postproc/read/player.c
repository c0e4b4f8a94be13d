// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/read/player.h"

#include "base/array.h"
#include "format/state.h"

/* What a slice costs for each CPU, beside a visit to a thread. */
#define VISITS_PER_CPU 32

static const struct kt_block *next_block(struct kt_merge *merge, uint32_t stream_index)
{
	struct kt_player *player = container_of(merge, struct kt_player, merge);
	const struct kt_slice *slice = &player->slice;
	size_t at = player->next_blocks[stream_index]++;

	if (player->block_done && merge->lanes[stream_index].decoder.block)
		player->block_done(player, stream_index);
	if (at >= slice->block_count || slice->blocks[at].stream_index != stream_index)
		return NULL;
	return slice->blocks[at].block;
}

bool kt_player_init(struct kt_player *player, uint32_t cpus)
{
	player->merge.next_block = next_block;
	player->next_blocks = calloc(cpus, KT_STREAM_KINDS * sizeof(*player->next_blocks));
	return player->next_blocks && kt_merge_init(&player->merge, cpus);
}

void kt_player_free(struct kt_player *player)
{
	kt_merge_free(&player->merge);
	kt_slice_clear(&player->slice);
	free(player->next_blocks);
}

static void rewind_streams(struct kt_player *player)
{
	const struct kt_slice *slice = &player->slice;
	size_t at = 0;

	for (uint32_t index = 0; index < player->merge.lane_count; index++) {
		player->next_blocks[index] = at;
		while (at < slice->block_count && slice->blocks[at].stream_index == index)
			at++;
	}
	kt_merge_start(&player->merge, slice->description.begin);
}

/*
 * The machine's own state carries over from a whole slice that ends where this one begins.
 * After damage it has to be learnt from events, until a slice lists the threads again.
 */
static void join_slice(struct kt_player *player, struct kt_machine *m, const struct kt_basis *basis)
{
	const struct kt_slice *slice = &player->slice;
	const struct kt_slice_chunk *description = &slice->description;
	uint64_t begin_ns = kt_ticks_to_ns(basis, description->begin);
	bool adjoins = player->started && description->begin == player->played_ticks;

	if (adjoins && (player->state_is_whole || (player->slice_is_whole && !slice->thread_count)))
		return;
	if (!adjoins && player->started) {
		struct kt_event lost = { .time = kt_ticks_to_ns(basis, player->played_ticks),
					 .type = KT_CPU_LOST };

		for (; lost.cpu < basis->cpus; lost.cpu++)
			kt_machine_step(m, &lost);
		if (description->lost.full || basis->session_flags & KT_SESSION_JOB)
			player->gap_ns += begin_ns - lost.time;
	}
	player->state_is_whole = description->threads &&
				 slice->thread_count == description->threads;
	kt_state_restore(m, begin_ns, slice->threads, slice->thread_count, player->state_is_whole);
}

void kt_player_start(struct kt_player *player, struct kt_machine *m, const struct kt_basis *basis)
{
	join_slice(player, m, basis);
	rewind_streams(player);
	m->visits += VISITS_PER_CPU * basis->cpus;
	player->started = true;
	player->played_ticks = player->slice.description.end;
	player->slice_is_whole = kt_slice_is_whole(&player->slice);
	player->state_is_whole &= player->slice_is_whole;
}
