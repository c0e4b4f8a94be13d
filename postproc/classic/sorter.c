// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/classic/sorter.h"

#include <errno.h>
#include <unistd.h>

#include "base/array.h"
#include "base/crew.h"
#include "base/tempfile.h"

/*
 * Records collect in a batch's arena. When that is full, another thread sorts it and appends it to
 * the spill file as a run, while a second batch fills. The runs then share an arena for their merge.
 * Most records come in order, so only the stragglers are sorted, and then merged in.
 */
#define ARENA_BITS 23
#define ARENA_BYTES (1UL << ARENA_BITS)
#define ARENA_RECORDS (ARENA_BYTES / 48)
#define MAX_DIGIT_BITS 12
#define OUTPUT_BYTES (256 << 10)
#define USUAL_BYTES 96 /* few records are longer, and a copy of fixed size is quick */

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

/* An entry is key << ARENA_BITS | offset in the arena. */
struct batch {
	uint64_t *ordered_end;
	uint64_t *stragglers_end;
	uint64_t highest; /* of the entries */
	size_t entries_left;
	struct kt_chore chore;
	FILE *spill;
	int err; /* of the chore */
	char arena[ARENA_BYTES + USUAL_BYTES];
	uint64_t ordered[1 + ARENA_RECORDS]; /* from 1, after one that is below all */
	uint64_t stragglers[2][ARENA_RECORDS];
	char output[OUTPUT_BYTES + RECORD_BYTES];
};

struct sorter {
	struct kt_sorter public;
	struct batch *batch; /* that is filling */
	struct batch *spare; /* these three are NULL until the first spill */
	struct kt_crew *crew;
	FILE *spill;
	struct run *runs;
	size_t run_count;
	size_t run_room;
	bool failed;
};

static struct sorter *sorter_of(struct kt_sorter *public)
{
	return container_of(public, struct sorter, public);
}

static void empty_batch(struct sorter *sorter)
{
	struct batch *batch = sorter->batch;

	sorter->public.line = batch->arena + sizeof(struct record);
	batch->ordered_end = batch->ordered + 1;
	batch->stragglers_end = batch->stragglers[0];
	batch->highest = 0;
	batch->entries_left = ARENA_RECORDS;
}

struct kt_sorter *kt_sorter_new(void)
{
	struct sorter *sorter = calloc(1, sizeof(*sorter));
	struct batch *batch = calloc(1, sizeof(*batch));

	if (!sorter || !batch) {
		free(sorter);
		free(batch);
		return NULL;
	}
	sorter->batch = batch;
	empty_batch(sorter);
	return &sorter->public;
}

void kt_sorter_free(struct kt_sorter *public)
{
	struct sorter *sorter = public ? sorter_of(public) : NULL;

	if (!sorter)
		return;
	kt_crew_free(sorter->crew);
	if (sorter->spill)
		fclose(sorter->spill);
	free(sorter->runs);
	free(sorter->spare);
	free(sorter->batch);
	free(sorter);
}

static bool fail(struct sorter *sorter, const char *action)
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

static struct record *record_of(struct batch *batch, uint64_t entry)
{
	return (struct record *)(batch->arena + entry % ARENA_BYTES);
}

static int compare_entries(const void *a, const void *b, void *batch)
{
	return compare_records(record_of(batch, *(const uint64_t *)a),
			       record_of(batch, *(const uint64_t *)b));
}

/* A radix sort, over only the range that the keys take. Returns where it leaves them. */
static const uint64_t *sort_stragglers(struct batch *batch, size_t count)
{
	uint64_t *from = batch->stragglers[0], *to = batch->stragglers[1], *swap;
	uint64_t lowest = batch->highest;
	unsigned int bits, passes, digit_bits;

	for (size_t i = 0; i < count; i++)
		lowest = from[i] < lowest ? from[i] : lowest;
	lowest -= lowest % ARENA_BYTES;
	bits = 64 - (unsigned int)__builtin_clzll((batch->highest - lowest) >> ARENA_BITS | 1);
	passes = (bits + MAX_DIGIT_BITS - 1) / MAX_DIGIT_BITS;
	digit_bits = (bits + passes - 1) / passes;
	for (unsigned int shift = ARENA_BITS; count && passes--; shift += digit_bits) {
		const uint32_t mask = (1U << digit_bits) - 1;
		uint32_t starts[(1U << MAX_DIGIT_BITS) + 1] = { 0 };

		for (size_t i = 0; i < count; i++)
			starts[((from[i] - lowest) >> shift & mask) + 1]++;
		for (size_t digit = 1; digit <= mask; digit++)
			starts[digit] += starts[digit - 1];
		for (size_t i = 0; i < count; i++)
			to[starts[(from[i] - lowest) >> shift & mask]++] = from[i];
		swap = from;
		from = to;
		to = swap;
	}
	return from;
}

