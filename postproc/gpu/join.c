// SPDX-License-Identifier: BSD-3-Clause
/* Goes through each process's calls in order, and joins them with the runs that they caused. */
#include "postproc/gpu/model.h"

#define EVENT_SLOTS 1024

/* What a program's event stood behind, when it was last recorded. */
struct recorded_event {
	uint64_t event;
	struct kt_gpu_stream *stream; /* NULL if that is not known */
	struct kt_gpu_time end;
};

struct join {
	struct kt_model *model;
	uint32_t process;
	uint64_t id;
	struct kt_gpu_call call; /* with that id; its thread is NULL if there is none */
	uint16_t device; /* of the call */
	bool counted; /* the call is in its work's count */
	bool placed; /* its work is in a run or a group */
	struct kt_gpu_run whole; /* from the first of its runs to the last, if it has launches */
	struct kt_gpu_run last_group; /* that was placed during this call, if it has launches */
	struct recorded_event events[EVENT_SLOTS];
};

static bool has_submitted_work(const struct kt_gpu_call *call)
{
	return call->thread && call->kind < KT_GPU_WORK_KINDS && !call->result &&
	       !(call->flags & KT_GPU_CALL_CAPTURED);
}

static int64_t saturated_sum(int64_t a, int64_t b)
{
	int64_t sum;

	if (a == KT_GPU_UNBOUNDED || b == KT_GPU_UNBOUNDED || __builtin_add_overflow(a, b, &sum))
		return KT_GPU_UNBOUNDED;
	return sum;
}

static void add_device_time(struct kt_gpu_work *work, const struct kt_gpu_run *run)
{
	work->timed++;
	work->uncertain += !!(run->flags & (KT_RUN_START_ESTIMATED | KT_RUN_END_ESTIMATED));
	work->measured_ns = saturated_sum(work->measured_ns, run->end.ns - run->start.ns);
	work->error_ns = saturated_sum(work->error_ns,
				       saturated_sum(run->start.error_ns, run->end.error_ns));
}

/* A run with impossible times may lie anywhere, and must not vanish for that. */
static bool belongs_to_window(const struct kt_model *model, const struct kt_gpu_run *run)
{
	return kt_model_touches_window(model, run->start.ns, run->end.ns) ||
	       ((run->flags & KT_RUN_VIOLATION) && run->call.thread &&
		kt_model_touches_window(model, run->call.enter_ns, run->call.enter_ns));
}

/* Returns whether the run belongs to the window. */
static bool keep_run(struct join *join, const struct kt_gpu_run *run)
{
	struct kt_model_stream *stream = kt_stream_state(run->stream);

	if (run->flags & KT_RUN_GROUP) {
		kt_collectives_release(join->model, stream, run);
		join->last_group = *run;
	}
	if (run->end.ns > stream->last_end.ns)
		stream->last_end = run->end;
	if (!belongs_to_window(join->model, run))
		return false;
	kt_spool_add(&join->model->runs, run);
	return true;
}

/* The current call has shown that all that was on the stream before it was over by @done. */
static void close_group(struct join *join, struct kt_model_stream *stream, struct kt_gpu_time done,
			int64_t asked_ns)
{
	const struct kt_gpu_call *call = &join->call;
	struct kt_gpu_run run;

	if (!stream->group.launches)
		return;
	/* Another thread's launch, under way as this call began, may have come after it. */
	if (call->thread && !join->placed && stream->group.last_return_ns > call->enter_ns)
		return;
	kt_group_place(&run, stream, done, asked_ns);
	keep_run(join, &run);
}

static void leave_untimed(struct join *join)
{
	if (join->placed || !has_submitted_work(&join->call) || !join->call.stream)
		return;
	kt_group_add(kt_stream_state(join->call.stream), &join->call);
	join->placed = true;
}

static void report_wait(struct join *join, struct kt_gpu_stream *stream, struct kt_gpu_time end)
{
	const struct kt_gpu_call *call = &join->call;
	struct kt_gpu_sink *sink = join->model->sink;
	struct kt_gpu_wait wait = { call->thread, stream, end.ns, call->return_ns };

	if (stream && sink->wait && end.ns > call->enter_ns &&
	    kt_model_touches_window(join->model, call->enter_ns, call->return_ns))
		sink->wait(sink, &wait);
}

