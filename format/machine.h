/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The span builder. It follows what each CPU and thread is doing through a
 * stream of events, and hands every stretch of time to a sink exactly once.
 * Whatever the events, the spans tile every CPU and every thread.
 *
 * The file writer runs it too, with no sink, to know the state at each cut.
 */
#ifndef KT_FORMAT_MACHINE_H
#define KT_FORMAT_MACHINE_H

#include <stddef.h>

#include "format/counts.h"
#include "module/uapi/kutrace_ioctl.h"

#define KT_MAX_FRAMES 11
#define KT_NO_CPU (-1)

/*
 * A session flag of files that were imported from KUtrace's. Threads have pid 0, for unknown. Counts
 * are lower bounds, and cycles and instructions only give a ratio. A CPU's unknown time casts no
 * doubt on other CPUs, since every row of such a file begins and ends at a time of its own.
 */
#define KT_SESSION_CLASSIC (1U << 19)

struct kt_frame {
	uint32_t id;
	uint16_t arg;
	uint8_t kind;
	uint8_t flags; /* KT_SPAN_FIRST, until its first span is out */
};

struct kt_stack {
	struct kt_frame frames[KT_MAX_FRAMES];
	uint32_t depth;
};

struct kt_thread {
	struct kt_task task; /* the latest identity; only the tid, unless @named */
	uint32_t former_tid; /* before an exec made it the leader, or 0 */
	uint32_t index; /* in kt_machine.threads; unused for idle threads */
	bool named;
	bool dead;
	bool woken_early; /* the wakeup came before the switch that it undoes */
	bool inferred; /* @state follows from later events */
	bool partial_stack; /* it may be inside frames whose entry was not recorded */
	bool listed; /* see kt_threads_end_unlisted() */
	bool has_waited; /* in the window; then @first_wait is set */
	uint8_t first_wait; /* the state that its first wait turned out to be */
	uint8_t state; /* enum kt_task_state */
	uint32_t switch_flags; /* KT_SWITCH_* of its latest switch out */
	int cpu; /* where it is running, or KT_NO_CPU */
	uint64_t since; /* start of the wait that it is in */
	struct kt_stack stack;
	void *data; /* the sink's own */
};

struct kt_cpu {
	struct kt_thread *thread; /* NULL while offline or lost */
	uint64_t since; /* start of the span that it is in */
	uint64_t ahead_until; /* the end of its latest trip */
	bool offline;
	bool lost;
	uint64_t counted_until; /* the time of its latest counts, or 0 */
	struct kt_gain gain; /* since the last span that ended with a reading */
	struct kt_stack nmi;
	struct kt_thread idle; /* tid 0 */
};

#define KT_SPAN_FIRST 1U /* its frame's first span */
#define KT_SPAN_LAST 2U /* its frame's last span; a call's or ioctl's has the return value */
#define KT_SPAN_WIDE 4U /* the value had more than these 32 bits */
#define KT_SPAN_INFERRED 8U /* the kind follows from what came after */
#define KT_SPAN_UNFINISHED 16U /* cut off by the end of the window */
#define KT_SPAN_MAJOR 32U /* on a page fault's last span: it had to read the page */

/*
 * A span with both a CPU and a thread lies on both rows. Each row gets its spans
 * in time order, and no span is empty. A wait is handed over when it ends.
 */
struct kt_span {
	uint64_t start;
	uint64_t end;
	struct kt_thread *thread; /* NULL while the CPU is offline or lost; tid 0 if idle */
	const struct kt_gain *gain; /* of the hardware counters, or NULL; valid during the call */
	int cpu; /* KT_NO_CPU for a wait */
	uint32_t id;
	int32_t value;
	uint16_t arg;
	uint8_t kind;
	uint8_t flags;
};

