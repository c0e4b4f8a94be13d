/* SPDX-License-Identifier: BSD-3-Clause */
/* Every key of a span JSON but "events". It is ready for use when zeroed. */
#ifndef KT_SPANS_HEADER_H
#define KT_SPANS_HEADER_H

#include "postproc/import/scanner.h"
#include "postproc/limits.h"

struct kt_spans_member {
	char *key;
	char *json; /* the value, on one line */
	char *text; /* of a string or a number; otherwise NULL */
};

struct kt_spans_header {
	struct kt_spans_member members[KT_MAX_SPAN_HEADER_KEYS]; /* in the byte order of the keys */
	size_t count;
	size_t bytes;
};

/* The text of a string or a number, such as "title" or "tracebase"; NULL if there is none. */
const char *kt_spans_text(const struct kt_spans_header *header, const char *key);

/* A number such as "flags", "version" or "mbit_sec", or else @otherwise. */
int64_t kt_spans_number(const struct kt_spans_header *header, const char *key, int64_t otherwise);

/* Whether "presorted" or "unsorted" says that the spans are not in time order, as in a profile. */
bool kt_spans_keep_file_order(const struct kt_spans_header *header);

/*
 * Reads the value of the key that was just scanned. False if it is not kept: after a fault of
 * the scanner's, past a limit, or for lack of memory.
 */
bool kt_spans_header_read(struct kt_spans_header *header, struct kt_scanner *scanner);

/* Gives @key the value 1. False if there is no room. */
bool kt_spans_header_flag(struct kt_spans_header *header, const char *key);
void kt_spans_header_remove(struct kt_spans_header *header, const char *key);
void kt_spans_header_clear(struct kt_spans_header *header);

#endif
