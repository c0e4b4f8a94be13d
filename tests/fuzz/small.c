// SPDX-License-Identifier: BSD-3-Clause
/* The small parsers. An input's first byte chooses among them, as in seeds.py. */
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "base/units.h"
#include "codec/codec.h"
#include "codec/columns.h"
#include "control/daemon/config.h"
#include "format/classes.h"
#include "postproc/edit/moment.h"
#include "postproc/gpu/short_name.h"
#include "tests/fuzz/harness.h"

static void options(const char *text, size_t bytes)
{
	uint32_t classes, again;
	struct kt_moment moment;
	uint64_t value;

	if (kt_usage_moment("", "--from", text, &moment) && moment.kind == KT_MOMENT_OF_DAY)
		kt_moment_pick_day(&moment, 1LL << 60, (1LL << 60) + (1LL << 40));
	kt_parse_size(text, &value);
	kt_parse_duration(text, &value);
	if (kt_parse_classes(text, &classes))
		EXPECT(kt_parse_classes(KT_CLASSES(classes), &again) && again == classes);
}

static void name(const char *text, size_t bytes)
{
	for (size_t room = 4; room <= 256; room *= 4) {
		char *buffer = malloc(room);

		EXPECT(strlen(kt_short_name(text, buffer, room)) < room);
		free(buffer);
	}
	kt_put_json_string(stdout, text, bytes);
	kt_put_printable(stdout, text, bytes);
}

static void configuration(const char *text, size_t bytes)
{
	static struct kt_config config;
	struct kt_config_error error = { 0 };

	if (!kt_config_parse(text, bytes, &config, &error))
		EXPECT(error.text[0] && error.line <= bytes);
}

/* The input is a block, which has to come back as it was. Then its columns are spoilt. */
static void block(const char *text, size_t bytes)
{
	static struct kt_columns columns;
	static struct kt_block joined;
	size_t size = bytes & ~7UL, length;

	if (!kt_is_block_size(size))
		return;
	kt_columns_split(text, size, &columns);
	length = columns.ends[KT_COLUMNS - 1];
	EXPECT(kt_columns_join(columns.bytes, length, &joined) == size);
	EXPECT(!memcmp(&joined, text, size));
	for (size_t at = size; at + 1 < bytes; at += 2)
		columns.bytes[length - 1 - (uint8_t)text[at] % length] = text[at + 1];
	kt_columns_join(columns.bytes, length, &joined);
}

static void columns(const char *text, size_t bytes)
{
	static struct kt_block joined;
	size_t size = kt_columns_join((const uint8_t *)text, bytes, &joined);

	EXPECT(!size || kt_is_block_size(size));
}

static void compressed(const char *text, size_t bytes)
{
	static uint64_t room[KT_CHUNK_MAX_BYTES / sizeof(uint64_t)];
	static struct kt_expander *expander;

	expander = expander ?: kt_expander_new();
	for (int encoding = KT_ENCODING_ZSTD; encoding <= KT_ENCODING_COLUMNS; encoding++) {
		struct kt_payload payload = { text, bytes, encoding };

		EXPECT(kt_expand(expander, &payload, room) || payload.bytes <= sizeof(room));
	}
}

/* Each gets its @bytes with a NUL after them. */
static void (*const parsers[])(const char *text, size_t bytes) = {
	options, name, configuration, block, columns, compressed,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	char *text;

	if (!bytes)
		return 0;
	text = calloc(bytes, 1);
	EXPECT(text);
	memcpy(text, data + 1, bytes - 1);
	parsers[*data % ARRAY_SIZE(parsers)](text, bytes - 1);
	free(text);
	return 0;
}
