// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/classic/sorter.h"

#include <errno.h>
#include <unistd.h>

#include "base/array.h"
#include "base/tempfile.h"

/*
 * Records collect in the arena. Each time it fills, it is sorted and appended to the
 * spill file as a run. The runs then share the arena as buffers for their merge.
 */
#define ARENA_BITS 23
#define ARENA_BYTES (1UL << ARENA_BITS)
#define ARENA_RECORDS (ARENA_BYTES / 48)
#define RADIX_BITS 11
#define RADIX (1U << RADIX_BITS)
#define OUTPUT_BYTES 65536

_Static_assert(KT_SORT_KEY_BITS + ARENA_BITS <= 64, "an entry holds a key and an offset");

struct record {
	uint64_t key;
	uint8_t len;
	char text[];
} __attribute__((packed));

#define RECORD_BYTES (sizeof(struct record) + KT_SORT_LINE_BYTES)

struct run {
	off_t offset; /* of what is still in the file */
	off_t end;
	char *buffer;
	char *next;
	char *filled;
};

struct kt_sorter {
	char arena[ARENA_BYTES];
	uint64_t entries[2][ARENA_RECORDS]; /* key << ARENA_BITS | offset in the arena */
	char output[OUTPUT_BYTES];
	size_t used_bytes;
	size_t count;
	size_t output_bytes;
	FILE *spill;
	struct run *runs;
	size_t run_count;
	size_t run_room;
	bool failed;
};

struct kt_sorter *kt_sorter_new(void)
{
	return calloc(1, sizeof(struct kt_sorter));
}

void kt_sorter_free(struct kt_sorter *sorter)
{
	if (!sorter)
		return;
	if (sorter->spill)
		fclose(sorter->spill);
	free(sorter->runs);
	free(sorter);
}

static bool fail(struct kt_sorter *sorter, const char *action)
{
	if (!sorter->failed)
		kt_say_tempfile_failed(action);
	sorter->failed = true;
	return false;
}

static int compare_records(const struct record *a, const struct record *b)
{
	if (a->key != b->key)
		return a->key < b->key ? -1 : 1;
	return memcmp(a->text, b->text, a->len < b->len ? a->len : b->len);
}

static struct record *record_of(struct kt_sorter *sorter, uint64_t entry)
{
	return (struct record *)(sorter->arena + entry % ARENA_BYTES);
}

static int compare_entries(const void *a, const void *b, void *sorter)
{
	return compare_records(record_of(sorter, *(const uint64_t *)a),
			       record_of(sorter, *(const uint64_t *)b));
}

static void sort_ties(struct kt_sorter *sorter, uint64_t *entries)
{
	for (size_t first = 0, end; first < sorter->count; first = end) {
		for (end = first + 1; end < sorter->count; end++) {
			if ((entries[first] ^ entries[end]) >> ARENA_BITS)
				break;
		}
		if (end - first > 1)
			qsort_r(entries + first, end - first, sizeof(*entries), compare_entries,
				sorter);
	}
}

/* A radix sort, over only the bits in which the keys differ. */
static uint64_t *sort_arena(struct kt_sorter *sorter)
{
	uint64_t *from = sorter->entries[0], *to = sorter->entries[1], *swap;
	const size_t count = sorter->count;
	uint64_t differing = 0;

	for (size_t i = 0; i < count; i++)
		differing |= from[i] ^ from[0];
	for (int shift = ARENA_BITS; shift < 64 && differing >> shift; shift += RADIX_BITS) {
		uint32_t starts[RADIX + 1] = { 0 };

		for (size_t i = 0; i < count; i++)
			starts[(from[i] >> shift) % RADIX + 1]++;
		for (size_t digit = 1; digit < RADIX; digit++)
			starts[digit] += starts[digit - 1];
		for (size_t i = 0; i < count; i++)
			to[starts[(from[i] >> shift) % RADIX]++] = from[i];
		swap = from;
		from = to;
		to = swap;
	}
	sort_ties(sorter, from);
	return from;
}

static void flush_output(struct kt_sorter *sorter, FILE *out)
{
	fwrite(sorter->output, 1, sorter->output_bytes, out);
	sorter->output_bytes = 0;
}

static inline void output(struct kt_sorter *sorter, FILE *out, const void *bytes, size_t len)
{
	if (sorter->output_bytes + len > OUTPUT_BYTES)
		flush_output(sorter, out);
	/* For memcpy, GCC would see how short these are and choose a slow "rep movs". */
	memmove(sorter->output + sorter->output_bytes, bytes, len);
	sorter->output_bytes += len;
}

