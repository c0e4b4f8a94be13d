/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The recorder: appends words to this CPU's blocks. It never waits, wakes,
 * prints or allocates.
 *
 * Each CPU has two streams. The main stream is written only with interrupts off
 * and outside NMIs, so nothing can interrupt its writer but an NMI, which takes
 * the other stream. Exceptions nest inside NMIs, so that one has a busy flag.
 *
 * The fast paths make two tests, for time and for room. All else is folded into
 * the first: a zero deadline sends every event to the slow path, which is how a
 * stream is closed, counts its losses, runs on the kernel's clock, and reads the
 * hardware counters.
 */
#ifndef KT_RECORDER_H
#define KT_RECORDER_H

#include "clock.h"

/* The word of uapi/kutrace_event.h, in the pieces that the fast paths store. */
union kt_word {
	u64 whole;
	struct {
		u32 arg;
		u32 time_and_event;
	};
	struct {
		u16 first_arg;
		s8 folded_value;
		u8 folded_ticks;
	};
};

/* How far an open block can be read. */
struct kt_checkpoint {
	u64 sequence;
	u64 end;
	u16 words;
	u16 events;
};

struct kt_stream {
	union {
		union kt_word *cursor;
		unsigned long cursor_address; /* raw_cpu_add() takes no pointers */
	};
	union kt_word *limit;
	u64 deadline; /* ticks; the end of the epoch, or 0 */
	u64 call_ticks; /* of the last word if that is a call that may fold, or else 0 */
	u32 running_tid; /* as the stream's reader would have it */
	s32 surplus; /* the open block's events, less its words */

	bool open; /* @block has a header, and lacks only its end */
	bool busy;
	struct kt_block *block;
	u64 epoch_end;
	u64 sequence;
	u64 full_since; /* ticks at which no block was to be had, or 0 */
	u64 overwritten_until; /* the latest end of a block that this stream reused */
	u64 closed_events;
	u64 overwritten_events;
	u64 lost_full;
	u64 lost_nested;
	struct kt_checkpoint checkpoint;
};

DECLARE_PER_CPU_ALIGNED(struct kt_stream, kt_main);

/* While no hook is attached: gives every stream its first block and clears its counts. */
void kt_recorder_reset(void);

/* Opens or shuts the gate of the slow path. Once shut, fast paths die down within an epoch. */
void kt_recorder_set_running(bool running);

/* While this is on, each event of a main stream that takes the slow path reads the counters. */
void kt_recorder_set_counting(bool on);

/* Interrupts off. Sends this CPU's events to the slow path, for good if it is counting. */
void kt_recorder_leave_fast_path(void);

/* Interrupts off. Starts this CPU's block even if it has no event yet. */
void kt_recorder_wake_stream(void);

/* Interrupts off. Makes this CPU's open blocks readable as far as they go, and past @ticks. */
void kt_recorder_checkpoint(u64 ticks);

/*
 * The header of a block that its stream may be filling or reusing, as far as the block can be
 * read. Callers keep this apart from kt_recorder_checkpoint().
 */
void kt_recorder_peek(const struct kt_block *block, struct kt_block_header *header);

/* Ends the blocks of a CPU that cannot be recording: it is dead, or the hooks are gone. */
void kt_recorder_close_cpu(unsigned int cpu);

/* Adds up all streams, and narrows the window of @status to what they all cover. */
void kt_recorder_report(struct kt_status *status);

/* Supplied by the hooks: where the current thread is, for a block's header. */
void kt_describe_current(struct kt_block_header *header);

/* One CPU's hardware counters. It starts as zeros, whenever they start anew. */
struct kt_meter {
	struct kt_counts now;
	u32 live; /* KT_COUNTED_*: the members of @now that hold a reading */
	u32 was_live; /* these two are the recorder's copy from the previous event */
	struct kt_counts before;
};

/* Supplied by the counters: takes a reading on this CPU, or gives NULL. Interrupts off. */
struct kt_meter *kt_meter_read(void);

/* The main stream's slow paths. Interrupts off, not in NMI. */
void kt_record_slow(u32 event, u32 arg);
void kt_record_payload(u32 event, u32 arg, const void *payload, size_t bytes);

/* NMI context only. */
void kt_record_nmi(u32 event, u32 arg);

/* Unlike raw_cpu_read() and its kin, these let the compiler find a structure once for all fields. */
#ifndef kt_local_read
#define kt_local_read(variable, field) (raw_cpu_ptr(&(variable))->field)
#define kt_local_write(variable, field, value) (kt_local_read(variable, field) = (value))
#define kt_local_add(variable, field, value) (kt_local_read(variable, field) += (value))
#endif

/* All below: interrupts off, not in NMI. */
static __always_inline bool kt_has_room(u64 ticks)
{
	return likely(ticks < kt_local_read(kt_main, deadline)) &&
	       likely(kt_local_read(kt_main, cursor) < kt_local_read(kt_main, limit));
}

static __always_inline void kt_put_word(u64 ticks, u32 event, u32 arg, u64 call_ticks)
{
	union kt_word *word = kt_local_read(kt_main, cursor);

	kt_local_write(kt_main, call_ticks, call_ticks);
	word->time_and_event = ((u32)ticks << KT_EVENT_BITS) + event;
	word->arg = arg;
	kt_local_add(kt_main, cursor_address, sizeof(*word));
}

static __always_inline void kt_record_at(u64 ticks, u32 event, u32 arg)
{
	if (kt_has_room(ticks))
		kt_put_word(ticks, event, arg, 0);
	else
		kt_record_slow(event, arg);
}

static __always_inline void kt_record(u32 event, u32 arg)
{
	kt_record_at(kt_counter_ticks(), event, arg);
}

/* The caller has the slow path, so that this one need not set up its arguments. */
static __always_inline bool kt_try_record_call(u32 first_event, int nr, const unsigned long *arg)
{
	u64 ticks;

	if (unlikely((unsigned int)nr >= KT_CALL_NUMBERS))
		return false;
	ticks = kt_counter_ticks();
	if (!kt_has_room(ticks))
		return false;
	kt_put_word(ticks, first_event + nr, (u16)*arg, ticks);
	return true;
}

static __always_inline void kt_fold_return(s8 value, u64 elapsed)
{
	union kt_word *call = kt_local_read(kt_main, cursor) - 1;

	call->folded_value = value;
	call->folded_ticks = elapsed + 1;
	kt_local_add(kt_main, surplus, 1);
}

/*
 * Every other writer clears call_ticks, so one comparison shows both that the
 * last word is this call and that the call was short. A return is always
 * followed by some other event before the next return, so it clears nothing.
 */
static __always_inline void kt_record_return(long value)
{
	u64 ticks = kt_counter_ticks();
	u64 elapsed = ticks - kt_local_read(kt_main, call_ticks);

	if (likely(elapsed <= KT_FOLD_MAX_TICKS && value == (s8)value))
		kt_fold_return(value, elapsed);
	else if (likely(value == (s32)value))
		kt_record_at(ticks, KT_EV_RETURN, value);
	else
		kt_record_at(ticks, KT_EV_WIDE_RETURN, value);
}

#endif
