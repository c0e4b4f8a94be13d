/* SPDX-License-Identifier: BSD-3-Clause */
/* Names and marks are any bytes. These keep them text in every output. */
#ifndef KT_BASE_TEXT_H
#define KT_BASE_TEXT_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* Length of the valid UTF-8 character that starts @text, or 0. */
size_t kt_utf8_length(const char *text, size_t len);

/*
 * Writes a JSON string, with its quotes, that is also safe inside an HTML script.
 * A byte that is not UTF-8 becomes the four characters \xNN.
 */
void kt_put_json_string(FILE *out, const char *text, size_t len);

/* Writes for a terminal: control characters too become \xNN. Returns the columns used. */
int kt_put_printable(FILE *out, const char *text, size_t len);

#define KT_NUMBER_BYTES 32

/* These return @buffer, holding "1,234,567", "1.23 ms" and "64.0 MiB". */
const char *kt_format_count(uint64_t count, char buffer[KT_NUMBER_BYTES]);
const char *kt_format_duration(uint64_t ns, char buffer[KT_NUMBER_BYTES]);
const char *kt_format_size(uint64_t bytes, char buffer[KT_NUMBER_BYTES]);

/* A time from a trace's start, to the microsecond and as --at takes it: "1.234567s". */
const char *kt_format_offset(uint64_t ns, char buffer[KT_NUMBER_BYTES]);

/* The same, in a buffer that lasts until the end of the enclosing block. */
#define KT_COUNT(count) kt_format_count(count, (char[KT_NUMBER_BYTES]){ 0 })
#define KT_DURATION(ns) kt_format_duration(ns, (char[KT_NUMBER_BYTES]){ 0 })
#define KT_OFFSET(ns) kt_format_offset(ns, (char[KT_NUMBER_BYTES]){ 0 })
#define KT_SIZE(bytes) kt_format_size(bytes, (char[KT_NUMBER_BYTES]){ 0 })

#endif
