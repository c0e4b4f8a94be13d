/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Writes span JSON that was read and changed, in KUtrace's layout. Every key comes before the
 * spans, on a line of its own, so the result is valid both before and after sort(1).
 */
#ifndef KT_SPANS_WRITER_H
#define KT_SPANS_WRITER_H

#include <stdio.h>

#include "postproc/spans/header.h"
#include "postproc/spans/span.h"

/* The header is known last and written first, so the spans wait in $TMPDIR. */
struct kt_spans_writer {
	FILE *lines;
	uint64_t count;
};

/* These two return false, having said why. Errors of @out stay in it. */
bool kt_spans_writer_open(struct kt_spans_writer *writer);
bool kt_spans_writer_finish(struct kt_spans_writer *writer, const struct kt_spans_header *header,
			    FILE *out);
void kt_spans_writer_close(struct kt_spans_writer *writer);

void kt_spans_put(struct kt_spans_writer *writer, const struct kt_text_span *span);

#define KT_SECONDS_BYTES 32

/* "12.34500000", with a ninth decimal only if that is not 0. It lasts to the end of the block. */
const char *kt_format_seconds(int64_t ns, char buffer[KT_SECONDS_BYTES]);
#define KT_SECONDS(ns) kt_format_seconds(ns, (char[KT_SECONDS_BYTES]){ 0 })

/* Makes a temporary file ready to be read from its start. False, having said why, if it is not. */
bool kt_rewind_tempfile(FILE *file);

/* Copies the whole of one to @out. */
bool kt_copy_tempfile(FILE *file, FILE *out);

#endif