static bool is_over_by(struct kt_gpu_time end, int64_t ns)
{
	return end.ns <= ns || (end.error_ns != KT_GPU_UNBOUNDED && end.ns - end.error_ns <= ns);
}

/* The device for all of whose streams the sync is known to wait, or NULL. */
static const struct kt_gpu_device *synced_device(struct join *join)
{
	if (join->call.kind != KT_GPU_DEVICE_SYNC || join->device == KT_GPU_NO_DEVICE)
		return NULL;
	return kt_model_device(join->model, join->process, join->device);
}

/* Where a sync does not say what it waits for, that is the last work to end during it. */
static void finish_sync(struct join *join)
{
	const struct kt_gpu_call *call = &join->call;
	bool vague = call->kind == KT_GPU_STREAM_SYNC ?
			     !call->stream :
			     call->kind == KT_GPU_EVENT_SYNC || join->device == KT_GPU_NO_DEVICE;
	const struct kt_model_process *process = kt_model_process(join->model, join->process);
	bool of_one = call->kind == KT_GPU_STREAM_SYNC && call->stream;
	const struct kt_gpu_device *device = process->streams ? synced_device(join) : NULL;
	struct kt_model_stream *last = NULL;

	if (!of_one && !kt_trace_may_visit(join->model->trace, process->stream_count)) {
		join->model->unsearched++;
		return;
	}
	for (struct kt_model_stream *stream = of_one ? kt_stream_state(call->stream) :
						       process->streams;
	     stream; stream = of_one ? NULL : stream->sibling) {
		bool covered = of_one || stream->public.device == device;

		if (covered)
			close_group(join, stream, (struct kt_gpu_time){ call->return_ns, 0 },
				    call->enter_ns);
		if ((covered || vague) && is_over_by(stream->last_end, call->return_ns) &&
		    (!last || stream->last_end.ns > last->last_end.ns))
			last = stream;
	}
	if (last)
		report_wait(join, &last->public, last->last_end);
}

static struct recorded_event *event_slot(struct join *join)
{
	return &join->events[(join->call.detail.event * 0x9e3779b97f4a7c15ULL >> 32) % EVENT_SLOTS];
}

static void finish_event_call(struct join *join)
{
	const struct kt_gpu_call *call = &join->call;
	struct recorded_event *slot = event_slot(join);

	if (call->kind == KT_GPU_EVENT_SYNC && !call->detail.event) {
		finish_sync(join);
	} else if (call->kind == KT_GPU_EVENT_SYNC) {
		if (slot->event == call->detail.event)
			report_wait(join, slot->stream, slot->end);
	} else if (call->stream && !kt_stream_state(call->stream)->group.launches) {
		*slot = (struct recorded_event){ call->detail.event, call->stream,
						 kt_stream_state(call->stream)->last_end };
	} else {
		*slot = (struct recorded_event){ .event = call->detail.event };
	}
}

/* Other copies may return as soon as their source has been read, or at once. */
static bool has_waited_for_its_copy(const struct kt_gpu_call *call)
{
	return has_submitted_work(call) && !(call->flags & KT_GPU_CALL_UNFINISHED) &&
	       (!strcmp(call->api, "cuMemcpyDtoH") || !strcmp(call->api, "cuMemcpyAtoH"));
}

static void finish_untimed_launch(struct join *join)
{
	const struct kt_gpu_call *call = &join->call;
	struct kt_model_stream *stream = call->stream ? kt_stream_state(call->stream) : NULL;
	bool empties_stream =
		stream && has_waited_for_its_copy(call) &&
		(!stream->group.launches || stream->group.last_return_ns <= call->enter_ns);

	leave_untimed(join);
	if (!empties_stream)
		return;
	close_group(join, stream, (struct kt_gpu_time){ call->return_ns, 0 }, call->enter_ns);
	report_wait(join, call->stream, stream->last_end);
}

