/* SPDX-License-Identifier: BSD-3-Clause */
/* zstd's frames. This is all that knows the library, and a build may lack it. */
#ifndef KT_CODEC_FRAME_H
#define KT_CODEC_FRAME_H

#include <stdbool.h>
#include <stddef.h>

#define KT_ZSTD_REMEDY "install it (Debian: apt install libzstd-dev) and run make again"

extern const bool kt_have_zstd;

enum kt_texture {
	KT_ORDINARY,
	KT_REPETITIVE, /* nearly all is repeats */
	KT_NOISY, /* some bytes are commoner than others, but repeats are not worth a search */
};

struct kt_frame_writer;
struct kt_frame_reader;

/* Each returns NULL without zstd or memory, and each free takes NULL. */
struct kt_frame_writer *kt_frame_writer_new(enum kt_texture texture);
struct kt_frame_reader *kt_frame_reader_new(void);
void kt_frame_writer_free(struct kt_frame_writer *writer);
void kt_frame_reader_free(struct kt_frame_reader *reader);

/* Returns the frame's size, or 0 if that exceeds @room. */
size_t kt_frame_write(struct kt_frame_writer *writer, const void *data, size_t bytes, void *frame,
		      size_t room);

/*
 * Expands the frame that @data begins with, into at most *@size bytes, and sets *@size.
 * Returns the frame's own size, or 0 if it is unsound or does not fit.
 */
size_t kt_frame_read(struct kt_frame_reader *reader, const void *data, size_t bytes, void *out,
		     size_t *size);

#endif
