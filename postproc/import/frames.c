// SPDX-License-Identifier: BSD-3-Clause
/* What each thread is nested in: from entries and returns that may not match, or from flat spans. */
#include "postproc/import/story.h"

#include <string.h>

void kt_frames_end_sleep(struct kt_story *story, const struct kt_foreign *cause)
{
	struct kt_story_cpu *cpu = &story->cpus[cause->cpu];

	if (cpu->asleep)
		kt_story_put(story, cause, (struct kt_foreign){ .type = KT_F_IDLE_EXIT });
	cpu->asleep = false;
}

static void leave_until(struct kt_story *story, const struct kt_foreign *cause, uint32_t depth)
{
	struct kt_life *life = kt_running(story, cause);

	for (; life->depth > depth; life->depth--) {
		const struct kt_frame *frame = &life->frames[life->depth - 1];
		struct kt_foreign event = { .type = KT_F_LEAVE,
					    .kind = frame->kind,
					    .id = frame->id };

		if (kt_is_call(frame->kind)) {
			kt_lives_see_return(story, cause, life->value);
			event.arg = life->value;
			life->value = 0;
			life->settled = true;
		}
		kt_story_put(story, cause, event);
	}
}

static bool starts_in_user_mode(enum kt_kind kind)
{
	return kt_is_call(kind) || kind == KT_EXIT_WORK;
}

/* 1 + the place of the innermost frame that is of the event's kind and, if @exact, id; or 0. */
static uint32_t depth_of(const struct kt_life *life, const struct kt_foreign *event, bool exact)
{
	uint32_t depth = life->depth;

	for (; depth; depth--) {
		const struct kt_frame *frame = &life->frames[depth - 1];

		if (exact ? frame->kind == event->kind && frame->id == event->id :
			    frame->kind == event->kind ||
				    (kt_is_call(frame->kind) && kt_is_call(event->kind)))
			break;
	}
	return depth;
}

void kt_frames_end_endless(struct kt_story *story, const struct kt_foreign *cause)
{
	const struct kt_recording *recording = story->recording;
	const struct kt_life *life = kt_running(story, cause);
	const struct kt_frame *top = life->depth ? &life->frames[life->depth - 1] : NULL;

	if (top && top->kind == KT_IRQ && !recording->returns_from[top->id] &&
	    !(recording->session.basis.session_flags & KT_SESSION_FROM_SPANS))
		leave_until(story, cause, life->depth - 1);
}

void kt_frames_enter(struct kt_story *story, const struct kt_foreign *event)
{
	struct kt_life *life = kt_running(story, event);
	/* Neither the scheduler nor a hardware interrupt nests in another. */
	uint32_t twin =
		event->kind == KT_SCHED || event->kind == KT_IRQ ? depth_of(life, event, false) : 0;

	kt_frames_end_sleep(story, event);
	if (starts_in_user_mode(event->kind)) {
		leave_until(story, event, 0);
		life->settled = true;
		life->called = event->time;
	} else if (twin && (event->kind == KT_SCHED || twin == life->depth)) {
		leave_until(story, event, twin - 1);
	} else {
		leave_until(story, event, KT_STORY_FRAMES - 1);
	}
	life->frames[life->depth++] = (struct kt_frame){ .id = event->id, .kind = event->kind };
	kt_story_put(story, event,
		     (struct kt_foreign){ .type = KT_F_ENTER,
					  .kind = event->kind,
					  .id = event->id,
					  .arg = event->arg });
}

/* Puts a frame under all that the thread has had so far, if it can have been there all along. */
static bool assume(struct kt_life *life, const struct kt_foreign *event)
{
	struct kt_frame frame = { .id = event->id, .kind = event->kind };

	if (life->settled || life->first_depth == KT_FIRST_FRAMES || life->depth == KT_STORY_FRAMES)
		return false;
	memmove(life->first + 1, life->first, life->first_depth++ * sizeof(frame));
	memmove(life->frames + 1, life->frames, life->depth++ * sizeof(frame));
	life->first[0] = life->frames[0] = frame;
	life->settled = starts_in_user_mode(event->kind);
	return true;
}

void kt_frames_leave(struct kt_story *story, const struct kt_foreign *event)
{
	struct kt_life *life = kt_running(story, event);
	uint32_t depth = depth_of(life, event, false);

	if (!depth && assume(life, event))
		depth = 1;
	if (kt_is_call(event->kind))
		life->value = depth ? event->arg : 0;
	if (depth)
		leave_until(story, event, depth - 1);
	else if (kt_is_call(event->kind))
		leave_until(story, event, 0);
}

/* Only a call's first piece has its argument. */
static bool goes_on(const struct kt_story *story, const struct kt_foreign *piece)
{
	const struct kt_foreign *before = &story->cpus[piece->cpu].piece;

	if (story->recording->session.basis.session_flags & KT_SESSION_TOTALS)
		return false;
	return !kt_is_call(piece->kind) || !piece->arg || before->kind != piece->kind ||
	       before->id != piece->id || before->tid != piece->tid;
}

/* A thread that first shows at a switch was already inside the scheduler, and maybe a call. */
static bool was_open(struct kt_life *life, const struct kt_foreign *piece, bool just_switched)
{
	if (piece->kind == KT_SCHED)
		return just_switched && assume(life, piece);
	return kt_is_call(piece->kind) && !piece->arg && assume(life, piece);
}

void kt_frames_reach(struct kt_story *story, const struct kt_foreign *piece, bool just_switched)
{
	struct kt_life *life = kt_running(story, piece);
	uint32_t depth;

	if (piece->kind == KT_USER) {
		leave_until(story, piece, 0);
		/* KUtrace puts an empty one before the rest of a call whose entry it did not see. */
		life->settled |= !(piece->flags & KT_F_EMPTY);
		return;
	}
	depth = goes_on(story, piece) ? depth_of(life, piece, true) : 0;
	if (!depth && was_open(life, piece, just_switched))
		depth = 1;
	if (depth) {
		leave_until(story, piece, depth);
	} else {
		if (piece->kind == KT_TRAP)
			leave_until(story, piece,
				    life->depth && starts_in_user_mode(life->frames[0].kind));
		kt_frames_enter(story, piece);
	}
	if (kt_is_call(piece->kind))
		life->value = piece->value;
}
