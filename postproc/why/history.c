// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/why/history.h"

#include "base/message.h"
#include "postproc/model/times.h"

/* Shorter spans of running are kept as one segment, with no name. */
#define LEAST_NAMED_NS 20000

#define history_of(pointer, member) container_of(pointer, struct kt_history, member)

bool kt_history_cares(const struct kt_history *history, uint64_t start, uint64_t end)
{
	size_t next = kt_ended_by(history->windows, history->window_count, start);

	return next < history->window_count && history->windows[next].start < end;
}

static struct kt_life *life_of(struct kt_history *history, const struct kt_thread *thread)
{
	if (!thread || !thread->task.tid)
		return NULL;
	return kt_per_thread(history->lives, history->m, thread);
}

static struct kt_segment *add_segment(struct kt_history *history, struct kt_life *life)
{
	life->may_grow = false;
	if (kt_reserve(life->segments, life->segment_room, life->segment_count + 1))
		return &life->segments[life->segment_count++];
	history->m->out_of_memory = true;
	return NULL;
}

static bool is_timeout(const struct kt_deed *deed)
{
	return deed->waker_kind == KT_WAKER_TIMER && kt_is_call(deed->frame.kind);
}

static bool repeats(const struct kt_segment *wait, const struct kt_segment *earlier)
{
	return wait->deed.frame.kind == earlier->deed.frame.kind &&
	       wait->deed.frame.id == earlier->deed.frame.id;
}

/* Gives the end of the wait @last to the tries before it, as far back as they were mere retries. */
static void join_tries(const struct kt_segment *first, struct kt_segment *last)
{
	uint64_t worked_ns = 0;

	for (struct kt_segment *each = last; each-- > first && each->end == each[1].start;) {
		if (each->deed.cause == KT_CAUSE_UNKNOWN)
			return;
		if (!each->deed.blocked) {
			if (each->deed.cause == KT_CAUSE_RUNNING)
				worked_ns += each->end - each->start;
			continue;
		}
		if (worked_ns > each->end - each->start ||
		    (each->deed.cause != KT_CAUSE_SLEEP && each->deed.cause != last->deed.cause))
			return;
		each->waker = last->waker;
		each->woken = last->woken;
		each->deed = last->deed;
		worked_ns = 0;
	}
}

/* A loop that polls with a timeout, or waits so for a condition, waits for what ends it at last. */
static void note_try(struct kt_life *life, struct kt_segment *wait)
{
	struct kt_segment *first = life->first_try ? &life->segments[life->first_try - 1] : NULL;
	bool again = first && repeats(wait, first);

	if (is_timeout(&wait->deed)) {
		life->first_try = again ? life->first_try : life->segment_count;
		return;
	}
	if (again && wait->deed.waker_kind != KT_WAKER_NONE && wait->deed.cause != KT_CAUSE_SLEEP)
		join_tries(first, wait);
	life->first_try = 0;
}

static bool call_has(const struct kt_trace *trace, const struct kt_frame *frame, const char *word)
{
	char label[KT_LABEL_BYTES];

	return kt_is_call(frame->kind) &&
	       strstr(kt_trace_label(trace, frame->kind, frame->id, label), word);
}

/* After this call, a thread may wait for an answer that it had not asked for before. */
static bool may_ask(const struct kt_trace *trace, const struct kt_span *span)
{
	const struct kt_frame call = { span->id, .kind = span->kind };

	return call_has(trace, &call, "write") || call_has(trace, &call, "send") ||
	       call_has(trace, &call, "connect") || call_has(trace, &call, "io_");
}

/* Whoever kills a thread that hangs is not what it hung on. */
static bool is_cut_short(const struct kt_trace *trace, const struct kt_wait *wait)
{
	if (!call_has(trace, &wait->waker.frame, "kill") &&
	    !call_has(trace, &wait->waker.frame, "send_signal"))
		return false;
	return wait->cause != KT_CAUSE_UNKNOWN && !call_has(trace, &wait->frame, "sig") &&
	       !call_has(trace, &wait->frame, "pause");
}

