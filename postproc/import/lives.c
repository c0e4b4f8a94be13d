// SPDX-License-Identifier: BSD-3-Clause
/* Who runs where: names, births and deaths, and what became of a thread that left its CPU. */
#include "postproc/import/story.h"

#include "base/array.h"
#include "postproc/limits.h"

#define LEVEL_SOFTIRQ 1
#define LEVEL_INTERRUPT 2

struct tid {
	struct kt_life *life; /* the latest */
	uint32_t name;
	uint16_t cpu; /* of the latest event about it; KT_F_NO_CPU if several have one */
	uint64_t time;
};

static struct tid *tid_of(struct kt_story *story, uint32_t tid)
{
	struct tid *known;

	if (story->tids.count >= KT_MAX_IMPORTED_THREADS) {
		story->too_many_lives = true;
		return NULL;
	}
	known = kt_map_obtain(&story->tids, &tid, sizeof(tid), sizeof(*known));
	story->recording->out_of_memory |= !known;
	return known;
}

static struct kt_life *add_life(struct kt_story *story, struct tid *known, uint32_t tid,
				uint64_t time)
{
	struct kt_life *life;

	if (story->life_count > KT_MAX_IMPORTED_THREADS) {
		story->too_many_lives = true;
		return NULL;
	}
	life = malloc(sizeof(*life));
	if (!life || !kt_reserve(story->lives, story->life_room, story->life_count + 1)) {
		story->recording->out_of_memory = true;
		free(life);
		return NULL;
	}
	*life = (struct kt_life){ story->life_count,   tid,
				  known->name,	       known->name,
				  .born = known->life, .cpu = KT_NO_CPU,
				  .appeared = time };
	story->lives[story->life_count++] = life;
	return known->life = life;
}

/* A reader cannot tell the order of two CPUs' events in one tick, so the later one waits. */
static void keep_order(struct kt_story *story, struct tid *known, struct kt_foreign *event)
{
	struct kt_story_cpu *cpu = &story->cpus[event->cpu];

	event->time = kt_later(event->time, cpu->delayed);
	if (known && known->cpu != event->cpu)
		event->time = kt_later(event->time, known->time + 1);
	/* The opening of a block comes before all the events of its tick. */
	if (known && (event->type != KT_F_RESUME || known->life->born)) {
		known->cpu = event->cpu;
		known->time = event->time;
	}
	cpu->delayed = event->time;
}

static void put_wakeup(struct kt_story *story, const struct kt_foreign *cause, struct tid *known,
		       uint32_t level)
{
	struct kt_foreign event = { cause->time, .arg = level, .life = known->life->index,
				    .cpu = cause->cpu, .type = KT_F_WAKEUP };

	keep_order(story, known, &event);
	kt_draft_add(&story->draft, &event);
}

static bool is_named(const struct kt_story *story, const struct kt_frame *frame,
		     const char *const *names)
{
	const char *name = kt_recording_text(
		story->recording,
		kt_recording_name_of(story->recording, kt_name_space_of(frame->kind), frame->id));

	while (*names && strcmp(*names, name) != 0)
		names++;
	return *names;
}

static bool is_in_call(const struct kt_story *story, const struct kt_life *life,
		       const char *const *names)
{
	return life->depth && kt_is_call(life->frames[0].kind) &&
	       is_named(story, life->frames, names);
}

static bool is_exiting(const struct kt_story *story, const struct kt_life *life)
{
	static const char *const exits[] = { "exit", "exit_group", NULL };

	return is_in_call(story, life, exits);
}

static void explain_switch(struct kt_story *story, struct kt_life *life, uint32_t flags)
{
	if (life->left_place)
		kt_draft_amend(&story->draft, life->left_place, arg, flags);
	life->left_place = 0;
}

/* A CPU does not idle while a thread waits for it. */
static void explain_unwoken(struct kt_story *story, struct kt_life *life, uint32_t otherwise)
{
	bool idled = story->cpus[life->left_cpu].idle_place >= life->left_place;

	if (story->recording->session.basis.session_flags & KT_SESSION_TOTALS)
		idled = false;
	explain_switch(story, life, idled ? KT_SWITCH_BLOCKED : otherwise);
}

