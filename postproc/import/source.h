/* SPDX-License-Identifier: BSD-3-Clause */
/* The bytes of a file or a pipe, unpacked if they are gzipped. */
#ifndef KT_IMPORT_SOURCE_H
#define KT_IMPORT_SOURCE_H

#include <stdbool.h>
#include <stddef.h>

#define KT_SOURCE_PEEK_BYTES (1 << 16)

struct kt_source;

bool kt_looks_gzipped(const void *head, size_t bytes);

/* @head has already been read from @fd, and must last. Returns NULL, having said why. */
struct kt_source *kt_source_open(const char *path, int fd, const void *head, size_t head_bytes);
/* The same, if nothing has been read from @fd. */
struct kt_source *kt_source_start(const char *path, int fd);
void kt_source_close(struct kt_source *source);

/* Returns how much it put in @buffer: 0 at the end, or from a fault on. */
size_t kt_source_read(struct kt_source *source, void *buffer, size_t room);

/*
 * The first unpacked bytes, which kt_source_read() will still give: KT_SOURCE_PEEK_BYTES, or all
 * that there are. Call it before any read, as often as you like.
 */
const void *kt_source_peek(struct kt_source *source, size_t *bytes);

/* What ended the bytes early, and at which byte of the file; or NULL. */
const char *kt_source_fault(const struct kt_source *source);

#endif
