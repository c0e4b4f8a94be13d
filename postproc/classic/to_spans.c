// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/classic/filters.h"

#include <stdlib.h>

#include "base/message.h"
#include "base/text.h"
#include "format/thread.h"
#include "postproc/classic/builder.h"
#include "postproc/classic/input.h"

#define IPC_BITS 4
#define IPC_MASK 0xfU
#define FIRST_ERROR (KT_PIDS - 133) /* as a result of 16 bits */

static inline enum kt_kind kind_of(uint32_t entry)
{
	if (entry == KT_EV_SCHED || entry == KT_CL_OLD_SCHED)
		return KT_SCHED;
	if (entry >= KT_EV_CALL)
		return KT_CALL;
	if (entry == KT_EV_SOFTIRQ)
		return KT_SOFTIRQ;
	if (entry == KT_CL_HANDLER)
		return KT_HANDLER;
	if (entry == KT_CL_SWAPIN)
		return KT_SWAPIN;
	return entry >= KT_EV_IRQ ? KT_IRQ : KT_TRAP;
}

static inline void step(struct kt_builder *b, uint32_t cpu, uint64_t time, enum kt_event_type type,
			enum kt_kind kind, uint32_t id, uint32_t arg)
{
	struct kt_event event = {
		.time = time,
		.id = id,
		.arg = arg,
		.cpu = (uint16_t)cpu,
		.type = type,
		.kind = kind,
		/* A call starts and ends in user mode, which closes whatever lacks a return. */
		.flags = KT_EVENT_NO_STATE | (kind == KT_CALL ? KT_EVENT_USER_MODE : 0),
	};

	kt_machine_step(b->machine, &event);
}

/* The return was due at its own time, but not after the CPU's next event at @limit. */
static void close_folded_call(struct kt_builder *b, uint32_t number, uint64_t limit)
{
	struct kt_classic_cpu *cpu = &b->cpus[number];

	cpu->in_folded_call = false;
	b->ipc = cpu->return_ipc;
	step(b, number, cpu->return_time < limit ? cpu->return_time : limit, KT_LEAVE,
	     cpu->return_kind, 0, cpu->return_value);
}

static void set_place(struct kt_builder *b, struct kt_thread *thread, uint32_t place)
{
	uint32_t call = place & KT_PLACE_EVENT_MASK;

	kt_thread_set_context(thread, KT_CONTEXT_USER);
	if (kt_is_entry(call) && kind_of(call) == KT_CALL)
		kt_stack_assume(&thread->stack, KT_CALL, kt_catalog_any_id(&b->catalog, call));
	if (place & KT_PLACE_IN_SCHED)
		kt_stack_assume(&thread->stack, KT_SCHED, 0);
}

static void put_resume_point(struct kt_builder *b, uint32_t cpu, uint64_t time, uint32_t pid)
{
	kt_builder_put_point(b, &(struct kt_line){
					.time = time,
					.event = KT_CL_RPC_RESUME,
					.cpu = cpu,
					.pid = pid,
					.arg = b->threads[pid].rpc,
					.name = b->threads[pid].latest_rpc.name,
				});
}

static void release_switch(struct kt_builder *b, uint32_t cpu, uint64_t time);

static void switch_to(struct kt_builder *b, uint32_t cpu, uint64_t time, uint32_t pid,
		      uint32_t place)
{
	const struct kt_thread *known = kt_machine_find(b->machine, pid);
	bool resumes = known && known->cpu != (int)cpu;
	struct kt_thread *thread;
	bool has_frames;

	/* The CPU that it left may not be out of the scheduler yet. */
	if (resumes && known->cpu != KT_NO_CPU && b->cpus[known->cpu].held_switch.open)
		release_switch(b, (uint32_t)known->cpu, time);
	has_frames = known && known->stack.depth;
	step(b, cpu, time, KT_SWITCH, KT_KERNEL, pid, 0);
	b->cpus[cpu].seen = true;
	b->cpus[cpu].low_power = false;
	b->threads[pid].seen = true;
	if (b->as_kutrace && resumes && b->threads[pid].rpc)
		put_resume_point(b, cpu, time, pid);

	/* A new thread of KUtrace's has no return from the scheduler, so none is expected. */
	thread = b->machine->cpus[cpu].thread;
	if (thread && pid && ((place & KT_PLACE_GIVEN) || !has_frames))
		set_place(b, thread, place & KT_PLACE_GIVEN ? place : 0);
}

static void release_switch(struct kt_builder *b, uint32_t cpu, uint64_t time)
{
	b->cpus[cpu].held_switch.open = false;
	switch_to(b, cpu, time, b->cpus[cpu].held_switch.arg, 0);
}