static void put_name(struct kt_story *story, const struct kt_foreign *cause, struct kt_life *life,
		     uint32_t name)
{
	struct kt_foreign event = { cause->time, .life = life->index, .text = name,
				    .cpu = life->cpu, .type = KT_F_NAME };

	if (!life->name) {
		life->first_name = life->name = name;
	} else if (life->name != name && life->cpu != KT_NO_CPU) {
		life->name = name;
		kt_draft_add(&story->draft, &event);
	}
}

void kt_lives_name(struct kt_story *story, const struct kt_foreign *cause, uint32_t tid)
{
	const struct kt_life *running = kt_running(story, cause);
	struct tid *known;

	if (!tid || !cause->text ||
	    (running && running->tid == tid && running->name == cause->text))
		return;
	known = tid_of(story, tid);
	if (!known)
		return;
	known->name = cause->text;
	if (known->life)
		put_name(story, cause, known->life, known->name);
}

/* Ids are cut to 16 bits, and profiles overlap, so one that runs twice at once is two threads. */
static struct kt_life *summon(struct kt_story *story, struct tid *known, uint32_t tid,
			      uint64_t time)
{
	struct kt_life *life = known->life;

	if (life && life->cpu == KT_NO_CPU)
		return life;
	if (life)
		life->replaced = true;
	return add_life(story, known, tid, time);
}

static void leave_cpu(struct kt_story *story, struct kt_life *life, const struct kt_foreign *at,
		      uint64_t place)
{
	struct tid *known = life->index ? tid_of(story, life->tid) : NULL;
	uint64_t time = kt_later(at->time, story->cpus[at->cpu].delayed);

	if (known && known->life == life && time >= known->time) {
		known->cpu = time > known->time || known->cpu == at->cpu ? at->cpu : KT_F_NO_CPU;
		known->time = time;
	}
	life->cpu = KT_NO_CPU;
	life->left_place = life->index ? place : 0;
	life->left_cpu = at->cpu;
	if (life->replaced)
		explain_switch(story, life, KT_SWITCH_UNTOLD | KT_SWITCH_DEAD);
}

/* Like the span builder, the story keeps no frames for an idle thread that is not running. */
static void wake_idle(struct kt_story_cpu *cpu, struct kt_foreign *event)
{
	const struct kt_life *before = cpu->life;

	cpu->idle.depth = 0;
	if (!before)
		return;
	cpu->idle.settled = true;
	if (before->depth && before->frames[before->depth - 1].kind == KT_SCHED) {
		cpu->idle.frames[cpu->idle.depth++] = (struct kt_frame){ .kind = KT_SCHED };
		event->flags = KT_F_IN_SCHED;
	}
}

/* A block's header carries a thread's open call, and none of its other frames. */
static void resume(struct kt_life *life, struct kt_foreign *event)
{
	life->depth = life->depth && kt_is_call(life->frames[0].kind);
	life->settled = true;
	event->kind = life->depth ? life->frames[0].kind : KT_USER;
	event->id = life->frames[0].id;
}

void kt_lives_run(struct kt_story *story, const struct kt_foreign *cause, uint32_t tid)
{
	struct kt_story_cpu *cpu = &story->cpus[cause->cpu];
	struct kt_foreign event = { cause->time, .arg = KT_SWITCH_UNTOLD, .cpu = cause->cpu,
				    .type = cpu->life ? KT_F_SWITCH : KT_F_RESUME };
	struct kt_life *next = &cpu->idle;
	struct tid *known = NULL;
	uint64_t place;

	if (cpu->life && cpu->life->tid == tid)
		return;
	if (tid) {
		known = tid_of(story, tid);
		next = known ? summon(story, known, tid, cause->time) : NULL;
		if (!next)
			return;
		explain_unwoken(story, next, story->recording->has_wakeups ? 0 : KT_SWITCH_UNTOLD);
	} else {
		wake_idle(cpu, &event);
	}
	if (cpu->life) {
		kt_frames_end_sleep(story, cause);
		kt_rpcs_switch_away(story, cause);
	} else if (next->has_run) {
		resume(next, &event);
	}
	event.life = next->index;
	keep_order(story, known, &event);
	place = kt_draft_add(&story->draft, &event);
	if (cpu->life)
		leave_cpu(story, cpu->life, &event, place);
	cpu->life = next;
	next->cpu = cause->cpu;
	next->seen = next->has_run = true;
	if (known && known->name)
		put_name(story, cause, next, known->name);
	if (!tid)
		cpu->idle_place = place;
}

