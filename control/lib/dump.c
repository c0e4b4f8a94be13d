// SPDX-License-Identifier: BSD-3-Clause
#include "control/lib/dump.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "base/array.h"

struct kt_dump_place {
	uint64_t sequence;
	uint64_t begin;
	uint32_t stream_index;
	uint32_t position; /* in KT_TABLE_BLOCKS */
	uint32_t words;
};

/* Returns the number of items in the table, or a negative errno. */
static long read_items(int fd, uint64_t session, enum kt_table table, size_t first, size_t count,
		       void *items)
{
	struct kt_read request = {
		.session = session,
		.table = table,
		.count = count,
		.first = first,
		.items = (uintptr_t)items,
	};

	return ioctl(fd, KT_IOC_READ, &request) ? -errno : (long)request.count;
}

int kt_read_table(int fd, uint64_t session, enum kt_table table, size_t item_bytes, void **items,
		  size_t *count)
{
	long result = read_items(fd, session, table, 0, 0, NULL);

	*items = NULL;
	*count = 0;
	if (result <= 0)
		return (int)result;
	*items = calloc(result, item_bytes);
	if (!*items)
		return -ENOMEM;
	result = read_items(fd, session, table, 0, result, *items);
	if (result < 0)
		return (int)result;
	*count = result;
	return 0;
}

static int compare_places(const void *left, const void *right)
{
	const struct kt_dump_place *a = left, *b = right;

	if (a->stream_index != b->stream_index)
		return a->stream_index < b->stream_index ? -1 : 1;
	return a->sequence < b->sequence ? -1 : a->sequence > b->sequence;
}

static int list_places(struct kt_dump *dump, const struct kt_block_header *headers, size_t count)
{
	dump->places = calloc(count + 1, sizeof(*dump->places));
	if (!dump->places)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		if (!headers[i].sequence)
			continue;
		dump->places[dump->place_count++] = (struct kt_dump_place){
			.sequence = headers[i].sequence,
			.begin = headers[i].begin,
			.stream_index = kt_stream_index(headers[i].cpu, headers[i].stream),
			.position = i,
			.words = headers[i].words,
		};
	}
	qsort(dump->places, dump->place_count, sizeof(*dump->places), compare_places);
	return 0;
}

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
	const struct kt_dump_place *place = &dump->places[stream->next++];
	struct kt_block *block = make_room(dump, stream, place->words);
	long result;

	if (!block)
		return NULL;
	result = read_items(dump->fd, dump->status->session, KT_TABLE_BLOCKS, place->position, 1,
			    block);
	if (result < 0) {
		dump->err = (int)result;
		return NULL;
	}
	stream->covered = block->header.end;
	return block;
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
	const struct kt_dump_place *place = &dump->places[stream->next];
	bool more = stream->next < dump->place_count && place->stream_index == index;
	uint64_t resumes = more ? place->begin : dump->status->end_ticks;

	if (dump->block_done && merge->lanes[index].decoder.block)
		dump->block_done(dump, index);
	if (dump->err)
		return NULL;
	if (index % KT_STREAM_KINDS == KT_STREAM_MAIN &&
	    resumes > (stream->covered ? stream->covered : dump->status->begin_ticks))
		return offline_block(dump, index, resumes);
	return more ? read_block(dump, stream) : NULL;
}

int kt_dump_open(struct kt_dump *dump, int fd, const struct kt_status *status)
{
	void *headers;
	size_t count;
	int err;

	*dump = (struct kt_dump){ .fd = fd, .status = status, .merge.next_block = next_block };
	dump->streams = calloc(status->cpus, KT_STREAM_KINDS * sizeof(*dump->streams));
	if (!dump->streams || !kt_merge_init(&dump->merge, status->cpus))
		return -ENOMEM;
	err = kt_read_table(fd, status->session, KT_TABLE_BLOCK_HEADERS,
			    sizeof(struct kt_block_header), &headers, &count);
	if (!err)
		err = list_places(dump, headers, count);
	free(headers);
	return err;
}

void kt_dump_close(struct kt_dump *dump)
{
	for (uint32_t i = 0; dump->streams && i < dump->merge.lane_count; i++)
		free(dump->streams[i].block);
	kt_merge_free(&dump->merge);
	free(dump->streams);
	free(dump->places);
}

void kt_dump_rewind(struct kt_dump *dump)
{
	size_t at = 0;

	for (uint32_t index = 0; index < dump->merge.lane_count; index++) {
		dump->streams[index].next = at;
		dump->streams[index].covered = 0;
		while (at < dump->place_count && dump->places[at].stream_index == index)
			at++;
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
