// SPDX-License-Identifier: BSD-3-Clause
#include "base/spool.h"

#include <errno.h>
#include <unistd.h>

#include "base/array.h"
#include "base/message.h"
#include "base/tempfile.h"

#define MEMORY_BYTES (8UL << 20)

/* A sorted stretch of the file. While they merge, the runs share the memory as buffers. */
struct kt_spool_run {
	off_t offset; /* of what is not yet in the buffer */
	off_t end;
	char *buffer;
	char *next;
	char *filled;
};

static bool fail(struct kt_spool *spool, const char *action)
{
	if (action)
		kt_say_tempfile_failed(action);
	else
		kt_say("out of memory");
	spool->failed = true;
	return false;
}

static bool spill(struct kt_spool *spool)
{
	off_t offset = spool->run_count ? spool->runs[spool->run_count - 1].end : 0;
	size_t bytes = spool->count * spool->item_bytes;

	if (!spool->spill && !(spool->spill = kt_tempfile()))
		return fail(spool, "create");
	if (!kt_reserve(spool->runs, spool->run_room, spool->run_count + 1))
		return fail(spool, NULL);
	qsort(spool->items, spool->count, spool->item_bytes, spool->compare);
	if (fwrite(spool->items, 1, bytes, spool->spill) != bytes || fflush(spool->spill))
		return fail(spool, "write");
	spool->runs[spool->run_count++] =
		(struct kt_spool_run){ .offset = offset, .end = offset + (off_t)bytes };
	spool->count = 0;
	return true;
}

static bool hold(struct kt_spool *spool, size_t count)
{
	return count <= spool->room ||
	       kt_grow(&spool->items, &spool->room, count, spool->item_bytes) || fail(spool, NULL);
}

void kt_spool_add(struct kt_spool *spool, const void *item)
{
	if (spool->failed || (spool->count * spool->item_bytes >= MEMORY_BYTES && !spill(spool)))
		return;
	if (hold(spool, spool->count + 1))
		memcpy(spool->items + spool->count++ * spool->item_bytes, item, spool->item_bytes);
}

static bool refill(struct kt_spool *spool, struct kt_spool_run *run, size_t bytes)
{
	if ((off_t)bytes > run->end - run->offset)
		bytes = run->end - run->offset;
	errno = EIO;
	if (pread(fileno(spool->spill), run->buffer, bytes, run->offset) != (ssize_t)bytes)
		return fail(spool, "read");
	run->offset += (off_t)bytes;
	run->next = run->buffer;
	run->filled = run->buffer + bytes;
	return true;
}

static void sift_down(struct kt_spool *spool, size_t parent)
{
	struct kt_spool_run *heap = spool->runs, swap;

	for (size_t child; (child = 2 * parent + 1) < spool->run_count; parent = child) {
		if (child + 1 < spool->run_count &&
		    spool->compare(heap[child + 1].next, heap[child].next) < 0)
			child++;
		if (spool->compare(heap[parent].next, heap[child].next) <= 0)
			break;
		swap = heap[parent];
		heap[parent] = heap[child];
		heap[child] = swap;
	}
}

static void merge(struct kt_spool *spool, void (*take)(void *, const void *), void *context)
{
	size_t items_each = spool->room / spool->run_count ?: 1;
	size_t bytes = items_each * spool->item_bytes;
	struct kt_spool_run *top = spool->runs;

	if (!hold(spool, items_each * spool->run_count))
		return;
	for (size_t i = spool->run_count; i--;) {
		top[i].buffer = spool->items + i * bytes;
		if (!refill(spool, &top[i], bytes))
			return;
		sift_down(spool, i);
	}
	while (spool->run_count) {
		take(context, top->next);
		top->next += spool->item_bytes;
		if (top->next == top->filled && top->offset == top->end)
			*top = top[--spool->run_count];
		else if (top->next == top->filled && !refill(spool, top, bytes))
			return;
		sift_down(spool, 0);
	}
}

bool kt_spool_drain(struct kt_spool *spool, void (*take)(void *context, const void *item),
		    void *context)
{
	if (!spool->failed && spool->run_count) {
		if (spill(spool))
			merge(spool, take, context);
	} else if (!spool->failed && spool->count) {
		qsort(spool->items, spool->count, spool->item_bytes, spool->compare);
		for (size_t i = 0; i < spool->count; i++)
			take(context, spool->items + i * spool->item_bytes);
	}
	kt_spool_free(spool);
	return !spool->failed;
}

void kt_spool_free(struct kt_spool *spool)
{
	if (spool->spill)
		fclose(spool->spill);
	free(spool->items);
	free(spool->runs);
	*spool = (struct kt_spool){ .item_bytes = spool->item_bytes,
				    .compare = spool->compare,
				    .failed = spool->failed };
}
