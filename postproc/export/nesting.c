// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/export/nesting.h"

static void leave_to(struct kt_nester *nester, struct kt_nesting *nesting, size_t depth)
{
	while (nesting->depth > depth)
		nester->leave(nester, nesting, &nesting->frames[--nesting->depth], nesting->until);
}

static void enter(struct kt_nester *nester, struct kt_nesting *nesting,
		  const struct kt_frame *frame, unsigned int flags)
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
		.cpu = KT_NO_CPU,
		.flags = flags,
	};
	if (nester->enter)
		nester->enter(nester, nesting, open);
}

static bool is_same(const struct kt_frame *a, const struct kt_frame *b)
{
	return a->kind == b->kind && a->id == b->id;
}

/* Brings @nesting up to the frames that @thread has had since @time. */
static void follow(struct kt_nester *nester, struct kt_nesting *nesting,
		   const struct kt_thread *thread, int cpu, uint64_t time)
{
	const struct kt_machine *m = kt_trace_machine(nester->export->trace);
	const struct kt_stack *own = &thread->stack;
	const struct kt_stack *nmi = cpu == KT_NO_CPU ? NULL : &m->cpus[cpu].nmi;
	size_t depth = own->depth + (nmi ? nmi->depth : 0);
	/* The span that an entry ends comes after that event, with the frames before it. */
	bool has_entered = nesting->entering && time >= nesting->entered_at;

	/* Only an idle thread has gaps, and it keeps no frame across one. */
	if (time > nesting->until) {
		leave_to(nester, nesting, 0);
		nesting->until = time;
	}
	for (size_t i = 0; i < depth; i++) {
		const struct kt_frame *frame = i < own->depth ? &own->frames[i] :
								&nmi->frames[i - own->depth];
		bool is_new = has_entered && i + 1 == depth && is_same(frame, &nesting->entered);

		if (is_new || i >= nesting->depth || !is_same(frame, &nesting->frames[i].frame)) {
			leave_to(nester, nesting, i);
			enter(nester, nesting, frame, is_new ? KT_SPAN_FIRST : 0);
		}
		if (i < nesting->depth && nesting->frames[i].cpu == KT_NO_CPU)
			nesting->frames[i].cpu = (int16_t)cpu;
	}
	leave_to(nester, nesting, depth);
	nesting->entering &= !has_entered;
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

	if (kt_export_clip(nester->export, &start, &end))
		follow(nester, nesting, thread, event->cpu, start);
	if (!kt_selects_time(nester->export->selection, event->time))
		return;
	if (event->type == KT_LEAVE)
		note_exit(nesting, event);
	nesting->entering = event->type == KT_ENTER;
	nesting->entered_at = event->time;
	nesting->entered = (struct kt_frame){ .kind = event->kind, .id = event->id };
}

void kt_nest_span(struct kt_nester *nester, struct kt_nesting *nesting, const struct kt_span *span)
{
	uint64_t start = span->start, end = span->end;

	if (!kt_export_clip(nester->export, &start, &end))
		return;
	follow(nester, nesting, span->thread, span->cpu, start);
	nesting->until = kt_later(nesting->until, end);
}

void kt_nest_finish(struct kt_nester *nester, struct kt_nesting *nesting)
{
	leave_to(nester, nesting, 0);
	free(nesting->frames);
	*nesting = (struct kt_nesting){ 0 };
}
