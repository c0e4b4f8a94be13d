// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/export/perfetto_sched.h"

/* Traces do not have priorities, and Perfetto would take none for real time. */
#define NORMAL_PRIORITY 120
#define KHZ_PER_MHZ 1000
#define NOT_IDLE UINT32_MAX

/*
 * A switch says what the last thread does next, and who has the CPU next. Each is known only
 * once that span is over, so whichever comes first waits for the other.
 */
struct change {
	uint64_t time;
	uint32_t cpu;
	uint32_t next_tid;
};

struct thread {
	uint32_t tid;
	int cpu; /* that it ran on, until it is known what it did next; or KT_NO_CPU */
	bool replaced; /* by @change */
	struct change change;
};

struct cpu {
	struct thread *thread; /* NULL if it is idle, offline or lost */
	enum task_state state; /* of that, if it has left */
	bool has_left;
	bool begun;
	uint64_t until;
	uint64_t steal_track;
	uint64_t stolen_ns;
	uint32_t mhz;
	bool mhz_is_early; /* it dates from before the selected time */
};

struct kt_sched {
	const struct kt_export *export;
	struct kt_tasks *tasks;
	struct kt_perfetto *perfetto;
	struct thread *threads;
	struct cpu *cpus;
	uint32_t cpu_count;
};

struct opened {
	size_t packet;
	size_t bundle;
	size_t event;
	size_t body;
};

static struct opened open_ftrace(struct kt_perfetto *perfetto, uint32_t cpu, uint64_t time,
				 uint32_t tid, unsigned int field)
{
	struct kt_proto *proto = &perfetto->proto;
	struct opened opened = { .packet = kt_packet_open(perfetto) };

	opened.bundle = kt_proto_open(proto, PACKET_FTRACE_EVENTS);
	kt_proto_number(proto, BUNDLE_CPU, cpu);
	opened.event = kt_proto_open(proto, BUNDLE_EVENT);
	kt_proto_number(proto, FTRACE_TIMESTAMP, kt_packet_time(perfetto, time));
	kt_proto_number(proto, FTRACE_PID, tid);
	opened.body = kt_proto_open(proto, field);
	return opened;
}

static void close_ftrace(struct kt_perfetto *perfetto, struct opened opened)
{
	kt_proto_close(&perfetto->proto, opened.body);
	kt_proto_close(&perfetto->proto, opened.event);
	kt_proto_close(&perfetto->proto, opened.bundle);
	kt_packet_close(perfetto, opened.packet);
	perfetto->rows++;
}

static void put_switch(struct kt_perfetto *perfetto, const struct change *change, uint32_t tid,
		       enum task_state state)
{
	struct opened opened =
		open_ftrace(perfetto, change->cpu, change->time, tid, FTRACE_SCHED_SWITCH);
	struct kt_proto *proto = &perfetto->proto;

	kt_proto_number(proto, SWITCH_PREV_PID, tid);
	kt_proto_number(proto, SWITCH_PREV_PRIO, NORMAL_PRIORITY);
	kt_proto_number(proto, SWITCH_PREV_STATE, state);
	kt_proto_number(proto, SWITCH_NEXT_PID, change->next_tid);
	kt_proto_number(proto, SWITCH_NEXT_PRIO, NORMAL_PRIORITY);
	close_ftrace(perfetto, opened);
}

static void leave_cpu(struct kt_sched *sched, struct thread *thread, enum task_state state)
{
	if (thread->replaced) {
		put_switch(sched->perfetto, &thread->change, thread->tid, state);
	} else if (thread->cpu != KT_NO_CPU) {
		sched->cpus[thread->cpu].state = state;
		sched->cpus[thread->cpu].has_left = true;
	}
	thread->replaced = false;
	thread->cpu = KT_NO_CPU;
}

static void take_cpu(struct kt_sched *sched, uint32_t number, struct thread *next, uint64_t time)
{
	struct change change = { time, number, next ? next->tid : 0 };
	struct cpu *cpu = &sched->cpus[number];

	if (!cpu->thread) {
		put_switch(sched->perfetto, &change, 0, STATE_RUNNABLE);
	} else if (cpu->has_left) {
		put_switch(sched->perfetto, &change, cpu->thread->tid, cpu->state);
	} else {
		cpu->thread->replaced = true;
		cpu->thread->change = change;
	}
	cpu->thread = next;
	cpu->has_left = false;
	cpu->begun = true;
	if (next)
		next->cpu = (int)number;
}

static struct thread *thread_of(struct kt_sched *sched, const struct kt_thread *thread)
{
	return kt_tasks_find(sched->tasks, thread) ? &sched->threads[thread->index] : NULL;
}

/* Perfetto has no state for "unknown", so that takes one which no other time has. */
static enum task_state state_of(const struct kt_span *span)
{
	if (span->kind == KT_BLOCKED)
		return span->thread->switch_flags & KT_SWITCH_UNINTERRUPTIBLE ?
			       STATE_UNINTERRUPTIBLE :
			       STATE_SLEEPING;
	return span->kind == KT_UNKNOWN ? STATE_TRACED : STATE_RUNNABLE;
}

static void put_power(struct kt_sched *sched, unsigned int field, uint32_t cpu, uint64_t time,
		      uint32_t state)
{
	struct opened opened = open_ftrace(sched->perfetto, cpu, time, 0, field);

	kt_proto_number(&sched->perfetto->proto, POWER_STATE, state);
	kt_proto_number(&sched->perfetto->proto, POWER_CPU, cpu);
	close_ftrace(sched->perfetto, opened);
}

