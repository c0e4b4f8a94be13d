// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/html/texts.h"

#include "base/array.h"

uint32_t kt_texts_find(const struct kt_texts *texts, const char *text)
{
	const uint32_t *number = kt_map_get(&texts->numbers, (const void *)&text, sizeof(text));

	return number ? *number : 0;
}

uint32_t kt_texts_number(struct kt_texts *texts, const char *text, bool *out_of_memory)
{
	uint32_t *number;
	void **slot;

	if (!text)
		return 0;
	slot = kt_map_slot(&texts->numbers, (const void *)&text, sizeof(text));
	if (slot && !*slot)
		*slot = calloc(1, sizeof(*number));
	number = slot ? *slot : NULL;
	if (!number || !kt_reserve(texts->items, texts->room, texts->count + 1)) {
		*out_of_memory = true;
		return 0;
	}
	if (!*number) {
		texts->items[texts->count++] = text;
		*number = texts->count;
	}
	return *number;
}

void kt_texts_clear(struct kt_texts *texts)
{
	kt_map_clear(&texts->numbers, free);
	free((void *)texts->items);
	*texts = (struct kt_texts){ 0 };
}
