// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/html/packer.h"

#ifdef KT_HAVE_ZLIB
#include <zlib.h>
#endif

enum packing {
	PACKING_STORED,
	PACKING_ZLIB,
};

struct kt_packer {
#ifdef KT_HAVE_ZLIB
	z_stream zlib;
#else
	char unused;
#endif
};

#ifdef KT_HAVE_ZLIB

/* Less than this gains nothing, and is all that most idle threads have. */
#define DEFLATE_MIN_BYTES 128

bool kt_packer_compresses(void)
{
	return true;
}

static bool start_deflate(struct kt_packer *packer)
{
	return deflateInit(&packer->zlib, Z_BEST_SPEED) == Z_OK;
}

static void end_deflate(struct kt_packer *packer)
{
	deflateEnd(&packer->zlib);
}

/* A block of its own gives a column its own Huffman code. False if there is no room. */
static bool deflate_part(z_stream *zlib, const struct kt_column *part)
{
	int strategy = part->noisy ? Z_HUFFMAN_ONLY : Z_DEFAULT_STRATEGY;

	zlib->avail_in = 0;
	if (deflateParams(zlib, Z_BEST_SPEED, strategy) != Z_OK)
		return false;
	zlib->next_in = part->bytes;
	zlib->avail_in = part->len;
	return deflate(zlib, Z_BLOCK) == Z_OK && zlib->avail_out;
}

/* Returns the compressed length, or 0 if that would not be less than @raw_len. */
static size_t deflate_parts(struct kt_packer *packer, const struct kt_column *parts, size_t count,
			    uint8_t *out, size_t raw_len)
{
	z_stream *zlib = &packer->zlib;

	if (raw_len < DEFLATE_MIN_BYTES || deflateReset(zlib) != Z_OK)
		return 0;
	zlib->next_out = out;
	zlib->avail_out = raw_len;
	for (size_t i = 0; i < count; i++) {
		if (parts[i].len && !deflate_part(zlib, &parts[i]))
			return 0;
	}
	return deflate(zlib, Z_FINISH) == Z_STREAM_END ? zlib->total_out : 0;
}

#else

#define start_deflate(packer) true
#define end_deflate(packer) ((void)0)
#define deflate_parts(packer, parts, count, out, raw_len) ((void)(packer), 0)

bool kt_packer_compresses(void)
{
	return false;
}

#endif

struct kt_packer *kt_packer_new(void)
{
	struct kt_packer *packer = calloc(1, sizeof(*packer));

	if (!packer || start_deflate(packer))
		return packer;
	free(packer);
	return NULL;
}

void kt_packer_free(struct kt_packer *packer)
{
	if (!packer)
		return;
	end_deflate(packer);
	free(packer);
}

void kt_packer_pack(struct kt_packer *packer, const struct kt_column *parts, size_t count,
		    struct kt_column *packed)
{
	size_t raw_len = 0, deflated_len;

	for (size_t i = 0; i < count; i++) {
		if (parts[i].out_of_memory)
			return;
		raw_len += parts[i].len;
	}
	if (!kt_reserve(packed->bytes, packed->room, 1 + raw_len))
		return;

	deflated_len = deflate_parts(packer, parts, count, packed->bytes + 1, raw_len);
	packed->bytes[0] = deflated_len ? PACKING_ZLIB : PACKING_STORED;
	packed->len = 1 + deflated_len;
	for (size_t i = 0; i < count && !deflated_len; i++) {
		if (parts[i].len)
			memcpy(packed->bytes + packed->len, parts[i].bytes, parts[i].len);
		packed->len += parts[i].len;
	}
}
