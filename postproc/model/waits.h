/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Gives each wait its reason, from evidence alone. A sink passes on every event and span
 * that it gets, and is called back for the spans that are on no CPU.
 */
#ifndef KT_MODEL_WAITS_H
#define KT_MODEL_WAITS_H

#include "postproc/model/cause.h"
#include "postproc/read/trace.h"

enum kt_waker_kind {
	KT_WAKER_NONE, /* unknown, or the wait is unfinished */
	KT_WAKER_THREAD,
	KT_WAKER_INTERRUPT,
	KT_WAKER_TIMER,
};

struct kt_waker {
	enum kt_waker_kind kind;
	int cpu;
	struct kt_thread *thread; /* for KT_WAKER_THREAD alone */
	struct kt_frame frame; /* its call, handler or softirq; KT_KERNEL if there is none */
};

/* A blocked or unknown span, or the part of a runnable span that has one cause and one holder. */
struct kt_wait {
	uint64_t start;
	uint64_t end;
	const struct kt_span *span; /* the whole, with its thread, kind and flags */
	enum kt_cause cause;
	struct kt_frame
		frame; /* the call, ioctl or fault that it is in; else KT_USER or KT_KERNEL */
	struct kt_waker waker; /* if blocked */
	struct kt_thread
		*holder; /* if runnable: who had the CPU; NULL if idle, throttled or unknown */
	bool cpu_idle; /* the CPU is known to have had no thread */
	int cpu; /* if runnable: the CPU that it waited for; else KT_NO_CPU */
};

/*
 * Where many threads take turns, the pieces of all waits grow as the square of their number.
 * So a wait through more turns than this is cut evenly, and each piece names a sampled holder.
 */
#define KT_MOST_HOLDERS 16

struct kt_wait_sink {
	void (*wait)(struct kt_wait_sink *sink, const struct kt_wait *wait);
	bool exact; /* wants every holder, however many */
	bool no_holders; /* wants none, and so fewer pieces */
};

struct kt_waits;

/* Returns NULL if memory runs out. If it does so later, the play fails. */
struct kt_waits *kt_waits_new(struct kt_trace *trace, struct kt_wait_sink *sink);
void kt_waits_free(struct kt_waits *waits);

void kt_waits_event(struct kt_waits *waits, const struct kt_event *event, struct kt_thread *thread);
void kt_waits_span(struct kt_waits *waits, const struct kt_span *span);

/* Who causes a KT_WAKEUP, asked while the sink has that event. */
struct kt_waker kt_waker_of(const struct kt_machine *m, const struct kt_event *event);

/* What the time of a span on a CPU goes to, asked while the sink has that span. */
enum kt_cause kt_cause_on_cpu(const struct kt_span *span);

#endif
