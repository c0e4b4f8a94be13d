// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/classic/writer.h"

#include "base/array.h"
#include "postproc/read/names.h"

/* A small negative value reads as in KUtrace. Cutting any other to 16 bits would falsify it. */
static uint32_t retval_of(uint32_t value)
{
	return (int32_t)value == (int16_t)value ? value & KT_LOW_16 : value;
}

/* Turns the line of an entry into that of its return. */
static void put_return(struct kt_writer *w, struct kt_line *line, uint32_t value)
{
	kt_name_of_return(&line->name, &line->name);
	line->event |= KT_RETURN_BIT;
	line->retval = retval_of(value);
	kt_writer_put(w, line);
}

static void start_pseudo_trap(struct kt_writer *w, struct kt_writer_cpu *cpu, uint64_t time,
			      uint32_t event, struct kt_line *line)
{
	kt_writer_start_line(w, cpu, time, line);
	line->event = event;
	line->name = w->vocabulary.names[event];
}

static void set_gap(struct kt_writer *w, struct kt_writer_cpu *cpu, uint64_t time, uint32_t gap)
{
	struct kt_line line;

	if (cpu->gap == gap)
		return;
	if (cpu->gap) {
		start_pseudo_trap(w, cpu, time, cpu->gap, &line);
		put_return(w, &line, 0);
	}
	cpu->gap = gap;
	cpu->gain.known = 0;
	if (!gap)
		return;
	start_pseudo_trap(w, cpu, kt_later(time, cpu->thread->free_time), gap, &line);
	kt_writer_put(w, &line);
	if (cpu->thread->pid)
		cpu->thread->free_time = cpu->free_time;
	w->losses++;
}

/* A new thread is inside a call too, which it did not enter but will return from. */
static const struct kt_frame *open_call(const struct kt_thread *thread)
{
	const struct kt_frame *frame = &thread->stack.frames[0];
	bool is_call = kt_is_call(frame->kind) ||
		       (frame->kind == KT_KERNEL && !thread->partial_stack);

	return thread->stack.depth && is_call ? frame : NULL;
}

static uint32_t place_of(const struct kt_thread *thread)
{
	const struct kt_stack *stack = &thread->stack;
	const struct kt_frame *call = open_call(thread);
	bool in_sched = stack->depth && stack->frames[stack->depth - 1].kind == KT_SCHED;

	return KT_PLACE_GIVEN | (in_sched ? KT_PLACE_IN_SCHED : 0) |
	       (call ? kt_vocabulary_event(call->kind, call->id) : 0);
}

static void put_switch(struct kt_writer *w, struct kt_writer_cpu *cpu,
		       const struct kt_thread *source, uint64_t time)
{
	struct kt_writer_thread *prev = cpu->thread;
	struct kt_writer_thread *next = source->data ?: &w->idle;
	struct kt_line line;

	kt_writer_update_name(w, source, time);
	set_gap(w, cpu, time, 0);
	cpu->thread = next;
	kt_writer_start_boundary(w, cpu, kt_later(time, kt_later(prev->free_time, next->free_time)),
				 &line);
	if (next->pid && next->placed_after != w->losses + 1) {
		next->placed_after = w->losses + 1;
		line.retval = place_of(source);
	}
	line.name = next->label;
	kt_writer_put_point(w, &line, KT_EV_SWITCH, next->pid);
	prev->free_time = next->free_time = cpu->free_time;
	w->idle.free_time = 0;
}

static void put_wakeup(struct kt_writer *w, struct kt_writer_cpu *cpu,
		       struct kt_writer_thread *woken, uint64_t time)
{
	struct kt_line line;

	kt_writer_start_line(w, cpu, kt_later(time, woken->free_time), &line);
	kt_name_runnable(&line.name, woken->pid);
	kt_writer_put_point(w, &line, KT_EV_WAKEUP, woken->pid);
	woken->free_time = cpu->free_time;
}

