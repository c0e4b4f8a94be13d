// SPDX-License-Identifier: BSD-3-Clause
/* Keeps one account of each collective, and gives it the times of the launch that carries it. */
#include "postproc/gpu/model.h"

/* Past this many in open groups, they go without times. */
#define MAX_HELD 65536

struct kt_held {
	struct kt_held *next;
	struct kt_marker marker;
	int64_t launched_ns;
};

struct settling {
	struct kt_model *model;
	struct kt_marker last; /* with no words before the first */
};

/* Zero for two accounts of the same call. */
static int compare_identity(const struct kt_marker *left, const struct kt_marker *right)
{
	const struct kt_collective_record *a = &left->collective, *b = &right->collective;
	const uint64_t keys[][2] = {
		{ left->process, right->process },
		{ a->enter_ns, b->enter_ns },
		{ a->tid, b->tid },
		{ a->communicator, b->communicator },
		{ a->member, b->member },
		{ a->head.kind, b->head.kind },
		{ a->peer, b->peer },
		{ a->sequence, b->sequence },
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (keys[i][0] != keys[i][1])
			return kt_order(keys[i][0], keys[i][1]);
	return 0;
}

static int compare_accounts(const void *left, const void *right)
{
	const struct kt_marker *a = left, *b = right;
	int order = compare_identity(a, b);

	if (!order)
		order = kt_order(a->head.flags & KT_COLLECTIVE_UNFINISHED,
				 b->head.flags & KT_COLLECTIVE_UNFINISHED);
	return order ?:
		       kt_order((int64_t)b->collective.return_ns, (int64_t)a->collective.return_ns);
}

void kt_collectives_start(struct kt_model *model)
{
	model->collectives =
		(struct kt_spool){ sizeof(struct kt_marker), .compare = compare_accounts };
}

static void settle(void *context, const void *item)
{
	const struct kt_marker *marker = item;
	struct settling *settling = context;

	if (settling->last.head.words && !compare_identity(&settling->last, marker))
		return;
	settling->last = *marker;
	if (marker->collective.call)
		kt_spool_add(&settling->model->work, marker);
	else
		kt_collective_keep(settling->model, marker, NULL, NULL);
}

bool kt_collectives_settle(struct kt_model *model)
{
	return kt_spool_drain(&model->collectives, settle, &(struct settling){ .model = model });
}

static struct kt_gpu_collective describe(const struct kt_collective_record *record)
{
	return (struct kt_gpu_collective){
		.communicator = record->communicator,
		.sequence = record->sequence,
		.bytes = record->bytes,
		.enter_ns = (int64_t)record->enter_ns,
		.return_ns = kt_max_ns((int64_t)record->return_ns, (int64_t)record->enter_ns),
		.member = record->member,
		.members = record->members,
		.peer = record->peer,
		.kind = record->head.kind,
		.flags = record->head.flags,
	};
}

static void add_run(struct kt_gpu_collective *collective, const struct kt_gpu_run *run)
{
	collective->timed = !(run->flags & KT_RUN_GROUP);
	collective->stream = run->stream;
	collective->run_flags = run->flags | KT_RUN_FIRST;
	collective->start = run->start;
	collective->end = run->end;
}

static void keep(struct kt_model *model, const struct kt_marker *marker,
		 struct kt_gpu_collective kept)
{
	int64_t last_ns = kept.run_flags ? kt_max_ns(kept.end.ns, kept.return_ns) : kept.return_ns;

	if (!kt_model_touches_window(model, kept.enter_ns, last_ns))
		return;
	/* Every play must find the same threads, in the same order, whatever its sink takes. */
	kept.thread =
		kt_model_thread(model, marker->process, marker->collective.tid, kept.enter_ns);
	if (!kept.thread || !model->sink->collective)
		return;
	kept.name = kt_model_text(model, marker->process, marker->head.name) ?: "collective";
	kt_spool_add(&model->notices, &(struct kt_notice){ .ns = kept.enter_ns,
							   .type = KT_GPU_COLLECTIVE,
							   .collective = kept });
}

static bool hold(struct kt_model *model, const struct kt_marker *marker,
		 const struct kt_gpu_call *launch)
{
	struct kt_model_stream *stream = kt_stream_state(launch->stream);
	struct kt_held *held = model->held_count < MAX_HELD ? malloc(sizeof(*held)) : NULL;

	if (!held)
		return false;
	*held = (struct kt_held){ stream->held, *marker, launch->return_ns };
	stream->held = held;
	model->held_count++;
	return true;
}

void kt_collective_keep(struct kt_model *model, const struct kt_marker *marker,
			const struct kt_gpu_call *launch, const struct kt_gpu_run *run)
{
	struct kt_gpu_collective kept = describe(&marker->collective);

	if (launch && launch->stream && !run && hold(model, marker, launch))
		return;
	if (launch) {
		kept.stream = launch->stream;
		kept.launched_ns = launch->thread ? launch->return_ns : kept.return_ns;
	}
	if (run && run->launches)
		add_run(&kept, run);
	keep(model, marker, kept);
}

static struct kt_held *oldest_first(struct kt_held *latest)
{
	struct kt_held *oldest = NULL;

	for (struct kt_held *next; latest; latest = next) {
		next = latest->next;
		latest->next = oldest;
		oldest = latest;
	}
	return oldest;
}

void kt_collectives_release(struct kt_model *model, struct kt_model_stream *stream,
			    const struct kt_gpu_run *group)
{
	for (struct kt_held *held = oldest_first(stream->held), *next; held; held = next) {
		struct kt_gpu_collective kept = describe(&held->marker.collective);

		if (group) {
			kept.launched_ns = held->launched_ns;
			add_run(&kept, group);
			keep(model, &held->marker, kept);
		}
		next = held->next;
		free(held);
		model->held_count--;
	}
	stream->held = NULL;
}
