// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/import/foreign.h"

#include "base/array.h"
#include "postproc/classic/numbers.h"
#include "postproc/limits.h"

#define MAX_TEXT_BYTES 96
#define LATEST_WALL_NS (1LL << 62)
#define VECTOR_MASK 0xffU
#define CALL_MASK 0x1ffU
#define LAST_ERRNO 133
#define FIRST_RESTART 512 /* the kernel's own errors, which its hooks see */
#define LAST_RESTART 516

/* At one instant, pieces of no length come first, and points fall in the piece that begins. */
static int rank_of(const struct kt_foreign *event)
{
	if (event->type == KT_F_PIECE)
		return !(event->flags & KT_F_EMPTY);
	if (event->type == KT_F_STAY_END || event->type == KT_F_RESUME)
		return 2;
	return event->type == KT_F_STAY || event->type == KT_F_PIECE_END ? 4 : 3;
}

static int compare_events(const void *left, const void *right)
{
	const struct kt_foreign *a = left, *b = right;

	if (a->time != b->time)
		return a->time < b->time ? -1 : 1;
	return rank_of(a) - rank_of(b) ?: kt_order(a->serial, b->serial);
}

void kt_recording_init(struct kt_recording *recording, const char *path)
{
	*recording = (struct kt_recording){
		.path = path,
		.session.basis = { .tick_ns_q32 = (uint64_t)KT_UNIT_NS << 32,
				   .tick_raw_ns = KT_UNIT_NS,
				   .classes_off = KT_CLASS_FENCES,
				   .session_flags = KT_SESSION_CLASSIC },
		.events = { sizeof(struct kt_foreign), .compare = compare_events },
	};
}

void kt_recording_free(struct kt_recording *recording)
{
	kt_spool_free(&recording->events);
	kt_map_clear(&recording->numbers, NULL);
	kt_map_clear(&recording->by_number, NULL);
	free(recording->texts);
	free(recording->names);
}

void kt_recording_date(struct kt_recording *recording, __int128 wall_ns)
{
	if (wall_ns >= 0 && wall_ns < LATEST_WALL_NS)
		recording->session.basis.origin.wall_ns = (int64_t)wall_ns;
}

void kt_recording_add(struct kt_recording *recording, struct kt_foreign event)
{
	event.serial = event.serial ?: ++recording->serial;
	kt_spool_add(&recording->events, &event);
}

void kt_recording_add_point(struct kt_recording *recording, struct kt_foreign event,
			    uint32_t number)
{
	uint32_t low = event.arg & KT_LOW_16;

	switch (number) {
	case KT_EV_WAKEUP:
		event.tid = event.arg & KT_TID_MASK;
		event.type = event.tid ? KT_F_WAKEUP : KT_F_NOTHING;
		recording->has_wakeups = true;
		break;
	case KT_CL_RPC_REQUEST ... KT_CL_RPC_RESUME:
		event.type = KT_F_RPC;
		event.id = low;
		event.arg = number;
		break;
	case KT_CL_ENQUEUE:
	case KT_CL_DEQUEUE:
		event.type = number == KT_CL_ENQUEUE ? KT_F_ENQUEUE : KT_F_DEQUEUE;
		event.arg = low;
		break;
	case KT_CL_LOCK_TRY ... KT_CL_LOCK_RELEASE:
		event.type = KT_F_LOCK;
		event.kind = number - KT_CL_LOCK_TRY;
		event.id = low;
		break;
	case KT_CL_MARK_A ... KT_CL_MARK_D:
		event.type = KT_F_MARK;
		break;
	case KT_EV_IDLE_ENTER:
		event.type = KT_F_IDLE_ENTER;
		event.arg %= KT_MWAIT_HINTS;
		recording->has_hint[event.arg] = true;
		break;
	case KT_EV_IDLE_EXIT:
		event.type = KT_F_IDLE_EXIT;
		break;
	case KT_EV_IPI:
		event.type = KT_F_POINT;
		event.id = number;
		event.arg = low | 1U << KT_IPI_COUNT_SHIFT;
		break;
	default:
		event.type = KT_F_NOTHING;
	}
	if (event.type || event.flags)
		kt_recording_add(recording, event);
}