/* Any callback may be NULL. Only time inside the window is reported. */
struct kt_sink {
	void (*span)(struct kt_sink *sink, const struct kt_span *span);
	/*
	 * Called before @event takes effect. @thread is running on the event's
	 * CPU, or is NULL if that is unknown.
	 */
	void (*event)(struct kt_sink *sink, const struct kt_event *event, struct kt_thread *thread);
	/* Events of type KT_COUNTS come here instead. Most sinks find all they need in spans. */
	void (*counts)(struct kt_sink *sink, const struct kt_event *event);
	/*
	 * For a sink that can take a CPU's time ahead of the other CPUs'. Most trips then come
	 * here, in place of their events and spans. All the rest of @stretch is user time.
	 */
	void (*trips)(struct kt_sink *sink, const struct kt_span *stretch,
		      const struct kt_trip *trips, uint32_t count);
};

/* For the trips of a sink that cares at most who ran when. */
void kt_trips_as_one_span(struct kt_sink *sink, const struct kt_span *stretch,
			  const struct kt_trip *trips, uint32_t count);

/* What did not add up. A sound recording has none of these. */
struct kt_anomalies {
	uint64_t backward_times;
	uint64_t unmatched_leaves; /* in a thread whose nesting was known */
	uint64_t missing_leaves;
	uint64_t double_runs; /* a thread switched in while running elsewhere */
};

#define KT_TID_PAGE_BITS 10
#define KT_TID_PAGES (1U << (KT_TID_BITS - KT_TID_PAGE_BITS))

struct kt_machine {
	struct kt_sink *sink;
	uint64_t begin; /* the window opens here; earlier events only set the state */
	uint64_t now;
	struct kt_cpu *cpus;
	uint32_t cpu_count;
	uint32_t classes_off; /* KT_CLASS_* that the events lack, at least at times */
	bool classes_changed; /* so entries and exits need not match */
	uint32_t session_flags; /* some say that a fault or a call may lack its other end */
	uint32_t lost_cpus; /* while there are any, no wait can be trusted */
	uint64_t whole_since; /* no CPU has been lost since then */
	struct kt_thread **threads; /* all so far, dead ones too; a reused tid is another */
	size_t thread_count;
	size_t thread_room;
	struct kt_thread **living[KT_TID_PAGES]; /* by tid, in pages made on demand */
	struct kt_anomalies anomalies;
	uint64_t visits; /* to threads, by the steps that go through all of them */
	bool out_of_memory; /* since then, the results are not to be used */
};

/*
 * Every CPU's time is unknown until its first KT_CPU_RESUME or KT_SWITCH.
 * Returns NULL if memory runs out.
 */
struct kt_machine *kt_machine_new(uint32_t cpus, uint64_t begin, struct kt_sink *sink);
void kt_machine_free(struct kt_machine *m);

/* Events must come in time order, name a CPU below cpu_count, and have tids of KT_TID_BITS. */
void kt_machine_step(struct kt_machine *m, const struct kt_event *event);

/* Whether trips that start at @time can do no more to @cpu than take its time. */
static inline bool kt_machine_allows_trips(const struct kt_machine *m, uint32_t cpu, uint64_t time)
{
	const struct kt_cpu *own = &m->cpus[cpu];
	const struct kt_thread *thread = own->thread;

	return thread && !thread->stack.depth && thread != &own->idle &&
	       !(thread->task.flags & KT_TASK_KTHREAD) && !own->nmi.depth && !own->counted_until &&
	       own->since <= time;
}

/* Steps through one or more such trips, for a sink that takes them. */
void kt_machine_take_trips(struct kt_machine *m, uint32_t cpu, const struct kt_trip *trips,
			   uint32_t count);

/* Hands over what each CPU has done up to @time. */
void kt_machine_end_cpu_spans(struct kt_machine *m, uint64_t time, unsigned int span_flags);

/* Closes the window, and with it every open span. */
void kt_machine_finish(struct kt_machine *m, uint64_t end);

/* The living thread with this tid, or NULL. */
struct kt_thread *kt_machine_find(const struct kt_machine *m, uint32_t tid);

/* The GPU driver's ioctl that @thread is in, running or not, or NULL. */
const struct kt_frame *kt_thread_ioctl(const struct kt_thread *thread);

/* The innermost frame on a CPU, or NULL if there is none. */
const struct kt_frame *kt_machine_top(const struct kt_machine *m, uint32_t cpu);

#endif
