/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The bytes of a task's request or reply. One function describes a structure in both directions:
 * each of these stores its value, or if the wire is being read, loads it.
 */
#ifndef KT_JOB_WIRE_H
#define KT_JOB_WIRE_H

#include "postproc/job/list.h"

/* Zeroed, it is ready to be written. */
struct kt_wire {
	uint8_t *data;
	size_t bytes;
	size_t room;
	size_t at;
	bool reading;
	bool failed; /* memory ran out, or the bytes are not what was expected */
};

int64_t kt_wire_number(struct kt_wire *wire, int64_t value);
#define KT_WIRE(wire, field) ((field) = kt_wire_number(wire, (int64_t)(field)))

/* A number from 0 to below @limit, as an index is. */
uint64_t kt_wire_below(struct kt_wire *wire, uint64_t value, uint64_t limit);

/* A time on a trace's axis, told from the one before it. */
void kt_wire_time(struct kt_wire *wire, int64_t *ns, int64_t *previous_ns);

/* What is loaded is the caller's to free. An empty text is loaded as NULL. */
void kt_wire_text(struct kt_wire *wire, char **text);

/* The count of a list. Its items are loaded as zeros, for the caller to go through. */
void kt_wire_items(struct kt_wire *wire, void *items_pointer, size_t *count, size_t item_bytes);
#define kt_wire_list(wire, list) \
	kt_wire_items(wire, &(list).items, &(list).count, sizeof(__typeof__(*(list).items)))

void kt_wire_clear(struct kt_wire *wire);

#endif
