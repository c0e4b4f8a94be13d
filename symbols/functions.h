/* SPDX-License-Identifier: BSD-3-Clause */
/* The functions in ELF symbol tables, by address. */
#ifndef KT_SYMBOLS_FUNCTIONS_H
#define KT_SYMBOLS_FUNCTIONS_H

#include <gelf.h>
#include <stdbool.h>

struct kt_function;

/* Starts as all zeros. Its names last as long as their files are open. */
struct kt_functions {
	struct kt_function *items;
	size_t count;
	size_t room;
};

/* Returns false if @elf has no table of this @type. */
bool kt_functions_add(struct kt_functions *functions, Elf *elf, GElf_Word type);
void kt_functions_sort(struct kt_functions *functions);

/* The symbol whose extent holds @address, or NULL: in a stripped file, the nearest is wrong. */
const char *kt_functions_find(const struct kt_functions *functions, uint64_t address);

#endif