static void sort_ties(struct batch *batch, uint64_t *first, size_t count)
{
	if (count > 2) {
		qsort_r(first, count, sizeof(*first), compare_entries, batch);
	} else if (compare_entries(first, first + 1, batch) > 0) {
		uint64_t swap = first[0];

		first[0] = first[1];
		first[1] = swap;
	}
}

/* Leaves all entries in batch->ordered, from 1 to batch->ordered_end. */
static void sort_arena(struct batch *batch)
{
	size_t left = (size_t)(batch->stragglers_end - batch->stragglers[0]);
	const uint64_t *stragglers = sort_stragglers(batch, left);
	uint64_t *from = batch->ordered_end, *end = from + left;

	for (uint64_t *to = end; left; left--) {
		uint64_t straggler = stragglers[left - 1];

		while (from[-1] > straggler)
			*--to = *--from;
		*--to = straggler;
	}
	batch->ordered_end = end;
	for (uint64_t *next = batch->ordered + 2; next < end; next++) {
		uint64_t *first = next - 1;

		if ((*first ^ *next) >= ARENA_BYTES)
			continue;
		while (next < end && (*first ^ *next) < ARENA_BYTES)
			next++;
		sort_ties(batch, first, (size_t)(next - first));
	}
}

static char *flush_output(struct batch *batch, FILE *out, const char *end)
{
	fwrite(batch->output, 1, (size_t)(end - batch->output), out);
	return batch->output;
}

/* Appends at @next, which is in the output buffer, and returns the new end. */
static inline char *output(struct batch *batch, FILE *out, char *next, const void *bytes,
			   size_t len)
{
	memcpy(next, bytes, USUAL_BYTES);
	/* For memcpy, GCC would see how short these are and choose a slow "rep movs". */
	if (len > USUAL_BYTES)
		memmove(next, bytes, len);
	next += len;
	return next < batch->output + OUTPUT_BYTES ? next : flush_output(batch, out, next);
}

/* Writes the arena in order, with @prefix_bytes of each record from before its text. */
static inline void write_arena(struct batch *batch, FILE *out, size_t prefix_bytes)
{
	char *next = batch->output;

	sort_arena(batch);
	for (const uint64_t *at = batch->ordered + 1, *end = batch->ordered_end; at < end; at++) {
		const struct record *record = record_of(batch, *at);

		next = output(batch, out, next, (const char *)(record + 1) - prefix_bytes,
			      prefix_bytes + record->len);
	}
	flush_output(batch, out, next);
}

static void spill_batch(struct kt_chore *chore, unsigned int worker __attribute__((unused)))
{
	struct batch *batch = container_of(chore, struct batch, chore);

	write_arena(batch, batch->spill, sizeof(struct record));
	batch->err = fflush(batch->spill) || ferror(batch->spill) ? errno ?: EIO : 0;
}

static bool await_spill(struct sorter *sorter)
{
	kt_crew_await(sorter->crew, &sorter->spare->chore);
	errno = sorter->spare->err;
	return !errno || fail(sorter, "write");
}

static bool start_spilling(struct sorter *sorter)
{
	sorter->spare = calloc(1, sizeof(*sorter->spare));
	sorter->crew = sorter->spare ? kt_crew_new(kt_jobs()) : NULL;
	sorter->spill = sorter->crew ? kt_tempfile() : NULL;
	return sorter->spill || fail(sorter, "create");
}

