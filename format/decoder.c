// SPDX-License-Identifier: BSD-3-Clause
#include "format/decoder.h"

#include <string.h>

#define RECORD_ARG_MASK ((1U << KT_RECORD_WORDS_SHIFT) - 1)
#define VECTOR_MASK 0xffU

void kt_decoder_load(struct kt_decoder *decoder, const struct kt_block *block)
{
	decoder->block = block;
	decoder->next = 0;
	decoder->head_word = 0;
	decoder->base = block->header.base & ~(KT_EPOCH_TICKS - 1);
	decoder->return_pending = false;
}

static bool set(struct kt_event *event, enum kt_event_type type, enum kt_kind kind, uint32_t id)
{
	event->type = type;
	event->kind = kind;
	event->id = id;
	return true;
}

static bool decode_call(struct kt_decoder *decoder, enum kt_kind kind, uint32_t number)
{
	struct kt_event *event = &decoder->head;

	decoder->return_pending = event->arg >> KT_FOLD_TICKS_SHIFT;
	event->flags |= KT_EVENT_USER_MODE | (decoder->return_pending ? KT_EVENT_FOLDED : 0);
	event->arg = (uint16_t)event->arg;
	return set(event, KT_ENTER, kind, number);
}

static void unfold_return(struct kt_decoder *decoder)
{
	uint32_t arg = decoder->block->words[decoder->head_word];
	struct kt_event *event = &decoder->head;

	decoder->return_pending = false;
	event->time += (arg >> KT_FOLD_TICKS_SHIFT) - 1;
	event->arg = (uint32_t)(int8_t)(arg >> KT_FOLD_VALUE_SHIFT);
	set(event, KT_LEAVE, KT_CALL, KT_NO_ID);
}

static bool decode_vector(struct kt_event *event, uint32_t number)
{
	enum kt_event_type type = number >= KT_EV_TRAP_EXIT ? KT_LEAVE : KT_ENTER;
	uint32_t slot = number & VECTOR_MASK;

	if (number == KT_EV_SOFTIRQ || number == KT_EV_SOFTIRQ_EXIT)
		return set(event, type, KT_SOFTIRQ, event->arg);
	if (event->arg & KT_USER_MODE)
		event->flags |= KT_EVENT_USER_MODE;
	if (number - slot == KT_EV_TRAP || number - slot == KT_EV_TRAP_EXIT)
		return set(event, type, KT_TRAP, slot);
	return set(event, type, KT_IRQ, KT_IRQ_VECTOR(slot));
}

static bool decode_single(struct kt_event *event, uint32_t number)
{
	uint32_t arg = event->arg;

	switch (number) {
	case KT_EV_WIDE_RETURN:
	case KT_EV_RETURN:
		event->flags |= KT_EVENT_USER_MODE | (number == KT_EV_RETURN ? 0 : KT_EVENT_WIDE);
		return set(event, KT_LEAVE, KT_CALL, KT_NO_ID);
	case KT_EV_SCHED:
		return set(event, KT_ENTER, KT_SCHED, 0);
	case KT_EV_SCHED_EXIT:
		return set(event, KT_LEAVE, KT_SCHED, 0);
	case KT_EV_SWITCH:
		event->arg = arg & ~KT_TID_MASK;
		return set(event, KT_SWITCH, 0, arg & KT_TID_MASK);
	case KT_EV_WAKEUP:
		event->arg = arg >> KT_WAKEUP_LEVEL_SHIFT &
			     (KT_WAKEUP_LEVEL_MASK | KT_WAKEUP_TIMER);
		return set(event, KT_WAKEUP, 0, arg & KT_TID_MASK);
	case KT_EV_NEW_TID:
		return set(event, KT_NEW_TID, 0, arg & KT_TID_MASK);
	case KT_EV_EXIT_WORK_ENTER:
	case KT_EV_EXIT_WORK_EXIT:
		event->flags |= KT_EVENT_USER_MODE;
		return set(event, number == KT_EV_EXIT_WORK_ENTER ? KT_ENTER : KT_LEAVE,
			   KT_EXIT_WORK, 0);
	case KT_EV_HANDLER_ENTER:
		return set(event, KT_ENTER, KT_HANDLER, arg);
	case KT_EV_HANDLER_EXIT:
		return set(event, KT_LEAVE, KT_HANDLER, arg);
	case KT_EV_SWAPIN_ENTER:
		return set(event, KT_ENTER, KT_SWAPIN, 0);
	case KT_EV_SWAPIN_EXIT:
		return set(event, KT_LEAVE, KT_SWAPIN, 0);
	case KT_EV_RECLAIM_ENTER:
		return set(event, KT_ENTER, KT_RECLAIM, arg);
	case KT_EV_RECLAIM_EXIT:
		return set(event, KT_LEAVE, KT_RECLAIM, 0);
	case KT_EV_COMPACTION_ENTER:
		return set(event, KT_ENTER, KT_COMPACTION, 0);
	case KT_EV_COMPACTION_EXIT:
		return set(event, KT_LEAVE, KT_COMPACTION, 0);
	case KT_EV_IPC:
	case KT_EV_MISSES:
	case KT_EV_IPC_MISSES:
		return set(event, KT_COUNTS, 0, number);
	default:
		return set(event, KT_POINT, 0, number);
	}
}

