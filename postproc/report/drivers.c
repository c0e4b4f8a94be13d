// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/report/drivers_rows.h"

#include <fnmatch.h>

#include "base/array.h"
#include "base/map.h"
#include "postproc/read/names.h"
#include "postproc/report/jobs.h"

#define MAX_ERRNO 4095

/* Something that a thread has begun, and whose end will add to @row. */
struct open_wait {
	struct kt_driver_row *row;
	uint64_t since;
};

/* Other sinks see the same threads, so kt_thread.data is not ours to use. */
struct thread_state {
	struct open_wait ioctl;
	struct open_wait request;
	struct open_wait fence;
	uint32_t fence_depth; /* a fence's own wait may wait for others */
	uint64_t cpu_ns;
	uint64_t runnable_ns;
};

struct key {
	uint32_t table;
	uint32_t id;
	uint32_t detail;
	uint32_t is_rest;
};

struct kt_drivers {
	struct kt_sink sink;
	struct kt_trace *trace;
	struct kt_driver_report report;
	struct kt_map rows; /* by struct key */
	struct kt_jobs jobs;
	struct thread_state *threads; /* by index */
	size_t thread_count;
	size_t thread_room;
	size_t xid_room;
	struct kt_driver_row spare_row; /* takes the figures once memory has run out */
	bool finished;
	bool out_of_memory;
};

static void name_row(const struct kt_drivers *drivers, struct key key, struct kt_driver_row *row)
{
	const struct kt_trace *trace = drivers->trace;
	size_t room = sizeof(row->name);
	char label[KT_LABEL_BYTES];

	if (key.is_rest) {
		snprintf(row->name, room, "(all others)");
	} else if (key.table == KT_DRIVER_IOCTLS) {
		snprintf(row->name, room, "%s", kt_trace_label(trace, KT_IOCTL, key.id, label));
	} else if (key.table == KT_DRIVER_REQUESTS) {
		snprintf(row->name, room, "%s 0x%x", kt_trace_label(trace, KT_IOCTL, key.id, label),
			 key.detail);
	} else if (key.table == KT_DRIVER_INTERRUPTS) {
		snprintf(row->name, room, "%s", kt_trace_label(trace, KT_HANDLER, key.id, label));
		row->number = key.id & KT_HANDLER_IRQ_MASK;
	} else if (key.table == KT_DRIVER_FENCES && key.id) {
		snprintf(row->name, room, "%s %s", kt_trace_text(trace, key.id) ?: "(unnamed)",
			 kt_trace_text(trace, key.detail) ?: "(unnamed)");
	} else if (key.table == KT_DRIVER_FENCES) {
		snprintf(row->name, room, "(signalled before)");
	} else if (key.table == KT_DRIVER_JOBS) {
		snprintf(row->name, room, "%s", kt_trace_text(trace, key.id) ?: "(unnamed)");
	}
}

static struct kt_driver_row *add_row(struct kt_drivers *drivers, struct key key)
{
	struct kt_driver_rows *table = &drivers->report.tables[key.table];
	void **slot = kt_map_slot(&drivers->rows, &key, sizeof(key));

	if (slot && *slot)
		return *slot;
	if (slot && kt_reserve(table->rows, table->room, table->count + 1))
		*slot = calloc(1, sizeof(struct kt_driver_row));
	if (!slot || !*slot) {
		drivers->out_of_memory = true;
		return &drivers->spare_row;
	}
	name_row(drivers, key, *slot);
	table->rows[table->count++] = *slot;
	return *slot;
}

static struct kt_driver_row *row_of(struct kt_drivers *drivers, enum kt_driver_table table,
				    uint32_t id, uint32_t detail)
{
	struct key key = { table, id, detail, false };
	struct kt_driver_row *row = kt_map_get(&drivers->rows, &key, sizeof(key));

	if (row)
		return row;
	if (drivers->report.tables[table].count >= KT_DRIVER_MAX_ROWS)
		key = (struct key){ .table = table, .is_rest = true };
	return add_row(drivers, key);
}

