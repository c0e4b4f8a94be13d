/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What the words of stacks stand for. The trace says most of it. Where it has no name, the
 * binary may be on this machine, or a debug file may have been installed since.
 */
#ifndef KT_STACKS_SITES_H
#define KT_STACKS_SITES_H

#include "base/map.h"
#include "format/code.h"
#include "postproc/read/trace.h"

#define KT_UNKNOWN_FRAME "[unknown]"

/* Sites that read the same have one spot. */
struct kt_spot {
	const char *symbol; /* as in the binary, or else "libc.so.6+0x1a2b" */
	const char *file; /* or NULL */
	char *demangled;
	bool kernel;
	bool is_shown; /* so @demangled is final */
	bool lacks_binary;
};

struct kt_site {
	struct kt_unwind_rule rule;
	struct kt_spot *spot;
};

struct kt_sites;

/* Returns NULL if memory runs out. If it does so later, the play fails. */
struct kt_sites *kt_sites_new(struct kt_trace *trace);
void kt_sites_free(struct kt_sites *sites);

/* Takes in what the trace has read so far. True if a word may have changed its meaning. */
bool kt_sites_catch_up(struct kt_sites *sites);

/* For a word of KT_WORD_KERNEL or KT_WORD_CODE. Never NULL. */
const struct kt_site *kt_site_of(struct kt_sites *sites, uint64_t word);

#endif
