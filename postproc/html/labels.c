// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/html/labels.h"

#include "base/array.h"

#define FIRST_SLOT_COUNT 1024
#define GOLDEN_RATIO_64 0x9e3779b97f4a7c15ULL

static uint64_t key_of(struct kt_label label)
{
	uint64_t key;

	_Static_assert(sizeof(label) == sizeof(key), "a label has no padding");
	memcpy(&key, &label, sizeof(key));
	return key;
}

/* The slot that holds @key, or the empty one where it belongs. */
static uint32_t *find_slot(const struct kt_labels *labels, uint64_t key)
{
	for (size_t i = (key ^ key >> 29) * GOLDEN_RATIO_64 >> 32;; i++) {
		uint32_t *slot = &labels->slots[i & (labels->slot_count - 1)];

		if (!*slot || key_of(labels->items[*slot - 1]) == key)
			return slot;
	}
}

static bool grow_slots(struct kt_labels *labels)
{
	size_t count = labels->slot_count ? 2 * labels->slot_count : FIRST_SLOT_COUNT;
	uint32_t *slots = calloc(count, sizeof(*slots));

	if (!slots)
		return false;
	free(labels->slots);
	labels->slots = slots;
	labels->slot_count = count;
	for (size_t i = 0; i < labels->count; i++)
		*find_slot(labels, key_of(labels->items[i])) = i + 1;
	return true;
}

long kt_labels_intern(struct kt_labels *labels, struct kt_label label)
{
	uint32_t *slot;

	if (2 * labels->count >= labels->slot_count && !grow_slots(labels))
		return -1;
	slot = find_slot(labels, key_of(label));
	if (!*slot) {
		if (!kt_reserve(labels->items, labels->room, labels->count + 1))
			return -1;
		labels->items[labels->count++] = label;
		*slot = labels->count;
	}
	return *slot - 1;
}

void kt_labels_free(struct kt_labels *labels)
{
	free(labels->items);
	free(labels->slots);
}