/* The payload that a record cannot do without. Later versions may add to it. */
static size_t least_bytes(uint32_t number, uint32_t arg)
{
	switch (number) {
	case KT_EV_TASK:
		return sizeof(struct kt_task);
	case KT_EV_MARK:
		return arg;
	case KT_EV_GPU_IOCTL:
		return sizeof(struct kt_gpu_ioctl);
	case KT_EV_FENCE:
	case KT_EV_JOB:
		return sizeof(struct kt_fence);
	case KT_EV_XID:
		return sizeof(struct kt_xid);
	case KT_EV_REQUEST:
		return sizeof(struct kt_request);
	case KT_EV_LOCK:
		return sizeof(struct kt_lock);
	case KT_EV_COUNTS:
		return sizeof(struct kt_counts);
	case KT_EV_MIGRATE:
	case KT_EV_TIME:
	case KT_EV_OTHER_CALL:
	case KT_EV_IOCTL:
	case KT_EV_THROTTLE:
	case KT_EV_UNTHROTTLE:
		return sizeof(uint64_t);
	default:
		return 0;
	}
}

/* Returns false for a record that is no event. */
static bool decode_record(struct kt_decoder *decoder, uint32_t number)
{
	const __u64 *payload = &decoder->block->words[decoder->next];
	uint32_t left = decoder->block->header.words - decoder->next;
	struct kt_event *event = &decoder->head;
	uint32_t words = event->arg >> KT_RECORD_WORDS_SHIFT;
	struct kt_gpu_ioctl ioctl;
	struct kt_other_call call;

	event->arg &= RECORD_ARG_MASK;
	decoder->next += words < left ? words : left;
	if (words > left || words * sizeof(*payload) < least_bytes(number, event->arg)) {
		decoder->malformed++;
		return false;
	}
	event->payload = payload;
	event->payload_words = words;

	switch (number) {
	case KT_EV_TIME:
		decoder->base = *payload & ~(KT_EPOCH_TICKS - 1);
		return false;
	case KT_EV_OTHER_CALL:
		memcpy(&call, payload, sizeof(call));
		return decode_call(decoder, call.compat ? KT_COMPAT_CALL : KT_CALL, call.number);
	case KT_EV_GPU_IOCTL:
		memcpy(&ioctl, payload, sizeof(ioctl));
		return set(event, KT_ENTER, KT_IOCTL, ioctl.id);
	case KT_EV_TASK:
		return set(event, KT_TASK, 0, event->arg);
	case KT_EV_MARK:
		return set(event, KT_MARK, 0, 0);
	case KT_EV_COUNTS:
		return set(event, KT_COUNTS, 0, number);
	default:
		return set(event, KT_POINT, 0, number);
	}
}

static bool is_call(uint32_t number)
{
	return (number & ~(KT_EV_CALL ^ KT_EV_COMPAT_CALL)) - KT_EV_CALL < KT_CALL_NUMBERS;
}