static bool spill_run(struct sorter *sorter)
{
	struct batch *full = sorter->batch;
	off_t offset = sorter->run_count ? sorter->runs[sorter->run_count - 1].end : 0;
	off_t bytes = sorter->public.line - sizeof(struct record) - full->arena;

	if (sorter->spill ? !await_spill(sorter) : !start_spilling(sorter))
		return false;
	if (!kt_reserve(sorter->runs, sorter->run_room, sorter->run_count + 1))
		return fail(sorter, "extend");
	if (sorter->run_count == ARENA_BYTES / RECORD_BYTES) {
		errno = EFBIG;
		return fail(sorter, "extend");
	}
	sorter->runs[sorter->run_count++] = (struct run){ .offset = offset, .end = offset + bytes };
	sorter->batch = sorter->spare;
	sorter->spare = full;
	full->spill = sorter->spill;
	full->chore.run = spill_batch;
	kt_crew_give(sorter->crew, &full->chore);
	return true;
}

static __attribute__((noinline)) void make_room(struct sorter *sorter)
{
	if (!sorter->failed)
		spill_run(sorter);
	empty_batch(sorter);
}

void kt_sorter_add(struct kt_sorter *public, uint64_t key, char *end)
{
	struct batch *batch = sorter_of(public)->batch;
	struct record *record = (struct record *)public->line - 1;
	uint64_t entry = key << ARENA_BITS | (uint64_t)((char *)record - batch->arena);

	record->len = (uint8_t)(end - public->line);
	record->key = key;
	public->line = end + sizeof(*record);
	if (entry >= batch->highest)
		*batch->ordered_end++ = batch->highest = entry;
	else
		*batch->stragglers_end++ = entry;
	if (!--batch->entries_left || end > batch->arena + ARENA_BYTES - RECORD_BYTES)
		make_room(sorter_of(public));
}

bool kt_sorter_close(struct kt_sorter *public)
{
	struct sorter *sorter = sorter_of(public);

	if (sorter->failed || !sorter->run_count)
		return !sorter->failed;
	return (sorter->batch->entries_left == ARENA_RECORDS || spill_run(sorter)) &&
	       await_spill(sorter);
}

/* Makes sure that the run's next record, if it has one, is whole in its buffer. */
static bool refill(struct sorter *sorter, struct run *run, size_t buffer_bytes)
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

/* Writes from the first run for as long as it is sure to stay first. Returns the output's end. */
static char *drain(struct sorter *sorter, FILE *out, char *next, size_t count)
{
	struct run *heap = sorter->runs;
	const char *last = heap->filled - RECORD_BYTES;
	uint64_t limit = UINT64_MAX;
	struct record *record = (struct record *)heap->next;

	for (size_t child = 1; child <= 2 && child < count; child++) {
		if (((struct record *)heap[child].next)->key < limit)
			limit = ((struct record *)heap[child].next)->key;
	}
	do {
		next = output(sorter->batch, out, next, record->text, record->len);
		record = (struct record *)(record->text + record->len);
	} while ((char *)record <= last && record->key < limit);
	heap->next = (char *)record;
	return next;
}

static bool merge_runs(struct sorter *sorter, FILE *out)
{
	struct run *heap = sorter->runs;
	size_t count = sorter->run_count;
	const size_t buffer_bytes = ARENA_BYTES / count;
	char *next = sorter->batch->output;

	for (size_t i = count; i--;) {
		heap[i].buffer = heap[i].next = heap[i].filled = sorter->batch->arena +
								 i * buffer_bytes;
		if (!refill(sorter, &heap[i], buffer_bytes))
			return false;
		sift_down(heap, count, i);
	}
	while (count && !ferror(out)) {
		next = drain(sorter, out, next, count);
		if (!refill(sorter, heap, buffer_bytes))
			return false;
		if (heap->next == heap->filled)
			*heap = heap[--count];
		sift_down(heap, count, 0);
	}
	flush_output(sorter->batch, out, next);
	return true;
}

bool kt_sorter_write(struct kt_sorter *public, FILE *out)
{
	struct sorter *sorter = sorter_of(public);

	if (sorter->run_count)
		return merge_runs(sorter, out);
	write_arena(sorter->batch, out, 0);
	return true;
}