void kt_lives_stop(struct kt_story *story, const struct kt_foreign *cause)
{
	struct kt_story_cpu *cpu = &story->cpus[cause->cpu];

	if (!cpu->life)
		return;
	kt_frames_end_sleep(story, cause);
	kt_story_put(story, cause, (struct kt_foreign){ .type = KT_F_GAP });
	leave_cpu(story, cpu->life, cause, 0);
	cpu->life->depth = 0;
	cpu->life->settled = cpu->idle.settled = true;
	cpu->life = NULL;
	cpu->frequency_place = 0;
}

static uint32_t level_of(const struct kt_story *story, const struct kt_life *waker)
{
	static const char *const timers[] = { "local_timer_vector",
					      "local_timer",
					      "arch_timer",
					      "riscv-timer",
					      "timer",
					      "hrtim",
					      NULL };
	const struct kt_frame *top = &waker->frames[waker->depth ? waker->depth - 1 : 0];

	if (!waker->depth ||
	    (top->kind != KT_SOFTIRQ && top->kind != KT_IRQ && top->kind != KT_HANDLER))
		return 0;
	return (top->kind == KT_SOFTIRQ ? LEVEL_SOFTIRQ : LEVEL_INTERRUPT) |
	       (is_named(story, top, timers) ? KT_WAKEUP_TIMER : 0);
}

void kt_lives_wake(struct kt_story *story, const struct kt_foreign *event)
{
	struct tid *known = tid_of(story, event->tid);
	struct kt_life *life;

	if (!known)
		return;
	life = known->life ?: add_life(story, known, event->tid, event->time);
	if (!life)
		return;
	life->seen = true;
	explain_switch(story, life, KT_SWITCH_BLOCKED);
	put_wakeup(story, event, known, level_of(story, kt_running(story, event)));
}

/* KUtrace records no birth, and no first wakeup, but a clone returns the child's tid. */
void kt_lives_see_return(struct kt_story *story, const struct kt_foreign *cause, uint32_t value)
{
	static const char *const clones[] = { "clone", "clone3", "fork", "vfork", NULL };
	const struct kt_life *parent = kt_running(story, cause);
	struct kt_life *child;
	struct tid *known;

	if (!value || value > KT_TID_MASK || !is_in_call(story, parent, clones))
		return;
	known = tid_of(story, value);
	if (!known)
		return;
	child = known->life;
	if (child && parent->called && child->appeared >= parent->called) {
		child->born = true;
		return;
	}
	if (child && (child->cpu != KT_NO_CPU || !is_exiting(story, child)))
		return;
	if (child) {
		explain_switch(story, child, KT_SWITCH_BLOCKED | KT_SWITCH_DEAD);
		known->name = 0;
	}
	child = add_life(story, known, value, cause->time);
	if (!child)
		return;
	child->born = true;
	put_wakeup(story, cause, known, 0);
}

void kt_lives_finish(struct kt_story *story)
{
	for (size_t i = 1; i < story->life_count; i++) {
		struct kt_life *life = story->lives[i];

		if (is_exiting(story, life))
			explain_switch(story, life, KT_SWITCH_BLOCKED | KT_SWITCH_DEAD);
		else
			explain_unwoken(story, life, KT_SWITCH_UNTOLD);
	}
}