static void take_wait(struct kt_wait_sink *sink, const struct kt_wait *wait)
{
	struct kt_history *history = history_of(sink, wait_sink);
	struct kt_life *life = life_of(history, wait->span->thread);
	struct kt_segment *segment = life ? add_segment(history, life) : NULL;
	bool blocked = wait->span->kind == KT_BLOCKED;

	if (!segment)
		return;
	*segment = (struct kt_segment){
		.start = wait->start,
		.end = wait->end,
		.waker = wait->waker.thread,
		.woken = wait->end,
		.deed = { .frame.kind = KT_USER,
			  .cause = wait->cause,
			  .blocked = blocked,
			  .cpu = wait->cpu },
	};
	if (!blocked)
		return;
	segment->deed.frame = (struct kt_frame){ wait->frame.id, .kind = wait->frame.kind };
	segment->deed.waker_kind = wait->waker.kind;
	segment->deed.unfinished = wait->span->flags & KT_SPAN_UNFINISHED;
	if (segment->waker && is_cut_short(history->trace, wait)) {
		segment->waker = NULL;
		segment->deed.signalled = true;
	}
	if (wait->waker.kind == KT_WAKER_INTERRUPT)
		segment->deed.waker_frame =
			(struct kt_frame){ wait->waker.frame.id, .kind = wait->waker.frame.kind };
	note_try(life, segment);
}

static void add_time_on_cpu(struct kt_history *history, struct kt_life *life,
			    const struct kt_span *span, uint64_t start, uint64_t end)
{
	enum kt_cause cause = kt_cause_on_cpu(span);
	bool plain = cause == KT_CAUSE_RUNNING &&
		     (span->kind == KT_USER || span->end - span->start < LEAST_NAMED_NS);
	struct kt_segment *segment;

	if (plain && life->may_grow && start != life->lock_event &&
	    life->segments[life->segment_count - 1].end == start) {
		life->segments[life->segment_count - 1].end = end;
		return;
	}
	segment = add_segment(history, life);
	if (!segment)
		return;
	*segment = (struct kt_segment){ start, end, .deed.frame.kind = KT_USER };
	segment->deed.cause = cause == KT_CAUSE_FAULT && life->swapping ? KT_CAUSE_SWAP : cause;
	if (!plain)
		segment->deed.frame = (struct kt_frame){ span->id, .kind = span->kind };
	life->may_grow = plain;
}

static void take_time_on_cpu(struct kt_history *history, const struct kt_span *span)
{
	struct kt_life *life = life_of(history, span->thread);
	uint64_t start = span->start;

	if (!life)
		return;
	if (life->first_try && may_ask(history->trace, span))
		life->first_try = 0;
	if (start < life->lock_event && life->lock_event < span->end) {
		add_time_on_cpu(history, life, span, start, life->lock_event);
		start = life->lock_event;
	}
	add_time_on_cpu(history, life, span, start, span->end);
}

static void take_turn(struct kt_history *history, const struct kt_span *span)
{
	struct kt_thread *thread = span->thread && span->thread->task.tid ? span->thread : NULL;
	struct kt_turns *turns = &history->cpus[span->cpu];

	if (turns->count && turns->items[turns->count - 1].thread == thread)
		turns->items[turns->count - 1].end = span->end;
	else if (kt_reserve(turns->items, turns->room, turns->count + 1))
		turns->items[turns->count++] = (struct kt_tenure){ span->end, thread };
	else
		history->m->out_of_memory = true;
}

static void take_span(struct kt_sink *sink, const struct kt_span *span)
{
	struct kt_history *history = history_of(sink, sink);

	if (!kt_history_cares(history, span->start, span->end))
		return;
	if (span->cpu == KT_NO_CPU) {
		kt_waits_span(history->waits, span);
	} else {
		take_turn(history, span);
		take_time_on_cpu(history, span);
	}
}

static bool is_inside_a_window(const struct kt_history *history, const struct kt_span *span)
{
	size_t next = kt_ended_by(history->windows, history->window_count, span->start);

	return next < history->window_count && history->windows[next].start <= span->start &&
	       span->end <= history->windows[next].end;
}

