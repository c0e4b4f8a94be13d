/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What one of KUtrace's files holds, on its way to becoming a trace:
 *
 *	from_raw.c, from_spans.c  ->  recording  ->  story.c  ->  draft  ->  scribe.c  ->  binder.c
 *
 * The recording sorts the events. The story infers what our format states and KUtrace's does
 * not, which often shows only later, so it goes back and amends the draft. The scribe turns the
 * draft into words, and the binder puts those in blocks and slices.
 */
#ifndef KT_IMPORT_FOREIGN_H
#define KT_IMPORT_FOREIGN_H

#include "base/map.h"
#include "base/spool.h"
#include "format/file.h"
#include "postproc/import/import.h"

enum kt_foreign_type {
	KT_F_NOTHING,
	KT_F_RESUME, /* the CPU's events begin, or go on after a gap; tid; in the draft, an open call */
	KT_F_GAP, /* they stop */
	KT_F_SWITCH, /* tid; in the draft, arg: KT_SWITCH_* */
	KT_F_ENTER, /* kind, id, arg */
	KT_F_LEAVE, /* kind, id; arg: a call's value */
	KT_F_WAKEUP, /* tid; in the draft, arg: the waker's level */
	KT_F_NAME, /* tid, text */
	KT_F_MARK, /* text, or else arg: a number */
	KT_F_LOCK, /* kind: enum kt_lock_change; id, text */
	KT_F_FREQUENCY, /* arg: MHz from now on, or 0 */
	KT_F_IDLE_ENTER, /* arg: the MWAIT hint */
	KT_F_IDLE_EXIT,
	KT_F_SAMPLE, /* kind: KT_USER or KT_KERNEL; text: the address or symbol */
	KT_F_POINT, /* id: the number of an event that has one word in both formats; arg */

	/* Only in a recording. */
	KT_F_PIECE, /* a span of execution begins: tid, kind, id, arg; value, or a user's text */
	KT_F_PIECE_END, /* shortly after the end of the piece with the same serial number */
	KT_F_PAST_FREQUENCY, /* arg: MHz since the CPU's previous one */
	KT_F_RPC, /* id: the thread's from now on, or 0; text; arg: the event's number */
	KT_F_ENQUEUE, /* arg: the queue, which the thread's RPC enters at its next change */
	KT_F_DEQUEUE,
	KT_F_STAY, /* RPC id enters queue arg; text */
	KT_F_STAY_END,

	/* Only in the draft. */
	KT_F_COUNTS, /* nibble */
	KT_F_REQUEST, /* kind: enum kt_request_change; id, text */
};

#define KT_F_OWN 1U /* it counts as an event of the file */
#define KT_F_HAS_NIBBLE 2U /* for the time up to it, or for a piece */
#define KT_F_EMPTY 4U /* a piece of no length */
#define KT_F_IN_SCHED 8U /* a switch to an idle thread that is inside the scheduler */

#define KT_F_NO_TID UINT32_MAX
#define KT_F_NO_CPU UINT16_MAX

/* Spans leave out the 10 ns that a point takes, and old ones are rounded. */
#define KT_F_SEAM_UNITS 2

struct kt_foreign {
	uint64_t time; /* in KUtrace's units, which become our ticks */
	uint64_t serial;
	uint32_t id;
	uint32_t arg;
	union {
		uint32_t tid;
		uint32_t life; /* in the draft, in its place: an index of the story's */
	};
	union {
		uint32_t text; /* for kt_recording_text() */
		uint32_t value;
	};
	uint16_t cpu;
	uint8_t type;
	uint8_t kind;
	uint8_t nibble;
	uint8_t flags;
};

/* Beside enum kt_name_space, for names that travel in our events. */
enum kt_foreign_space {
	KT_NAME_METHOD = KT_NAME_SPACES,
	KT_NAME_QUEUE,
	KT_NAME_LOCK,
	KT_NAME_NOWHERE,
};

#define KT_MWAIT_HINTS 256
#define KT_VECTORS 256

struct kt_recording {
	const char *path;
	struct kt_session_chunk session; /* the reader gives the host, flags, CPUs and origin */
	struct kt_provenance_chunk provenance;
	uint64_t begin; /* of the window; earlier events only set the state */
	uint64_t end;
	uint32_t counter_flags; /* KT_CLASSIC_IPC and KT_CLASSIC_LLC */
	bool has_wakeups;
	bool has_stays; /* so the points of queues say nothing more */
	bool has_hint[KT_MWAIT_HINTS];
	bool returns_from[KT_VECTORS]; /* old kernels record no return from some interrupts */
	bool out_of_memory;

	/* May be NULL. Sees each sorted event first, and returns false to drop it. */
	bool (*revise)(struct kt_recording *recording, struct kt_foreign *event);

	struct kt_spool events;
	uint64_t serial; /* of the latest */
	struct kt_map numbers; /* of texts */
	const char **texts;
	size_t text_count;
	size_t text_room;
	struct kt_map by_number; /* to 1 + a place in @names */
	struct kt_foreign_name {
		uint32_t space;
		uint32_t number;
		uint32_t text;
	} * names;
	size_t name_count;
	size_t name_room;
};

void kt_recording_init(struct kt_recording *recording, const char *path);
void kt_recording_free(struct kt_recording *recording);

/* Gives the origin its time of day, unless that is absurd. */
void kt_recording_date(struct kt_recording *recording, __int128 wall_ns);

/* In any order. An event keeps a serial number that it has. */
void kt_recording_add(struct kt_recording *recording, struct kt_foreign event);

/* Adds an event below KT_EV_TRAP that reads the same in raw files and in spans. */
void kt_recording_add_point(struct kt_recording *recording, struct kt_foreign event,
			    uint32_t number);

/* The number of a text, which is 0 if it is empty or past the limit on names. */
uint32_t kt_recording_keep(struct kt_recording *recording, const char *text, size_t len);
const char *kt_recording_text(const struct kt_recording *recording, uint32_t text);

/* A later name replaces an earlier one. */
void kt_recording_name(struct kt_recording *recording, uint32_t space, uint32_t number,
		       uint32_t text);
uint32_t kt_recording_name_of(const struct kt_recording *recording, uint32_t space,
			      uint32_t number);

/* Sets the kind and id of @event to those of KUtrace's entry @number, from KT_EV_TRAP up. */
void kt_foreign_set_frame(struct kt_foreign *event, uint32_t number);

/* Where the frames of a kind have their names, or KT_NAME_NOWHERE. */
uint32_t kt_name_space_of(enum kt_kind kind);

/* KUtrace's word for a softirq, or NULL. */
const char *kt_softirq_word(uint32_t number);
#define KT_SOFTIRQ_WORDS 16

/* A return value, of which KUtrace keeps 16 bits. Only what can be an error becomes negative. */
uint32_t kt_widen_value(uint32_t value);

/* These return false, having said why. */
bool kt_recording_write(struct kt_recording *recording, FILE *out);
bool kt_import_raw(struct kt_import *import);
bool kt_import_spans(struct kt_import *import);

#endif
