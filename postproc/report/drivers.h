/* SPDX-License-Identifier: BSD-3-Clause */
/* What GPU drivers did in the kernel: ioctls, interrupts, threads, fences, jobs and errors. */
#ifndef KT_REPORT_DRIVERS_H
#define KT_REPORT_DRIVERS_H

#include <stdio.h>

#include "postproc/read/trace.h"

struct kt_drivers;

/* Returns NULL if memory runs out. */
struct kt_drivers *kt_drivers_new(struct kt_trace *trace);
void kt_drivers_free(struct kt_drivers *drivers);

/* Play the trace into this. */
struct kt_sink *kt_drivers_sink(struct kt_drivers *drivers);

/* Whether the trace had none of those things. */
bool kt_drivers_is_empty(const struct kt_drivers *drivers);

/*
 * These return false if memory ran out, now or earlier. The text is sections that each start
 * with a blank line, and without @all only the top of each list. The JSON is one object.
 */
bool kt_drivers_print_text(struct kt_drivers *drivers, bool all, FILE *out);
bool kt_drivers_print_json(struct kt_drivers *drivers, FILE *out);

#endif