/* Takes the time from where @piece ended until @end. */
static void take_piece(struct kt_history *history, struct kt_span *piece, uint64_t end,
		       enum kt_kind kind, uint32_t id)
{
	piece->start = piece->end;
	piece->end = end;
	piece->kind = kind;
	piece->id = id;
	if (piece->start < end)
		take_span(&history->sink, piece);
}

/* Short calls would join the user time around them in one segment, so they go with that. */
static void take_trips(struct kt_sink *sink, const struct kt_span *stretch,
		       const struct kt_trip *trips, uint32_t count)
{
	struct kt_history *history = history_of(sink, sink);
	struct kt_span piece = *stretch;
	struct kt_life *life;
	bool is_inside;

	if (!kt_history_cares(history, stretch->start, stretch->end))
		return;
	life = life_of(history, stretch->thread);
	is_inside = is_inside_a_window(history, stretch);
	piece.end = stretch->start;
	for (const struct kt_trip *trip = trips; life && trip < trips + count; trip++) {
		bool is_fault = trip->call == KT_TRIP_FAULT;

		if (is_inside && !is_fault && !life->first_try &&
		    trip->end - trip->start < LEAST_NAMED_NS)
			continue;
		life->swapping &= !is_fault;
		take_piece(history, &piece, trip->start, KT_USER, 0);
		take_piece(history, &piece, trip->end, is_fault ? KT_TRAP : KT_CALL,
			   is_fault ? KT_TRAP_PAGE_FAULT : trip->call);
	}
	take_piece(history, &piece, stretch->end, KT_USER, 0);
}

static void note_birth(struct kt_history *history, const struct kt_event *event,
		       const struct kt_thread *parent)
{
	/* The span builder is about to add the child, as its next thread. */
	struct kt_thread child = { .task.tid = 1, .index = history->m->thread_count };
	struct kt_life *life = life_of(history, &child);

	if (!life)
		return;
	life->parent = parent && parent->task.tid ? parent : NULL;
	life->birth = event->time;
}

static void note_exit(struct kt_history *history, const struct kt_event *event,
		      struct kt_thread *thread)
{
	struct kt_life *life = life_of(history, thread);
	const struct kt_frame *call;
	char label[KT_LABEL_BYTES];
	void **ender;

	if (!life || life->exit || !kt_history_cares(history, event->time, event->time + 1))
		return;
	life->exit = event->time;
	call = &thread->stack.frames[0];
	if (!thread->stack.depth || !kt_is_call(call->kind) ||
	    strcmp(kt_trace_label(history->trace, call->kind, call->id, label), "exit_group") != 0)
		return;
	ender = kt_map_slot(&history->enders, &thread->task.pid, sizeof(thread->task.pid));
	if (ender)
		*ender = thread;
	else
		history->m->out_of_memory = true;
}

static void take_event(struct kt_sink *sink, const struct kt_event *event, struct kt_thread *thread)
{
	struct kt_history *history = history_of(sink, sink);
	struct kt_life *life;

	kt_waits_event(history->waits, event, thread);
	if (event->type == KT_POINT) {
		kt_intervals_event(history->intervals, event, thread);
		life = event->id == KT_EV_LOCK ? life_of(history, thread) : NULL;
		if (life)
			life->lock_event = event->time;
	} else if (event->type == KT_ENTER &&
		   (event->kind == KT_SWAPIN || event->kind == KT_TRAP)) {
		life = life_of(history, thread);
		if (life && !(event->flags & KT_EVENT_NMI))
			life->swapping = event->kind == KT_SWAPIN;
	} else if (event->type == KT_WAKEUP && !(event->arg & KT_WAKEUP_LEVEL_MASK)) {
		life = life_of(history, thread);
		if (life)
			life->first_try = 0;
	} else if (event->type == KT_TASK && event->id == KT_TASK_BIRTH) {
		note_birth(history, event, thread);
	} else if (event->type == KT_TASK && event->id == KT_TASK_EXIT) {
		note_exit(history, event, thread);
	}
}

