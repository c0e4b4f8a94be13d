// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/why/question.h"

#include <fnmatch.h>

#include "base/message.h"
#include "base/text.h"
#include "postproc/select/needs.h"

#define PARTIAL (KT_INTERVAL_UNBEGUN | KT_INTERVAL_UNFINISHED)

#define question_of(pointer, member) container_of(pointer, struct kt_question, member)

static bool matches(const char *pattern, const char *label)
{
	return pattern && (!strcmp(pattern, label) || !fnmatch(pattern, label, 0));
}

static void keep(struct kt_question *question, struct kt_interval_list *list,
		 const struct kt_interval *interval)
{
	if (kt_reserve(list->items, list->room, list->count + 1))
		list->items[list->count++] = *interval;
	else
		kt_trace_machine(question->trace)->out_of_memory = true;
}

static void take_interval(struct kt_interval_sink *sink, const struct kt_interval *interval)
{
	struct kt_question *question = question_of(sink, interval_sink);
	bool wanted = false;

	if (interval->kind == KT_INTERVAL_MARKED) {
		wanted = matches(question->mark, interval->label);
	} else if (interval->kind == KT_INTERVAL_REQUEST) {
		wanted = interval->id == question->request_id ||
			 matches(question->request, interval->label);
		kt_offer_add(&question->requests, interval->label, strlen(interval->label));
	}
	if (wanted)
		keep(question, &question->found, interval);
}

static void take_repeat(struct kt_interval_sink *sink, const struct kt_interval *interval)
{
	struct kt_question *question = question_of(sink, interval_sink);

	if (!question->found.count && matches(question->mark, interval->label))
		keep(question, &question->repeats, interval);
}

static void take_lone(struct kt_interval_sink *sink, const struct kt_interval *interval)
{
	struct kt_question *question = question_of(sink, interval_sink);

	if (!question->found.count && matches(question->mark, interval->label))
		keep(question, &question->lones, interval);
}

static void take_event(struct kt_sink *sink, const struct kt_event *event, struct kt_thread *thread)
{
	struct kt_question *question = question_of(sink, sink);

	if (event->type != KT_MARK && event->type != KT_POINT)
		return;
	if (event->type == KT_MARK && event->arg && *(const char *)event->payload != '/')
		kt_offer_add(&question->marks, event->payload, event->arg);
	kt_intervals_event(question->intervals, event, thread);
}

static void take_span(struct kt_sink *sink, const struct kt_span *span)
{
	struct kt_question *question = question_of(sink, sink);
	struct kt_lifetime *life;

	kt_selection_span(question->selection, span);
	if (!span->thread || !span->thread->task.tid)
		return;
	life = kt_per_thread(question->lifetimes, kt_trace_machine(question->trace), span->thread);
	if (!life)
		return;
	if (!life->end)
		life->start = span->start;
	life->end = span->end;
}

/* A merged profile's annotations are intervals too. */
static void take_gpu_mark(struct kt_gpu_sink *sink, const struct kt_gpu_mark *mark)
{
	struct kt_question *question = question_of(sink, gpu_sink);
	const struct kt_trace_info *info = kt_trace_info(question->trace);
	struct kt_thread *thread = mark->thread ? mark->thread->thread : NULL;
	struct kt_interval interval = {
		.start = kt_max_ns(mark->begin_ns, (int64_t)info->begin_ns),
		.end = kt_max_ns(kt_min_ns(mark->end_ns, (int64_t)info->end_ns), 0),
		.opener = thread,
		.thread = thread,
		.flags = (mark->begin_ns < (int64_t)info->begin_ns ? KT_INTERVAL_UNBEGUN : 0) |
			 (mark->end_ns > (int64_t)info->end_ns ? KT_INTERVAL_UNFINISHED : 0),
	};
	void **label;

	kt_offer_add(&question->marks, mark->text, strlen(mark->text));
	if (interval.start >= interval.end || !matches(question->mark, mark->text))
		return;
	label = kt_map_slot(&question->gpu_labels, mark->text, strlen(mark->text));
	interval.label = label ? kt_map_key(label) : question->mark;
	keep(question, &question->found, &interval);
}