/* KUtrace gives all of the scheduler's span to the thread that entered it. */
static void on_switch(struct kt_builder *b, const struct kt_line *line)
{
	const struct kt_frame *top = b->as_kutrace ? kt_machine_top(b->machine, line->cpu) : NULL;

	if (top && top->kind == KT_SCHED)
		b->cpus[line->cpu].held_switch = (struct kt_stretch){ line->time, line->pid, true };
	else
		switch_to(b, line->cpu, line->time, line->pid, line->retval);
}

static bool splits(uint32_t event)
{
	return (event >= KT_CL_RPC_REQUEST && event <= KT_CL_RPC_RESUME) ||
	       (event >= KT_CL_MARK_A && event <= KT_CL_MARK_D) || event == KT_EV_IDLE_ENTER ||
	       event == KT_EV_IDLE_EXIT;
}

/* Without the scheduler's return, as in a new thread, the switch has its own time. */
static void settle_switch(struct kt_builder *b, const struct kt_line *line)
{
	if (line->event == (b->sched_event | KT_RETURN_BIT))
		release_switch(b, line->cpu, line->time);
	else if (line->event >= KT_EV_TRAP || line->event == KT_EV_SWITCH || splits(line->event))
		release_switch(b, line->cpu, b->cpus[line->cpu].held_switch.start);
}

/* An interrupt can hold only softirqs, so any other entry shows that it is over. */
static void leave_unreturned(struct kt_builder *b, const struct kt_line *line, enum kt_kind kind)
{
	const struct kt_thread *thread = b->machine->cpus[line->cpu].thread;
	const struct kt_frame *top;

	if (!thread || !thread->stack.depth)
		return;
	top = &thread->stack.frames[thread->stack.depth - 1];
	if (top->kind == KT_IRQ &&
	    (kind != KT_SOFTIRQ || b->catalog.entries[top->id].never_returns))
		step(b, line->cpu, line->time, KT_LEAVE, KT_IRQ, 0, 0);
}

static void on_entry(struct kt_builder *b, const struct kt_line *line, enum kt_kind kind)
{
	struct kt_classic_cpu *cpu = &b->cpus[line->cpu];
	uint32_t id = kt_catalog_id(&b->catalog, line->event, &line->name);

	if (b->as_kutrace)
		leave_unreturned(b, line, kind);
	step(b, line->cpu, line->time, KT_ENTER, kind, id, line->arg);
	if (!line->duration)
		return;
	cpu->in_folded_call = true;
	cpu->return_time = line->time + line->duration;
	cpu->return_value = line->retval;
	cpu->return_ipc = line->ipc >> IPC_BITS & IPC_MASK;
	cpu->return_kind = kind;
	b->last_time = kt_later(b->last_time, cpu->return_time);
}

static const struct kt_reason *reason_of_waker(const struct kt_builder *b,
					       const struct kt_line *line)
{
	const struct kt_frame *top = kt_machine_top(b->machine, line->cpu);

	if (!top)
		return kt_reason_of(b->threads[line->pid].name.text);
	if (top->kind == KT_SCHED || top->kind == KT_KERNEL)
		return NULL;
	return b->catalog.entries[top->id].reason;
}

static void on_wakeup(struct kt_builder *b, const struct kt_line *line)
{
	uint32_t pid = line->arg & KT_LOW_16;

	if (!pid)
		return;
	b->reason = reason_of_waker(b, line) ?: b->cpus[line->cpu].stored_reason;
	step(b, line->cpu, line->time, KT_WAKEUP, KT_KERNEL, pid, 0);
	b->reason = NULL;
	b->threads[pid].seen = true;
	kt_builder_open_arc(b, &b->threads[pid].wakeup, line);
}

/* KUtrace records no wakeup of a new thread, so the return of its birth stands for one. */
static void wake_child(struct kt_builder *b, const struct kt_line *line)
{
	struct kt_line wakeup = *line;

	wakeup.event = KT_EV_WAKEUP;
	wakeup.arg = line->retval & KT_LOW_16;
	wakeup.retval = 0;
	kt_name_runnable(&wakeup.name, wakeup.arg);
	kt_builder_put_point(b, &wakeup);
	if (!b->threads[wakeup.arg].seen)
		on_wakeup(b, &wakeup);
}

static bool is_inside(const struct kt_thread *thread, enum kt_kind kind)
{
	for (uint32_t depth = thread->stack.depth; depth--;) {
		if (thread->stack.frames[depth].kind == kind)
			return true;
	}
	return false;
}

