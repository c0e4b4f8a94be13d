/* SPDX-License-Identifier: GPL-2.0-only */
/* A handler, and the tracepoint that it is for. */
#ifndef KT_PROBE_H
#define KT_PROBE_H

#include <linux/tracepoint.h>

#include "uapi/kutrace_event.h"

struct probe {
	const char *name;
	void *handler;
	struct tracepoint *tracepoint;
};

/* The events that every session has. */
#define KT_CLASS_CORE (1U << 31)

/* A probe that is attached while its class is on. Each array of these ends with an empty one. */
struct class_probe {
	struct probe probe;
	u32 class;
	bool is_exit;
	bool is_optional; /* the kernel may lack its tracepoint */
	bool attached;
};

/* For probes, which may find interrupts and preemption on. */
void kt_record_anywhere(u32 event, u32 arg);

/* The same, but not in an NMI. */
void kt_record_task(enum kt_task_change change, struct task_struct *task, const char *name);

/* Most tracepoints are found by name alone, so have the compiler compare the types. */
#define CHECKED(event)                                                                  \
	__builtin_choose_expr(sizeof(check_trace_callback_type_##event(on_##event), 0), \
			      on_##event, 0)
#define PROBE(event)                                      \
	{                                                 \
		.name = #event, .handler = CHECKED(event) \
	}

#endif
