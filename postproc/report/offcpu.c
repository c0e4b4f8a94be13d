// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/report/offcpu.h"

#include "postproc/model/times.h"

_Static_assert(sizeof(struct kt_offcpu_key) == 2 * sizeof(void *) + 24, "no padding");

static bool admits(struct kt_offcpu *offcpu, uint64_t ns)
{
	if (ns >= offcpu->filter.least_ns && ns <= offcpu->filter.most_ns)
		return true;
	offcpu->shortest_refused_ns =
		offcpu->refused++ ? kt_earlier(offcpu->shortest_refused_ns, ns) : ns;
	offcpu->longest_refused_ns = kt_later(offcpu->longest_refused_ns, ns);
	return false;
}

static void end_absence(struct kt_offcpu *offcpu, struct kt_offcpu_thread *own)
{
	bool admitted = own->pending && admits(offcpu, own->absent_until - own->absent_from);

	for (struct kt_offcpu_row *row = own->pending; row; row = row->next_pending) {
		if (admitted && !row->count++) {
			row->sibling = own->rows;
			own->rows = row;
		}
		if (admitted) {
			row->ns += row->pending_ns;
			row->longest_ns = kt_later(row->longest_ns, row->pending_ns);
			*(row->key.state == KT_BLOCKED ? &own->blocked_ns : &own->runnable_ns) +=
				row->pending_ns;
		}
		row->pending_ns = 0;
	}
	own->absences += admitted;
	own->pending = NULL;
}

static struct kt_offcpu_row *row_of(struct kt_offcpu *offcpu, const struct kt_wait *wait)
{
	const struct kt_span *span = wait->span;
	const struct kt_stacks *stacks = offcpu->scope->stacks;
	struct kt_offcpu_key key = {
		.thread = span->thread,
		.by = span->kind == KT_BLOCKED ? wait->waker.thread : wait->holder,
		.place = kt_plain_frame(wait->frame.kind, wait->frame.id),
		.waker_place = kt_plain_frame(wait->waker.frame.kind, wait->waker.frame.id),
		.stack = stacks ? kt_stacks_of_wait(stacks, span->thread) : 0,
		.state = span->kind,
		.cause = wait->cause,
		.waker = wait->waker.kind,
		.unfinished = !!(span->flags & KT_SPAN_UNFINISHED),
	};
	struct kt_offcpu_row *row = kt_map_obtain(&offcpu->rows, &key, sizeof(key), sizeof(*row));

	if (row)
		row->key = key;
	offcpu->scope->m->out_of_memory |= !row;
	return row;
}

static bool is_wanted(const struct kt_offcpu *offcpu, const struct kt_thread *thread)
{
	return kt_selects(offcpu->scope->selection, thread) &&
	       !(thread->task.flags & KT_TASK_KTHREAD ? offcpu->filter.hide_kernel :
							offcpu->filter.hide_user);
}

static void take_wait(struct kt_wait_sink *sink, const struct kt_wait *wait)
{
	struct kt_offcpu *offcpu = container_of(sink, struct kt_offcpu, sink);
	const struct kt_selection *selection = offcpu->scope->selection;
	const struct kt_thread *thread = wait->span->thread;
	uint64_t ns = kt_selected_ns(selection, wait->start, wait->end);
	struct kt_offcpu_thread *own;
	struct kt_offcpu_row *row;

	own = is_wanted(offcpu, thread) ? kt_per_thread(offcpu->threads, offcpu->scope->m, thread) :
					  NULL;
	if (!own)
		return;
	if (wait->start != own->absent_until || !own->thread) {
		end_absence(offcpu, own);
		own->absent_from = wait->start;
		own->ran |= wait->start > selection->from_ns && wait->start < selection->to_ns;
	}
	own->thread = thread;
	own->absent_until = wait->end;
	own->ran |= ns && wait->span->kind == KT_RUNNABLE;
	if (wait->span->kind == KT_UNKNOWN) {
		own->unknown_ns += ns;
		return;
	}
	row = ns ? row_of(offcpu, wait) : NULL;
	if (!row)
		return;
	if (!row->pending_ns) {
		row->next_pending = own->pending;
		own->pending = row;
	}
	row->pending_ns += ns;
}

void kt_offcpu_init(struct kt_offcpu *offcpu, struct kt_scope *scope,
		    const struct kt_offcpu_filter *filter)
{
	*offcpu = (struct kt_offcpu){ .scope = scope, .filter = *filter, .sink.wait = take_wait };
	offcpu->waits = kt_waits_new(scope->trace, &offcpu->sink);
	scope->m->out_of_memory |= !offcpu->waits;
	scope->offcpu = offcpu;
}

void kt_offcpu_finish(struct kt_offcpu *offcpu)
{
	for (size_t i = 0; i < offcpu->threads.room; i++)
		end_absence(offcpu, &offcpu->threads.items[i]);
}

void kt_offcpu_free(struct kt_offcpu *offcpu)
{
	kt_waits_free(offcpu->waits);
	kt_map_clear(&offcpu->rows, free);
	free(offcpu->threads.items);
}
