/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Which rows of a span JSON are read as CPUs. That is clear only after its last span, since a
 * profile renumbers its rows, and a figure may have hidden them.
 */
#ifndef KT_IMPORT_ROWS_H
#define KT_IMPORT_ROWS_H

#include "postproc/import/foreign.h"
#include "postproc/spans/span.h"

/* The first of these that a file has is read. */
enum kt_row_kind {
	KT_ROW_CPU,
	KT_ROW_RENUMBERED,
	KT_ROW_AVERAGE,
	KT_ROW_THREAD,
	KT_ROW_RPC,
	KT_ROW_KINDS,
};

struct kt_span_row {
	uint64_t begin; /* of its execution */
	uint64_t end; /* 0 if it has none */
	uint64_t open_serial; /* of its latest piece in the file, if that has no end yet */
	uint64_t open_end;
	int32_t number; /* of its CPU, or -1 */
	uint16_t cpu; /* in the trace, or KT_F_NO_CPU */
	uint8_t kind;
	bool has_tids;
};

/* It is ready for use when zeroed. Until the choice is made, an event's cpu is its row's place. */
struct kt_span_rows {
	struct kt_span_row *items;
	size_t count;
	size_t room;
	struct kt_map places;
	bool overflowed;

	/* The choice. */
	enum kt_row_kind kind; /* KT_ROW_KINDS if no row has execution */
	uint32_t cpus;
	uint64_t begin;
	uint64_t end;
	bool has_tids;
};

/* The place of the span's row, or KT_F_NO_CPU if it is on none or there are too many. */
uint16_t kt_span_rows_find(struct kt_span_rows *rows, const struct kt_text_span *span);
void kt_span_rows_label(struct kt_span_rows *rows, uint16_t place, const char *label);
void kt_span_rows_choose(struct kt_span_rows *rows);
void kt_span_rows_free(struct kt_span_rows *rows);

#endif
