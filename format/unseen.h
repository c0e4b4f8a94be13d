/* SPDX-License-Identifier: BSD-3-Clause */
/* What a trace with KT_SESSION_TRACEPOINTS cannot see. docs/stock.md has the details. */
#ifndef KT_FORMAT_UNSEEN_H
#define KT_FORMAT_UNSEEN_H

enum kt_unseen_kind {
	KT_UNSEEN_THROTTLING,
	KT_UNSEEN_SWAP_IN,
	KT_UNSEEN_EXIT_WORK,
	KT_UNSEEN_SCHEDULER,
	KT_UNSEEN_TRAPS,
	KT_UNSEEN_INTERRUPT_ENTRY,
	KT_UNSEEN_KINDS,
};

struct kt_unseen {
	const char *key; /* for programs */
	const char *what;
	const char *effect;
};

extern const struct kt_unseen kt_unseen[KT_UNSEEN_KINDS];

#define KT_UNSEEN_LIST_BYTES 512

/* Returns @buffer, holding "this (its effect), that (its effect) or ...". */
const char *kt_format_unseen(char buffer[KT_UNSEEN_LIST_BYTES]);
#define KT_UNSEEN_LIST() kt_format_unseen((char[KT_UNSEEN_LIST_BYTES]){ 0 })

#endif