/* NULL for an idle or unknown thread. */
static struct thread_state *state_of(struct kt_drivers *drivers, const struct kt_thread *thread)
{
	if (!thread || !thread->task.tid)
		return NULL;
	if (!kt_reserve(drivers->threads, drivers->thread_room, thread->index + 1UL)) {
		drivers->out_of_memory = true;
		return NULL;
	}
	while (drivers->thread_count <= thread->index)
		drivers->threads[drivers->thread_count++] = (struct thread_state){ 0 };
	return &drivers->threads[thread->index];
}

static void add_duration(struct kt_durations *durations, uint64_t since, uint64_t until)
{
	uint64_t ns = kt_later(since, until) - since;

	durations->count++;
	durations->total_ns += ns;
	durations->longest_ns = kt_later(durations->longest_ns, ns);
}

enum outcome {
	SUCCEEDED,
	FAILED,
	UNFINISHED
};

static void end_wait(struct open_wait *wait, uint64_t time, enum outcome outcome)
{
	if (!wait->row)
		return;
	add_duration(&wait->row->elapsed, wait->since, time);
	wait->row->failed += outcome == FAILED;
	wait->row->unfinished += outcome == UNFINISHED;
	wait->row = NULL;
}

/* Where events are missing, an end may be too, and the next one would be another's. */
static void abandon_waits(struct thread_state *state)
{
	state->ioctl.row = state->request.row = state->fence.row = NULL;
	state->fence_depth = 0;
}

static bool is_gpu_handler(uint32_t kind, uint32_t id)
{
	return kind == KT_HANDLER && id != KT_NO_ID && (id & KT_HANDLER_GPU);
}

static void see_span(struct kt_sink *sink, const struct kt_span *span)
{
	struct kt_drivers *drivers = container_of(sink, struct kt_drivers, sink);
	struct thread_state *state = state_of(drivers, span->thread);
	uint64_t ns = span->end - span->start;

	if (span->kind == KT_IOCTL)
		row_of(drivers, KT_DRIVER_IOCTLS, span->id, 0)->cpu_ns += ns;
	else if (is_gpu_handler(span->kind, span->id))
		row_of(drivers, KT_DRIVER_INTERRUPTS, span->id, 0)->cpu_ns += ns;
	if (!state)
		return;
	if (span->kind == KT_IOCTL && state->request.row)
		state->request.row->cpu_ns += ns;
	if (span->cpu != KT_NO_CPU)
		state->cpu_ns += ns;
	else if (span->kind == KT_RUNNABLE)
		state->runnable_ns += ns;
	else if (span->kind == KT_UNKNOWN && span->thread->partial_stack)
		abandon_waits(state);
}

static void begin_ioctl(struct kt_drivers *drivers, const struct kt_event *event,
			struct thread_state *state)
{
	const struct kt_gpu_ioctl *ioctl = event->payload;
	struct kt_driver_row *row = row_of(drivers, KT_DRIVER_IOCTLS, event->id, 0);
	struct kt_driver_row *request = NULL;

	row->count++;
	if (event->arg & KT_IOCTL_HAS_DETAIL) {
		request = row_of(drivers, KT_DRIVER_REQUESTS, event->id, ioctl->detail);
		request->count++;
	}
	if (state) {
		state->ioctl = (struct open_wait){ row, event->time };
		state->request = (struct open_wait){ request, event->time };
	}
}

/* The event comes before the span that it ends, so this adds that span to the request itself. */
static void end_ioctl(const struct kt_drivers *drivers, const struct kt_event *event,
		      struct thread_state *state)
{
	uint64_t span_start = kt_trace_machine(drivers->trace)->cpus[event->cpu].since;
	bool failed = !(event->flags & KT_EVENT_WIDE) && event->arg >= (uint32_t)-MAX_ERRNO;

	if (state->request.row)
		state->request.row->cpu_ns += kt_later(span_start, event->time) - span_start;
	end_wait(&state->ioctl, event->time, failed ? FAILED : SUCCEEDED);
	end_wait(&state->request, event->time, failed ? FAILED : SUCCEEDED);
}

static void see_fence(struct kt_drivers *drivers, const struct kt_event *event,
		      struct thread_state *state)
{
	const struct kt_fence *fence = event->payload;
	struct kt_driver_row *row;

