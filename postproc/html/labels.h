/* SPDX-License-Identifier: BSD-3-Clause */
/* Numbers each different sort of span, so that a tile needs about a byte to say what one is. */
#ifndef KT_HTML_LABELS_H
#define KT_HTML_LABELS_H

#include <stddef.h>

#include "format/machine.h"

/* Beside KT_SPAN_*: the call's entry was recorded, so its argument is known. */
#define KT_LABEL_ARGUMENT 0x80U

/* gpu_rows.h says what the fields mean in a category of the GPU's. */
struct kt_label {
	uint32_t id;
	uint8_t kind;
	uint8_t flags;
	uint8_t frame_kind; /* what @id belongs to: @kind, or for a wait, the frame that it is in */
	uint8_t category;
};

/* Starts as all zeros. */
struct kt_labels {
	struct kt_label *items;
	size_t count;
	size_t room;
	uint32_t *slots; /* a hash table of indexes plus one */
	size_t slot_count;
};

/* The index of @label, which is added if it is new. Negative if memory runs out. */
long kt_labels_intern(struct kt_labels *labels, struct kt_label label);
void kt_labels_free(struct kt_labels *labels);

#endif