/* Time spent running while a lock is awaited is spinning. */
static void name_lock(struct kt_history *history, const struct kt_interval *wait)
{
	struct kt_life *life = life_of(history, wait->thread);

	for (size_t i = life ? life->segment_count : 0;
	     i-- && life->segments[i].end > wait->start;) {
		struct kt_deed *deed = &life->segments[i].deed;

		if (deed->cause != KT_CAUSE_RUNNING && !deed->blocked)
			continue;
		deed->text = wait->label;
		if (!deed->blocked)
			deed->cause = KT_CAUSE_LOCK;
		life->may_grow = false;
	}
}

static bool is_leg(const struct kt_history *history, const struct kt_interval *interval)
{
	if (interval->kind != KT_INTERVAL_WORK && interval->kind != KT_INTERVAL_QUEUED)
		return false;
	for (size_t i = 0; i < history->asked_count; i++)
		if (history->asked[i].id == interval->id)
			return true;
	return false;
}

static void take_interval(struct kt_interval_sink *sink, const struct kt_interval *interval)
{
	struct kt_history *history = history_of(sink, interval_sink);

	if (!kt_history_cares(history, interval->start, interval->end))
		return;
	if (interval->kind == KT_INTERVAL_LOCK_WAIT)
		name_lock(history, interval);
	if (!is_leg(history, interval))
		return;
	if (kt_reserve(history->legs, history->leg_room, history->leg_count + 1))
		history->legs[history->leg_count++] = *interval;
	else
		history->m->out_of_memory = true;
}

static int compare_windows(const void *left, const void *right)
{
	const struct kt_window *a = left, *b = right;

	return kt_order(a->start, b->start);
}

static bool set_windows(struct kt_history *history, const struct kt_interval *intervals,
			size_t count)
{
	struct kt_window *windows = calloc(count + 1, sizeof(*windows));
	size_t kept = 0;

	if (!windows)
		return false;
	for (size_t i = 0; i < count; i++)
		windows[i] = (struct kt_window){ intervals[i].start, intervals[i].end };
	qsort(windows, count, sizeof(*windows), compare_windows);
	for (size_t i = 0; i < count; i++) {
		if (kept && windows[i].start <= windows[kept - 1].end)
			windows[kept - 1].end = kt_later(windows[kept - 1].end, windows[i].end);
		else
			windows[kept++] = windows[i];
	}
	history->windows = windows;
	history->window_count = kept;
	return true;
}

bool kt_history_make(struct kt_history *history, const struct kt_trace *trace,
		     const struct kt_interval *intervals, size_t count)
{
	*history = (struct kt_history){
		.trace = kt_trace_reopen(trace),
		.sink = { .span = take_span, .event = take_event, .trips = take_trips },
		.wait_sink = { take_wait, .no_holders = true },
		.asked = intervals,
		.asked_count = count,
		.interval_sink.interval = take_interval,
	};
	if (!history->trace)
		return false;
	history->m = kt_trace_machine(history->trace);
	history->waits = kt_waits_new(history->trace, &history->wait_sink);
	history->intervals = kt_intervals_new(history->trace, &history->interval_sink);
	history->gpu = kt_gpu_new(history->trace);
	history->cpus = calloc(history->m->cpu_count + 1, sizeof(*history->cpus));
	if (!history->cpus || !history->waits || !history->intervals || !history->gpu ||
	    !set_windows(history, intervals, count)) {
		kt_say("out of memory");
		return false;
	}
	if (kt_trace_play(history->trace, &history->sink))
		return false;
	kt_intervals_finish(history->intervals);
	return kt_history_add_gpu(history);
}

void kt_history_free(struct kt_history *history)
{
	for (size_t i = 0; i < history->lives.room; i++) {
		free(history->lives.items[i].segments);
		free(history->lives.items[i].syncs);
	}
	for (size_t i = 0; i < history->streams.room; i++)
		free(history->streams.items[i].items);
	for (size_t i = 0; history->cpus && i < history->m->cpu_count; i++)
		free(history->cpus[i].items);
	free(history->cpus);
	free(history->lives.items);
	free(history->streams.items);
	kt_map_clear(&history->enders, NULL);
	free(history->legs);
	free(history->windows);
	kt_gpu_free(history->gpu);
	kt_intervals_free(history->intervals);
	kt_waits_free(history->waits);
	kt_trace_close(history->trace);
}
