// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/html/work_tracks.h"

#include <inttypes.h>

#include "base/spool.h"
#include "base/text.h"
#include "postproc/html/texts.h"

#define REQUEST_LANES 256
#define MOST_NAMES 16384
#define MOST_QUEUES_AND_LOCKS 4096
#define TITLE_BYTES 96

/* Beside KT_INTERVAL_*: it stands for the moment when a request left its queue. */
#define LEFT_QUEUE (1U << 31)

/* A queue's first lane has its depth, and a lock's has its holder. Those who wait come below. */
struct place {
	struct kt_track track;
	bool is_lock;
	char title[TITLE_BYTES];
};

/* The last request of a lane. It is drawn as its phases, and as itself between them. */
struct request {
	struct kt_interval whole;
	uint64_t drawn_until;
};

struct kt_work_tracks {
	struct kt_trace *trace;
	struct kt_pyramid_output *output;
	uint64_t begin;
	struct kt_spool spool;
	struct kt_texts names;
	struct kt_track *threads;
	size_t thread_count;
	struct kt_track requests;
	struct request lanes[REQUEST_LANES];
	uint64_t requests_until;
	struct kt_map places_by_key;
	struct place *places[MOST_QUEUES_AND_LOCKS];
	size_t place_count;
	uint64_t hidden;
};

static const struct kt_track empty_track = {
	.lanes = { .gap = KT_CATEGORY_BLANK, .small_tiles = true },
};

/* A request comes before its phases, and an outer interval before an inner one. */
static int by_start(const void *a, const void *b)
{
	const struct kt_interval *x = a, *y = b;

	return kt_order(x->start, y->start)							?:
		       kt_order(y->flags & LEFT_QUEUE, x->flags & LEFT_QUEUE)			?:
		       kt_order(y->kind == KT_INTERVAL_REQUEST, x->kind == KT_INTERVAL_REQUEST) ?:
		       kt_order(y->end, x->end);
}

struct kt_work_tracks *kt_work_tracks_new(struct kt_trace *trace, struct kt_pyramid_output *output)
{
	struct kt_work_tracks *work = calloc(1, sizeof(*work));

	if (!work)
		return NULL;
	work->trace = trace;
	work->output = output;
	work->begin = kt_trace_info(trace)->begin_ns;
	work->spool.item_bytes = sizeof(struct kt_interval);
	work->spool.compare = by_start;
	work->requests = empty_track;
	return work;
}

void kt_work_tracks_add(struct kt_work_tracks *work, const struct kt_interval *interval)
{
	struct kt_interval exit = *interval;

	if (interval->end <= interval->start)
		return;
	kt_spool_add(&work->spool, interval);
	if (interval->kind != KT_INTERVAL_QUEUED)
		return;
	exit.start = exit.end;
	exit.flags |= LEFT_QUEUE;
	kt_spool_add(&work->spool, &exit);
}

const char *kt_work_tracks_name(const struct kt_work_tracks *work, uint32_t id)
{
	return id == KT_NO_ID ? "(one of too many names)" : id ? work->names.items[id - 1] : "";
}

static struct kt_label label_of(struct kt_work_tracks *work, const struct kt_interval *interval)
{
	bool *out_of_memory = &work->output->tiles.out_of_memory;
	struct kt_label label = {
		.kind = interval->kind,
		.category = kt_category_of_interval(interval->kind),
	};

	if (work->names.count < MOST_NAMES || !interval->label)
		label.id = kt_texts_number(&work->names, interval->label, out_of_memory);
	else
		label.id = kt_texts_find(&work->names, interval->label) ?: KT_NO_ID;
	if (interval->flags & KT_INTERVAL_UNFINISHED)
		label.flags |= KT_SPAN_UNFINISHED;
	if (interval->flags & KT_INTERVAL_UNBEGUN)
		label.flags |= KT_LABEL_UNBEGUN;
	return label;
}

/* Once memory has run out, the result has no label, and kt_track_put() refuses it. */
static struct kt_item span_of(struct kt_work_tracks *work, const struct kt_interval *interval,
			      unsigned int flags)
{
	struct kt_label label = label_of(work, interval);
	struct kt_item span = {
		.start_ns = interval->start - work->begin,
		.end_ns = interval->end - work->begin,
		.who = kt_who_is(interval->thread),
	};

	label.flags |= flags;
	kt_pyramid_label(work->output, label, &span);
	return span;
}

