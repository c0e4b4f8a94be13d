/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * All that the Python package calls to read tables; kutrace/_reader.py mirrors it. A play pushes
 * rows and Python pulls them, so each reader plays on a thread of its own, one batch ahead.
 */
#ifndef KT_PYTHON_READER_H
#define KT_PYTHON_READER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct kt_reader;

/* Valid until the reader's next call. */
struct kt_batch {
	int64_t *cells; /* row by row; a text is its place among the texts, from 1, or 0 for none */
	size_t cell_count;
	char *text; /* all the different texts, end to end */
	size_t *text_ends;
	size_t text_count;
};

enum kt_reader_state {
	KT_READER_BUSY, /* ask again */
	KT_READER_HAS_BATCH,

	/* With these, it has ended. */
	KT_READER_DONE,
	KT_READER_DAMAGED,
	KT_READER_FAILED,
	KT_READER_MISUSED,
};

#pragma GCC visibility push(default)

/* Each gives a name, or NULL past the last. */
const char *kt_reader_table(size_t table);
const char *kt_reader_column(size_t table, size_t column, bool *is_text);

/*
 * @selectors has the name and the value of each option, and then NULL. They and @path must outlive
 * the reader. With no @batch_rows, it only opens the file. Returns NULL and errno on failure.
 */
struct kt_reader *kt_reader_start(const char *path, size_t table, const char *const *selectors,
				  size_t batch_rows);

/* Waits for a moment at most, so that the caller can handle signals. */
enum kt_reader_state kt_reader_next(struct kt_reader *reader, struct kt_batch *batch);

/* Once it has ended: what a command would have put on stderr. */
const char *kt_reader_messages(const struct kt_reader *reader);

/* Ends it first, if need be. */
void kt_reader_free(struct kt_reader *reader);

#pragma GCC visibility pop

#endif
