// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/report/cpu_profile.h"

#include "postproc/model/cause.h"

void kt_cpu_profile_init(struct kt_cpu_profile *profile, struct kt_scope *scope)
{
	*profile = (struct kt_cpu_profile){ .scope = scope };
	scope->profile = profile;
}

void kt_cpu_profile_free(struct kt_cpu_profile *profile)
{
	kt_map_clear(&profile->activities, free);
	kt_map_clear(&profile->sampled, free);
	free(profile->threads.items);
}

/* An interrupt is no part of the call that it interrupts. */
static struct kt_activity_key key_of(const struct kt_thread *thread, uint32_t depth,
				     enum kt_kind kind, uint32_t id)
{
	const struct kt_frame *outermost = thread->stack.frames;
	bool nested = depth > 1 && (kt_is_call(outermost->kind) || outermost->kind == KT_TRAP) &&
		      kt_cause_of_frame(kind, id) != KT_CAUSE_INTERRUPT;

	return (struct kt_activity_key){
		.thread = thread->task.tid ? thread : NULL,
		.outer = kt_plain_frame(nested ? outermost->kind : KT_USER, outermost->id),
		.inner = kt_plain_frame(kind, id),
	};
}

static struct kt_activity *activity_of(struct kt_cpu_profile *profile,
				       const struct kt_thread *thread, uint32_t depth,
				       enum kt_kind kind, uint32_t id)
{
	struct kt_machine *m = profile->scope->m;
	struct kt_profile_thread *own =
		thread->task.tid ? kt_per_thread(profile->threads, m, thread) : &profile->idle;
	struct kt_activity_key key;
	struct kt_activity *activity;

	if (!own || (kind == KT_USER && own->user))
		return own ? own->user : NULL;
	key = key_of(thread, depth, kind, id);
	activity = kt_map_obtain(&profile->activities, &key, sizeof(key), sizeof(*activity));
	m->out_of_memory |= !activity;
	if (activity && !activity->ns && !activity->samples) {
		*activity = (struct kt_activity){ key, .sibling = own->activities };
		own->activities = activity;
		own->user = kind == KT_USER ? activity : own->user;
	}
	return activity;
}

void kt_cpu_profile_span(struct kt_cpu_profile *profile, const struct kt_span *span)
{
	const struct kt_selection *selection = profile->scope->selection;
	uint64_t ns = kt_selected_ns(selection, span->start, span->end);
	struct kt_activity *activity;

	if (span->kind == KT_UNKNOWN)
		profile->unknown_ns += ns;
	if (!ns || !span->thread || span->kind == KT_IDLE || !kt_selects(selection, span->thread))
		return;
	activity =
		activity_of(profile, span->thread, span->thread->stack.depth, span->kind, span->id);
	if (activity)
		activity->ns += ns;
}

/*
 * What the tick interrupted, or NULL if the CPU was idle. It can break into another interrupt
 * only at the very end, so such a sample says nothing of that one's time and gives NULL too.
 */
static struct kt_activity *interrupted(struct kt_cpu_profile *profile,
				       const struct kt_thread *thread)
{
	const struct kt_frame *frames = thread->stack.frames;
	uint32_t depth = thread->stack.depth;

	depth -= depth && frames[depth - 1].kind == KT_HANDLER;
	depth -= depth && frames[depth - 1].kind == KT_IRQ;
	if (depth && frames[depth - 1].kind == KT_IRQ)
		return NULL;
	if (depth)
		return activity_of(profile, thread, depth, frames[depth - 1].kind,
				   frames[depth - 1].id);
	if (!thread->task.tid)
		return NULL;
	return activity_of(profile, thread, 0,
			   thread->task.flags & KT_TASK_KTHREAD ? KT_KERNEL : KT_USER, 0);
}

void kt_cpu_profile_sample(struct kt_cpu_profile *profile, const struct kt_event *event,
			   const struct kt_thread *thread, uint32_t stack)
{
	const struct kt_selection *selection = profile->scope->selection;
	struct kt_activity *activity;
	struct kt_sampled *sampled;
	uintptr_t key[2];

	if (!thread || !kt_selects(selection, thread) || !kt_selects_time(selection, event->time))
		return;
	activity = interrupted(profile, thread);
	if (!activity)
		return;
	activity->samples++;
	key[0] = (uintptr_t)activity;
	key[1] = stack;
	sampled = kt_map_obtain(&profile->sampled, key, sizeof(key), sizeof(*sampled));
	if (!sampled) {
		profile->scope->m->out_of_memory = true;
	} else if (!sampled->samples++) {
		sampled->stack = stack;
		sampled->sibling = activity->stacks;
		activity->stacks = sampled;
	}
}

/* Rounds running sums, so that the shares add up exactly. */
static void share_out(struct kt_profile_thread *own)
{
	for (struct kt_activity *activity = own->activities; activity;
	     activity = activity->sibling) {
		uint64_t samples = 0, given_ns = 0;

		for (struct kt_sampled *each = activity->stacks; each; each = each->sibling) {
			samples += each->samples;
			each->ns = (unsigned __int128)activity->ns * samples / activity->samples -
				   given_ns;
			given_ns += each->ns;
		}
		own->ns += activity->ns;
	}
}

void kt_cpu_profile_finish(struct kt_cpu_profile *profile)
{
	for (size_t i = 0; i < profile->threads.room; i++)
		share_out(&profile->threads.items[i]);
	share_out(&profile->idle);
}
