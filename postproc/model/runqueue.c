// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/model/runqueue.h"

#include "base/array.h"
#include "postproc/model/times.h"
#include "postproc/read/names.h"

#define LEAST_KEPT 1024
#define NO_END UINT64_MAX

void kt_runqueue_free(struct kt_runqueue *queue)
{
	free(queue->tenures);
	free(queue->past);
	free(queue->present);
}

static uint64_t start_of_oldest_wait(const struct kt_machine *m)
{
	uint64_t oldest = m->now;

	for (size_t i = 0; i < m->thread_count; i++) {
		const struct kt_thread *thread = m->threads[i];

		if (!thread->dead && (thread->state == KT_STATE_RUNNABLE ||
				      (thread->state == KT_STATE_BLOCKED && thread->woken_early)))
			oldest = kt_earlier(oldest, thread->since);
	}
	return oldest;
}

/* Drops what no wait can ask for. It keeps room enough to pay for the next walk over the threads. */
#define make_room(items, count, room, m, until)                                       \
	({                                                                            \
		size_t needed = (count) + 1;                                          \
		if ((count) == (room) && (count) >= LEAST_KEPT + (m)->thread_count) { \
			size_t old;                                                   \
			*(until) = start_of_oldest_wait(m);                           \
			old = kt_ended_by(items, count, *(until));                    \
			(count) -= old;                                               \
			memmove(items, (items) + old, (count) * sizeof(*(items)));    \
			needed = 2 * (count) + 1;                                     \
		}                                                                     \
		kt_reserve(items, room, needed);                                      \
	})

void kt_runqueue_vacate(struct kt_runqueue *queue, struct kt_machine *m, struct kt_thread *thread,
			uint64_t time)
{
	if (queue->tenure_count && time <= queue->tenures[queue->tenure_count - 1].end)
		return;
	if (make_room(queue->tenures, queue->tenure_count, queue->tenure_room, m,
		      &queue->forgotten_until))
		queue->tenures[queue->tenure_count++] = (struct kt_tenure){ time, thread };
	else
		m->out_of_memory = true;
}

void kt_runqueue_throttle(struct kt_runqueue *queue, struct kt_machine *m,
			  const struct kt_event *event)
{
	/* One that ends with no beginning began before the window. */
	struct kt_throttling throttling = { .end = m->now };
	uint64_t until;

	memcpy(&throttling.cgroup, event->payload, sizeof(throttling.cgroup));
	m->visits += queue->present_count;
	for (size_t i = 0; i < queue->present_count; i++) {
		if (queue->present[i].cgroup == throttling.cgroup) {
			throttling.start = queue->present[i].start;
			queue->present[i] = queue->present[--queue->present_count];
			break;
		}
	}
	if (event->id == KT_EV_THROTTLE) {
		throttling.start = m->now;
		throttling.end = NO_END;
		if (kt_reserve(queue->present, queue->present_room, queue->present_count + 1))
			queue->present[queue->present_count++] = throttling;
		else
			m->out_of_memory = true;
		return;
	}
	throttling.start = kt_later(throttling.start, m->whole_since);
	if (make_room(queue->past, queue->past_count, queue->past_room, m, &until))
		queue->past[queue->past_count++] = throttling;
	else
		m->out_of_memory = true;
}

static bool covers(const struct kt_trace *trace, uint64_t limited, uint64_t cgroup)
{
	const char *above, *path;
	size_t len;

	if (limited == cgroup)
		return true;
	above = kt_trace_cgroup_path(trace, limited);
	path = kt_trace_cgroup_path(trace, cgroup);
	if (!above || !path)
		return false;
	len = strlen(above);
	return !strncmp(above, path, len) && path[len] == '/';
}

/* Of those that hold back the waiting thread after wait->start, the first to begin. */
static struct kt_throttling next_throttling(const struct kt_runqueue *queue, struct kt_trace *trace,
					    const struct kt_wait *wait)
{
	size_t ended = kt_ended_by(queue->past, queue->past_count, wait->start);
	size_t count = queue->past_count - ended + queue->present_count;
	struct kt_throttling first = { .start = NO_END };

	if (!count || !kt_trace_may_visit(trace, count))
		return first;
	for (size_t i = ended; i < ended + count; i++) {
		const struct kt_throttling *each = i < queue->past_count ?
							   &queue->past[i] :
							   &queue->present[i - queue->past_count];

		if (each->start < first.start &&
		    covers(trace, each->cgroup, wait->span->thread->task.cgroup))
			first = *each;
	}
	return first;
}

/* Who held the CPU at @time, and until when. */
static struct kt_tenure tenure_at(const struct kt_runqueue *queue, const struct kt_cpu *cpu,
				  uint64_t time)
{
	size_t at = kt_ended_by(queue->tenures, queue->tenure_count, time);

	if (time < queue->forgotten_until)
		return (struct kt_tenure){ queue->forgotten_until, NULL };
	return at < queue->tenure_count ? queue->tenures[at] :
					  (struct kt_tenure){ NO_END, cpu->thread };
}

static void name_holders(const struct kt_runqueue *queue, struct kt_trace *trace,
			 struct kt_wait wait, struct kt_wait_sink *sink)
{
	const struct kt_cpu *cpu = &kt_trace_machine(trace)->cpus[wait.cpu];
	size_t turns = kt_ended_by(queue->tenures, queue->tenure_count, wait.end) -
		       kt_ended_by(queue->tenures, queue->tenure_count, wait.start);
	bool sampled = turns > KT_MOST_HOLDERS && !sink->exact;
	uint64_t end = wait.end, step = sampled ? (end - wait.start) / KT_MOST_HOLDERS + 1 : 0;

	for (; wait.start < end; wait.start = wait.end) {
		uint64_t probe = kt_earlier(wait.start + step / 2, end - 1);
		struct kt_tenure tenure = tenure_at(queue, cpu, probe);
		struct kt_thread *holder = tenure.thread;

		wait.end = kt_earlier(sampled ? wait.start + step : tenure.end, end);
		wait.holder = holder && holder->task.tid && holder != wait.span->thread ? holder :
											  NULL;
		wait.cpu_idle = holder && !holder->task.tid;
		sink->wait(sink, &wait);
	}
}

void kt_runqueue_explain(const struct kt_runqueue *queue, struct kt_trace *trace,
			 struct kt_wait wait, struct kt_wait_sink *sink)
{
	for (uint64_t end = wait.end; wait.start < end; wait.start = wait.end) {
		struct kt_throttling throttling = next_throttling(queue, trace, &wait);

		if (throttling.start <= wait.start) {
			wait.cause = KT_CAUSE_THROTTLED;
			wait.end = kt_earlier(throttling.end, end);
			sink->wait(sink, &wait);
		} else {
			wait.cause = KT_CAUSE_RUNNABLE;
			wait.end = kt_earlier(throttling.start, end);
			if (sink->no_holders)
				sink->wait(sink, &wait);
			else
				name_holders(queue, trace, wait, sink);
		}
	}
}
