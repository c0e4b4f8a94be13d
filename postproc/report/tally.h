/* SPDX-License-Identifier: BSD-3-Clause */
/* Counts and times by what was done: each call, trap or interrupt. */
#ifndef KT_REPORT_TALLY_H
#define KT_REPORT_TALLY_H

#include "postproc/read/trace.h"

struct kt_tally_item {
	uint32_t id;
	uint8_t kind;
	bool used;
	uint64_t count;
	uint64_t time_ns;
};

/* A hash table, ready for use when zeroed. */
struct kt_tally {
	struct kt_tally_item *items;
	uint32_t used;
	uint32_t room;
};

struct kt_tally_row {
	char name[KT_LABEL_BYTES];
	uint64_t count;
	uint64_t time_ns;
};

/* Finds or adds an item. Returns NULL if memory runs out. */
struct kt_tally_item *kt_tally_item(struct kt_tally *tally, enum kt_kind kind, uint32_t id);
void kt_tally_free(struct kt_tally *tally);

#define KT_KIND_BIT(kind) (1U << (kind))

/*
 * The items whose kind is in @kinds and that were entered at least once, merged
 * by name, most frequent first. The caller frees them. NULL if memory runs out.
 */
struct kt_tally_row *kt_tally_rows(const struct kt_tally *tally, const struct kt_trace *trace,
				   unsigned int kinds, size_t *count);

#endif
