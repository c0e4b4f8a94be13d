/* SPDX-License-Identifier: BSD-3-Clause */
/* A trace as tables, for CSV, SQLite and Python. docs/export.md describes every column. */
#ifndef KT_EXPORT_TABLES_H
#define KT_EXPORT_TABLES_H

#include "postproc/export/export.h"

struct kt_table_column {
	const char *name;
	bool is_text; /* or else an integer */
};

struct kt_table_schema {
	const char *name;
	const char *summary;
	const struct kt_table_column *columns;
	size_t column_count;
};

/* The last is NULL. */
extern const struct kt_table_schema *const kt_tables[];
extern const struct kt_table_schema kt_spans_table;

#define KT_MOST_TABLES 16

/* Its place in kt_tables. */
unsigned int kt_table_index(const struct kt_table_schema *table);

static inline unsigned int kt_table_bit(const struct kt_table_schema *table)
{
	return 1U << kt_table_index(table);
}

/* Or NULL. */
const struct kt_table_schema *kt_table_named(const char *name, size_t len);

#define KT_TABLE_NAMES_BYTES 256

/* Returns @buffer, holding them all. */
const char *kt_table_names(char buffer[KT_TABLE_NAMES_BYTES]);

#define KT_NO_VALUE INT64_MIN

struct kt_cell {
	int64_t number; /* or the length of a text; KT_NO_VALUE if either is unknown */
	const char *text; /* any bytes, and not terminated */
};

struct kt_row_sink {
	/* @cells are valid during the call. Rows of different tables interleave. */
	void (*row)(struct kt_row_sink *sink, const struct kt_table_schema *table,
		    const struct kt_cell *cells);
};

/* Plays the export's trace, for the rows of its @tables. Returns false having said why. */
bool kt_tables_play(const struct kt_export *export, struct kt_row_sink *sink);

#endif
