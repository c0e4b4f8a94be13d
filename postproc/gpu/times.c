// SPDX-License-Identifier: BSD-3-Clause
/*
 * Says when work ran, from evidence that only surrounds it. Each time is an estimate
 * with a bound that reaches the farthest instant that the evidence allows.
 */
#include "postproc/gpu/model.h"

/* An answer that comes no later than this after the question may have found the stream idle. */
#define PROMPT_ANSWER_NS 10000

static struct kt_gpu_time stated(uint64_t ns, uint32_t error_ns)
{
	return (struct kt_gpu_time){ (int64_t)ns,
				     error_ns == KT_GPU_NO_BOUND ? KT_GPU_UNBOUNDED : error_ns };
}

/* Where the source states no bound, its times are taken at their word. */
static int64_t slack(struct kt_gpu_time time)
{
	return time.error_ns == KT_GPU_UNBOUNDED ? 0 : time.error_ns;
}

static int64_t earliest(struct kt_gpu_time time)
{
	return time.ns - slack(time);
}

static int64_t latest(struct kt_gpu_time time)
{
	return time.ns + slack(time);
}

static struct kt_gpu_time between(int64_t from_ns, int64_t estimate_ns, struct kt_gpu_time to)
{
	int64_t error_ns = kt_max_ns(estimate_ns - from_ns, latest(to) - estimate_ns);

	return (struct kt_gpu_time){ estimate_ns,
				     to.error_ns == KT_GPU_UNBOUNDED ? to.error_ns : error_ns };
}

/*
 * An event before a launch says when the stream was ready. If that was after the call, the
 * work was waiting, and followed the event by no more than it was submitted after it. If
 * not, it may have begun at any time, most likely as the call ended: a driver submits last.
 */
static void unbracket(struct kt_gpu_run *run, unsigned int evidence)
{
	const struct kt_gpu_call *call = &run->call;
	struct kt_gpu_time ready = run->start, closed = run->end;
	int64_t start_ns = ready.ns;

	if (call->thread && earliest(ready) > call->return_ns && !(evidence & KT_GPU_RUN_SHARED)) {
		if (ready.error_ns != KT_GPU_UNBOUNDED)
			run->start.error_ns += call->return_ns - call->enter_ns;
	} else {
		if (call->thread && !(call->flags & KT_GPU_CALL_BLOCKING) &&
		    call->return_ns < closed.ns)
			start_ns = kt_max_ns(start_ns, call->return_ns);
		run->start = between(earliest(ready), start_ns, closed);
		run->flags |= KT_RUN_START_ESTIMATED;
	}
	if (evidence & (KT_GPU_RUN_DRAINED | KT_GPU_RUN_SHARED)) {
		run->end = between(earliest(ready), closed.ns, closed);
		run->flags |= KT_RUN_END_ESTIMATED;
	}
}

void kt_place_run(struct kt_gpu_run *run, const struct kt_gpu_run_record *record)
{
	run->start = stated(record->start_ns, record->start_error_ns);
	run->end = stated(record->end_ns, record->end_error_ns);
	if ((run->call.thread && latest(run->start) < run->call.enter_ns) ||
	    latest(run->end) < earliest(run->start) ||
	    earliest(run->end) > (int64_t)record->seen_ns)
		run->flags |= KT_RUN_VIOLATION;
	if (record->head.flags & KT_GPU_RUN_BRACKETED)
		unbracket(run, record->head.flags);
	/* The two ends of a very short run can come from different readings of the clock. */
	if (run->end.ns < run->start.ns && !(run->flags & KT_RUN_VIOLATION)) {
		if (run->end.error_ns != KT_GPU_UNBOUNDED)
			run->end.error_ns += run->start.ns - run->end.ns;
		run->end.ns = run->start.ns;
	}
}

void kt_group_add(struct kt_model_stream *stream, const struct kt_gpu_call *call)
{
	int64_t submitted_ns = call->flags & KT_GPU_CALL_BLOCKING ? call->enter_ns :
								    call->return_ns;
	const struct kt_gpu_work *work = call->work;
	struct kt_group *group = &stream->group;

	if (!group->launches) {
		*group = (struct kt_group){ .work = call->work, .first = *call };
		group->start_ns = kt_max_ns(stream->last_end.ns, submitted_ns);
		group->expected_end_ns = group->start_ns;
	}
	group->launches++;
	if (group->work != work)
		group->work = NULL;
	group->last_enter_ns = call->enter_ns;
	group->last_return_ns = kt_max_ns(group->last_return_ns, call->return_ns);
	if (!work || !work->timed ||
	    __builtin_add_overflow(kt_max_ns(group->expected_end_ns, submitted_ns),
				   kt_max_ns(work->measured_ns / (int64_t)work->timed, 0),
				   &group->expected_end_ns))
		group->expected_end_ns = KT_GPU_UNBOUNDED;
}

void kt_group_place(struct kt_gpu_run *run, struct kt_model_stream *stream, struct kt_gpu_time done,
		    int64_t asked_ns)
{
	const struct kt_group *group = &stream->group;
	int64_t end_ns = done.ns;

	if (earliest(done) - PROMPT_ANSWER_NS <= asked_ns)
		end_ns = kt_min_ns(end_ns, group->expected_end_ns);
	*run = (struct kt_gpu_run){
		.stream = &stream->public,
		.work = group->work,
		.start = between(group->first.enter_ns, kt_min_ns(group->start_ns, end_ns), done),
		.end = between(group->last_enter_ns, end_ns, done),
		.launches = group->launches,
		.flags = KT_RUN_GROUP | KT_RUN_FIRST | KT_RUN_START_ESTIMATED |
			 KT_RUN_END_ESTIMATED,
		.call = group->first,
	};
	if (group->launches == 1)
		run->detail = group->first.detail;
	stream->group.launches = 0;
}