/* Writes an event that is about a thread, which the span builder may only just have met. */
static void settle(struct kt_writer *w)
{
	const struct kt_event *event = &w->previous;
	const struct kt_thread *running = w->machine->cpus[event->cpu].thread;
	const struct kt_thread *subject = kt_machine_find(w->machine, event->id);
	uint64_t time = kt_writer_time(w, event->time);

	w->unsettled = false;
	kt_writer_adopt_threads(w, time);
	if (event->type == KT_TASK) {
		if (subject)
			kt_writer_update_name(w, subject, time);
	} else if (event->type == KT_WAKEUP) {
		if (subject && subject->data)
			put_wakeup(w, &w->cpus[event->cpu], subject->data, time);
	} else if (running) {
		put_switch(w, &w->cpus[event->cpu], running, time);
	}
}

static void defer(struct kt_writer *w, const struct kt_event *event)
{
	w->previous = *event;
	w->unsettled = true;
	if (event->type == KT_TASK)
		w->previous.id = ((const struct kt_task *)event->payload)->tid;
}

static void on_enter(struct kt_writer *w, struct kt_writer_cpu *cpu, const struct kt_event *event,
		     uint64_t time)
{
	struct kt_line *line = &cpu->call;

	kt_writer_start_boundary(w, cpu, time, line);
	kt_vocabulary_entry(&w->vocabulary, event->kind, event->id, line);
	if (kt_is_call(event->kind))
		line->arg = event->arg & KT_LOW_16;
	else if (event->kind == KT_HANDLER || event->kind == KT_SOFTIRQ ||
		 event->kind == KT_RECLAIM)
		line->arg = event->id & KT_LOW_16;
	cpu->open_nmis += !!(event->flags & KT_EVENT_NMI);
	cpu->holds_call = event->flags & KT_EVENT_FOLDED;
	if (!cpu->holds_call)
		kt_writer_put(w, line);
}

static void on_leave(struct kt_writer *w, struct kt_writer_cpu *cpu, const struct kt_event *event,
		     const struct kt_thread *running, uint64_t time)
{
	const struct kt_frame *top = kt_machine_top(w->machine, event->cpu);
	const struct kt_frame *call = open_call(running);
	struct kt_line line;

	if (event->flags & KT_EVENT_NMI) {
		if (!cpu->open_nmis)
			return;
		cpu->open_nmis--;
	}
	kt_writer_start_boundary(w, cpu, time, &line);
	/* Only a handler's entry says which of the irq's handlers it is. */
	if (event->kind == KT_HANDLER && top && top->kind == KT_HANDLER)
		kt_vocabulary_entry(&w->vocabulary, top->kind, top->id, &line);
	else if (event->kind != KT_CALL)
		kt_vocabulary_entry(&w->vocabulary, event->kind, event->id, &line);
	else if (call)
		kt_vocabulary_entry(&w->vocabulary, call->kind, call->id, &line);
	else
		kt_vocabulary_entry(&w->vocabulary, KT_KERNEL, KT_NO_ID, &line);
	put_return(w, &line, event->kind == KT_CALL ? event->arg : 0);
}

/* Writes the held call, with @event folded in if that is its return. Returns true if so. */
static bool release_call(struct kt_writer *w, struct kt_writer_cpu *cpu,
			 const struct kt_event *event)
{
	bool folds = event && event->type == KT_LEAVE && (event->flags & KT_EVENT_FOLDED);

	if (folds) {
		cpu->free_time = kt_later(cpu->free_time, kt_writer_time(w, event->time));
		cpu->call.duration = (uint32_t)(cpu->free_time - cpu->call.time);
		cpu->call.retval = retval_of(event->arg);
	}
	cpu->holds_call = false;
	kt_writer_put(w, &cpu->call);
	return folds;
}

/* The NMI stream can drop a return, and the main stream then shows that the NMI is over. */
static void close_nmis(struct kt_writer *w, struct kt_writer_cpu *cpu, uint64_t time)
{
	struct kt_line line;

	for (; cpu->open_nmis; cpu->open_nmis--) {
		start_pseudo_trap(w, cpu, time, KT_CL_OTHER_TRAP, &line);
		put_return(w, &line, 0);
	}
}

static void put_mark(struct kt_writer *w, struct kt_writer_cpu *cpu, uint64_t time,
		     const char *text, size_t len)
{
	struct kt_line line;

	kt_writer_start_boundary(w, cpu, time, &line);
	kt_vocabulary_mark(text, len, &line);
	kt_writer_put_point(w, &line, line.event, line.arg);
}

