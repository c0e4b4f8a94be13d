/* SPDX-License-Identifier: GPL-2.0-only */
/* A stack on its way into records. Interrupts are off from its beginning to its end. */
#ifndef KT_CAPTURE_H
#define KT_CAPTURE_H

#include "places.h"
#include "recorder.h"

#define KT_SIFTED_SLOTS 64

/* Of the user's stack. */
struct kt_slot {
	unsigned long address;
	unsigned long value;
};

/* A CPU's own. */
struct kt_capture {
	u32 event;
	u32 piece;
	u32 count;
	u64 words[KT_STACK_PIECE_WORDS];
	struct kt_slot slots[KT_SIFTED_SLOTS];
	struct kt_places places;
};

static inline void kt_capture_begin(struct kt_capture *capture, u32 event)
{
	capture->event = event;
	capture->piece = 0;
	capture->count = 0;
}

static inline void kt_capture_flush(struct kt_capture *capture, u32 flags)
{
	kt_record_payload(capture->event, HZ << KT_STACK_HZ_SHIFT | flags | capture->piece++,
			  capture->words, capture->count * sizeof(*capture->words));
	capture->count = 0;
}

static inline bool kt_capture_is_full(const struct kt_capture *capture)
{
	return capture->count == KT_STACK_PIECE_WORDS && capture->piece == KT_STACK_MAX_PIECES - 1;
}

static __always_inline void kt_capture_add(struct kt_capture *capture, u64 word)
{
	if (unlikely(capture->count == KT_STACK_PIECE_WORDS)) {
		if (kt_capture_is_full(capture))
			return;
		kt_capture_flush(capture, KT_STACK_MORE);
	}
	capture->words[capture->count++] = word;
}

static inline void kt_capture_end(struct kt_capture *capture)
{
	kt_capture_flush(capture, 0);
}

#endif
