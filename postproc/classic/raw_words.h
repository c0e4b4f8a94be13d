/* SPDX-License-Identifier: BSD-3-Clause */
/* What event text calls the events of a raw trace. */
#ifndef KT_CLASSIC_RAW_WORDS_H
#define KT_CLASSIC_RAW_WORDS_H

#include "postproc/classic/name.h"
#include "postproc/classic/raw.h"

/* Starts zeroed, but for @raw. A name is empty until it is known, and most are never touched. */
struct kt_raw_words {
	struct kt_raw *raw;
	bool looked_ahead;
	uint8_t softirqs[KT_RAW_CPUS]; /* the latest of each CPU, which its return does not tell */
	uint8_t roles[KT_CL_EVENTS]; /* enum kt_raw_role */
	struct kt_clean_name frames[KT_CL_EVENTS]; /* entries and returns */
	struct kt_clean_name threads[KT_PIDS]; /* "name.pid" */
	struct kt_clean_name methods[KT_PIDS]; /* "name.id" */
	struct kt_clean_name locks[KT_PIDS];
};

/* What an interrupt's name says of it. */
enum kt_raw_role {
	KT_RAW_PLAIN,
	KT_RAW_TIMER,
	KT_RAW_SOFTIRQ,
};

/* Takes in a name entry. @name is its text, cleaned. */
void kt_raw_words_learn(struct kt_raw_words *words, const struct kt_raw_entry *entry,
			const struct kt_clean_name *name);

/* The name of an entry or a return, and of any other event. */
void kt_raw_words_frame(struct kt_raw_words *words, const struct kt_raw_entry *entry,
			struct kt_clean_name *name);
void kt_raw_words_point(struct kt_raw_words *words, const struct kt_raw_entry *entry,
			struct kt_clean_name *name);

/* The entry event that a name entry is for, or 0 if it names no call, trap or interrupt. */
uint32_t kt_raw_named_event(const struct kt_raw_entry *entry);

#endif
