/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Reads KUtrace's span JSON, bare or inside a page, in one pass and in bounded memory:
 *
 *	reader = kt_spans_open(path, source);
 *	while ((span = kt_spans_next(reader)))
 *		...
 *	title = kt_spans_text(kt_spans_header(reader), "title");
 *
 * Spans come in the file's order, without the end marker. Keys may follow them, so the header is
 * whole only after the last. Damage is passed over, and every span that is whole is given.
 */
#ifndef KT_SPANS_READER_H
#define KT_SPANS_READER_H

#include <stdio.h>

#include "postproc/import/source.h"
#include "postproc/spans/header.h"
#include "postproc/spans/sniff.h"
#include "postproc/spans/span.h"

struct kt_spans_reader;

/*
 * Nothing may have been read from @source but by kt_source_peek(). It and @path, which is for
 * messages, must last. Returns NULL, having said why, if the file is neither JSON nor such a page.
 */
struct kt_spans_reader *kt_spans_open(const char *path, struct kt_source *source);
void kt_spans_close(struct kt_spans_reader *reader);

/* The span lasts until the next call. NULL at the end. */
const struct kt_text_span *kt_spans_next(struct kt_spans_reader *reader);

/* These are for after the last span. */
struct kt_spans_header *kt_spans_header(struct kt_spans_reader *reader);

/* NULL, or a clause without the path, under 200 bytes: where the file is cut or first damaged. */
const char *kt_spans_fault(struct kt_spans_reader *reader);

/* False if the file had no list of spans, not even an empty one. It then has a fault. */
bool kt_spans_found(const struct kt_spans_reader *reader);

/* Whether a browser would read the same from it, which it cannot from unsorted lines. */
bool kt_spans_valid_json(const struct kt_spans_reader *reader);

bool kt_spans_in_page(const struct kt_spans_reader *reader);

/* From now on, the JSON's bytes also go to @copy. Call it before the first span. */
void kt_spans_copy_to(struct kt_spans_reader *reader, FILE *copy);

#endif
