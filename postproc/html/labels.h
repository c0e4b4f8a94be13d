/* SPDX-License-Identifier: BSD-3-Clause */
/* Numbers each different sort of span, so that a tile needs about a byte to say what one is. */
#ifndef KT_HTML_LABELS_H
#define KT_HTML_LABELS_H

#include <stddef.h>

#include "format/gpu.h"
#include "format/machine.h"

/* Beside KT_SPAN_*. */
#define KT_LABEL_UNBEGUN 0x40U /* an interval that began before the window */
#define KT_LABEL_ARGUMENT 0x80U /* the call's entry was recorded, so its argument is known */

/* gpu_rows.h and work_tracks.h say what the fields mean in their categories. */
struct kt_label {
	uint32_t id;
	uint32_t kind : 5;
	uint32_t frame_kind : 5; /* what @id belongs to: @kind, or the frame that a wait is in */
	uint32_t cause : 6; /* for a wait, one more than its enum kt_cause */
	uint32_t flags : 8;
	uint32_t category : 8;
};

_Static_assert(KT_KINDS <= 32 && KT_GPU_KINDS <= 32, "a label has five bits for a kind");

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