uint32_t kt_recording_keep(struct kt_recording *recording, const char *text, size_t len)
{
	void **slot;

	len = strnlen(text, len < MAX_TEXT_BYTES ? len : MAX_TEXT_BYTES);
	if (!len || recording->text_count >= KT_MAX_TRACE_NAMES)
		return (uintptr_t)kt_map_get(&recording->numbers, text, len);
	slot = kt_map_slot(&recording->numbers, text, len);
	if (!slot ||
	    !kt_reserve(recording->texts, recording->text_room, recording->text_count + 1)) {
		recording->out_of_memory = true;
		return 0;
	}
	if (!*slot) {
		recording->texts[recording->text_count++] = kt_map_key(slot);
		kt_map_set_number(slot, recording->text_count);
	}
	return (uintptr_t)*slot;
}

const char *kt_recording_text(const struct kt_recording *recording, uint32_t text)
{
	return text ? recording->texts[text - 1] : "";
}

void kt_recording_name(struct kt_recording *recording, uint32_t space, uint32_t number,
		       uint32_t text)
{
	uint32_t key[] = { space, number };
	void **slot;

	if (!text || space == KT_NAME_NOWHERE || recording->name_count >= KT_MAX_TRACE_NAMES / 2)
		return;
	slot = kt_map_slot(&recording->by_number, key, sizeof(key));
	if (!slot ||
	    !kt_reserve(recording->names, recording->name_room, recording->name_count + 1)) {
		recording->out_of_memory = true;
		return;
	}
	if (!*slot)
		kt_map_set_number(slot, ++recording->name_count);
	recording->names[(uintptr_t)*slot - 1] = (struct kt_foreign_name){ space, number, text };
}

uint32_t kt_recording_name_of(const struct kt_recording *recording, uint32_t space, uint32_t number)
{
	uint32_t key[] = { space, number };
	uintptr_t place = (uintptr_t)kt_map_get(&recording->by_number, key, sizeof(key));

	return place ? recording->names[place - 1].text : 0;
}

void kt_foreign_set_frame(struct kt_foreign *event, uint32_t number)
{
	event->id = 0;
	if (number == KT_EV_SCHED || number == KT_CL_OLD_SCHED) {
		event->kind = KT_SCHED;
	} else if (number >= KT_EV_CALL) {
		event->kind = number >= KT_EV_COMPAT_CALL ? KT_COMPAT_CALL : KT_CALL;
		event->id = number & CALL_MASK;
	} else if (number == KT_EV_SOFTIRQ) {
		event->kind = KT_SOFTIRQ;
		event->id = event->arg & KT_LOW_16;
	} else if (number >= KT_EV_IRQ) {
		event->kind = KT_IRQ;
		event->id = KT_IRQ_VECTOR(number & VECTOR_MASK);
	} else {
		event->kind = KT_TRAP;
		event->id = number & VECTOR_MASK;
	}
}

uint32_t kt_name_space_of(enum kt_kind kind)
{
	switch (kind) {
	case KT_CALL:
		return KT_NAME_CALL;
	case KT_COMPAT_CALL:
		return KT_NAME_COMPAT_CALL;
	case KT_TRAP:
		return KT_NAME_TRAP;
	case KT_IRQ:
		return KT_NAME_VECTOR;
	case KT_HANDLER:
		return KT_NAME_IRQ;
	case KT_SOFTIRQ:
		return KT_NAME_SOFTIRQ;
	default:
		return KT_NAME_NOWHERE;
	}
}

const char *kt_softirq_word(uint32_t number)
{
	static const char *const words[KT_SOFTIRQ_WORDS] = {
		"hi",	 "timer", "tx",	   "rx",  "block",	"irq_p",
		"taskl", "sched", "hrtim", "rcu", [15] = "ast",
	};

	return number < KT_SOFTIRQ_WORDS ? words[number] : NULL;
}

uint32_t kt_widen_value(uint32_t value)
{
	uint32_t error = KT_LOW_16 + 1 - value;

	if (error <= LAST_ERRNO || (error >= FIRST_RESTART && error <= LAST_RESTART))
		return error ? -error : value;
	return value;
}
