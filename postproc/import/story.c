// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/import/story.h"

#include "base/array.h"
#include "base/message.h"
#include "base/text.h"
#include "postproc/classic/numbers.h"
#include "postproc/limits.h"

static void put_counts(struct kt_story *story, const struct kt_foreign *at,
		       const struct kt_foreign *told)
{
	if (told->flags & KT_F_HAS_NIBBLE && story->recording->counter_flags &&
	    kt_running(story, at))
		kt_story_put(story, at,
			     (struct kt_foreign){ .type = KT_F_COUNTS, .nibble = told->nibble });
}

static void end_piece(struct kt_story *story, struct kt_foreign end)
{
	const struct kt_foreign *piece = &story->cpus[end.cpu].piece;

	if (piece->serial != end.serial)
		return;
	end.time -= KT_F_SEAM_UNITS;
	put_counts(story, &end, piece);
	kt_lives_stop(story, &end);
}

static void take_past_frequency(struct kt_story *story, const struct kt_foreign *event)
{
	struct kt_story_cpu *cpu = &story->cpus[event->cpu];

	if (cpu->frequency_place)
		kt_draft_amend(&story->draft, cpu->frequency_place, arg, event->arg);
	cpu->frequency_place =
		kt_story_put(story, event, (struct kt_foreign){ .type = KT_F_FREQUENCY });
}

/* The file does not give the rate of ticks, which is what a sample stands for. */
static void time_sample(struct kt_story *story, const struct kt_foreign *event)
{
	struct kt_story_cpu *cpu = &story->cpus[event->cpu];
	uint64_t gap = event->time - cpu->sampled;
	uint64_t hz = gap ? (KT_UNITS_PER_SECOND + gap / 2) / gap : 0;

	if (cpu->sampled && hz && hz < KT_MAX_SAMPLE_HZ &&
	    ++story->sample_gaps[hz] > story->sample_gaps[story->sample_hz])
		story->sample_hz = hz;
	cpu->sampled = event->time;
}

static void take_on_cpu(struct kt_story *story, const struct kt_foreign *event)
{
	struct kt_story_cpu *cpu = &story->cpus[event->cpu];

	if (event->type == KT_F_ENTER || event->type == KT_F_IDLE_ENTER || event->type == KT_F_MARK)
		kt_frames_end_endless(story, event);
	switch (event->type) {
	case KT_F_ENTER:
		kt_frames_enter(story, event);
		break;
	case KT_F_LEAVE:
		kt_frames_leave(story, event);
		break;
	case KT_F_WAKEUP:
		kt_lives_wake(story, event);
		break;
	case KT_F_RPC:
		kt_rpcs_change(story, event);
		break;
	case KT_F_ENQUEUE:
	case KT_F_DEQUEUE:
		cpu->life->queue_step = story->recording->has_stays ? 0 : event->type;
		cpu->life->queue = event->arg;
		break;
	case KT_F_PAST_FREQUENCY:
		take_past_frequency(story, event);
		break;
	case KT_F_IDLE_EXIT:
		kt_frames_end_sleep(story, event);
		break;
	case KT_F_NOTHING:
		break;
	default:
		cpu->asleep |= event->type == KT_F_IDLE_ENTER;
		if (event->type == KT_F_SAMPLE)
			time_sample(story, event);
		kt_draft_add(&story->draft, event);
	}
}

static void take_piece(struct kt_story *story, const struct kt_foreign *piece)
{
	struct kt_story_cpu *cpu = &story->cpus[piece->cpu];
	const struct kt_life *before = cpu->life;
	uint32_t tid = piece->tid;

	put_counts(story, piece, &cpu->piece);
	if (tid == KT_F_NO_TID)
		tid = before ? before->tid : 0;
	if (piece->kind == KT_USER && tid)
		kt_lives_name(story, piece, tid);
	kt_lives_run(story, piece, tid);
	if (!cpu->life)
		return;
	kt_frames_reach(story, piece, before && before != cpu->life);
	cpu->piece = *piece;
	/* A file that was trimmed to a mark begins with it, just ahead of the row. */
	if (!before && piece->time - cpu->early.time <= KT_F_SEAM_UNITS) {
		cpu->early.time = piece->time;
		take_on_cpu(story, &cpu->early);
		cpu->early.time = 0;
	}
}

static void take(void *context, const void *item)
{
	struct kt_story *story = context;
	struct kt_recording *recording = story->recording;
	struct kt_foreign event = *(const struct kt_foreign *)item;

	if (story->too_many_lives || (recording->revise && !recording->revise(recording, &event)))
		return;
	recording->provenance.events += event.flags & KT_F_OWN && event.time >= recording->begin;
	if (event.type == KT_F_STAY || event.type == KT_F_STAY_END) {
		kt_rpcs_stay(story, &event);
		return;
	}
	if (event.cpu >= recording->session.basis.cpus)
		return;
	if (event.type != KT_F_PIECE)
		put_counts(story, &event, &event);

	if (event.type == KT_F_PIECE)
		take_piece(story, &event);
	else if (event.type == KT_F_PIECE_END)
		end_piece(story, event);
	else if (event.type == KT_F_RESUME || event.type == KT_F_SWITCH)
		kt_lives_run(story, &event, event.tid);
	else if (event.type == KT_F_GAP)
		kt_lives_stop(story, &event);
	else if (event.type == KT_F_NAME)
		kt_lives_name(story, &event, event.tid);
	else if (kt_running(story, &event))
		take_on_cpu(story, &event);
	else
		story->cpus[event.cpu].early = event;
}

bool kt_story_tell(struct kt_story *story, struct kt_recording *recording)
{
	uint32_t cpus = recording->session.basis.cpus;

	story->recording = recording;
	story->cpus = calloc(cpus, sizeof(*story->cpus));
	if (!story->cpus || !kt_reserve(story->lives, story->life_room, 1)) {
		kt_say("%s: out of memory", recording->path);
		return false;
	}
	story->lives[story->life_count++] = NULL;
	for (uint32_t i = 0; i < cpus; i++)
		story->cpus[i].idle = (struct kt_life){ .cpu = KT_NO_CPU };
	if (!kt_spool_drain(&recording->events, take, story))
		return false;
	kt_lives_finish(story);
	if (story->too_many_lives)
		kt_say("%s has more than the limit of %s threads; take a part of it with spantotrim",
		       recording->path, KT_COUNT(KT_MAX_IMPORTED_THREADS));
	else if (recording->out_of_memory)
		kt_say("%s: out of memory", recording->path);
	else
		return !story->draft.failed;
	return false;
}

void kt_story_free(struct kt_story *story)
{
	for (size_t i = 0; i < story->life_count; i++)
		free(story->lives[i]);
	kt_map_clear(&story->tids, free);
	kt_draft_free(&story->draft);
	free(story->lives);
	free(story->cpus);
	free(story->rpcs);
}
