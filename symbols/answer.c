// SPDX-License-Identifier: BSD-3-Clause
#include "symbols/answer.h"

#include "base/array.h"
#include "symbols/binary.h"
#include "symbols/perf_map.h"

/* Questions about a file come again with each slice. */
#define KEPT_BINARIES 64

static struct kt_binary *binary_of(const struct kt_inquiry *inquiry)
{
	static struct kept {
		struct kt_origin origin;
		struct kt_binary *binary;
	} kept[KEPT_BINARIES];
	static size_t count;
	const struct kt_origin *origin = &inquiry->origin.origin;
	struct kept *oldest = &kept[count % KEPT_BINARIES];
	struct kt_binary *binary;

	for (size_t i = 0; i < KEPT_BINARIES; i++)
		if (kept[i].binary && !memcmp(&kept[i].origin, origin, sizeof(*origin)))
			return kept[i].binary;
	binary = kt_binary_open(inquiry);
	if (binary) {
		kt_binary_close(oldest->binary);
		*oldest = (struct kept){ *origin, binary };
		count++;
	}
	return binary;
}

bool kt_answer(const struct kt_inquiry *inquiry, struct kt_code *code)
{
	struct kt_code_origin origin = inquiry->origin;
	bool is_memory = origin.origin.kind == KT_ORIGIN_MEMORY;
	struct kt_binary *binary = is_memory ? NULL : binary_of(inquiry);
	char **names = is_memory ? kt_perf_map_names(inquiry) : NULL;
	bool added;

	if (binary)
		kt_binary_describe(binary, &origin);
	added = kt_code_add(code, &origin.head, inquiry->path);
	for (size_t i = 0; i < inquiry->count; i++) {
		struct kt_code_site site = { { origin.head.origin, .type = KT_CODE_SITE },
					     .offset = inquiry->offsets[i] };
		char name[KT_CODE_NAME_BYTES];

		name[0] = '\0';
		if (binary)
			kt_binary_look_up(binary, kt_whole_offset(&origin.origin, site.offset),
					  name, &site.rule);
		added &= kt_code_add(code, &site.head, names && names[i] ? names[i] : name);
		if (names)
			free(names[i]);
	}
	free(names);
	return added;
}