static void finish_launch(struct join *join)
{
	const struct kt_gpu_call *call = &join->call;

	if (!join->whole.launches) {
		finish_untimed_launch(join);
		return;
	}
	if (join->counted)
		add_device_time(call->work, &join->whole);
	if (call->kind == KT_GPU_COPY && join->whole.end.ns <= call->return_ns)
		report_wait(join, join->whole.stream, join->whole.end);
}

static void finish_call(struct join *join)
{
	const struct kt_gpu_call *call = &join->call;
	bool succeeded = call->thread && !call->result &&
			 !(call->flags & (KT_GPU_CALL_UNFINISHED | KT_GPU_CALL_CAPTURED));

	if (call->thread && call->kind < KT_GPU_WORK_KINDS)
		finish_launch(join);
	else if (succeeded &&
		 (call->kind == KT_GPU_EVENT_SYNC || call->kind == KT_GPU_EVENT_RECORD))
		finish_event_call(join);
	else if (succeeded &&
		 (call->kind == KT_GPU_STREAM_SYNC || call->kind == KT_GPU_DEVICE_SYNC))
		finish_sync(join);
	join->call = (struct kt_gpu_call){ 0 };
	join->whole.launches = 0;
	join->last_group.launches = 0;
	join->counted = false;
	join->placed = false;
}

static void finish_process(struct join *join)
{
	struct kt_model_process *process = kt_model_process(join->model, join->process);
	int64_t end_ns = (int64_t)kt_trace_info(join->model->trace)->end_ns;
	struct kt_gpu_run run;

	finish_call(join);
	if (process->exited)
		end_ns = kt_min_ns(end_ns, process->last_sent_ns);
	for (struct kt_model_stream *stream = process->streams; stream; stream = stream->sibling) {
		struct kt_gpu_time never = { kt_max_ns(end_ns, stream->group.start_ns),
					     KT_GPU_UNBOUNDED };

		if (!stream->group.launches)
			continue;
		kt_group_place(&run, stream, never, INT64_MIN);
		run.flags |= KT_RUN_NO_END;
		keep_run(join, &run);
	}
	memset(join->events, 0, sizeof(join->events));
}

/* Returns whether the call went into its work's count. */
static bool count_call(struct kt_model *model, const struct kt_gpu_call *call)
{
	struct kt_gpu *gpu = &model->public;

	if (!kt_model_touches_window(model, call->enter_ns, call->enter_ns))
		return false;
	gpu->calls++;
	if (call->kind >= KT_GPU_WORK_KINDS)
		return false;
	if (call->result)
		gpu->failed_launches++;
	else if (call->flags & KT_GPU_CALL_CAPTURED)
		gpu->captured_launches++;
	else if (call->flags & KT_GPU_CALL_FILTERED)
		gpu->filtered_launches++;
	else if (call->work && !(call->flags & KT_GPU_CALL_UNFINISHED))
		return ++call->work->count;
	return false;
}

static void take_call(struct join *join, const struct kt_gpu_call_record *record)
{
	const struct kt_gpu_head *head = &record->head;
	struct kt_model *model = join->model;
	struct kt_gpu_call call = {
		.enter_ns = (int64_t)record->enter_ns,
		.return_ns = kt_max_ns((int64_t)record->return_ns, (int64_t)record->enter_ns),
		.result = record->result,
		.kind = head->kind,
		.flags = head->flags,
		.detail = record->detail,
	};
	bool counted;

	if (join->call.thread && (head->flags & KT_GPU_CALL_UNFINISHED) &&
	    call.enter_ns == join->call.enter_ns)
		return;
	call.thread = kt_model_thread(model, join->process, record->tid, call.enter_ns);
	call.stream = kt_model_stream(model, join->process, record->device, record->stream);
	call.api = kt_model_text(model, join->process, record->api) ?: "unknown call";
	if (call.kind < KT_GPU_WORK_KINDS && !(call.flags & KT_GPU_CALL_FILTERED))
		call.work = kt_model_work(model, join->process, head->name, call.kind);
	if (model->out_of_memory || !call.thread)
		return;
	/* Of calls that share an id, the runs belong to the first that launched anything. */
	if (!has_submitted_work(&join->call))
		finish_call(join);
	counted = count_call(model, &call);
	if (model->sink->call && kt_model_touches_window(model, call.enter_ns, call.return_ns))
		model->sink->call(model->sink, &call);
	if (join->call.thread)
		return;
	join->call = call;
	join->device = record->device;
	join->counted = counted;
}

