// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/why/path.h"

#include "postproc/model/times.h"

/* A thread that the path has gone over to, back to @since. */
struct level {
	const struct kt_thread *thread;
	uint64_t since;
	uint64_t woke_at; /* the waits to follow end before this, which rules out a cycle */
	const struct kt_thread *waiter;
	struct kt_deed wait;
};

struct walk {
	const struct kt_history *history;
	struct kt_path_sink *sink;
	uint64_t now;
	uint64_t horizon; /* later wakeups are not followed */
	const char *queue;
	struct level *levels;
	size_t depth, room;
	bool out_of_memory;
};

static const struct kt_deed unknown = { .frame.kind = KT_USER, .cause = KT_CAUSE_UNKNOWN };

static struct level *top(const struct walk *walk)
{
	return &walk->levels[walk->depth - 1];
}

static void descend(struct walk *walk, struct level level)
{
	if (walk->depth)
		level.since = kt_later(level.since, top(walk)->since);
	if (kt_reserve(walk->levels, walk->room, walk->depth + 1))
		walk->levels[walk->depth++] = level;
	else
		walk->out_of_memory = true;
}

/* Gives the time back to @start to the thread of @level. */
static void charge(struct walk *walk, const struct level *level, uint64_t start,
		   const struct kt_deed *deed, const struct kt_thread *by)
{
	struct kt_stride stride = { level->thread, by,		*deed,
				    level->waiter, level->wait, walk->queue };

	start = kt_later(start, top(walk)->since);
	walk->out_of_memory |= !walk->sink->stride(walk->sink, start, walk->now, &stride);
	walk->now = start;
}

/* Where a device does the work, a thread that reports its end is no cause. */
static bool leads_to_waker(const struct kt_segment *segment)
{
	switch (segment->deed.cause) {
	case KT_CAUSE_DISK:
	case KT_CAUSE_SWAP:
	case KT_CAUSE_FAULT:
	case KT_CAUSE_RECLAIM:
	case KT_CAUSE_COMPACTION:
	case KT_CAUSE_GPU:
		return false;
	default:
		return segment->waker;
	}
}

/* A kernel thread that had nothing to do only relayed what the thread above it waited for. */
static bool is_relay(const struct walk *walk, const struct kt_deed *deed)
{
	return walk->depth > 1 && (top(walk)->thread->task.flags & KT_TASK_KTHREAD) &&
	       top(walk)->waiter == top(walk)[-1].thread && deed->blocked &&
	       top(walk)->wait.cause != KT_CAUSE_UNKNOWN &&
	       (deed->cause == KT_CAUSE_POLL || deed->cause == KT_CAUSE_UNKNOWN);
}

static void cross_turn(struct walk *walk, const struct kt_segment *segment, uint64_t start)
{
	const struct kt_turns *turns = &walk->history->cpus[segment->deed.cpu];
	size_t done = kt_ended_by(turns->items, turns->count, walk->now - 1);
	const struct kt_thread *holder = done < turns->count ? turns->items[done].thread : NULL;

	charge(walk, top(walk), done ? kt_later(start, turns->items[done - 1].end) : start,
	       &segment->deed, holder == top(walk)->thread ? NULL : holder);
}

/*
 * A child does its parent's work, for whoever waits for that. The last of its threads to exit
 * wakes the parent, but the one that made them all exit is the one that took the time.
 */
static void follow_child(struct walk *walk, const struct kt_segment *segment, uint64_t start)
{
	const struct kt_history *history = walk->history;
	const struct kt_thread *last = segment->waker;
	const struct kt_thread *ender =
		kt_map_get(&history->enders, &last->task.pid, sizeof(last->task.pid));
	uint64_t exit = ender ? history->lives.items[ender->index].exit : 0;
	struct level child = { last, start, segment->end, top(walk)->waiter, top(walk)->wait };

	if (ender && ender != last && start < exit && exit <= segment->end) {
		descend(walk,
			(struct level){ ender, start, segment->end, child.waiter, child.wait });
		child.since = exit;
	}
	descend(walk, child);
}

static void cross_segment(struct walk *walk, const struct kt_segment *segment, uint64_t start)
{
	const struct level *level = top(walk);
	bool follows = leads_to_waker(segment) && segment->woken < level->woke_at;

	if (follows && segment->deed.cause == KT_CAUSE_CHILD)
		follow_child(walk, segment, start);
	else if (follows)
		descend(walk, (struct level){ segment->waker, start, segment->woken, level->thread,
					      segment->deed });
	else if (is_relay(walk, &segment->deed))
		charge(walk, level - 1, start, &level->wait, NULL);
	else if (segment->deed.cause == KT_CAUSE_RUNNABLE && segment->deed.cpu != KT_NO_CPU)
		cross_turn(walk, segment, start);
	else
		charge(walk, level, start, &segment->deed, NULL);
}

/* While the stream is empty, the wait is for whoever launches its next work. */
static void cross_sync(struct walk *walk, const struct kt_gpu_sync *sync)
{
	const struct kt_history *history = walk->history;
	struct kt_device_runs runs = { 0 };
	struct kt_deed deed = { .frame.kind = KT_USER, .cause = KT_CAUSE_GPU };
	const struct level *level = top(walk);
	const struct kt_device_run *run;
	uint64_t start = sync->start;
	size_t done;

	if (sync->stream && sync->stream->index < history->streams.room)
		runs = history->streams.items[sync->stream->index];
	done = kt_ended_by(runs.items, runs.count, walk->now - 1);
	run = done < runs.count ? &runs.items[done] : NULL;
	if (done)
		start = kt_later(start, runs.items[done - 1].end);
	if (run && run->start < walk->now) {
		deed.text = run->name;
		start = kt_later(start, run->start);
	} else if (run && run->launcher && run->launcher != level->thread) {
		if (run->launched < walk->now) {
			start = kt_later(start, run->launched);
		} else if (run->launched < level->woke_at) {
			descend(walk, (struct level){ run->launcher, start, run->launched,
						      level->thread, deed });
			return;
		}
	}
	charge(walk, level, start, &deed, NULL);
}