static bool play(struct kt_question *question)
{
	struct kt_trace *trace = question->trace;
	struct kt_gpu *gpu = kt_gpu_new(trace);
	bool wants_spans = kt_selectors_have_threads(question->selectors) ||
			   (!question->mark && !question->request);
	bool done;

	question->sink = (struct kt_sink){ .span = wants_spans ? take_span : NULL,
					   .event = take_event,
					   .trips = kt_trips_as_one_span };
	question->interval_sink =
		(struct kt_interval_sink){ take_interval, take_repeat, take_lone };
	question->gpu_sink.mark = take_gpu_mark;
	question->intervals = kt_intervals_new(trace, &question->interval_sink);
	question->selection = kt_selection_new(question->selectors, trace);
	if (!gpu || !question->intervals)
		kt_say("out of memory");
	done = gpu && question->intervals && question->selection &&
	       !kt_trace_play(trace, &question->sink) && !kt_gpu_play(gpu, &question->gpu_sink);
	kt_gpu_free(gpu);
	if (!done)
		return false;
	kt_intervals_finish(question->intervals);
	if (!kt_trace_machine(trace)->out_of_memory)
		return true;
	kt_say("out of memory");
	return false;
}

static bool is_selected(const struct kt_selection *selection, const struct kt_interval *interval)
{
	return (kt_selects(selection, interval->thread) ||
		kt_selects(selection, interval->opener)) &&
	       interval->start < selection->to_ns && interval->end >= selection->from_ns;
}

static bool is_under_way(const struct kt_selection *selection, const struct kt_interval *interval)
{
	return selection->has_at && interval->start <= selection->at_ns &&
	       selection->at_ns <= interval->end;
}

static bool is_whole(const struct kt_selection *selection, const struct kt_interval *interval)
{
	(void)selection;
	return !(interval->flags & PARTIAL);
}

/* Keeps those that pass. If none does, it changes nothing and returns false. */
static bool narrow(struct kt_question *question,
		   bool (*passes)(const struct kt_selection *, const struct kt_interval *))
{
	struct kt_interval_list *list = &question->found;
	size_t kept = 0;

	for (size_t i = 0; i < list->count; i++)
		if (passes(question->selection, &list->items[i]))
			list->items[kept++] = list->items[i];
	list->count = kept ?: list->count;
	return kept;
}

static int compare_slowness(const void *left, const void *right)
{
	const struct kt_interval *a = left, *b = right;

	return kt_order(b->end - b->start, a->end - a->start) ?: kt_order(a->start, b->start);
}

static void fall_back(struct kt_question *question, struct kt_interval_list *list, const char *note)
{
	if (question->found.count || !list->count)
		return;
	kt_trace_add_note(question->trace, "%s", note);
	free(question->found.items);
	question->found = *list;
	list->items = NULL;
}

static bool choose_intervals(struct kt_question *question)
{
	const char *option = question->mark ? "--mark" : "--request";
	struct kt_interval_list *found = &question->found;
	struct kt_interval slowest;

	question->subject = question->mark ? KT_SUBJECT_MARK : KT_SUBJECT_REQUEST;
	fall_back(question, &question->repeats,
		  "no mark with a slash ends these, so each interval runs to the next such mark");
	fall_back(
		question, &question->lones,
		"the mark has no partner, so the interval runs as far as the trace has its thread");
	if (!found->count) {
		if (kt_needs_classes(question->trace, KT_CLASS_MARKS, option))
			kt_offer_instead(question);
		return false;
	}
	qsort(found->items, found->count, sizeof(*found->items), compare_slowness);
	if (!narrow(question, is_selected)) {
		kt_offer_unselected(question);
		return false;
	}
	narrow(question, is_under_way);
	slowest = found->items[0];
	if (narrow(question, is_whole) && (slowest.flags & PARTIAL))
		kt_trace_add_note(
			question->trace,
			"a slower one, of %s or more, has no %s in the trace; ask about it with --at %s",
			KT_DURATION(slowest.end - slowest.start),
			slowest.flags & KT_INTERVAL_UNBEGUN ? "beginning" : "end",
			KT_OFFSET(slowest.start + (slowest.end - slowest.start) / 2 -
				  kt_trace_info(question->trace)->begin_ns));
	return true;
}

