// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/why/sentence.h"

#include "postproc/gpu/short_name.h"
#include "postproc/select/task_name.h"

#define KERNEL_NAME_BYTES 64

static const char *const predicates[KT_CAUSES] = {
	[KT_CAUSE_RUNNING] = "ran",
	[KT_CAUSE_RUNNABLE] = "waited for a CPU",
	[KT_CAUSE_THROTTLED] = "was throttled by a CPU quota",
	[KT_CAUSE_INTERRUPT] = "lost its CPU to interrupts",
	[KT_CAUSE_FAULT] = "was held up by faults",
	[KT_CAUSE_SWAP] = "waited for its memory to be swapped in",
	[KT_CAUSE_RECLAIM] = "had to reclaim memory",
	[KT_CAUSE_COMPACTION] = "had to compact memory",
	[KT_CAUSE_SLEEP] = "slept",
	[KT_CAUSE_FUTEX] = "waited on a futex",
	[KT_CAUSE_LOCK] = "waited for a lock",
	[KT_CAUSE_PIPE] = "waited on a pipe",
	[KT_CAUSE_DISK] = "waited for the disk",
	[KT_CAUSE_NETWORK] = "waited on a socket",
	[KT_CAUSE_MEMORY] = "was stalled for memory",
	[KT_CAUSE_CHILD] = "waited for a child",
	[KT_CAUSE_GPU] = "waited for the GPU",
	[KT_CAUSE_POLL] = "waited for an event",
	[KT_CAUSE_UNKNOWN] = "waited for an unknown reason",
};

static void put_thread(const struct kt_trace *trace, const struct kt_thread *thread, FILE *out)
{
	fprintf(out, "%s (%u)", KT_TASK_NAME(trace, &thread->task), thread->task.tid);
}

static void put_frame(const struct kt_trace *trace, const char *before,
		      const struct kt_frame *frame, const char *after, FILE *out)
{
	char label[KT_LABEL_BYTES];

	if (frame->kind != KT_USER && frame->kind != KT_KERNEL)
		fprintf(out, "%s%s%s", before, kt_trace_label(trace, frame->kind, frame->id, label),
			after);
}

static void put_place(const struct kt_trace *trace, const struct kt_deed *deed, FILE *out)
{
	if (deed->cause == KT_CAUSE_FUTEX || deed->frame.kind == KT_SWAPIN ||
	    deed->frame.kind == KT_COMPACTION)
		return;
	if (deed->cause == KT_CAUSE_RUNNING || kt_is_call(deed->frame.kind))
		put_frame(trace, " in ", &deed->frame, "", out);
	else if (deed->cause != KT_CAUSE_SWAP)
		put_frame(trace, " (", &deed->frame, ")", out);
}

static void put_details(const struct kt_trace *trace, const struct kt_deed *deed, FILE *out)
{
	char name[KERNEL_NAME_BYTES];

	if (deed->cause == KT_CAUSE_GPU && deed->text)
		fprintf(out, " to run %s", kt_short_name(deed->text, name, sizeof(name)));
	else if (deed->text)
		fprintf(out, " (%s)", deed->text);
	else
		put_place(trace, deed, out);

	if (deed->unfinished)
		fputs(", and was not woken before the trace ended", out);
	else if (deed->signalled)
		fputs(" until a signal cut that short", out);
	else if (deed->waker_kind == KT_WAKER_TIMER)
		fputs(" until a timer woke it", out);
	else if (deed->waker_kind == KT_WAKER_INTERRUPT)
		put_frame(trace, " until ", &deed->waker_frame, " woke it", out);
}

static void put_waiter(const struct kt_trace *trace, const struct kt_stride *stride, FILE *out)
{
	fputs(", while ", out);
	put_thread(trace, stride->waiter, out);
	if (stride->wait.cause == KT_CAUSE_GPU) {
		fputs(" and the GPU waited for its launch", out);
	} else if (stride->wait.text) {
		fprintf(out, " waited for it to release %s", stride->wait.text);
	} else {
		fputs(" waited for it", out);
		if (stride->wait.cause == KT_CAUSE_LOCK)
			fputs(" to release a lock", out);
		else if (stride->wait.cause == KT_CAUSE_PIPE)
			fputs(" on a pipe", out);
		else if (stride->wait.cause == KT_CAUSE_NETWORK)
			fputs(" on a socket", out);
		else
			put_frame(trace, " in ", &stride->wait.frame, "", out);
	}
}

static void put_deed(const struct kt_trace *trace, const struct kt_stride *stride, bool in_detail,
		     FILE *out)
{
	const struct kt_deed *deed = &stride->deed;
	const char *cgroup = kt_trace_cgroup_path(trace, stride->thread->task.cgroup);

	put_thread(trace, stride->thread, out);
	if (deed->cause == KT_CAUSE_UNKNOWN && !deed->blocked)
		fputs(" did something unknown, because events are missing", out);
	else
		fprintf(out, " %s", predicates[deed->cause]);
	if (stride->by) {
		fputs(" that ", out);
		put_thread(trace, stride->by, out);
		fputs(" held", out);
	} else if (deed->cause == KT_CAUSE_RUNNABLE && deed->cpu != KT_NO_CPU) {
		fputs(" to come out of idle", out);
	} else if (deed->cause == KT_CAUSE_THROTTLED && cgroup) {
		fprintf(out, " on or above %s", cgroup);
	}
	if (in_detail)
		put_details(trace, deed, out);
}

char *kt_sentence(const struct kt_trace *trace, const struct kt_stride *stride, bool in_detail)
{
	char *text = NULL;
	size_t len;
	FILE *out = open_memstream(&text, &len);

	if (!out)
		return NULL;
	if (stride->thread)
		put_deed(trace, stride, in_detail, out);
	else
		fputs("no thread is known to have worked on it", out);
	if (stride->waiter)
		put_waiter(trace, stride, out);
	else if (stride->queue)
		fprintf(out, ", while the request lay in the queue %s", stride->queue);
	if (!fclose(out))
		return text;
	free(text);
	return NULL;
}