static void on_return(struct kt_builder *b, const struct kt_line *line, enum kt_kind kind)
{
	const struct kt_cpu *cpu = &b->machine->cpus[line->cpu];
	uint32_t entry = line->event & ~KT_RETURN_BIT;

	/* With no entry to match, the return shows what the CPU has done since its last event. */
	if (cpu->thread && !is_inside(cpu->thread, kind)) {
		size_t slash = line->name.text[0] == '/';
		struct kt_clean_name name = { .len = (uint8_t)(line->name.len - slash) };

		memcpy(name.text, line->name.text + slash, name.len);
		step(b, line->cpu, cpu->since, KT_ENTER, kind,
		     kt_catalog_id(&b->catalog, entry, &name), 0);
	}
	step(b, line->cpu, line->time, KT_LEAVE, kind, 0, line->retval);
	if (b->as_kutrace && b->catalog.entries[entry].forks && line->retval &&
	    line->retval < FIRST_ERROR)
		wake_child(b, line);
}

static void on_frame(struct kt_builder *b, const struct kt_line *line)
{
	const struct kt_thread *running = b->machine->cpus[line->cpu].thread;
	uint32_t entry = line->event & ~KT_RETURN_BIT;
	enum kt_kind kind = kind_of(entry);

	if (entry == KT_CL_LOST || entry == KT_CL_OFFLINE) {
		if (entry != line->event)
			return;
		step(b, line->cpu, line->time, entry == KT_CL_LOST ? KT_CPU_LOST : KT_CPU_OFFLINE,
		     KT_KERNEL, 0, 0);
		b->cpus[line->cpu].seen = true;
		b->cpus[line->cpu].frequency.open = b->cpus[line->cpu].sample.open = false;
		return;
	}
	if (kind == KT_SCHED)
		b->sched_event = entry;
	/* The switch may have been cut off, or sorted behind an event of the same time. */
	if (!running || running->task.tid != line->pid)
		switch_to(b, line->cpu, line->time, line->pid, 0);
	kt_builder_close_arcs(b, line);
	if (entry == line->event)
		on_entry(b, line, kind);
	else
		on_return(b, line, kind);
	b->cpus[line->cpu].low_power = false;
}

static void on_ipi(struct kt_builder *b, const struct kt_line *line)
{
	if (line->arg >= KT_MAX_CPUS)
		return;
	kt_builder_open_arc(b, &b->cpus[line->arg].ipi, line);
	if (line->event == KT_CL_MONITOR_STORE)
		b->cpus[line->arg].stored_reason = reason_of_waker(b, line);
}

/* A frame of no length ends the running span, and adds none of its own. */
static void split(struct kt_builder *b, const struct kt_line *line)
{
	step(b, line->cpu, line->time, KT_ENTER, KT_KERNEL, KT_NO_ID, 0);
	step(b, line->cpu, line->time, KT_LEAVE, KT_KERNEL, KT_NO_ID, 0);
	if (b->as_kutrace)
		b->cpus[line->cpu].point_end = line->time + 1;
}

static void on_point(struct kt_builder *b, const struct kt_line *line)
{
	kt_builder_put_point(b, line);
	if (splits(line->event))
		split(b, line);

	switch (line->event) {
	case KT_EV_WAKEUP:
		on_wakeup(b, line);
		break;
	case KT_EV_IPI:
	case KT_CL_MONITOR_STORE:
		on_ipi(b, line);
		break;
	case KT_CL_RPC_REQUEST ... KT_CL_RPC_RESUME:
		kt_builder_note_rpc(b, line);
		kt_builder_change_rpc(b, line);
		break;
	case KT_CL_PACKET_IN ... KT_CL_USER_PACKET_OUT:
		kt_builder_on_packet(b, line);
		break;
	case KT_CL_LOCK_TRY ... KT_CL_LOCK_RELEASE:
		kt_builder_on_lock(b, line);
		break;
	case KT_EV_IDLE_ENTER:
	case KT_EV_IDLE_EXIT:
		b->cpus[line->cpu].low_power = line->event == KT_EV_IDLE_ENTER;
		b->cpus[line->cpu].exit_units = kt_idle_exit_units(line->arg);
		break;
	default:
		break;
	}
}

static void on_other(struct kt_builder *b, const struct kt_line *line)
{
	if (!b->cpus[line->cpu].seen)
		switch_to(b, line->cpu, line->time, line->pid, 0);
	if (line->event == KT_EV_FREQUENCY || line->event == KT_CL_NEW_FREQUENCY)
		kt_builder_on_frequency(b, line);
	else if (line->event == KT_CL_PC_USER || line->event == KT_CL_PC_KERNEL)
		kt_builder_on_sample(b, line);
	else if (line->event == KT_CL_ENQUEUE || line->event == KT_CL_DEQUEUE)
		kt_builder_on_queue(b, line);
	else
		on_point(b, line);
}

