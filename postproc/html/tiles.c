// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/html/tiles.h"

#include <inttypes.h>

#define BASE64_BATCH_BYTES 4096

static void put_base64(FILE *out, const uint8_t *bytes, size_t len)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	char text[BASE64_BATCH_BYTES];

	while (len) {
		size_t used = 0;

		while (len && used < sizeof(text)) {
			size_t taken = len < 3 ? len : 3;
			uint32_t group = bytes[0] << 16 | (taken > 1 ? bytes[1] << 8 : 0) |
					 (taken > 2 ? bytes[2] : 0);

			text[used++] = digits[group >> 18];
			text[used++] = digits[group >> 12 & 63];
			text[used++] = taken > 1 ? digits[group >> 6 & 63] : '=';
			text[used++] = taken > 2 ? digits[group & 63] : '=';
			bytes += taken;
			len -= taken;
		}
		fwrite(text, 1, used, out);
	}
}

uint64_t kt_tiles_put(struct kt_tiles *tiles, const struct kt_extent *extent,
		      const struct kt_column *columns, size_t count)
{
	uint8_t header[(3 + KT_TILE_MAX_COLUMNS) * KT_VARINT_MAX_BYTES], *next = header;
	struct kt_column parts[1 + KT_TILE_MAX_COLUMNS];
	const uint8_t *packed;
	size_t len;

	next = kt_varint_put(next, extent->start_ns);
	next = kt_varint_put(next, extent->count);
	next = kt_varint_put(next, count);
	for (size_t i = 0; i < count; i++) {
		next = kt_varint_put(next, columns[i].len);
		parts[1 + i] = columns[i];
	}
	parts[0] = (struct kt_column){ .bytes = header, .len = next - header };
	packed = kt_packer_pack(tiles->packer, parts, 1 + count, &len);
	if (!packed) {
		tiles->out_of_memory = true;
		return 0;
	}

	fputs("<script type=\"kutrace/tile\"", tiles->out);
	if (extent->list)
		fprintf(tiles->out, " data-%s=\"%" PRIu64 " %" PRIu64 " %" PRIu32 "\"",
			extent->list, extent->start_ns, extent->end_ns, extent->count);
	fputc('>', tiles->out);
	put_base64(tiles->out, packed, len);
	fputs("</script>\n", tiles->out);
	return tiles->count++;
}
