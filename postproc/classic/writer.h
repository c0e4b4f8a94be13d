/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A trace on its way to event text. events.c turns events into lines, with work.c and samples.c.
 * roster.c gives threads their ids and names, and to_events.c writes the whole. Lines pass through
 * the sorter, so that they come out as "sort -n" would leave them, and no two events whose order
 * matters share a time.
 */
#ifndef KT_CLASSIC_WRITER_H
#define KT_CLASSIC_WRITER_H

#include "format/thread.h"
#include "postproc/classic/nibble.h"
#include "postproc/classic/sorter.h"
#include "postproc/classic/vocabulary.h"
#include "postproc/stacks/stacks.h"

#define KT_QUEUES 256

struct kt_writer_thread {
	const struct kt_thread *source; /* NULL while its id is free */
	uint64_t free_time; /* the earliest for its next switch or wakeup */
	uint64_t name_time; /* likewise for its next name; 0 until it has one */
	uint32_t pid;
	uint32_t rpc;
	uint32_t placed_after; /* writer.losses + 1 when a line last said where it is */
	char raw_name[KT_TASK_NAME_BYTES];
	struct kt_clean_name label; /* "name.pid" */
};

struct kt_writer_cpu {
	uint64_t free_time; /* the earliest for its next line */
	struct kt_writer_thread *thread;
	uint32_t gap; /* KT_CL_LOST or KT_CL_OFFLINE while in one, or 0 */
	uint32_t open_nmis;
	uint32_t mhz; /* or 0 */
	struct kt_gain gain; /* since its last line that ended a span */
	bool holds_call; /* it waits to learn if its return comes next */
	struct kt_line call;
};

struct kt_writer_sample {
	uint64_t time;
	uint32_t stack;
	uint16_t cpu;
	uint16_t pid;
	uint16_t rpc;
};

struct kt_writer {
	struct kt_sink sink;
	const struct kt_trace_info *info;
	const struct kt_machine *machine;
	struct kt_sorter *sorter;
	struct kt_writer_cpu *cpus;
	uint64_t begin_after_minute_ns;
	uint64_t last_time;
	uint64_t events;
	uint32_t losses;
	uint32_t counter_flags; /* KT_CLASSIC_IPC and KT_CLASSIC_LLC */
	size_t adopted; /* of machine->threads */
	struct kt_stacks *stacks;
	struct kt_writer_sample *samples;
	size_t sample_count;
	size_t sample_room;
	bool out_of_memory;
	bool out_of_pids;
	bool unsettled;
	struct kt_event previous; /* if unsettled: to be written now that it has taken effect */
	struct kt_writer_thread idle;
	uint32_t spare_pids_tried;
	struct kt_writer_thread threads[KT_PIDS]; /* by id */
	struct kt_clean_name methods[KT_PIDS]; /* these three by id, and empty until named */
	struct kt_clean_name locks[KT_PIDS];
	struct kt_clean_name queues[KT_QUEUES];
	struct kt_vocabulary vocabulary;
};

static inline uint64_t kt_writer_time(const struct kt_writer *w, uint64_t ns)
{
	return (ns - w->info->begin_ns + w->begin_after_minute_ns) / KT_UNIT_NS;
}

static inline void kt_writer_put(struct kt_writer *w, const struct kt_line *line)
{
	if (line->time != KT_TIMELESS) {
		w->last_time = kt_later(w->last_time, line->time + line->duration);
		if (w->last_time >= KT_LIMIT_UNITS)
			return;
	}
	w->events += !kt_line_is_name(line);
	/* KT_TIMELESS wraps to the lowest key. */
	kt_sorter_add(w->sorter, line->time + 1, kt_line_format(kt_sorter_line(w->sorter), line));
}

/* The first name of anything is repeated without a time, to hold from the start. */
static inline void kt_writer_put_name(struct kt_writer *w, uint64_t time, enum kt_name_type type,
				      uint32_t number, const struct kt_clean_name *name, bool first)
{
	struct kt_line line = { .time = time, .event = type, .arg = number, .name = *name };

	kt_writer_put(w, &line);
	line.time = KT_TIMELESS;
	if (first)
		kt_writer_put(w, &line);
}

/* Starts a line for the CPU, at its first free time from @time on. */
static inline void kt_writer_start_line(struct kt_writer *w, struct kt_writer_cpu *cpu,
					uint64_t time, struct kt_line *line)
{
	memset(line, 0, offsetof(struct kt_line, name));
	line->time = kt_later(time, cpu->free_time);
	line->cpu = (uint32_t)(cpu - w->cpus);
	line->pid = cpu->thread->pid;
	line->rpc = cpu->thread->rpc;
	cpu->free_time = line->time + 1;
}

/* The same for a line that ends a span, and so carries that span's counts. */
static inline void kt_writer_start_boundary(struct kt_writer *w, struct kt_writer_cpu *cpu,
					    uint64_t time, struct kt_line *line)
{
	kt_writer_start_line(w, cpu, time, line);
	if (!w->counter_flags)
		return;
	line->ipc = kt_nibble_of(&cpu->gain, w->counter_flags);
	cpu->gain = KT_NO_GAIN;
}

static inline void kt_writer_put_point(struct kt_writer *w, struct kt_line *line, uint32_t event,
				       uint32_t arg)
{
	line->duration = 1;
	line->event = event;
	line->arg = arg;
	kt_writer_put(w, line);
}

/* Each is for an event on @cpu at @time. @pid is the running thread's process. */
void kt_writer_on_request(struct kt_writer *w, struct kt_writer_cpu *cpu,
			  const struct kt_event *event, uint64_t time);
void kt_writer_on_lock(struct kt_writer *w, struct kt_writer_cpu *cpu, const struct kt_event *event,
		       uint32_t pid, uint64_t time);
void kt_writer_on_frequency(struct kt_writer *w, const struct kt_event *event, uint64_t time);
void kt_writer_on_sample(struct kt_writer *w, struct kt_writer_cpu *cpu, uint32_t stack,
			 uint64_t time);

/* After the play, writes the samples and each CPU's last frequency. */
void kt_writer_end_samples(struct kt_writer *w, uint64_t time);

/* The trace's sink. */
void kt_writer_on_event(struct kt_sink *sink, const struct kt_event *event,
			struct kt_thread *running);
void kt_writer_on_counts(struct kt_sink *sink, const struct kt_event *event);

/* Writes the events that are held back, and the line that closes the window. */
void kt_writer_end_events(struct kt_writer *w);

/* Gives an id and a name line to each thread that the span builder has met since the last call. */
void kt_writer_adopt_threads(struct kt_writer *w, uint64_t time);

/* Writes a name line if the thread's name is news. */
void kt_writer_update_name(struct kt_writer *w, const struct kt_thread *source, uint64_t time);

/* Writes a comment line for each thread whose id is not its tid, and a note on stderr. */
void kt_writer_report_ids(const struct kt_writer *w, FILE *out);

#endif
