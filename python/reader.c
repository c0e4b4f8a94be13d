// SPDX-License-Identifier: BSD-3-Clause
#include "python/reader.h"

#include <errno.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/message.h"
#include "postproc/export/tables.h"

#define PATIENCE_NS (100 * KT_MS)

struct buffer {
	struct kt_batch batch;
	size_t cell_room;
	size_t text_room;
	size_t end_room;
};

struct kt_reader {
	struct kt_row_sink sink;
	const char *path;
	const char *const *options;
	const struct kt_table_schema *table;
	size_t batch_rows;
	pthread_t thread;
	atomic_bool cancelled;

	/* The thread's own, until it has ended. */
	struct buffer filling;
	struct kt_map places; /* of the texts in @filling */
	bool out_of_memory;
	FILE *messages;
	char *said;
	size_t said_bytes;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	enum kt_reader_state state;
	struct buffer full;
	bool is_lent; /* the caller is reading @full */
};

const char *kt_reader_table(size_t table)
{
	return kt_tables[table] ? kt_tables[table]->name : NULL;
}

const char *kt_reader_column(size_t table, size_t column, bool *is_text)
{
	if (column >= kt_tables[table]->column_count)
		return NULL;
	*is_text = kt_tables[table]->columns[column].is_text;
	return kt_tables[table]->columns[column].name;
}

/* Waits until the caller is done with the last batch, and moves on to @state. */
static void hand_over(struct kt_reader *reader, enum kt_reader_state state)
{
	struct buffer spare;

	pthread_mutex_lock(&reader->lock);
	while (reader->state == KT_READER_HAS_BATCH && !reader->cancelled)
		pthread_cond_wait(&reader->changed, &reader->lock);
	spare = reader->full;
	reader->full = reader->filling;
	reader->state = state;
	pthread_cond_broadcast(&reader->changed);
	pthread_mutex_unlock(&reader->lock);

	reader->filling = spare;
	reader->filling.batch.cell_count = reader->filling.batch.text_count = 0;
	kt_map_clear(&reader->places, NULL);
}

/* Or -1 if memory runs out. */
static int64_t place_of(struct kt_reader *reader, const char *text, size_t len)
{
	struct buffer *buffer = &reader->filling;
	struct kt_batch *batch = &buffer->batch;
	size_t start = batch->text_count ? batch->text_ends[batch->text_count - 1] : 0;
	void **slot = kt_map_slot(&reader->places, text, len);

	if (slot && *slot)
		return (intptr_t)*slot;
	if (!slot || !kt_reserve(batch->text, buffer->text_room, start + len) ||
	    !kt_reserve(batch->text_ends, buffer->end_room, batch->text_count + 1))
		return -1;
	memcpy(batch->text + start, text, len);
	batch->text_ends[batch->text_count++] = start + len;
	*slot = (void *)batch->text_count; /* NOLINT(performance-no-int-to-ptr) */
	return (int64_t)batch->text_count;
}

static bool add_row(struct kt_reader *reader, const struct kt_cell *cells)
{
	const struct kt_table_schema *table = reader->table;
	struct kt_batch *batch = &reader->filling.batch;

	if (!kt_reserve(batch->cells, reader->filling.cell_room,
			batch->cell_count + table->column_count))
		return false;
	for (size_t i = 0; i < table->column_count; i++) {
		int64_t value = cells[i].number;

		if (table->columns[i].is_text) {
			value = value == KT_NO_VALUE ? 0 : place_of(reader, cells[i].text, value);
			if (value < 0)
				return false;
		}
		batch->cells[batch->cell_count++] = value;
	}
	return true;
}

static void take_row(struct kt_row_sink *sink, const struct kt_table_schema *table,
		     const struct kt_cell *cells)
{
	struct kt_reader *reader = container_of(sink, struct kt_reader, sink);

	if (reader->out_of_memory || reader->cancelled)
		return;
	reader->out_of_memory = !add_row(reader, cells);
	if (!reader->out_of_memory &&
	    reader->filling.batch.cell_count / table->column_count == reader->batch_rows)
		hand_over(reader, KT_READER_HAS_BATCH);
}

static bool take_selector(struct kt_selectors *selectors, const char *name, const char *value)
{
	static const struct option options[] = { KT_SELECTOR_OPTIONS };

	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (!strcmp(name, options[i].name))
			return kt_selectors_take(selectors, "Usage:", options[i].val, value);
	kt_say("there is no selector '%s'", name);
	return false;
}