static bool ask_of_thread(struct kt_question *question, struct kt_thread *thread, uint64_t from,
			  uint64_t to)
{
	struct kt_lifetime life = { 0 };
	struct kt_interval interval = { .label = "", .opener = thread, .thread = thread };

	if (thread->index < question->lifetimes.room)
		life = question->lifetimes.items[thread->index];
	interval.start = kt_later(from, life.start);
	interval.end = kt_earlier(to, life.end);
	if (question->subject == KT_SUBJECT_TRIGGER && from < interval.start)
		interval.flags = KT_INTERVAL_UNBEGUN;
	if (interval.start < interval.end)
		keep(question, &question->found, &interval);
	else
		kt_say("thread %u did not live in that stretch of time; widen --from and --to",
		       thread->task.tid);
	return question->found.count;
}

/* Of the threads that had this tid, the one that lived at @time. */
static struct kt_thread *thread_at(const struct kt_question *question, uint32_t tid, uint64_t time)
{
	const struct kt_machine *m = kt_trace_machine(question->trace);

	for (size_t i = 0; i < m->thread_count && i < question->lifetimes.room; i++)
		if (m->threads[i]->task.tid == tid && question->lifetimes.items[i].end >= time)
			return m->threads[i];
	return NULL;
}

static bool choose_trigger(struct kt_question *question)
{
	const struct kt_trigger *trigger = kt_trace_info(question->trace)->trigger;
	struct kt_thread *thread = NULL;

	question->subject = KT_SUBJECT_TRIGGER;
	if (trigger && trigger->end_ns > kt_max_ns(trigger->begin_ns, 0) &&
	    !question->selection->has_time)
		thread = thread_at(question, trigger->tid, trigger->end_ns);
	if (thread)
		return ask_of_thread(question, thread, kt_max_ns(trigger->begin_ns, 0),
				     trigger->end_ns);
	kt_offer_instead(question);
	return false;
}

static bool choose_thread(struct kt_question *question)
{
	const struct kt_selection *selection = question->selection;
	const struct kt_machine *m = kt_trace_machine(question->trace);

	question->subject = KT_SUBJECT_THREAD;
	for (size_t i = 0; selection->thread_count == 1 && i < m->thread_count; i++)
		if (kt_selects(selection, m->threads[i]))
			return ask_of_thread(question, m->threads[i], selection->from_ns,
					     selection->to_ns);
	kt_say("a critical path ends in one thread of the kernel's trace; choose one of these with --tid, or give --mark or --request:");
	kt_selection_list(selection);
	return false;
}

static uint64_t id_in(const char *text)
{
	bool hex = !strncasecmp(text, "0x", 2);
	char *end;
	uint64_t id = strtoull(text, &end, hex ? 16 : 10);

	return *text >= '0' && *text <= '9' && !*end ? id : 0;
}

bool kt_question_ask(struct kt_question *question, struct kt_trace *trace)
{
	question->trace = trace;
	question->request_id = question->request ? id_in(question->request) : 0;
	if (!play(question) || !kt_needs_kernel_events(trace, "a critical path") ||
	    !kt_selection_settle(question->selection))
		return false;
	if (question->mark || question->request)
		return choose_intervals(question);
	return question->selection->has_threads ? choose_thread(question) :
						  choose_trigger(question);
}

void kt_question_free(struct kt_question *question)
{
	kt_selection_free(question->selection);
	kt_intervals_free(question->intervals);
	kt_map_clear(&question->marks.by_label, NULL);
	kt_map_clear(&question->requests.by_label, NULL);
	kt_map_clear(&question->gpu_labels, NULL);
	free(question->lifetimes.items);
	free(question->repeats.items);
	free(question->lones.items);
	free(question->found.items);
}
