// SPDX-License-Identifier: BSD-3-Clause
#include "control/lib/dump.h"

#include <errno.h>

#include "base/array.h"

static struct kt_block *make_room(struct kt_dump *dump, struct kt_dump_stream *stream, size_t words)
{
	size_t bytes = sizeof(stream->block->header) + words * sizeof(*stream->block->words);

	if (bytes > stream->block_bytes) {
		free(stream->block);
		stream->block = malloc(bytes);
		stream->block_bytes = stream->block ? bytes : 0;
	}
	if (!stream->block)
		dump->err = -ENOMEM;
	return stream->block;
}

static const struct kt_block *read_block(struct kt_dump *dump, struct kt_dump_stream *stream)
{
	const struct kt_place *place = &dump->window->blocks.places[stream->next++];
	struct kt_block *block = place->copy ?: make_room(dump, stream, place->header.words);

	if (block && !place->copy)
		dump->err = kt_blocks_read(&dump->window->blocks, place, block);
	stream->covered = place->header.end;
	return dump->err ? NULL : block;
}

static const struct kt_block *offline_block(struct kt_dump *dump, uint32_t index, uint64_t end)
{
	const struct kt_status *status = dump->status;
	struct kt_dump_stream *stream = &dump->streams[index];
	struct kt_block *block = make_room(dump, stream, 0);
	uint64_t begin = stream->covered;

	if (!block)
		return NULL;
	if (!begin)
		begin = status->flags & KT_SESSION_WRAPPED ? status->begin_ticks :
							     status->start.ticks;
	block->header = (struct kt_block_header){
		.cpu = index / KT_STREAM_KINDS,
		.flags = KT_BLOCK_OFFLINE,
		.begin = begin,
		.end = end,
	};
	stream->covered = end;
	return block;
}

/* Inside the window an online CPU always has a block, so a time without one was offline. */
static const struct kt_block *next_block(struct kt_merge *merge, uint32_t index)
{
	struct kt_dump *dump = container_of(merge, struct kt_dump, merge);
	struct kt_dump_stream *stream = &dump->streams[index];
	const struct kt_place *place = &dump->window->blocks.places[stream->next];
	bool more = stream->next < dump->window->blocks.count && place->stream_index == index;
	uint64_t resumes = more ? place->header.begin : dump->status->end_ticks;

	if (dump->block_done && merge->lanes[index].decoder.block)
		dump->block_done(dump, index);
	if (dump->err)
		return NULL;
	if (index % KT_STREAM_KINDS == KT_STREAM_MAIN &&
	    resumes > (stream->covered ? stream->covered : dump->status->begin_ticks))
		return offline_block(dump, index, resumes);
	return more ? read_block(dump, stream) : NULL;
}

int kt_dump_open(struct kt_dump *dump, const struct kt_window *window)
{
	uint32_t cpus = window->status.cpus;

	*dump = (struct kt_dump){ window, &window->status, .merge.next_block = next_block };
	dump->streams = calloc(cpus, KT_STREAM_KINDS * sizeof(*dump->streams));
	return dump->streams && kt_merge_init(&dump->merge, cpus) ? 0 : -ENOMEM;
}

void kt_dump_close(struct kt_dump *dump)
{
	for (uint32_t i = 0; dump->streams && i < dump->merge.lane_count; i++)
		free(dump->streams[i].block);
	kt_merge_free(&dump->merge);
	free(dump->streams);
}

void kt_dump_rewind(struct kt_dump *dump)
{
	const struct kt_blocks *blocks = &dump->window->blocks;
	size_t at = 0;

	for (uint32_t index = 0; index < dump->merge.lane_count; index++) {
		dump->streams[index].next = at;
		dump->streams[index].covered = 0;
		for (; at < blocks->count && blocks->places[at].stream_index == index; at++)
			dump->streams[index].next += blocks->places[at].header.end <
						     dump->from_ticks;
	}
	kt_merge_start(&dump->merge, dump->status->start.ticks);
}

void kt_dump_play(struct kt_dump *dump, struct kt_machine *m, uint64_t limit)
{
	struct kt_event event;

	while (kt_merge_next(&dump->merge, limit, &event))
		kt_machine_step(m, &event);
	if (m->out_of_memory)
		dump->err = -ENOMEM;
}
