// SPDX-License-Identifier: BSD-3-Clause
#include "format/stream.h"

#include <string.h>

#define EVENT_MASK ((1U << KT_EVENT_BITS) - 1)
#define RECORD_ARG_MASK ((1U << KT_RECORD_WORDS_SHIFT) - 1)
#define VECTOR_MASK 0xffU

void kt_stream_load(struct kt_stream *stream, const struct kt_block *block)
{
	stream->block = block;
	stream->next = 0;
	stream->head_word = 0;
	stream->base = block->header.base & ~(KT_EPOCH_TICKS - 1);
	stream->return_pending = false;
}

static bool set(struct kt_event *event, enum kt_event_type type, enum kt_kind kind, uint32_t id)
{
	event->type = type;
	event->kind = kind;
	event->id = id;
	return true;
}

static bool decode_call(struct kt_stream *stream, enum kt_kind kind, uint32_t number)
{
	struct kt_event *event = &stream->head;

	stream->return_pending = event->arg >> KT_FOLD_TICKS_SHIFT;
	event->flags |= KT_EVENT_USER_MODE | (stream->return_pending ? KT_EVENT_FOLDED : 0);
	event->arg = (uint16_t)event->arg;
	return set(event, KT_ENTER, kind, number);
}

static void unfold_return(struct kt_stream *stream)
{
	uint32_t arg = stream->block->words[stream->head_word];
	struct kt_event *event = &stream->head;

	stream->return_pending = false;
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
		event->arg = arg >> KT_WAKEUP_LEVEL_SHIFT & KT_WAKEUP_LEVEL_MASK;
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
static bool decode_record(struct kt_stream *stream, uint32_t number)
{
	const __u64 *payload = &stream->block->words[stream->next];
	uint32_t left = stream->block->header.words - stream->next;
	struct kt_event *event = &stream->head;
	uint32_t words = event->arg >> KT_RECORD_WORDS_SHIFT;
	struct kt_other_call call;

	event->arg &= RECORD_ARG_MASK;
	stream->next += words < left ? words : left;
	if (words > left || words * sizeof(*payload) < least_bytes(number, event->arg)) {
		stream->malformed++;
		return false;
	}
	event->payload = payload;
	event->payload_words = words;

	switch (number) {
	case KT_EV_TIME:
		stream->base = *payload & ~(KT_EPOCH_TICKS - 1);
		return false;
	case KT_EV_OTHER_CALL:
		memcpy(&call, payload, sizeof(call));
		return decode_call(stream, call.compat ? KT_COMPAT_CALL : KT_CALL, call.number);
	case KT_EV_TASK:
		return set(event, KT_TASK, 0, event->arg);
	case KT_EV_MARK:
		return set(event, KT_MARK, 0, 0);
	default:
		return set(event, KT_POINT, 0, number);
	}
}

static bool decode(struct kt_stream *stream, uint32_t number)
{
	if (number - KT_EV_CALL < KT_CALL_NUMBERS)
		return decode_call(stream, KT_CALL, number - KT_EV_CALL);
	if (number - KT_EV_COMPAT_CALL < KT_CALL_NUMBERS)
		return decode_call(stream, KT_COMPAT_CALL, number - KT_EV_COMPAT_CALL);
	if (number >= KT_EV_TRAP && number < KT_EV_CALL)
		return decode_vector(&stream->head, number);
	if (number >= KT_EV_FIRST_RECORD && number <= KT_EV_LAST_RECORD)
		return decode_record(stream, number);
	return decode_single(&stream->head, number);
}

bool kt_stream_advance(struct kt_stream *stream)
{
	const struct kt_block *block = stream->block;
	struct kt_event *event = &stream->head;
	uint64_t word;
	uint64_t time;

	if (stream->return_pending) {
		unfold_return(stream);
		return true;
	}
	do {
		stream->head_word = stream->next;
		if (stream->next == block->header.words)
			return false;
		word = block->words[stream->next++];
		event->arg = (uint32_t)word;
		event->flags = block->header.stream == KT_STREAM_NMI ? KT_EVENT_NMI : 0;
		event->payload_words = 0;
	} while (!decode(stream, word >> KT_EVENT_SHIFT & EVENT_MASK));

	time = stream->base + (word >> KT_TIME_SHIFT);
	if (time < event->time)
		stream->backward++;
	else
		event->time = time;
	return true;
}