static bool spill_run(struct kt_sorter *sorter)
{
	off_t offset = sorter->run_count ? sorter->runs[sorter->run_count - 1].end : 0;
	const uint64_t *entries;

	if (!sorter->spill && !(sorter->spill = kt_tempfile()))
		return fail(sorter, "create");
	if (!kt_reserve(sorter->runs, sorter->run_room, sorter->run_count + 1))
		return fail(sorter, "extend");
	if (sorter->run_count == ARENA_BYTES / RECORD_BYTES) {
		errno = EFBIG;
		return fail(sorter, "extend");
	}
	entries = sort_arena(sorter);
	for (size_t i = 0; i < sorter->count; i++) {
		const struct record *record = record_of(sorter, entries[i]);

		output(sorter, sorter->spill, record, sizeof(*record) + record->len);
	}
	flush_output(sorter, sorter->spill);
	if (fflush(sorter->spill) || ferror(sorter->spill))
		return fail(sorter, "write");
	sorter->runs[sorter->run_count++] =
		(struct run){ .offset = offset, .end = offset + (off_t)sorter->used_bytes };
	return true;
}

char *kt_sorter_line(struct kt_sorter *sorter)
{
	if (sorter->count == ARENA_RECORDS || sorter->used_bytes > ARENA_BYTES - RECORD_BYTES) {
		if (!sorter->failed)
			spill_run(sorter);
		sorter->count = 0;
		sorter->used_bytes = 0;
	}
	return record_of(sorter, sorter->used_bytes)->text;
}

void kt_sorter_add(struct kt_sorter *sorter, uint64_t key, const char *end)
{
	struct record *record = record_of(sorter, sorter->used_bytes);

	record->key = key;
	record->len = (uint8_t)(end - record->text);
	sorter->entries[0][sorter->count++] = key << ARENA_BITS | sorter->used_bytes;
	sorter->used_bytes = (size_t)(end - sorter->arena);
}

bool kt_sorter_close(struct kt_sorter *sorter)
{
	return !sorter->failed && (!sorter->run_count || !sorter->count || spill_run(sorter));
}

/* Makes sure that the run's next record, if it has one, is whole in its buffer. */
static bool refill(struct kt_sorter *sorter, struct run *run, size_t buffer_bytes)
{
	size_t kept = (size_t)(run->filled - run->next);
	size_t wanted = buffer_bytes - kept;

	if (kept >= RECORD_BYTES || run->offset == run->end)
		return true;
	if ((off_t)wanted > run->end - run->offset)
		wanted = (size_t)(run->end - run->offset);
	memmove(run->buffer, run->next, kept);
	errno = EIO;
	if (pread(fileno(sorter->spill), run->buffer + kept, wanted, run->offset) !=
	    (ssize_t)wanted)
		return fail(sorter, "read");
	run->offset += (off_t)wanted;
	run->next = run->buffer;
	run->filled = run->buffer + kept + wanted;
	return true;
}

static bool precedes(const struct run *a, const struct run *b)
{
	return compare_records((struct record *)a->next, (struct record *)b->next) < 0;
}

static inline void sift_down(struct run *heap, size_t count, size_t parent)
{
	for (size_t child; (child = 2 * parent + 1) < count; parent = child) {
		struct run swap;

		if (child + 1 < count && precedes(&heap[child + 1], &heap[child]))
			child++;
		if (!precedes(&heap[child], &heap[parent]))
			break;
		swap = heap[parent];
		heap[parent] = heap[child];
		heap[child] = swap;
	}
}

static bool merge_runs(struct kt_sorter *sorter, FILE *out)
{
	struct run *heap = sorter->runs;
	size_t count = sorter->run_count;
	const size_t buffer_bytes = ARENA_BYTES / count;

	for (size_t i = count; i--;) {
		heap[i].buffer = heap[i].next = heap[i].filled = sorter->arena + i * buffer_bytes;
		if (!refill(sorter, &heap[i], buffer_bytes))
			return false;
		sift_down(heap, count, i);
	}
	while (count) {
		struct record *record = (struct record *)heap->next;

		output(sorter, out, record->text, record->len);
		heap->next = record->text + record->len;
		if (!refill(sorter, heap, buffer_bytes))
			return false;
		if (heap->next == heap->filled)
			*heap = heap[--count];
		sift_down(heap, count, 0);
	}
	return true;
}

bool kt_sorter_write(struct kt_sorter *sorter, FILE *out)
{
	if (!sorter->run_count) {
		const uint64_t *entries = sort_arena(sorter);

		for (size_t i = 0; i < sorter->count; i++) {
			const struct record *record = record_of(sorter, entries[i]);

			output(sorter, out, record->text, record->len);
		}
	} else if (!merge_runs(sorter, out)) {
		return false;
	}
	flush_output(sorter, out);
	return true;
}
