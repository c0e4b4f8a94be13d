/* SPDX-License-Identifier: GPL-2.0-only */
/* A handler, and the tracepoint that it is for. */
#ifndef KT_PROBE_H
#define KT_PROBE_H

#include <linux/tracepoint.h>

struct probe {
	const char *name;
	void *handler;
	struct tracepoint *tracepoint;
};

/* Most tracepoints are found by name alone, so have the compiler compare the types. */
#define CHECKED(event)                                                                  \
	__builtin_choose_expr(sizeof(check_trace_callback_type_##event(on_##event), 0), \
			      on_##event, 0)
#define PROBE(event)                                      \
	{                                                 \
		.name = #event, .handler = CHECKED(event) \
	}

#endif
