/* SPDX-License-Identifier: BSD-3-Clause */
/* The options by which every report and export chooses its threads and its time. */
#ifndef KT_SELECT_SELECTORS_H
#define KT_SELECT_SELECTORS_H

#include <getopt.h>
#include <stddef.h>

#include "postproc/edit/moment.h"

#define KT_SELECTORS_HELP                                                                    \
	"Selectors, each of which narrows the others:\n"                                     \
	"      --from T, --to T  a stretch of time\n"                                        \
	"      --at T            the time around T: 1s each way, or as much as --around D\n" \
	"  -p, --pid N,...       processes, by the host's id or a container's; host:N for\n" \
	"                        the host's alone\n"                                         \
	"  -t, --tid N,...       threads, likewise\n"                                        \
	"      --name NAME       threads with this name, in which * and ? are wild\n"        \
	"      --cgroup PATH     a cgroup and all below it; the end of its path is enough\n" \
	"      --container ID    a container, by the start of its id\n"                      \
	"      --rank N,...      ranks of a distributed job\n" KT_MOMENT_HELP

enum kt_selector {
	KT_SELECT_PID = 'p',
	KT_SELECT_TID = 't',
	KT_SELECT_FROM = 0x400,
	KT_SELECT_TO,
	KT_SELECT_AT,
	KT_SELECT_AROUND,
	KT_SELECT_NAME,
	KT_SELECT_CGROUP,
	KT_SELECT_CONTAINER,
	KT_SELECT_RANK,
	KT_SELECT_END,
};

/* These two go into a command's option string and its table for getopt_long(). */
#define KT_SELECTOR_LETTERS "p:t:"
/* clang-format off */
#define KT_SELECTOR_OPTIONS						\
	{ "from", required_argument, NULL, KT_SELECT_FROM },		\
	{ "to", required_argument, NULL, KT_SELECT_TO },		\
	{ "at", required_argument, NULL, KT_SELECT_AT },		\
	{ "around", required_argument, NULL, KT_SELECT_AROUND },	\
	{ "pid", required_argument, NULL, KT_SELECT_PID },		\
	{ "tid", required_argument, NULL, KT_SELECT_TID },		\
	{ "name", required_argument, NULL, KT_SELECT_NAME },		\
	{ "cgroup", required_argument, NULL, KT_SELECT_CGROUP },	\
	{ "container", required_argument, NULL, KT_SELECT_CONTAINER },	\
	{ "rank", required_argument, NULL, KT_SELECT_RANK }
/* clang-format on */

#define KT_MAX_TERMS 256

/* One value of a selector of threads. A thread must match one term of each selector given. */
struct kt_term {
	enum kt_selector selector;
	uint32_t number; /* an id or a rank */
	bool host_only;
	const char *text; /* for the others; it lies in argv */
};

/* Selects everything when zeroed. */
struct kt_selectors {
	struct kt_moment from;
	struct kt_moment to;
	struct kt_moment at;
	uint64_t around_ns; /* or 0 */
	struct kt_term terms[KT_MAX_TERMS];
	size_t term_count;
};

static inline bool kt_is_selector(int option)
{
	return option == KT_SELECT_PID || option == KT_SELECT_TID ||
	       (option >= KT_SELECT_FROM && option < KT_SELECT_END);
}

/* Takes what getopt_long() returned, and its value. Returns false after a usage error. */
bool kt_selectors_take(struct kt_selectors *selectors, const char *help, int option,
		       const char *value);

static inline bool kt_selectors_have_threads(const struct kt_selectors *selectors)
{
	return selectors->term_count;
}

static inline bool kt_selectors_have_time(const struct kt_selectors *selectors)
{
	return selectors->from.kind || selectors->to.kind || selectors->at.kind ||
	       selectors->around_ns;
}

/* Its long option: "pid". */
const char *kt_selector_name(enum kt_selector selector);

#endif
