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
	const uint64_t *link_register; /* in the innermost frame, if it is known */
	bool sp_is_guess; /* the true one may be higher */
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
	bool is_leaf = rule->return_base == KT_BASE_LINK; /* which may have no frame at all */
	const uint64_t *pc = frame->link_register;

	if (frame->sp_is_guess && rule->cfa_base == KT_BASE_SP)
		return false;
	if (rule->cfa_is_stored)
		cfa = link_at(slots, cfa);
	if (!is_leaf)
		pc = word_at(slots, locate(frame, cfa, rule->return_base, rule->return_offset),
			     KT_WORD_CODE);
	if (!pc || cfa < frame->sp + !is_leaf)
		return false;
	saved_fp = locate(frame, cfa, rule->fp_base, rule->fp_offset);
	/* Below the stack pointer, an epilogue has already popped it. */
	*frame = (struct frame){
		.sp = cfa,
		.fp = saved_fp >= frame->sp ? link_at(slots, saved_fp) : frame->fp,
		.pc = *pc,
	};
	return true;
}

/* A call on x86 leaves the two saved slots at the top of a frame. On arm64 they lie anywhere. */
static bool follow_frame_pointer(const struct slots *slots, bool is_arm64, struct frame *frame)
{
	static const struct kt_unwind_rule rule = {
		.cfa_base = KT_BASE_FP,
		.cfa_offset = 2 * SLOT_BYTES,
		.return_base = KT_BASE_CFA,
		.return_offset = -SLOT_BYTES,
		.fp_base = KT_BASE_CFA,
		.fp_offset = -2 * SLOT_BYTES,
	};

	if (frame->fp < frame->sp || !step(slots, &rule, frame))
		return false;
	frame->sp_is_guess = is_arm64;
	return true;
}

static bool is_link_register(uint64_t word)
{
	return KT_WORD_KIND(word) == KT_WORD_CODE && !KT_WORD_GAP(word);
}

size_t kt_unwind(struct kt_sites *sites, const uint64_t *words, size_t count,
		 struct kt_spot *spots[KT_STACK_DEPTH])
{
	const struct kt_site *site;
	struct frame frame;
	struct slots slots;
	size_t depth = 0, first;
	bool is_arm64;

	for (; depth < count && KT_WORD_KIND(words[depth]) == KT_WORD_KERNEL; depth++) {
		if (depth == KT_STACK_DEPTH - 1)
			return depth;
		spots[depth] = kt_site_of(sites, words[depth])->spot;
	}
	if (depth == count || KT_WORD_KIND(words[depth]) != KT_WORD_CODE)
		return depth;
	frame = (struct frame){ .pc = words[depth] };
	first = depth + 1;
	is_arm64 = first < count && is_link_register(words[first]);
	if (is_arm64 && KT_WORD_ORIGIN(words[first]))
		frame.link_register = &words[first];
	first += is_arm64;
	lay_out(&slots, words + first, count - first);
	frame.fp = link_at(&slots, -SLOT_BYTES);
	do {
		site = kt_site_of(sites, frame.pc);
		spots[depth++] = site->spot;
		if (site->rule.cfa_base && !site->rule.return_base)
			break;
	} while (depth < KT_STACK_DEPTH && (step(&slots, &site->rule, &frame) ||
					    follow_frame_pointer(&slots, is_arm64, &frame)));
	return depth;
}