static bool has_detail(const union kt_gpu_detail *detail)
{
	return detail->bytes || detail->grid[2] || detail->block[0] || detail->registers ||
	       detail->shared_bytes;
}

static void extend_whole(struct kt_gpu_run *whole, const struct kt_gpu_run *run)
{
	if (!whole->launches)
		*whole = *run;
	if (run->end.ns > whole->end.ns)
		whole->end = run->end;
	whole->flags |= run->flags;
}

static void take_run(struct join *join, const struct kt_gpu_run_record *record)
{
	const struct kt_gpu_call *call = &join->call;
	struct kt_model *model = join->model;
	bool is_calls_own = call->work && call->kind == record->head.kind;
	struct kt_gpu_run run = {
		.stream = kt_model_stream(model, join->process, record->device, record->stream),
		.work = is_calls_own ? call->work : NULL,
		.remark = kt_model_text(model, join->process, record->remark),
		.launches = 1,
		.flags = join->whole.launches && call->thread ? 0 : KT_RUN_FIRST,
		.detail = has_detail(&record->detail) ? record->detail : call->detail,
		.call = *call,
	};
	struct kt_gpu_time ready = { (int64_t)record->start_ns, record->start_error_ns };

	if (!run.stream)
		return;
	if (record->start_error_ns == KT_GPU_NO_BOUND)
		ready.error_ns = KT_GPU_UNBOUNDED;
	if (record->head.kind >= KT_GPU_WORK_KINDS) {
		leave_untimed(join);
		close_group(join, kt_stream_state(run.stream), ready,
			    record->head.flags & KT_GPU_RUN_DRAINED ? ready.ns : call->enter_ns);
		return;
	}
	close_group(join, kt_stream_state(run.stream), ready, call->return_ns);
	if (!is_calls_own && !(call->flags & KT_GPU_CALL_FILTERED))
		run.work =
			kt_model_work(model, join->process, record->head.name, record->head.kind);
	kt_place_run(&run, record);
	extend_whole(&join->whole, &run);
	if (!keep_run(join, &run))
		return;
	model->public.runs_without_call += !call->thread;
	model->public.violations += !!(run.flags & KT_RUN_VIOLATION);
	if (run.work && !(is_calls_own && join->counted)) {
		run.work->count++;
		add_device_time(run.work, &run);
	}
}

static void take_collective(struct join *join, const struct kt_marker *marker)
{
	const struct kt_gpu_run *run = &join->whole;

	/* A launch that was timed too late has only a fence, which has placed its group. */
	if (!run->launches && has_submitted_work(&join->call))
		run = join->placed ? &join->last_group : NULL;
	kt_collective_keep(join->model, marker, &join->call, run);
}

static void take_marker(void *context, const void *item)
{
	const struct kt_marker *marker = item;
	struct join *join = context;

	if (join->model->out_of_memory)
		return;
	if (marker->process != join->process)
		finish_process(join);
	else if (kt_marker_call(marker) != join->id)
		finish_call(join);
	join->process = marker->process;
	join->id = kt_marker_call(marker);
	if (marker->head.type == KT_GPU_CALL)
		take_call(join, &marker->call);
	else if (marker->head.type == KT_GPU_COLLECTIVE)
		take_collective(join, marker);
	else
		take_run(join, &marker->run);
}

bool kt_join(struct kt_model *model)
{
	struct join join = { .model = model };

	if (!kt_spool_drain(&model->work, take_marker, &join))
		return false;
	if (model->public.processes.count && !model->out_of_memory)
		finish_process(&join);
	return true;
}
