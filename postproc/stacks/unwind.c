// SPDX-License-Identifier: BSD-3-Clause
/*
 * Each step follows the site's rule. Where there is none, or it leads to a part of the stack
 * that was not recorded, the step follows the frame pointer. Positions are in bytes from the
 * thread's stack pointer.
 */
#include "postproc/stacks/unwind.h"

#define SLOT_BYTES 8
#define NOWHERE (INT64_MIN / 2) /* no offset leads from here into the stack */

struct slots {
	size_t count;
	int64_t positions[KT_STACK_WORDS];
	uint64_t words[KT_STACK_WORDS];
};

struct frame {
	int64_t sp;
	int64_t fp;
	uint64_t pc; /* a word */
};

static void lay_out(struct slots *slots, const uint64_t *words, size_t count)
{
	int64_t next = -1;

	slots->count = 0;
	for (size_t i = 0; i < count; i++) {
		if (KT_WORD_KIND(words[i]) == KT_WORD_SKIP) {
			next += KT_WORD_OFFSET(words[i]);
			continue;
		}
		next += (int64_t)KT_WORD_GAP(words[i]);
		slots->positions[slots->count] = SLOT_BYTES * next++;
		slots->words[slots->count++] = words[i];
	}
}

static const uint64_t *word_at(const struct slots *slots, int64_t position, enum kt_word_kind kind)
{
	size_t low = 0, high = slots->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (slots->positions[middle] == position)
			return KT_WORD_KIND(slots->words[middle]) == kind ? &slots->words[middle] :
									    NULL;
		if (slots->positions[middle] < position)
			low = middle + 1;
		else
			high = middle;
	}
	return NULL;
}

static int64_t link_at(const struct slots *slots, int64_t position)
{
	const uint64_t *word = word_at(slots, position, KT_WORD_LINK);

	return word ? (int64_t)KT_WORD_OFFSET(*word) * SLOT_BYTES : NOWHERE;
}

static int64_t locate(const struct frame *frame, int64_t cfa, uint8_t base, int32_t offset)
{
	switch (base) {
	case KT_BASE_SP:
		return frame->sp + offset;
	case KT_BASE_FP:
		return frame->fp + offset;
	case KT_BASE_CFA:
		return cfa + offset;
	default:
		return NOWHERE;
	}
}

static bool step(const struct slots *slots, const struct kt_unwind_rule *rule, struct frame *frame)
{
	int64_t cfa = locate(frame, NOWHERE, rule->cfa_base, rule->cfa_offset), saved_fp;
	const uint64_t *pc;

	if (rule->cfa_is_stored)
		cfa = link_at(slots, cfa);
	pc = word_at(slots, locate(frame, cfa, rule->return_base, rule->return_offset),
		     KT_WORD_CODE);
	if (!pc || cfa <= frame->sp)
		return false;
	saved_fp = locate(frame, cfa, rule->fp_base, rule->fp_offset);
	/* Below the stack pointer, an epilogue has already popped it. */
	*frame = (struct frame){ cfa, saved_fp >= frame->sp ? link_at(slots, saved_fp) : frame->fp,
				 *pc };
	return true;
}

size_t kt_unwind(struct kt_sites *sites, const uint64_t *words, size_t count,
		 struct kt_spot *spots[KT_STACK_DEPTH])
{
	static const struct kt_unwind_rule by_frame_pointer = { 2 * SLOT_BYTES,
								-SLOT_BYTES,
								-2 * SLOT_BYTES,
								KT_BASE_FP,
								KT_BASE_CFA,
								KT_BASE_CFA,
								0 };
	const struct kt_site *site;
	struct frame frame;
	struct slots slots;
	size_t depth = 0;

	for (; depth < count && KT_WORD_KIND(words[depth]) == KT_WORD_KERNEL; depth++) {
		if (depth == KT_STACK_DEPTH - 1)
			return depth;
		spots[depth] = kt_site_of(sites, words[depth])->spot;
	}
	if (depth == count || KT_WORD_KIND(words[depth]) != KT_WORD_CODE)
		return depth;
	lay_out(&slots, words + depth + 1, count - depth - 1);
	frame = (struct frame){ 0, link_at(&slots, -SLOT_BYTES), words[depth] };
	do {
		site = kt_site_of(sites, frame.pc);
		spots[depth++] = site->spot;
		if (site->rule.cfa_base && !site->rule.return_base)
			break;
	} while (depth < KT_STACK_DEPTH &&
		 (step(&slots, &site->rule, &frame) ||
		  (frame.fp >= frame.sp && step(&slots, &by_frame_pointer, &frame))));
	return depth;
}
