/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Turns an address into an origin and an offset, at the moment when it is met. So nothing
 * has to follow mmap, exec or exit. All need interrupts off, RCU, and no lock held.
 */
#ifndef KT_PLACES_H
#define KT_PLACES_H

#include <linux/kallsyms.h>

#include "uapi/kutrace_stack.h"

#define KT_RECENT_RANGES 8

/* A mapping of the current process, or the hole between two. */
struct kt_range {
	unsigned long start;
	unsigned long bytes;
	u64 first_word; /* of KT_WORD_CODE, for @start; 0 unless it is code */
};

/* A CPU's own. */
struct kt_places {
	struct kt_range recent[KT_RECENT_RANGES];
	unsigned int count; /* of ranges looked up; clear it for each stack */
	char name[KSYM_SYMBOL_LEN];
};

/* At load and unload. */
int kt_places_init(void);
void kt_places_exit(void);

u64 kt_kernel_word(struct kt_places *places, unsigned long address);

/* Returns 0 unless there is code at @address. */
u64 kt_user_word(struct kt_places *places, unsigned long address);

/* The end of the mapping at @address, or 0. */
unsigned long kt_mapping_end(unsigned long address);

#endif