/* The first span of an interval has the facts of the whole. */
static void put_first(struct kt_work_tracks *work, struct kt_track *track, size_t index,
		      const struct kt_interval *part, const struct kt_interval *interval)
{
	struct kt_item span = span_of(work, part, KT_SPAN_FIRST);
	struct kt_item whole = part == interval ? span : span_of(work, interval, KT_SPAN_FIRST);
	struct kt_searchable hit = { whole.start_ns, whole.end_ns, whole.what, 0 };
	struct kt_lane *lane = kt_track_put(track, index, work->output, &span);
	bool has_holder = interval->kind == KT_INTERVAL_LOCK_WAIT;

	if (!lane)
		return;
	kt_pyramid_add_detail(&lane->pyramid, whole.what - KT_ITEM_SPAN);
	kt_pyramid_add_detail(&lane->pyramid, whole.end_ns - span.end_ns);
	kt_pyramid_add_detail(&lane->pyramid, (uint32_t)interval->id);
	kt_pyramid_add_detail(&lane->pyramid, interval->id >> 32);
	kt_pyramid_add_detail(&lane->pyramid,
			      kt_who_is(has_holder ? interval->holder : interval->opener));
	if (part == interval)
		kt_search_add(work->output->search, &lane->pyramid.search_row, &hit);
	else
		kt_search_add_moved(work->output->search, &lane->pyramid.search_row, &hit,
				    span.start_ns);
}

/* It is counted, and a search still finds it. */
static void hide(struct kt_work_tracks *work, struct kt_track *track,
		 const struct kt_interval *interval)
{
	struct kt_item span = span_of(work, interval, KT_SPAN_FIRST);
	struct kt_searchable hit = { span.start_ns, span.end_ns, span.what, 0 };

	work->hidden++;
	if (track && track->lanes.count && !work->output->tiles.out_of_memory)
		kt_search_add_moved(work->output->search, &track->lanes.items->pyramid.search_row,
				    &hit, KT_NOT_DRAWN);
}

static void put_in_free_lane(struct kt_work_tracks *work, struct kt_track *track, size_t lane,
			     const struct kt_interval *interval)
{
	const struct kt_lanes *lanes = &track->lanes;

	while (lane < lanes->count && lanes->items[lane].end_ns > interval->start - work->begin)
		lane++;
	if (lane < KT_MAX_LANES)
		put_first(work, track, lane, interval, interval);
	else
		hide(work, track, interval);
}

static void add_to_thread(struct kt_work_tracks *work, const struct kt_thread *thread,
			  const struct kt_interval *interval)
{
	struct kt_track *track = kt_who_is(thread) ? &work->threads[thread->index] : NULL;

	if (!track) {
		hide(work, NULL, interval);
		return;
	}
	if (!track->lanes.count || track->lanes.items->end_ns <= interval->start - work->begin)
		track->busy_ns += interval->end - interval->start;
	put_in_free_lane(work, track, 0, interval);
}

static void draw_request_until(struct kt_work_tracks *work, size_t lane,
			       const struct kt_interval *phase, uint64_t end)
{
	struct request *request = &work->lanes[lane];
	struct kt_interval part = phase ? *phase : request->whole;
	struct kt_item span;

	part.start = request->drawn_until;
	part.end = end < request->whole.end ? end : request->whole.end;
	if (part.start >= part.end)
		return;
	if (!phase)
		part.thread = NULL;
	request->drawn_until = part.end;
	if (part.start == request->whole.start) {
		put_first(work, &work->requests, lane, &part, &request->whole);
		return;
	}
	span = span_of(work, &part, 0);
	kt_track_put(&work->requests, lane, work->output, &span);
}

static void add_request(struct kt_work_tracks *work, const struct kt_interval *whole)
{
	size_t lane = 0;

	if (whole->end > work->requests_until) {
		work->requests.busy_ns += whole->end - kt_later(whole->start, work->requests_until);
		work->requests_until = whole->end;
	}
	while (lane < REQUEST_LANES && work->lanes[lane].whole.end > whole->start)
		lane++;
	if (lane == REQUEST_LANES) {
		hide(work, &work->requests, whole);
		return;
	}
	kt_lanes_at(&work->requests.lanes, work->output, lane);
	draw_request_until(work, lane, NULL, UINT64_MAX);
	work->lanes[lane] = (struct request){ *whole, whole->start };
}

static void add_phase(struct kt_work_tracks *work, const struct kt_interval *phase)
{
	for (size_t lane = 0; lane < work->requests.lanes.count; lane++) {
		const struct kt_interval *whole = &work->lanes[lane].whole;

		if (whole->id == phase->id && whole->end > phase->start) {
			draw_request_until(work, lane, NULL, phase->start);
			draw_request_until(work, lane, phase, phase->end);
			return;
		}
	}
}

static void name_place(struct place *place, const struct kt_interval *interval)
{
	const char *label = interval->label ?: "";

	if (!place->is_lock || label[0])
		snprintf(place->title, sizeof(place->title), "%s", label[0] ? label : "unnamed");
	else
		snprintf(place->title, sizeof(place->title), "0x%" PRIx64, interval->id);
}

/* A queue goes by its name, and a lock by its process and address. NULL if there are too many. */
static struct place *place_of(struct kt_work_tracks *work, const struct kt_interval *interval)
{
	bool is_lock = interval->kind != KT_INTERVAL_QUEUED;
	uint64_t key[] = { is_lock, is_lock ? interval->id : (uintptr_t)interval->label,
			   is_lock && interval->thread ? interval->thread->task.pid : 0 };
	struct place *place = kt_map_get(&work->places_by_key, key, sizeof(key));
	void **slot;

