/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Follows a recording in time order, and puts in the draft events that add up: every return has
 * its entry, and every switch says what became of the thread. docs/kutrace.md has the rules.
 */
#ifndef KT_IMPORT_STORY_H
#define KT_IMPORT_STORY_H

#include "postproc/import/draft.h"

/* The span builder may add two of its own. */
#define KT_STORY_FRAMES (KT_MAX_FRAMES - 2)
#define KT_FIRST_FRAMES 4
#define KT_MAX_SAMPLE_HZ 2048

/* One thread, from its birth to its death. */
struct kt_life {
	uint32_t index; /* 0 for an idle thread */
	uint32_t tid;
	uint32_t first_name; /* these two are texts */
	uint32_t name;
	bool born; /* inside the recording */
	bool seen; /* otherwise a clone only returned its tid, maybe that of another namespace */
	bool has_run;
	bool settled; /* all of @first is known */
	bool replaced; /* its tid began to run on another CPU */
	uint8_t first_depth;
	uint8_t depth;
	struct kt_frame first[KT_FIRST_FRAMES]; /* what it was inside when it first ran */
	struct kt_frame frames[KT_STORY_FRAMES];
	int cpu; /* where it runs, or KT_NO_CPU */
	uint32_t value; /* of the latest piece of its open call */
	uint64_t appeared;
	uint64_t called; /* when it entered that call; 0 if that was not seen */

	/* Its latest switch away, until something shows what became of it. */
	uint64_t left_place;
	uint16_t left_cpu;

	uint16_t rpc;
	uint8_t queue_step; /* KT_F_ENQUEUE or KT_F_DEQUEUE, for its next change of RPC; or 0 */
	uint16_t queue;
};

struct kt_story_cpu {
	struct kt_life *life; /* NULL in a gap */
	struct kt_life idle;
	uint64_t idle_place; /* of its latest switch to that */
	uint64_t frequency_place;
	uint64_t sampled;
	uint64_t delayed; /* none of its later events is written before this time */
	struct kt_foreign piece; /* the latest */
	struct kt_foreign early; /* a point that came in a gap */
	bool asleep;
};

struct kt_rpc;

struct kt_story {
	struct kt_recording *recording;
	struct kt_draft draft;
	struct kt_story_cpu *cpus;
	struct kt_life **lives; /* the first is NULL, and stands for the idle threads */
	size_t life_count;
	size_t life_room;
	struct kt_map tids;
	struct kt_rpc *rpcs; /* by id */
	uint32_t sample_gaps[KT_MAX_SAMPLE_HZ]; /* how many there are of each rate */
	uint32_t sample_hz; /* the commonest, or 0 */
	bool too_many_lives;
};

/* Uses up the recording's events. False, having said why. Free the story either way. */
bool kt_story_tell(struct kt_story *story, struct kt_recording *recording);
void kt_story_free(struct kt_story *story);

/* The rest is what its files share. An event of a CPU in a gap reaches only those that say so. */

static inline struct kt_life *kt_running(const struct kt_story *story,
					 const struct kt_foreign *event)
{
	return story->cpus[event->cpu].life;
}

/* Puts @event in the draft, at the time and on the CPU of @cause. Returns its place. */
static inline uint64_t kt_story_put(struct kt_story *story, const struct kt_foreign *cause,
				    struct kt_foreign event)
{
	event.time = cause->time;
	event.cpu = cause->cpu;
	return kt_draft_add(&story->draft, &event);
}

/* lives.c. The first three take a CPU in a gap. */
void kt_lives_run(struct kt_story *story, const struct kt_foreign *cause, uint32_t tid);
void kt_lives_stop(struct kt_story *story, const struct kt_foreign *cause);
void kt_lives_name(struct kt_story *story, const struct kt_foreign *cause, uint32_t tid);
void kt_lives_wake(struct kt_story *story, const struct kt_foreign *event);
void kt_lives_see_return(struct kt_story *story, const struct kt_foreign *cause, uint32_t value);
void kt_lives_finish(struct kt_story *story);

/* frames.c */
void kt_frames_enter(struct kt_story *story, const struct kt_foreign *event);
void kt_frames_leave(struct kt_story *story, const struct kt_foreign *event);
void kt_frames_reach(struct kt_story *story, const struct kt_foreign *piece, bool just_switched);
void kt_frames_end_endless(struct kt_story *story, const struct kt_foreign *cause);
void kt_frames_end_sleep(struct kt_story *story, const struct kt_foreign *cause);

/* rpcs.c. A stay has no CPU. */
void kt_rpcs_change(struct kt_story *story, const struct kt_foreign *event);
void kt_rpcs_stay(struct kt_story *story, const struct kt_foreign *event);
void kt_rpcs_switch_away(struct kt_story *story, const struct kt_foreign *cause);

#endif
