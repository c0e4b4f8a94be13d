// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/classic/raw_internal.h"

#include "base/array.h"
#include "base/message.h"

/* One CPU's blocks, of which one at a time is decoded. */
struct lane {
	const struct kt_raw_entry *next;
	const struct kt_raw_entry *end;
	struct kt_raw_block **blocks; /* those still to come */
	size_t blocks_left;
	struct kt_raw_cpu cpu;
	struct kt_raw_contents contents;
};

struct kt_raw_player {
	struct kt_raw *raw;
	struct kt_raw_block **order; /* by CPU, then by time */
	struct lane *heap[KT_RAW_CPUS]; /* by the time of the next entry */
	size_t lanes;
	uint64_t ticks; /* of the entry that ended the latest block */
	struct lane *first; /* of the heap, once playing */
	uint64_t limit; /* it stays first up to this time */
	bool keeps_times;
	struct kt_raw_entry spare[KT_RAW_BLOCK_WORDS];
};

static int compare_blocks(const void *left, const void *right)
{
	const struct kt_raw_block *a = *(struct kt_raw_block *const *)left;
	const struct kt_raw_block *b = *(struct kt_raw_block *const *)right;

	return kt_order(a->cpu, b->cpu)		    ?:
		       kt_order(a->ticks, b->ticks) ?:
						      kt_order(a->offset, b->offset);
}

/* A stable merge sort that leaves alone what is in order, as nearly all is. */
static void sort_entries(struct kt_raw_entry *entries, size_t count, struct kt_raw_entry *spare)
{
	size_t half = count / 2, left = 0, right = half;

	if (count < 2)
		return;
	sort_entries(entries, half, spare);
	sort_entries(entries + half, count - half, spare);
	if (entries[half - 1].ticks <= entries[half].ticks)
		return;
	memcpy(spare, entries, half * sizeof(*entries));
	for (struct kt_raw_entry *to = entries; left < half; to++)
		*to = right < count && entries[right].ticks < spare[left].ticks ? entries[right++] :
										  spare[left++];
}

static void put_in_order(struct kt_raw_player *player, struct kt_raw_contents *contents)
{
	struct kt_raw_entry *entries = contents->entries;

	if (contents->disordered)
		sort_entries(entries, contents->count, player->spare);
	/* A late store at a block's start cannot go back before what was played. */
	for (size_t i = 0; i < contents->count && entries[i].ticks < player->ticks; i++)
		entries[i].ticks = player->ticks;
}

static bool load_block(struct kt_raw_player *player, struct lane *lane)
{
	while (lane->blocks_left) {
		lane->blocks_left--;
		kt_raw_decode(player->raw, *lane->blocks++, &lane->cpu, &lane->contents);
		put_in_order(player, &lane->contents);
		lane->next = lane->contents.entries;
		lane->end = lane->next + lane->contents.count;
		if (lane->contents.count)
			return true;
	}
	return false;
}

static inline void sift_down(struct kt_raw_player *player, size_t parent)
{
	struct lane **heap = player->heap, *lane = heap[parent];

	for (size_t child; (child = 2 * parent + 1) < player->lanes; parent = child) {
		child += child + 1 < player->lanes &&
			 heap[child + 1]->next->ticks < heap[child]->next->ticks;
		if (lane->next->ticks <= heap[child]->next->ticks)
			break;
		heap[parent] = heap[child];
	}
	heap[parent] = lane;
}

static bool start_lanes(struct kt_raw_player *player)
{
	const size_t count = player->raw->info.block_count;

	for (size_t i = 0; i < count; i++)
		player->order[i] = &player->raw->blocks[i];
	kt_sort(player->order, count, compare_blocks);
	for (size_t first = 0, end = 0; first < count; first = end) {
		struct lane *lane = malloc(sizeof(*lane));

		if (!lane)
			return false;
		while (end < count && player->order[end]->cpu == player->order[first]->cpu)
			end++;
		lane->blocks = player->order + first;
		lane->blocks_left = end - first;
		lane->cpu = (struct kt_raw_cpu){ 0 };
		if (load_block(player, lane))
			player->heap[player->lanes++] = lane;
		else
			free(lane);
	}
	for (size_t i = player->lanes; i--;)
		sift_down(player, i);
	return true;
}

struct kt_raw_player *kt_raw_player_new(struct kt_raw *raw)
{
	struct kt_raw_player *player = calloc(1, sizeof(*player));

	if (player) {
		player->raw = raw;
		player->order = calloc(raw->info.block_count, sizeof(struct kt_raw_block *));
		if (player->order && start_lanes(player))
			return player;
	}
	kt_say("%s: out of memory", raw->info.path);
	kt_raw_player_free(player);
	return NULL;
}

void kt_raw_player_keep_times(struct kt_raw_player *player)
{
	player->keeps_times = true;
}

void kt_raw_player_free(struct kt_raw_player *player)
{
	if (!player)
		return;
	while (player->lanes)
		free(player->heap[--player->lanes]);
	free(player->order);
	free(player);
}

static __attribute__((noinline)) const struct kt_raw_entry *change_lane(
	struct kt_raw_player *player)
{
	struct lane **heap = player->heap;

	if (player->lanes && heap[0]->next == heap[0]->end) {
		player->ticks = player->keeps_times ? 0 : heap[0]->end[-1].ticks;
		if (!load_block(player, heap[0])) {
			free(heap[0]);
			heap[0] = heap[--player->lanes];
		}
	}
	player->first = NULL;
	if (!player->lanes)
		return NULL;
	sift_down(player, 0);
	player->limit = player->lanes > 1 ? heap[1]->next->ticks : UINT64_MAX;
	if (player->lanes > 2 && heap[2]->next->ticks < player->limit)
		player->limit = heap[2]->next->ticks;
	player->first = heap[0];
	return heap[0]->next++;
}

const struct kt_raw_entry *kt_raw_next(struct kt_raw_player *player)
{
	struct lane *lane = player->first;

	if (lane && lane->next != lane->end && lane->next->ticks <= player->limit)
		return lane->next++;
	return change_lane(player);
}