	if (place || work->place_count == MOST_QUEUES_AND_LOCKS)
		return place;
	slot = kt_map_slot(&work->places_by_key, key, sizeof(key));
	place = slot ? malloc(sizeof(*place)) : NULL;
	if (!place) {
		work->output->tiles.out_of_memory = true;
		return NULL;
	}
	*place = (struct place){ .track = empty_track, .is_lock = is_lock };
	if (!is_lock)
		place->track.gauge = KT_CATEGORY_DEPTH;
	name_place(place, interval);
	*slot = work->places[work->place_count++] = place;
	return place;
}

static void add_to_queue(struct kt_work_tracks *work, const struct kt_interval *interval)
{
	struct place *queue = place_of(work, interval);
	bool leaves = interval->flags & LEFT_QUEUE;

	if (queue)
		kt_track_set(&queue->track, work->output, interval->start - work->begin,
			     leaves ? queue->track.value - 1 : queue->track.value + 1);
	if (leaves)
		return;
	add_phase(work, interval);
	if (queue)
		put_in_free_lane(work, &queue->track, 1, interval);
	else
		hide(work, NULL, interval);
}

static void add_to_lock(struct kt_work_tracks *work, const struct kt_interval *interval)
{
	struct place *lock = place_of(work, interval);
	bool waits = interval->kind == KT_INTERVAL_LOCK_WAIT;

	if (!lock) {
		hide(work, NULL, interval);
		return;
	}
	if (waits)
		lock->track.busy_ns += interval->end - interval->start;
	put_in_free_lane(work, &lock->track, waits, interval);
}

static void lay_out(void *context, const void *item)
{
	const struct kt_interval *interval = item;
	struct kt_work_tracks *work = context;

	switch (interval->kind) {
	case KT_INTERVAL_MARKED:
		add_to_thread(work, interval->opener ?: interval->thread, interval);
		break;
	case KT_INTERVAL_REQUEST:
		add_request(work, interval);
		break;
	case KT_INTERVAL_WORK:
		add_phase(work, interval);
		add_to_thread(work, interval->thread, interval);
		break;
	case KT_INTERVAL_QUEUED:
		add_to_queue(work, interval);
		break;
	case KT_INTERVAL_LOCK_WAIT:
	case KT_INTERVAL_LOCK_HELD:
		add_to_lock(work, interval);
		break;
	}
}

bool kt_work_tracks_finish(struct kt_work_tracks *work, uint64_t end_ns)
{
	size_t thread_count = kt_trace_machine(work->trace)->thread_count;

	work->threads = reallocarray(NULL, thread_count + 1, sizeof(*work->threads));
	if (!work->threads) {
		work->output->tiles.out_of_memory = true;
		return true;
	}
	while (work->thread_count < thread_count)
		work->threads[work->thread_count++] = empty_track;
	if (!kt_spool_drain(&work->spool, lay_out, work))
		return false;

	for (size_t lane = 0; lane < REQUEST_LANES; lane++)
		draw_request_until(work, lane, NULL, UINT64_MAX);
	kt_track_finish(&work->requests, work->output, end_ns);
	for (size_t i = 0; i < work->place_count; i++)
		kt_track_finish(&work->places[i]->track, work->output, end_ns);
	for (size_t i = 0; i < thread_count; i++)
		kt_track_finish(&work->threads[i], work->output, end_ns);
	if (work->hidden)
		kt_trace_add_note(
			work->trace,
			"%s intervals, requests or waits in a queue or for a lock have no row of their own, because too many others overlap them. A queue's depth includes them.",
			KT_COUNT(work->hidden));
	return true;
}

void kt_work_tracks_list(const struct kt_work_tracks *work, struct kt_track_list *list)
{
	kt_track_list(list, &work->requests, "requests", "Requests", NULL, 0);
	for (size_t i = 0; i < work->place_count; i++) {
		const struct place *place = work->places[i];

		kt_track_list(list, &place->track, place->is_lock ? "lock" : "queue", place->title,
			      NULL, 0);
	}
	for (size_t i = 0; i < work->thread_count; i++)
		kt_track_list(list, &work->threads[i], "intervals", "Intervals", "thread", i);
}

void kt_work_tracks_free(struct kt_work_tracks *work)
{
	if (!work)
		return;
	kt_lanes_free(&work->requests.lanes);
	for (size_t i = 0; i < work->place_count; i++)
		kt_lanes_free(&work->places[i]->track.lanes);
	for (size_t i = 0; i < work->thread_count; i++)
		kt_lanes_free(&work->threads[i].lanes);
	kt_map_clear(&work->places_by_key, free);
	kt_texts_clear(&work->names);
	kt_spool_free(&work->spool);
	free(work->threads);
	free(work);
}
