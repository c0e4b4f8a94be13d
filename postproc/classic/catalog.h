/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Gives each call, trap and interrupt met in event text a frame id for the span builder.
 * One event number can have several names, as the softirqs do.
 */
#ifndef KT_CLASSIC_CATALOG_H
#define KT_CLASSIC_CATALOG_H

#include "postproc/classic/line.h"
#include "postproc/classic/reason.h"

#define KT_CATALOG_ALIASES 8192

struct kt_catalog_entry {
	struct kt_clean_name name;
	const struct kt_reason *reason; /* for the threads that it wakes, or NULL */
	uint32_t event; /* 0 while unused */
	bool never_returns; /* KUtrace records no end of it */
	bool forks; /* its result is a new thread */
};

/* Starts zeroed. An event's first name has the event number as its id. */
struct kt_catalog {
	struct kt_catalog_entry entries[KT_CL_EVENTS + KT_CATALOG_ALIASES];
	uint32_t aliases;
};

/* The id of the entry @event under this name, which is clean. */
uint32_t kt_catalog_id(struct kt_catalog *catalog, uint32_t event,
		       const struct kt_clean_name *name);

/* The id of the entry @event under its first name, or as unknown if it has none. */
uint32_t kt_catalog_any_id(struct kt_catalog *catalog, uint32_t event);

/* Takes in a name line, if it names a call, trap or interrupt. */
void kt_catalog_learn(struct kt_catalog *catalog, const struct kt_line *line);

#endif