static bool decode(struct kt_decoder *decoder, uint32_t number)
{
	if (number - KT_EV_CALL < KT_CALL_NUMBERS)
		return decode_call(decoder, KT_CALL, number - KT_EV_CALL);
	if (number - KT_EV_COMPAT_CALL < KT_CALL_NUMBERS)
		return decode_call(decoder, KT_COMPAT_CALL, number - KT_EV_COMPAT_CALL);
	if (number >= KT_EV_TRAP && number < KT_EV_CALL)
		return decode_vector(&decoder->head, number);
	if (number >= KT_EV_FIRST_RECORD && number <= KT_EV_LAST_RECORD)
		return decode_record(decoder, number);
	return decode_single(&decoder->head, number);
}

bool kt_decoder_advance(struct kt_decoder *decoder)
{
	const struct kt_block *block = decoder->block;
	struct kt_event *event = &decoder->head;
	uint64_t word;
	uint64_t time;

	if (decoder->return_pending) {
		unfold_return(decoder);
		return true;
	}
	do {
		decoder->head_word = decoder->next;
		if (decoder->next == block->header.words)
			return false;
		word = block->words[decoder->next++];
		event->arg = (uint32_t)word;
		event->flags = block->header.stream == KT_STREAM_NMI ? KT_EVENT_NMI : 0;
		event->payload_words = 0;
	} while (!decode(decoder, kt_number_of(word)));

	time = decoder->base + (word >> KT_TIME_SHIFT);
	if (time < event->time)
		decoder->backward++;
	else
		event->time = time;
	return true;
}

uint32_t kt_decoder_skip_frames(struct kt_decoder *decoder, uint64_t from, uint64_t to)
{
	const __u64 *words = decoder->block->words;
	uint32_t at = decoder->next, events = 0;
	uint64_t latest = kt_later(decoder->head.time, from);

	if (decoder->return_pending)
		return 0;
	for (; at < decoder->block->header.words; at++, events++) {
		uint32_t number = kt_number_of(words[at]);
		uint64_t time = decoder->base + (words[at] >> KT_TIME_SHIFT);

		if (number < KT_EV_TRAP || time < latest || time + KT_FOLD_MAX_TICKS >= to)
			break;
		events += is_call(number) && (uint32_t)words[at] >> KT_FOLD_TICKS_SHIFT;
	}
	decoder->next = at;
	return events;
}

static bool is_minor_user_fault(uint64_t entry, uint64_t exit)
{
	return kt_number_of(entry) == KT_EV_TRAP + KT_TRAP_PAGE_FAULT &&
	       kt_number_of(exit) == KT_EV_TRAP_EXIT + KT_TRAP_PAGE_FAULT &&
	       (entry & exit & KT_USER_MODE) && !(exit & KT_FAULT_MAJOR);
}

static bool is_return(uint64_t word)
{
	return kt_number_of(word) == KT_EV_RETURN || kt_number_of(word) == KT_EV_WIDE_RETURN;
}

uint32_t kt_decoder_take_trips(struct kt_decoder *decoder, uint64_t to, struct kt_trip *trips,
			       uint32_t room)
{
	const __u64 *words = decoder->block->words, *word = words + decoder->head_word;
	/* A trip takes a word or more. */
	const __u64 *stop = words +
			    kt_earlier(decoder->block->header.words, decoder->head_word + room);
	uint64_t base = decoder->base, latest = decoder->head.time;
	struct kt_trip *next = trips;

	while (word < stop) {
		uint32_t call = kt_number_of(*word) - KT_EV_CALL;
		uint32_t folded_ticks = (uint32_t)*word >> KT_FOLD_TICKS_SHIFT;
		uint64_t start = base + (*word >> KT_TIME_SHIFT), end = start + folded_ticks - 1;
		const __u64 *after = word + 1;

		if (call >= KT_CALL_NUMBERS || !folded_ticks) {
			if (after == stop ||
			    !(call < KT_CALL_NUMBERS ? is_return(*after) :
						       is_minor_user_fault(*word, *after)))
				break;
			call = call < KT_CALL_NUMBERS ? call : KT_TRIP_FAULT;
			end = base + (*after++ >> KT_TIME_SHIFT);
			if (end < start)
				break;
		}
		if (start < latest || end >= to)
			break;
		next->start = start;
		next->end = end;
		next++->call = call;
		latest = end;
		word = after;
	}
	if (next == trips)
		return 0;
	decoder->next = word - words;
	decoder->head.time = latest;
	decoder->return_pending = false;
	return next - trips;
}