	if (event->arg == KT_FENCE_WAIT_END) {
		if (state && state->fence_depth && !--state->fence_depth)
			end_wait(&state->fence, event->time, SUCCEEDED);
		return;
	}
	row = row_of(drivers, KT_DRIVER_FENCES, fence->driver_text, fence->timeline_text);
	row->count += event->arg == KT_FENCE_INIT;
	row->emitted += event->arg == KT_FENCE_EMIT;
	row->done += event->arg == KT_FENCE_SIGNAL;
	row->waits += event->arg == KT_FENCE_WAIT_BEGIN;
	if (event->arg == KT_FENCE_WAIT_BEGIN && state && !state->fence_depth++)
		state->fence = (struct open_wait){ row, event->time };
}

static void see_job(struct kt_drivers *drivers, const struct kt_event *event)
{
	const struct kt_fence *fence = event->payload;
	struct kt_driver_row *row = row_of(drivers, KT_DRIVER_JOBS, fence->timeline_text, 0);
	struct kt_job *job = kt_jobs_get(&drivers->jobs, fence);

	if (!job) {
		drivers->out_of_memory = true;
	} else if (event->arg == KT_JOB_QUEUE) {
		row->count++;
		job->state = KT_JOB_QUEUED;
		job->since = event->time;
	} else if (event->arg == KT_JOB_HOLD) {
		row->held++;
	} else if (event->arg == KT_JOB_RUN) {
		row->started++;
		if (job->state == KT_JOB_QUEUED)
			add_duration(&row->queued, job->since, event->time);
		job->state = KT_JOB_RUNNING;
		job->since = event->time;
	} else if (event->arg == KT_JOB_DONE) {
		row->done++;
		if (job->state == KT_JOB_RUNNING)
			add_duration(&row->elapsed, job->since, event->time);
		job->state = KT_JOB_UNSEEN;
	}
}

static void see_xid(struct kt_drivers *drivers, const struct kt_event *event)
{
	struct kt_driver_report *report = &drivers->report;

	if (report->xid_count++ >= KT_DRIVER_MAX_XIDS)
		return;
	if (kt_reserve(report->xids, drivers->xid_room, report->listed_xids + 1))
		report->xids[report->listed_xids++] = (struct kt_driver_xid){
			.time_ns = event->time - kt_trace_info(drivers->trace)->begin_ns,
			.xid = *(const struct kt_xid *)event->payload,
		};
	else
		drivers->out_of_memory = true;
}

static void see_event(struct kt_sink *sink, const struct kt_event *event, struct kt_thread *thread)
{
	struct kt_drivers *drivers = container_of(sink, struct kt_drivers, sink);
	struct thread_state *state = state_of(drivers, thread);

	if (event->type == KT_ENTER && event->kind == KT_IOCTL)
		begin_ioctl(drivers, event, state);
	else if (event->type == KT_ENTER && is_gpu_handler(event->kind, event->id))
		row_of(drivers, KT_DRIVER_INTERRUPTS, event->id, 0)->count++;
	else if (event->type == KT_LEAVE && event->kind == KT_CALL && state)
		end_ioctl(drivers, event, state);
	else if (event->type == KT_POINT && event->id == KT_EV_FENCE)
		see_fence(drivers, event, state);
	else if (event->type == KT_POINT && event->id == KT_EV_JOB)
		see_job(drivers, event);
	else if (kt_event_is_xid(event))
		see_xid(drivers, event);
}

/* The kernel calls the thread of a handler "irq/NUMBER-NAME". */
static bool serves_gpu_interrupt(const struct kt_drivers *drivers, const char *name)
{
	size_t count;
	const struct kt_name *names = kt_trace_names(drivers->trace, &count);
	char expected[2 * KT_NAME_BYTES];

	for (size_t i = 0; !strncmp(name, "irq/", strlen("irq/")) && i < count; i++) {
		if (names[i].space != KT_NAME_IRQ || !is_gpu_handler(KT_HANDLER, names[i].number))
			continue;
		snprintf(expected, sizeof(expected), "irq/%u-%s",
			 names[i].number & KT_HANDLER_IRQ_MASK, names[i].text);
		if (!strncmp(name, expected, kt_later(strlen(name), KT_TASK_NAME_BYTES - 1)))
			return true;
	}
	return false;
}

