/* SPDX-License-Identifier: BSD-3-Clause */
/* Shows on stderr what a trace has, for a user whose selector missed. */
#ifndef KT_SELECT_LISTING_H
#define KT_SELECT_LISTING_H

#include <stdio.h>

#include "base/map.h"
#include "postproc/select/cgroups.h"
#include "postproc/select/roster.h"

/* @has says which members count. */
struct kt_listing {
	const struct kt_roster *roster;
	bool (*has)(const struct kt_listing *listing, const struct kt_member *member);
};

static inline bool kt_is_chosen(const struct kt_listing *listing, const struct kt_member *member)
{
	(void)listing;
	return member->chosen;
}

/* A line for each thread or process, with kernel threads last and otherwise the busiest first. */
void kt_list_members(const struct kt_listing *listing, bool by_process);

/* Different texts, such as names or paths, each with its number of threads. Starts as zeros. */
struct kt_census {
	struct kt_census_row **rows;
	size_t count;
	size_t room;
	struct kt_map by_text;
};

void kt_census_add(struct kt_census *census, struct kt_piece text);
void kt_census_list(struct kt_census *census);
void kt_census_free(struct kt_census *census);

/* "redis-server (17)", for a terminal. */
void kt_put_member(const struct kt_roster *roster, const struct kt_member *member, bool as_process,
		   FILE *out);

#endif