static void put_early_frequency(struct kt_sched *sched, uint32_t number)
{
	struct cpu *cpu = &sched->cpus[number];

	if (cpu->mhz_is_early)
		put_power(sched, FTRACE_CPU_FREQUENCY, number, sched->export->selection->from_ns,
			  cpu->mhz * KHZ_PER_MHZ);
	cpu->mhz_is_early = false;
}

void kt_sched_span(struct kt_tracks *tracks, const struct kt_span *span)
{
	struct kt_sched *sched = kt_perfetto_of(tracks)->sched;
	struct thread *thread = thread_of(sched, span->thread);
	uint64_t start = span->start, end = span->end;
	struct cpu *cpu;

	if (!kt_export_clip(sched->export, &start, &end))
		return;
	if (thread && (thread->cpu != span->cpu || thread->replaced))
		leave_cpu(sched, thread, state_of(span));
	if (span->cpu == KT_NO_CPU)
		return;
	cpu = &sched->cpus[span->cpu];
	if (!cpu->begun || cpu->thread != thread || cpu->has_left)
		take_cpu(sched, span->cpu, thread, start);
	cpu->until = end;
}

void kt_sched_wake(struct kt_tracks *tracks, const struct kt_thread *thread,
		   const struct kt_waker *waker, uint64_t time)
{
	struct kt_sched *sched = kt_perfetto_of(tracks)->sched;
	const struct thread *woken = thread_of(sched, thread);
	const struct thread *by = thread_of(sched, waker->thread);
	struct opened opened;

	if (!woken)
		return;
	opened = open_ftrace(sched->perfetto, waker->kind == KT_WAKER_NONE ? 0 : waker->cpu, time,
			     by ? by->tid : 0, FTRACE_SCHED_WAKING);
	kt_proto_number(&sched->perfetto->proto, WAKING_PID, woken->tid);
	close_ftrace(sched->perfetto, opened);
}

static void note_frequency(struct kt_sched *sched, const struct kt_event *event)
{
	const struct kt_selection *selection = sched->export->selection;
	uint32_t number = kt_frequency_cpu(event);
	struct cpu *cpu;

	if (number >= sched->cpu_count || event->time >= selection->to_ns)
		return;
	cpu = &sched->cpus[number];
	if (cpu->mhz == kt_frequency_mhz(event))
		return;
	if (event->time >= selection->from_ns) {
		put_early_frequency(sched, number);
		put_power(sched, FTRACE_CPU_FREQUENCY, number, event->time,
			  kt_frequency_mhz(event) * KHZ_PER_MHZ);
	}
	cpu->mhz = kt_frequency_mhz(event);
	cpu->mhz_is_early = event->time < selection->from_ns;
}

static void note_steal(struct kt_sched *sched, const struct kt_event *event)
{
	struct cpu *cpu = &sched->cpus[event->cpu];
	char name[KT_LABEL_BYTES];

	if (!cpu->steal_track) {
		snprintf(name, sizeof(name), "CPU %u steal time", event->cpu);
		cpu->steal_track = kt_track_of_counter(sched->perfetto, name);
	}
	cpu->stolen_ns += event->arg;
	kt_counter_put(sched->perfetto, cpu->steal_track, event->time, cpu->stolen_ns);
}

void kt_sched_event(struct kt_tracks *tracks, const struct kt_event *event)
{
	struct kt_sched *sched = kt_perfetto_of(tracks)->sched;

	if (event->type != KT_POINT)
		return;
	if (event->id == KT_EV_FREQUENCY)
		note_frequency(sched, event);
	if (!kt_selects_time(sched->export->selection, event->time))
		return;
	if (event->id == KT_EV_IDLE_ENTER)
		put_power(sched, FTRACE_CPU_IDLE, event->cpu, event->time, event->arg);
	else if (event->id == KT_EV_IDLE_EXIT)
		put_power(sched, FTRACE_CPU_IDLE, event->cpu, event->time, NOT_IDLE);
	else if (event->id == KT_EV_STEAL)
		note_steal(sched, event);
}

/* A last switch gives each CPU's last slice its end. A thread with no span after its own died. */
void kt_sched_finish(struct kt_tracks *tracks)
{
	struct kt_sched *sched = kt_perfetto_of(tracks)->sched;

	for (uint32_t i = 0; i < sched->cpu_count; i++) {
		struct cpu *cpu = &sched->cpus[i];

		if (cpu->thread && !cpu->has_left)
			leave_cpu(sched, cpu->thread, STATE_RUNNABLE);
		if (cpu->begun)
			take_cpu(sched, i, NULL, cpu->until);
		put_early_frequency(sched, i);
	}
	for (size_t i = 0; i < sched->tasks->thread_count; i++)
		leave_cpu(sched, &sched->threads[i], STATE_DEAD);
}

bool kt_sched_start(struct kt_tracks *tracks, struct kt_tasks *tasks)
{
	struct kt_sched *sched = calloc(1, sizeof(*sched));

	if (!sched)
		return false;
	sched->tasks = tasks;
	sched->export = tracks->export;
	sched->perfetto = kt_perfetto_of(tracks);
	sched->perfetto->sched = sched;
	sched->cpu_count = kt_trace_machine(tracks->export->trace)->cpu_count;
	sched->cpus = calloc(sched->cpu_count + 1, sizeof(*sched->cpus));
	sched->threads = calloc(tasks->thread_count + 1, sizeof(*sched->threads));
	if (!sched->cpus || !sched->threads)
		return false;
	for (size_t i = 0; i < tasks->thread_count; i++)
		sched->threads[i] =
			(struct thread){ .tid = tasks->threads[i].tid, .cpu = KT_NO_CPU };
	return true;
}

void kt_sched_free(struct kt_sched *sched)
{
	if (!sched)
		return;
	free(sched->cpus);
	free(sched->threads);
	free(sched);
}
