// SPDX-License-Identifier: BSD-3-Clause
#include "codec/frame.h"

#ifdef KT_HAVE_ZSTD
#define ZSTD_STATIC_LINKING_ONLY /* for the name of one parameter */
#include <zstd.h>

#define LEVEL 1

/* The names of these differ between releases. */
#define HUFFMAN 1
#define NO_HUFFMAN 2

const bool kt_have_zstd = true;

struct kt_frame_writer *kt_frame_writer_new(enum kt_texture texture)
{
	ZSTD_CCtx *context = ZSTD_createCCtx();

	if (!context)
		return NULL;
	ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, LEVEL);
	/* Long repeats leave so little that short ones, and a code table, are not worth the time. */
	if (texture == KT_REPETITIVE) {
		ZSTD_CCtx_setParameter(context, ZSTD_c_literalCompressionMode, NO_HUFFMAN);
		ZSTD_CCtx_setParameter(context, ZSTD_c_minMatch, ZSTD_MINMATCH_MAX);
	}
	/* A long stride skips the search. It would skip Huffman coding too, unless told not to. */
	if (texture == KT_NOISY && !ZSTD_isError(ZSTD_CCtx_setParameter(
					   context, ZSTD_c_literalCompressionMode, HUFFMAN))) {
		ZSTD_CCtx_setParameter(context, ZSTD_c_targetLength, ZSTD_TARGETLENGTH_MAX);
		ZSTD_CCtx_setParameter(context, ZSTD_c_hashLog, ZSTD_HASHLOG_MIN);
	}
	return (struct kt_frame_writer *)context;
}

struct kt_frame_reader *kt_frame_reader_new(void)
{
	return (struct kt_frame_reader *)ZSTD_createDCtx();
}

void kt_frame_writer_free(struct kt_frame_writer *writer)
{
	ZSTD_freeCCtx((ZSTD_CCtx *)writer);
}

void kt_frame_reader_free(struct kt_frame_reader *reader)
{
	ZSTD_freeDCtx((ZSTD_DCtx *)reader);
}

size_t kt_frame_write(struct kt_frame_writer *writer, const void *data, size_t bytes, void *frame,
		      size_t room)
{
	size_t size = ZSTD_compress2((ZSTD_CCtx *)writer, frame, room, data, bytes);

	return ZSTD_isError(size) ? 0 : size;
}

/* In one call the output is the window, so no frame can ask for memory. */
size_t kt_frame_read(struct kt_frame_reader *reader, const void *data, size_t bytes, void *out,
		     size_t *size)
{
	size_t frame_bytes = ZSTD_findFrameCompressedSize(data, bytes);

	if (ZSTD_isError(frame_bytes))
		return 0;
	*size = ZSTD_decompressDCtx((ZSTD_DCtx *)reader, out, *size, data, frame_bytes);
	return ZSTD_isError(*size) ? 0 : frame_bytes;
}

#else
#pragma GCC diagnostic ignored "-Wunused-parameter"

const bool kt_have_zstd = false;

struct kt_frame_writer *kt_frame_writer_new(enum kt_texture texture)
{
	return NULL;
}

struct kt_frame_reader *kt_frame_reader_new(void)
{
	return NULL;
}

void kt_frame_writer_free(struct kt_frame_writer *writer)
{
}

void kt_frame_reader_free(struct kt_frame_reader *reader)
{
}

size_t kt_frame_write(struct kt_frame_writer *writer, const void *data, size_t bytes, void *frame,
		      size_t room)
{
	return 0;
}

size_t kt_frame_read(struct kt_frame_reader *reader, const void *data, size_t bytes, void *out,
		     size_t *size)
{
	return 0;
}
#endif
