// SPDX-License-Identifier: BSD-3-Clause
/*
 * KUtrace says which RPC a thread works on, and never that one is over. So a request ends whenever
 * its thread turns away from it, and that end is taken back if the request turns up again.
 */
#include "postproc/import/story.h"

#include <stdlib.h>

#include "postproc/classic/numbers.h"

#define RPC_IDS (KT_LOW_16 + 1)

struct kt_rpc {
	struct kt_life *worker; /* the latest */
	uint64_t end_place;
	uint64_t time; /* of that end, or of that of its stay */
	uint32_t queue; /* a text, while it is in one */
	bool open;
	bool answered;
	bool held; /* by a stay, which outweighs any point */
};

static struct kt_rpc *rpc_of(struct kt_story *story, uint32_t id)
{
	story->rpcs = story->rpcs ?: calloc(RPC_IDS, sizeof(*story->rpcs));
	story->recording->out_of_memory |= !story->rpcs;
	return story->rpcs ? &story->rpcs[id] : NULL;
}

static uint64_t put(struct kt_story *story, const struct kt_foreign *cause,
		    enum kt_request_change change, uint32_t id, uint32_t text)
{
	return kt_story_put(story, cause,
			    (struct kt_foreign){
				    .type = KT_F_REQUEST, .kind = change, .id = id, .text = text });
}

static void reopen(struct kt_story *story, struct kt_rpc *rpc)
{
	if (rpc->end_place) {
		kt_draft_amend(&story->draft, rpc->end_place, kind, KT_REQUEST_RESUME);
		kt_draft_amend(&story->draft, rpc->end_place, id, 0);
	}
	rpc->end_place = 0;
	rpc->open = true;
}

static uint32_t name_of_queue(struct kt_story *story, uint32_t number)
{
	char name[KT_WORK_NAME_BYTES];

	return kt_recording_name_of(story->recording, KT_NAME_QUEUE, number) ?:
		       kt_recording_keep(story->recording, name,
					 snprintf(name, sizeof(name), "queue %u", number));
}

static void enqueue(struct kt_story *story, const struct kt_foreign *cause, uint32_t id,
		    uint32_t queue)
{
	struct kt_rpc *rpc = &story->rpcs[id];

	reopen(story, rpc);
	rpc->queue = queue;
	put(story, cause, KT_REQUEST_ENQUEUE, id, queue);
}

static void turn_away(struct kt_story *story, const struct kt_foreign *cause, struct kt_life *life)
{
	struct kt_rpc *rpc = &story->rpcs[life->rpc];

	if (rpc->worker != life || !rpc->open) {
		put(story, cause, KT_REQUEST_RESUME, 0, 0);
	} else if (life->queue_step == KT_F_ENQUEUE) {
		enqueue(story, cause, life->rpc, name_of_queue(story, life->queue));
	} else {
		rpc->end_place = put(story, cause, KT_REQUEST_END, life->rpc, 0);
		rpc->time = cause->time;
		rpc->open = false;
	}
	life->rpc = 0;
}

/* Ids are used again. But a server that takes up its client's request says so by the same event. */
static bool goes_on(const struct kt_rpc *rpc, const struct kt_foreign *event,
		    const struct kt_life *life)
{
	if (rpc->open || !rpc->worker)
		return rpc->open;
	if (event->arg != KT_CL_RPC_REQUEST || life->queue_step == KT_F_DEQUEUE)
		return true;
	return !rpc->answered && rpc->worker != life &&
	       event->time - rpc->time < KT_UNITS_PER_SECOND;
}

static void turn_to(struct kt_story *story, struct kt_foreign event, struct kt_life *life)
{
	struct kt_rpc *rpc = &story->rpcs[event.id];
	uint32_t method = event.text ?:
				  kt_recording_name_of(story->recording, KT_NAME_METHOD, event.id);

	if (rpc->queue) {
		if (story->recording->has_stays && event.time - rpc->time <= KT_F_SEAM_UNITS)
			event.time = rpc->time;
		put(story, &event, KT_REQUEST_DEQUEUE, event.id, rpc->queue);
	} else if (goes_on(rpc, &event, life)) {
		reopen(story, rpc);
		put(story, &event, KT_REQUEST_RESUME, event.id, 0);
	} else {
		*rpc = (struct kt_rpc){ .open = true };
		put(story, &event, KT_REQUEST_BEGIN, event.id, method);
	}
	rpc->answered |= event.arg == KT_CL_RPC_RESPONSE;
	rpc->queue = 0;
	rpc->worker = life;
	life->rpc = event.id;
}

void kt_rpcs_change(struct kt_story *story, const struct kt_foreign *event)
{
	struct kt_life *life = kt_running(story, event);
	struct kt_rpc *rpc = rpc_of(story, event->id);

	if (!rpc)
		return;
	if (life->rpc && (life->rpc != event->id || life->queue_step == KT_F_ENQUEUE))
		turn_away(story, event, life);
	if (event->id && life->rpc != event->id && !rpc->held)
		turn_to(story, *event, life);
	else if (event->id)
		rpc->answered |= event->arg == KT_CL_RPC_RESPONSE;
	life->queue_step = 0;
}

/* As in KUtrace, a switch is a change of RPC too. The queue's reader may not wait for another. */
void kt_rpcs_switch_away(struct kt_story *story, const struct kt_foreign *cause)
{
	struct kt_life *life = kt_running(story, cause);

	if (life->queue_step != KT_F_ENQUEUE || !life->rpc)
		return;
	turn_away(story, cause, life);
	life->queue_step = 0;
}

/* Our event needs a CPU, and only its thread makes it matter which. */
static bool place_stay(const struct kt_story *story, const struct kt_rpc *rpc,
		       struct kt_foreign *stay)
{
	if (rpc->worker && rpc->worker->cpu != KT_NO_CPU) {
		stay->cpu = rpc->worker->cpu;
		return true;
	}
	for (stay->cpu = 0; stay->cpu < story->recording->session.basis.cpus; stay->cpu++)
		if (kt_running(story, stay))
			return true;
	return false;
}

void kt_rpcs_stay(struct kt_story *story, const struct kt_foreign *event)
{
	struct kt_rpc *rpc = event->id ? rpc_of(story, event->id) : NULL;
	struct kt_foreign stay = *event;

	if (!rpc)
		return;
	rpc->time = event->time;
	rpc->held = event->type == KT_F_STAY && place_stay(story, rpc, &stay);
	if (!rpc->held)
		return;
	if (rpc->worker && rpc->worker->rpc == event->id)
		rpc->worker->rpc = 0;
	enqueue(story, &stay, event->id, event->text ?: name_of_queue(story, event->arg));
}
