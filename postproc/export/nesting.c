// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/export/nesting.h"

static void leave_to(struct kt_nester *nester, struct kt_nesting *nesting, size_t depth)
{
	while (nesting->depth > depth)
		nester->leave(nester, nesting, &nesting->frames[--nesting->depth], nesting->until);
}

static void enter(struct kt_nester *nester, struct kt_nesting *nesting,
		  const struct kt_frame *frame, int cpu, unsigned int flags)
{
	struct kt_open_frame *open;

	if (!kt_reserve(nesting->frames, nesting->room, nesting->depth + 1)) {
		nester->out_of_memory = true;
		return;
	}
	open = &nesting->frames[nesting->depth++];
	*open = (struct kt_open_frame){
		.frame = *frame,
		.start = nesting->until,
		.cpu = (int16_t)cpu,
		.flags = (frame->flags | flags) & KT_SPAN_FIRST,
	};
	if (nester->enter)
		nester->enter(nester, nesting, open);
}

static bool is_still_open(const struct kt_open_frame *open, const struct kt_frame *frame)
{
	return open->frame.kind == frame->kind && open->frame.id == frame->id;
}

/* Brings @nesting up to the frames that @thread has had since @time. @flags are the top one's. */
static void follow(struct kt_nester *nester, struct kt_nesting *nesting,
		   const struct kt_thread *thread, int cpu, uint64_t time, unsigned int flags)
{
	const struct kt_machine *m = kt_trace_machine(nester->export->trace);
	const struct kt_stack *own = &thread->stack;
	const struct kt_stack *nmi = cpu == KT_NO_CPU ? NULL : &m->cpus[cpu].nmi;
	size_t depth = own->depth + (nmi ? nmi->depth : 0);

	/* Only an idle thread has gaps, and it keeps no frame across one. */
	if (time > nesting->until) {
		leave_to(nester, nesting, 0);
		nesting->until = time;
	}
	for (size_t i = 0; i < depth; i++) {
		const struct kt_frame *frame = i < own->depth ? &own->frames[i] :
								&nmi->frames[i - own->depth];

		if (i < nesting->depth && is_still_open(&nesting->frames[i], frame))
			continue;
		leave_to(nester, nesting, i);
		enter(nester, nesting, frame, cpu, i + 1 == depth ? flags : 0);
	}
	leave_to(nester, nesting, depth);
}

static void note_exit(struct kt_nesting *nesting, const struct kt_event *event)
{
	for (size_t i = nesting->depth; i--;) {
		struct kt_open_frame *open = &nesting->frames[i];
		enum kt_kind kind = open->frame.kind == KT_COMPAT_CALL ? KT_CALL : open->frame.kind;

		if (kind != event->kind)
			continue;
		open->value = (int32_t)event->arg;
		open->flags |= KT_SPAN_LAST | (event->flags & KT_EVENT_WIDE ? KT_SPAN_WIDE : 0) |
			       (kt_event_ends_major_fault(event) ? KT_SPAN_MAJOR : 0);
		return;
	}
}

void kt_nest_event(struct kt_nester *nester, struct kt_nesting *nesting,
		   const struct kt_event *event, const struct kt_thread *thread)
{
	const struct kt_machine *m = kt_trace_machine(nester->export->trace);
	uint64_t start = m->cpus[event->cpu].since, end = event->time;

	if (!kt_export_clip(nester->export, &start, &end))
		return;
	follow(nester, nesting, thread, event->cpu, start, 0);
	if (event->type == KT_LEAVE && end >= event->time)
		note_exit(nesting, event);
}

void kt_nest_span(struct kt_nester *nester, struct kt_nesting *nesting, const struct kt_span *span)
{
	uint64_t start = span->start, end = span->end;

	if (!kt_export_clip(nester->export, &start, &end))
		return;
	follow(nester, nesting, span->thread, span->cpu, start, span->flags);
	nesting->until = kt_later(nesting->until, end);
}

void kt_nest_finish(struct kt_nester *nester, struct kt_nesting *nesting)
{
	leave_to(nester, nesting, 0);
	free(nesting->frames);
	*nesting = (struct kt_nesting){ 0 };
}