static bool is_wait_for_cpu(const struct kt_segment *segment)
{
	return segment->deed.cause == KT_CAUSE_RUNNABLE ||
	       segment->deed.cause == KT_CAUSE_THROTTLED;
}

/* Goes some way back, or over to another thread. */
static void step(struct walk *walk)
{
	struct level *level = top(walk);
	const struct kt_history *history = walk->history;
	const struct kt_segment *segment = NULL;
	const struct kt_gpu_sync *sync = NULL;
	struct kt_life life = { 0 };
	uint64_t start = 0;
	size_t at;

	if (level->thread && level->thread->index < history->lives.room)
		life = history->lives.items[level->thread->index];
	if (life.parent && walk->now <= life.birth) {
		level->thread = life.parent;
		return;
	}
	at = kt_ended_by(life.segments, life.segment_count, walk->now - 1);
	if (at < life.segment_count && life.segments[at].start < walk->now)
		segment = &life.segments[at];
	start = segment ? segment->start : at ? life.segments[at - 1].end : 0;

	at = kt_ended_by(life.syncs, life.sync_count, walk->now - 1);
	if (at < life.sync_count && life.syncs[at].start < walk->now)
		sync = &life.syncs[at];
	else if (at)
		start = kt_later(start, life.syncs[at - 1].end);

	if (sync && sync->stream) {
		cross_sync(walk, sync);
	} else if (sync && !(segment && is_wait_for_cpu(segment))) {
		cross_sync(walk,
			   &(struct kt_gpu_sync){ kt_later(start, sync->start), sync->end, NULL });
	} else if (segment) {
		cross_segment(walk, segment, start);
	} else if (level->thread && level->thread->dead && level->thread->since < walk->now) {
		charge(walk, &(struct level){ 0 }, level->thread->since, &unknown, NULL);
	} else {
		charge(walk, level, life.birth < walk->now ? kt_later(start, life.birth) : start,
		       &unknown, NULL);
	}
}

static void walk_thread(struct walk *walk, const struct kt_thread *thread, uint64_t since)
{
	descend(walk, (struct level){ thread, since, .woke_at = walk->horizon });
	while (walk->depth && !walk->out_of_memory) {
		if (walk->now <= top(walk)->since)
			walk->depth--;
		else
			step(walk);
	}
}

/* A request's parts, the last to end first. Those before @first began after the walk's now. */
struct legs {
	const struct kt_interval **items;
	size_t first, count;
};

static int last_to_end_first(const void *left, const void *right)
{
	const struct kt_interval *a = *(const struct kt_interval *const *)left;
	const struct kt_interval *b = *(const struct kt_interval *const *)right;

	return kt_order(b->end, a->end) ?: kt_order(a, b);
}

static struct legs legs_of(const struct kt_history *history, uint64_t id)
{
	struct legs legs = { .items = calloc(history->leg_count + 1, sizeof(void *)) };

	for (size_t i = 0; legs.items && i < history->leg_count; i++)
		if (history->legs[i].id == id)
			legs.items[legs.count++] = &history->legs[i];
	kt_sort(legs.items, legs.count, last_to_end_first);
	return legs;
}

/* The part that is the last to end, of those that began before now. */
static const struct kt_interval *previous_leg(const struct walk *walk, struct legs *legs,
					      const struct kt_thread *thread)
{
	const struct kt_interval **items = legs->items, *best = NULL;
	size_t at = legs->first;

	for (; at < legs->count && items[at]->end >= walk->now; at++) {
		const struct kt_interval *leg = items[at];

		if (!kt_trace_may_visit(walk->history->trace, 1))
			return NULL;
		if (leg->start >= walk->now) {
			items[at] = items[legs->first++];
			continue;
		}
		/* Of those that go on side by side, the present thread's own wakeups lead the way. */
		if (leg->thread == thread)
			return leg;
		if (!best || leg->end > best->end)
			best = leg;
	}
	return best || at == legs->count ? best : items[at];
}

/* A request that lies in a queue waits for the thread that will take it out. */
static void walk_request(struct walk *walk, const struct kt_interval *request,
			 const struct kt_thread *thread)
{
	struct legs legs = legs_of(walk->history, request->id);

	walk->out_of_memory |= !legs.items;
	while (walk->now > request->start && !walk->out_of_memory) {
		const struct kt_interval *leg = previous_leg(walk, &legs, thread);
		uint64_t since = leg ? leg->end : 0;

		walk->queue = NULL;
		if (leg && leg->end >= walk->now) {
			since = leg->start;
			thread = leg->thread;
			if (leg->kind == KT_INTERVAL_QUEUED)
				walk->queue = leg->label;
			if (walk->queue && (leg->flags & KT_INTERVAL_UNFINISHED))
				thread = NULL;
		}
		walk_thread(walk, thread, kt_later(since, request->start));
	}
	free(legs.items);
}

bool kt_path_walk(const struct kt_history *history, const struct kt_interval *interval,
		  const struct kt_thread *thread, struct kt_path_sink *sink)
{
	struct walk walk = { history, sink, .now = interval->end,
			     .horizon = interval->flags & KT_INTERVAL_STUCK ? interval->end :
									      UINT64_MAX };

	if (interval->kind == KT_INTERVAL_REQUEST)
		walk_request(&walk, interval, thread);
	else
		walk_thread(&walk, thread, interval->start);
	free(walk.levels);
	return !walk.out_of_memory;
}