static void on_point(struct kt_writer *w, struct kt_writer_cpu *cpu, const struct kt_event *event,
		     const struct kt_thread *running, uint64_t time)
{
	char text[KT_INCIDENT_TEXT_BYTES];
	struct kt_line line;

	if (event->type == KT_MARK) {
		put_mark(w, cpu, time, event->payload, event->arg);
	} else if (kt_incident_text(w->machine, event, text)) {
		put_mark(w, cpu, time, text, strlen(text));
	} else if (event->type != KT_POINT) {
		return;
	} else if (event->id == KT_EV_FREQUENCY) {
		kt_writer_on_frequency(w, event, time);
	} else if (event->id == KT_EV_REQUEST && running->task.tid) {
		kt_writer_on_request(w, cpu, event, time);
	} else if (event->id == KT_EV_LOCK) {
		kt_writer_on_lock(w, cpu, event, running->task.pid, time);
	} else if (event->id == KT_EV_IPI) {
		kt_writer_start_line(w, cpu, time, &line);
		kt_name_set(&line.name, "sendipi");
		kt_writer_put_point(w, &line, KT_EV_IPI,
				    event->arg & ((1U << KT_IPI_COUNT_SHIFT) - 1));
	}
}

void kt_writer_on_event(struct kt_sink *sink, const struct kt_event *event,
			struct kt_thread *running)
{
	struct kt_writer *w = container_of(sink, struct kt_writer, sink);
	struct kt_writer_cpu *cpu = &w->cpus[event->cpu];
	uint64_t time = kt_writer_time(w, event->time);
	uint32_t sampled = event->type == KT_POINT && event->id == KT_EV_SAMPLE ?
				   kt_stacks_event(w->stacks, event, running) :
				   0;

	if (w->unsettled)
		settle(w);
	if (w->adopted != w->machine->thread_count)
		kt_writer_adopt_threads(w, time);
	if (cpu->holds_call && release_call(w, cpu, event))
		return;
	if (cpu->open_nmis && !(event->flags & KT_EVENT_NMI))
		close_nmis(w, cpu, time);

	if (event->type == KT_CPU_LOST || event->type == KT_CPU_OFFLINE)
		set_gap(w, cpu, time, event->type == KT_CPU_LOST ? KT_CL_LOST : KT_CL_OFFLINE);
	else if (event->type == KT_CPU_RESUME || event->type == KT_SWITCH ||
		 event->type == KT_TASK || (event->type == KT_WAKEUP && running))
		defer(w, event);
	else if (!running || (event->type == KT_ENTER && event->kind == KT_IOCTL))
		return; /* KUtrace has no span inside a call but a trap or interrupt */
	else if (event->type == KT_ENTER)
		on_enter(w, cpu, event, time);
	else if (event->type == KT_LEAVE)
		on_leave(w, cpu, event, running, time);
	else if (sampled)
		kt_writer_on_sample(w, cpu, sampled, time);
	else
		on_point(w, cpu, event, running, time);
}

void kt_writer_on_counts(struct kt_sink *sink, const struct kt_event *event)
{
	struct kt_writer *w = container_of(sink, struct kt_writer, sink);

	/* A switch that is held back must not take these. */
	if (w->unsettled)
		settle(w);
	kt_gain_add(&w->cpus[event->cpu].gain, event);
}

void kt_writer_end_events(struct kt_writer *w)
{
	struct kt_line end = { .name = KT_CLEAN_NAME(KT_END_NAME) };
	uint64_t time = kt_writer_time(w, w->info->end_ns);

	if (w->unsettled)
		settle(w);
	for (uint32_t i = 0; i < w->info->cpus; i++) {
		if (w->cpus[i].holds_call)
			release_call(w, &w->cpus[i], NULL);
	}
	kt_writer_adopt_threads(w, time);
	for (size_t i = 0; i < w->machine->thread_count; i++)
		kt_writer_update_name(w, w->machine->threads[i], time);
	kt_writer_end_samples(w, time);

	/* Without this line, every CPU's last span would stop at the last event. */
	kt_writer_start_line(w, &w->cpus[0], kt_later(time, w->last_time), &end);
	kt_writer_put_point(w, &end, KT_CL_END, 0);
}