static enum kt_reader_state try_opening(const char *path)
{
	struct kt_trace *trace = kt_trace_open(path);
	enum kt_reader_state end = trace ? KT_READER_DONE : KT_READER_FAILED;

	kt_trace_close(trace);
	return end;
}

static enum kt_reader_state read_table(struct kt_reader *reader)
{
	struct kt_export export = { .tables = kt_table_bit(reader->table),
				    .cancelled = &reader->cancelled };
	enum kt_reader_state end = KT_READER_FAILED;
	struct kt_selectors selectors = { 0 };

	for (const char *const *option = reader->options; *option; option += 2)
		if (!take_selector(&selectors, option[0], option[1]))
			return KT_READER_MISUSED;
	if (kt_export_open(&export, reader->path, &selectors, false) &&
	    kt_tables_play(&export, &reader->sink) &&
	    (!reader->out_of_memory || kt_export_out_of_memory(&export)))
		end = kt_trace_info(export.survey)->faults ? KT_READER_DAMAGED : KT_READER_DONE;
	kt_export_close(&export);
	if (end != KT_READER_FAILED && reader->filling.batch.cell_count)
		hand_over(reader, KT_READER_HAS_BATCH);
	return end;
}

static void *run(void *argument)
{
	struct kt_reader *reader = argument;
	/* In the program's own locale, 1.5s might be no number. */
	locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
	enum kt_reader_state end;

	uselocale(plain);
	kt_divert_messages(reader->messages);
	end = reader->batch_rows ? read_table(reader) : try_opening(reader->path);
	fflush(reader->messages);
	hand_over(reader, end);
	uselocale(LC_GLOBAL_LOCALE);
	if (plain)
		freelocale(plain);
	return NULL;
}

static void release(struct kt_reader *reader)
{
	const struct kt_batch *batches[] = { &reader->filling.batch, &reader->full.batch };

	for (size_t i = 0; i < ARRAY_SIZE(batches); i++) {
		free(batches[i]->cells);
		free(batches[i]->text);
		free(batches[i]->text_ends);
	}
	if (reader->messages)
		fclose(reader->messages);
	free(reader->said);
	free(reader);
}

/* Signals are for the program's own threads. */
static int start_thread(struct kt_reader *reader)
{
	sigset_t all, before;
	int err;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	err = pthread_create(&reader->thread, NULL, run, reader);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return err;
}

struct kt_reader *kt_reader_start(const char *path, size_t table, const char *const *selectors,
				  size_t batch_rows)
{
	struct kt_reader *reader = malloc(sizeof(*reader));
	int err;

	if (!reader)
		return NULL;
	*reader = (struct kt_reader){
		.sink.row = take_row,
		.path = path,
		.options = selectors,
		.table = kt_tables[table],
		.batch_rows = batch_rows,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
	};
	reader->messages = open_memstream(&reader->said, &reader->said_bytes);
	err = reader->messages ? start_thread(reader) : errno;
	if (!err)
		return reader;
	release(reader);
	errno = err;
	return NULL;
}

enum kt_reader_state kt_reader_next(struct kt_reader *reader, struct kt_batch *batch)
{
	enum kt_reader_state state;
	struct timespec until;

	clock_gettime(CLOCK_REALTIME, &until);
	until.tv_sec += (time_t)((until.tv_nsec + PATIENCE_NS) / KT_SECOND);
	until.tv_nsec = (long)((until.tv_nsec + PATIENCE_NS) % KT_SECOND);

	pthread_mutex_lock(&reader->lock);
	if (reader->is_lent) {
		reader->state = KT_READER_BUSY;
		pthread_cond_broadcast(&reader->changed);
	}
	if (reader->state == KT_READER_BUSY)
		pthread_cond_timedwait(&reader->changed, &reader->lock, &until);
	state = reader->state;
	reader->is_lent = state == KT_READER_HAS_BATCH;
	*batch = reader->full.batch;
	pthread_mutex_unlock(&reader->lock);
	return state;
}

const char *kt_reader_messages(const struct kt_reader *reader)
{
	return reader->said ?: "";
}

void kt_reader_free(struct kt_reader *reader)
{
	pthread_mutex_lock(&reader->lock);
	reader->cancelled = true;
	pthread_cond_broadcast(&reader->changed);
	pthread_mutex_unlock(&reader->lock);
	pthread_join(reader->thread, NULL);
	release(reader);
}
