// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/html/embed.h"

#include "base/message.h"
#include "base/text.h"
#include "postproc/html/page.h"

#define TILE_START "<script type=\"kutrace/tile\">"
#define SCRIPT_END "</script>\n"

struct embedder {
	struct kt_tile_sink sink;
	FILE *out;
	uint64_t bytes; /* goes on counting past the most, to say how much too large the page is */
	uint64_t most_bytes;
};

#define BASE64_BATCH_BYTES 4096

static inline void encode_group(char *text, uint32_t group)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	text[0] = digits[group >> 18];
	text[1] = digits[group >> 12 & 63];
	text[2] = digits[group >> 6 & 63];
	text[3] = digits[group & 63];
}

static void put_base64(FILE *out, const uint8_t *bytes, size_t len)
{
	char text[BASE64_BATCH_BYTES];

	while (len >= 3) {
		size_t groups = kt_earlier(len / 3, sizeof(text) / 4);

		for (size_t i = 0; i < groups; i++, bytes += 3)
			encode_group(text + 4 * i, bytes[0] << 16 | bytes[1] << 8 | bytes[2]);
		fwrite(text, 4, groups, out);
		len -= 3 * groups;
	}
	if (!len)
		return;
	encode_group(text, bytes[0] << 16 | (len > 1 ? bytes[1] << 8 : 0));
	memset(text + len + 1, '=', 3 - len);
	fwrite(text, 4, 1, out);
}

uint64_t kt_embedded_bytes(size_t len)
{
	return strlen(TILE_START SCRIPT_END) + (len + 2) / 3 * 4;
}

void kt_embed_tile(FILE *out, const uint8_t *packed, size_t len)
{
	fputs(TILE_START, out);
	put_base64(out, packed, len);
	fputs(SCRIPT_END, out);
}

void kt_embed_manifest(FILE *out, const char *json, size_t len)
{
	fputs("<script type=\"application/json\" id=\"manifest\">", out);
	fwrite(json, 1, len, out);
	fputs(SCRIPT_END, out);
}

static bool has_room(struct embedder *page, uint64_t more_bytes)
{
	page->bytes += more_bytes;
	return page->bytes <= page->most_bytes;
}

static void put_tile(struct kt_tile_sink *sink, const uint8_t *packed, size_t len)
{
	struct embedder *page = container_of(sink, struct embedder, sink);

	if (has_room(page, kt_embedded_bytes(len)))
		kt_embed_tile(page->out, packed, len);
}

static int say_too_large(const struct embedder *page, const struct kt_trace_info *info)
{
	uint64_t whole_ns = info->end_ns - info->begin_ns;
	double fitting = (double)page->most_bytes / (double)page->bytes;

	kt_say("%s: the page would take %s, which is too large to open in a browser (--max-size is %s). "
	       "Choose less than %s of its %s with --from and --to, or see all of it with 'kutrace view'",
	       info->path, KT_SIZE(page->bytes), KT_SIZE(page->most_bytes),
	       KT_DURATION((uint64_t)(fitting * (double)whole_ns)), KT_DURATION(whole_ns));
	return -1;
}

static int put_manifest(struct embedder *page, const struct kt_trace *trace, const char *json,
			size_t len)
{
	if (!has_room(page, len))
		return say_too_large(page, kt_trace_info(trace));
	kt_embed_manifest(page->out, json, len);
	return 0;
}

static int say_out_of_memory(void)
{
	kt_say("out of memory");
	return -1;
}

int kt_embed_page(FILE *out, struct kt_trace *trace, uint64_t most_bytes)
{
	struct embedder page = { { put_tile }, out, strlen(kt_page_viewer()), most_bytes };
	char *json = NULL;
	size_t len = 0;
	FILE *manifest = open_memstream(&json, &len);
	int err;

	if (!manifest)
		return say_out_of_memory();
	fputs(kt_page_viewer(), out);
	err = kt_page_build(trace, &page.sink, manifest);
	if ((ferror(manifest) | fclose(manifest)) && !err)
		err = say_out_of_memory();
	if (!err)
		err = put_manifest(&page, trace, json, len);
	free(json);
	return err;
}
