// SPDX-License-Identifier: BSD-3-Clause
#include "control/lib/blocks.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "base/array.h"

/* A table can grow between two requests. */
int kt_read_table(int fd, uint64_t session, enum kt_table table, size_t item_bytes, void **items,
		  size_t *count)
{
	struct kt_read request = { .session = session, .table = table };
	size_t room;

	*items = NULL;
	*count = 0;
	do {
		room = request.count;
		free(*items);
		*items = calloc(room + 1, item_bytes);
		if (!*items)
			return -ENOMEM;
		request.items = (uintptr_t)*items;
		if (ioctl(fd, KT_IOC_READ, &request))
			return -errno;
	} while (request.count > room);
	*count = request.count;
	return 0;
}

static int by_stream(const void *left, const void *right)
{
	const struct kt_place *a = left, *b = right;

	return kt_order(a->stream_index, b->stream_index) ?:
		       kt_order(a->header.sequence, b->header.sequence);
}

static int by_age(const void *left, const void *right)
{
	const struct kt_place *a = left, *b = right;

	return kt_order(a->header.end, b->header.end);
}

static int list(struct kt_blocks *blocks, uint64_t from_ticks,
		int (*compare)(const void *, const void *))
{
	const struct kt_block_header *header;
	void *table;
	size_t count;
	int err = kt_read_table(blocks->fd, blocks->session, KT_TABLE_BLOCK_HEADERS,
				sizeof(*header), &table, &count);

	blocks->count = 0;
	blocks->places = malloc((count + 1) * sizeof(*blocks->places));
	if (!blocks->places) {
		free(table);
		return -ENOMEM;
	}
	header = table;
	for (uint32_t i = 0; i < count; i++, header++)
		if (header->sequence && header->end >= from_ticks)
			blocks->places[blocks->count++] = (struct kt_place){
				*header, kt_stream_index(header->cpu, header->stream), i, NULL
			};
	free(table);
	qsort(blocks->places, blocks->count, sizeof(*blocks->places), compare);
	return err;
}

int kt_blocks_list(struct kt_blocks *blocks, uint64_t from_ticks)
{
	return list(blocks, from_ticks, by_stream);
}

int kt_blocks_read(const struct kt_blocks *blocks, const struct kt_place *place,
		   struct kt_block *block)
{
	struct kt_read_block request = { blocks->session, place->position, place->header,
					 (uintptr_t)block + sizeof(block->header) };

	block->header = place->header;
	return ioctl(blocks->fd, KT_IOC_READ_BLOCK, &request) ? -errno : 0;
}

/* Keeps those that end at @ticks or later, and have their copy. */
static void drop_before(struct kt_blocks *blocks, uint64_t ticks)
{
	size_t kept = 0;

	for (size_t i = 0; i < blocks->count; i++) {
		if (blocks->places[i].copy && blocks->places[i].header.end >= ticks)
			blocks->places[kept++] = blocks->places[i];
		else
			free(blocks->places[i].copy);
	}
	blocks->count = kept;
}

/* Oldest first, since that is the order in which the ring takes them back. */
int kt_blocks_copy(struct kt_blocks *blocks, uint64_t from_ticks, uint64_t *whole_ticks)
{
	int err = list(blocks, from_ticks, by_age);
	struct kt_status status = { 0 };

	/* This owns up to whatever the listing came too late for. */
	if (!err && ioctl(blocks->fd, KT_IOC_STATUS, &status))
		err = -errno;
	*whole_ticks = status.begin_ticks;
	for (size_t i = 0; i < blocks->count && !err; i++) {
		struct kt_place *place = &blocks->places[i];

		place->copy = malloc(kt_block_bytes(&place->header));
		err = place->copy ? kt_blocks_read(blocks, place, place->copy) : -ENOMEM;
		if (err != -ENODATA)
			continue;
		free(place->copy);
		place->copy = NULL;
		*whole_ticks = kt_later(*whole_ticks, place->header.end);
		err = 0;
	}
	drop_before(blocks, *whole_ticks);
	if (blocks->count)
		qsort(blocks->places, blocks->count, sizeof(*blocks->places), by_stream);
	return err;
}

void kt_blocks_free(struct kt_blocks *blocks)
{
	drop_before(blocks, UINT64_MAX);
	free(blocks->places);
	blocks->places = NULL;
}
