/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Sorts any number of short lines in a fixed amount of memory, by a key and then by
 * their bytes, which is how sort(1) breaks ties. What does not fit spills to $TMPDIR.
 */
#ifndef KT_CLASSIC_SORTER_H
#define KT_CLASSIC_SORTER_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define KT_SORT_KEY_BITS 40
#define KT_SORT_LINE_BYTES 255

struct kt_sorter {
	char *line;
};

/* Returns NULL if memory runs out. */
struct kt_sorter *kt_sorter_new(void);
void kt_sorter_free(struct kt_sorter *sorter);

/* Room for one line, newline included. kt_sorter_add() keeps it, as far as @end. */
static inline char *kt_sorter_line(struct kt_sorter *sorter)
{
	return sorter->line;
}

void kt_sorter_add(struct kt_sorter *sorter, uint64_t key, char *end);

/* Ends the input. False, having said why, if some of it could not be kept. */
bool kt_sorter_close(struct kt_sorter *sorter);

/* Writes the lines of a closed sorter. False, having said why, if they cannot be read back. */
bool kt_sorter_write(struct kt_sorter *sorter, FILE *out);

#endif