/* Puts a thread's whole name in @name, and says whether it is a GPU driver's. */
static bool is_driver_thread(const struct kt_drivers *drivers, const struct kt_task *task,
			     char name[KT_NAME_BYTES])
{
	static const char *const patterns[] = {
		"nvidia*", "nv_queue", "nv_open_q", "UVM *", "irq/*-nvidia", "card[0-9]*-crtc*",
	};
	const char *long_name = kt_trace_long_name(drivers->trace, task);

	if (!(task->flags & KT_TASK_KTHREAD))
		return false;
	snprintf(name, KT_NAME_BYTES, "%.*s", long_name ? KT_NAME_BYTES - 1 : KT_TASK_NAME_BYTES,
		 long_name ?: task->name);
	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		if (!fnmatch(patterns[i], name, 0))
			return true;
	return serves_gpu_interrupt(drivers, name);
}

static void finish_thread(struct kt_drivers *drivers, const struct kt_thread *thread)
{
	struct thread_state *state = &drivers->threads[thread->index];
	uint64_t end_ns = kt_trace_info(drivers->trace)->end_ns;
	char name[KT_NAME_BYTES];
	struct kt_driver_row *row;

	if (!thread->dead) {
		end_wait(&state->ioctl, end_ns, UNFINISHED);
		end_wait(&state->request, end_ns, UNFINISHED);
		end_wait(&state->fence, end_ns, UNFINISHED);
	}
	if (!state->cpu_ns || !is_driver_thread(drivers, &thread->task, name))
		return;
	row = add_row(drivers, (struct key){ .table = KT_DRIVER_THREADS, .id = thread->index });
	snprintf(row->name, sizeof(row->name), "%s", name);
	row->number = thread->task.tid;
	row->cpu_ns = state->cpu_ns;
	row->runnable_ns = state->runnable_ns;
}

static int most_time_first(const void *left, const void *right)
{
	const struct kt_driver_row *a = *(struct kt_driver_row *const *)left;
	const struct kt_driver_row *b = *(struct kt_driver_row *const *)right;
	uint64_t a_ns = kt_later(a->elapsed.total_ns, a->cpu_ns);
	uint64_t b_ns = kt_later(b->elapsed.total_ns, b->cpu_ns);

	if (a_ns != b_ns)
		return a_ns > b_ns ? -1 : 1;
	return strcmp(a->name, b->name) ?: (a->number > b->number) - (a->number < b->number);
}

const struct kt_driver_report *kt_drivers_report(struct kt_drivers *drivers)
{
	if (!drivers->finished) {
		drivers->finished = true;
		for (size_t i = 0; i < drivers->thread_count; i++)
			finish_thread(drivers, kt_trace_machine(drivers->trace)->threads[i]);
		for (int i = 0; i < KT_DRIVER_TABLES; i++) {
			struct kt_driver_rows *table = &drivers->report.tables[i];

			if (table->count)
				qsort(table->rows, table->count, sizeof(struct kt_driver_row *),
				      most_time_first);
		}
	}
	return drivers->out_of_memory ? NULL : &drivers->report;
}

bool kt_drivers_is_empty(const struct kt_drivers *drivers)
{
	char name[KT_NAME_BYTES];

	if (drivers->rows.count || drivers->report.xid_count)
		return false;
	for (size_t i = 0; i < drivers->thread_count; i++) {
		const struct kt_thread *thread = kt_trace_machine(drivers->trace)->threads[i];

		if (drivers->threads[i].cpu_ns && is_driver_thread(drivers, &thread->task, name))
			return false;
	}
	return true;
}

struct kt_drivers *kt_drivers_new(struct kt_trace *trace)
{
	struct kt_drivers *drivers = calloc(1, sizeof(*drivers));

	if (drivers) {
		drivers->sink = (struct kt_sink){ .span = see_span, .event = see_event };
		drivers->trace = trace;
	}
	return drivers;
}

struct kt_sink *kt_drivers_sink(struct kt_drivers *drivers)
{
	return &drivers->sink;
}

void kt_drivers_free(struct kt_drivers *drivers)
{
	if (!drivers)
		return;
	for (int i = 0; i < KT_DRIVER_TABLES; i++)
		free(drivers->report.tables[i].rows);
	kt_map_clear(&drivers->rows, free);
	kt_jobs_free(&drivers->jobs);
	free(drivers->report.xids);
	free(drivers->threads);
	free(drivers);
}
