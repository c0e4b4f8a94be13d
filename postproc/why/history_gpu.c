// SPDX-License-Identifier: BSD-3-Clause
/* A sync often spins, so to the kernel it is user time. Only the GPU's markers tell of it. */
#include "postproc/why/history.h"

#define history_of(sink) container_of(sink, struct kt_history, gpu_sink)

static uint64_t from_zero(int64_t ns)
{
	return kt_max_ns(ns, 0);
}

static struct kt_life *life_of(struct kt_history *history, const struct kt_gpu_thread *thread)
{
	if (!thread || !thread->thread || !thread->thread->task.tid)
		return NULL;
	return kt_per_thread(history->lives, history->m, thread->thread);
}

static void add_sync(struct kt_history *history, struct kt_life *life, struct kt_gpu_sync sync)
{
	if (!life || !kt_history_cares(history, sync.start, sync.end))
		return;
	if (life->sync_count)
		sync.start = kt_later(sync.start, life->syncs[life->sync_count - 1].end);
	if (sync.start >= sync.end)
		return;
	if (kt_reserve(life->syncs, life->sync_room, life->sync_count + 1))
		life->syncs[life->sync_count++] = sync;
	else
		history->m->out_of_memory = true;
}

static void take_call(struct kt_gpu_sink *sink, const struct kt_gpu_call *call)
{
	struct kt_history *history = history_of(sink);
	struct kt_gpu_sync sync = { from_zero(call->enter_ns), from_zero(call->return_ns), NULL };

	history->call_start = sync.start;
	if (call->kind == KT_GPU_STREAM_SYNC || call->kind == KT_GPU_DEVICE_SYNC ||
	    call->kind == KT_GPU_EVENT_SYNC)
		add_sync(history, life_of(history, call->thread), sync);
}

/* It follows its call, and says more. */
static void take_wait(struct kt_gpu_sink *sink, const struct kt_gpu_wait *wait)
{
	struct kt_history *history = history_of(sink);
	struct kt_life *life = life_of(history, wait->thread);
	uint64_t end = from_zero(kt_min_ns(wait->run_end_ns, wait->return_ns));

	if (life && life->sync_count && life->syncs[life->sync_count - 1].end > history->call_start)
		life->sync_count--;
	add_sync(history, life, (struct kt_gpu_sync){ history->call_start, end, wait->stream });
}

static void take_run(struct kt_gpu_sink *sink, const struct kt_gpu_run *run)
{
	struct kt_history *history = history_of(sink);
	struct kt_device_runs *runs = kt_per_thread(history->streams, history->m, run->stream);
	struct kt_device_run kept = {
		.start = from_zero(run->start.ns),
		.end = from_zero(run->end.ns),
		.launched = from_zero(run->call.enter_ns),
		.launcher = run->call.thread ? run->call.thread->thread : NULL,
		.name = run->work ? run->work->name : NULL,
	};

	if (!runs || !kt_history_cares(history, kept.start, kept.end))
		return;
	if (runs->count)
		kept.start = kt_later(kept.start, runs->items[runs->count - 1].end);
	if (kept.start >= kept.end)
		return;
	if (kt_reserve(runs->items, runs->room, runs->count + 1))
		runs->items[runs->count++] = kept;
	else
		history->m->out_of_memory = true;
}

bool kt_history_add_gpu(struct kt_history *history)
{
	history->gpu_sink =
		(struct kt_gpu_sink){ .call = take_call, .wait = take_wait, .run = take_run };
	return !kt_gpu_play(history->gpu, &history->gpu_sink);
}
