/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Turns an address into an origin and an offset, at the moment when it is met. So nothing
 * has to follow mmap, exec or exit. All need interrupts off, RCU, and no lock held.
 */
#ifndef KT_PLACES_H
#define KT_PLACES_H

#include <linux/kallsyms.h>

#include "uapi/kutrace_stack.h"

#define KT_KEPT_SPACES 8
#define KT_KEPT_RANGES 16U

/* A mapping, or the hole between two. */
struct kt_range {
	unsigned long start;
	unsigned long bytes;
	u64 first_word; /* of KT_WORD_CODE, for @start; 0 unless it is code */
};

/* What was looked up in an address space, for as long as nothing has changed. */
struct kt_space {
	u64 id; /* or 0 */
	u32 version;
	u32 era;
	unsigned long expiry; /* jiffies */
	unsigned int count;
	struct kt_range ranges[KT_KEPT_RANGES];
};

/* A CPU's own. */
struct kt_places {
	struct kt_space *space; /* the current process's */
	struct kt_space spaces[KT_KEPT_SPACES];
	char name[KSYM_SYMBOL_LEN];
};

/* At load and unload. */
int kt_places_init(void);
void kt_places_exit(void);

u64 kt_kernel_word(struct kt_places *places, unsigned long address);

/* Call the first before the second, for each stack. A range is valid until the next call. */
void kt_enter_space(struct kt_places *places);
const struct kt_range *kt_range_at(struct kt_places *places, unsigned long address);

static __always_inline bool kt_range_has(const struct kt_range *range, unsigned long address)
{
	return address - range->start < range->bytes;
}

/* For a range of code that has @address. */
static inline u64 kt_code_word(const struct kt_range *range, unsigned long address)
{
	return range->first_word + (address - range->start);
}

#endif