static void on_event(struct kt_builder *b, const struct kt_line *line)
{
	b->last_time = kt_later(b->last_time, line->time);
	if (b->cpus[line->cpu].in_folded_call)
		close_folded_call(b, line->cpu, line->time);
	b->ipc = line->ipc & IPC_MASK;
	if (b->cpus[line->cpu].held_switch.open)
		settle_switch(b, line);

	if (line->event >= KT_EV_TRAP)
		on_frame(b, line);
	else if (line->event == KT_EV_SWITCH)
		on_switch(b, line);
	else if (line->event == KT_CL_LINK_SPEED)
		b->json.link_mbit = line->arg;
	else if (line->event != KT_CL_END || strcmp(line->name.text, KT_END_NAME) != 0)
		on_other(b, line);
}

static void on_name(struct kt_builder *b, const struct kt_line *line)
{
	switch (line->event & KT_TYPE_MASK) {
	case KT_TYPE_THREAD:
		kt_builder_name_thread(b, line);
		break;
	case KT_TYPE_QUEUE:
		b->queues[line->arg & KT_LOW_16] = line->name;
		break;
	case KT_TYPE_KERNEL:
		b->json.kernel = line->name;
		break;
	case KT_TYPE_CPU_MODEL:
		b->json.cpu_model = line->name;
		break;
	case KT_TYPE_HOST:
		b->json.host = line->name;
		break;
	default:
		kt_catalog_learn(&b->catalog, line);
	}
}

static void build(struct kt_builder *b, struct kt_input *input)
{
	const struct kt_line *line;

	while ((line = kt_input_next(input))) {
		if (kt_line_is_name(line)) {
			on_name(b, line);
			continue;
		}
		/* In a wrapped trace, the link's speed is far older than the rest. */
		if (!b->events && line->event == KT_CL_LINK_SPEED) {
			b->json.link_mbit = line->arg;
			continue;
		}
		if (!b->events++) {
			b->first_time = line->time;
			b->as_kutrace = !kt_input_info(input)->own;
		}
		on_event(b, line);
	}
	for (uint32_t cpu = 0; cpu < KT_MAX_CPUS; cpu++) {
		if (b->cpus[cpu].in_folded_call)
			close_folded_call(b, cpu, b->last_time);
		if (b->cpus[cpu].held_switch.open)
			release_switch(b, cpu, b->cpus[cpu].held_switch.start);
	}
	b->ipc = 0;
	kt_builder_end_frequencies(b);
	kt_machine_finish(b->machine, b->last_time);
	kt_builder_put_row_labels(b);
}

static int convert(struct kt_builder *b, struct kt_input *input, FILE *out)
{
	const struct kt_input_info *info = kt_input_info(input);

	b->sink.span = kt_builder_put_span;
	b->sched_event = KT_EV_SCHED;
	build(b, input);
	if (info->skipped_lines)
		kt_say("skipped %s of %s lines", KT_COUNT(info->skipped_lines),
		       KT_COUNT(info->lines));
	if (b->machine->out_of_memory) {
		kt_say("out of memory");
		return KT_EXIT_FAILED;
	}
	if (!b->events) {
		if (!info->unreadable)
			kt_say("the input %s; it should be what 'rawtoevent FILE' writes",
			       info->lines ? "has no events" : "is empty");
		return KT_EXIT_FAILED;
	}
	if (!*info->base_minute)
		kt_say("no '# [1] DATE' line gives the base minute, so there is no \"tracebase\"");
	b->json.base_minute = info->base_minute;
	b->json.flags = info->flags;
	if (!kt_json_write(&b->json, out))
		return KT_EXIT_FAILED;
	kt_say("%s spans", KT_COUNT(b->json.spans));
	return info->skipped_lines || info->unreadable ? KT_EXIT_FAILED : KT_EXIT_DONE;
}

int kt_events_to_spans(int fd, const char *title, FILE *out)
{
	struct kt_builder *b = calloc(1, sizeof(*b));
	struct kt_machine *machine = b ? kt_machine_new(KT_MAX_CPUS, 0, &b->sink) : NULL;
	struct kt_sorter *sorter = kt_sorter_new();
	struct kt_input *input = kt_input_new(fd);
	int status = KT_EXIT_FAILED;

	if (machine && sorter && input) {
		b->machine = machine;
		b->json.sorter = sorter;
		b->json.title = title;
		status = convert(b, input, out);
		kt_map_clear(&b->locks, free);
	} else {
		kt_say("out of memory");
	}
	free(input);
	kt_sorter_free(sorter);
	kt_machine_free(machine);
	free(b);
	return status;
}
