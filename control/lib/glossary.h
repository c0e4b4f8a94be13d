/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes what the stacks in a file's blocks stand for: each origin and site once, before its use. */
#ifndef KT_CONTROL_GLOSSARY_H
#define KT_CONTROL_GLOSSARY_H

#include "base/map.h"
#include "format/chunk.h"
#include "format/code.h"

/* Set the first three members, and the rest to zero. */
struct kt_glossary {
	int fd;
	uint64_t session;
	struct kt_namer *namer; /* or NULL, which leaves the binaries for a reader to look into */
	struct kt_map sites; /* that were met */
	struct kt_map origins; /* that were written */
	uint64_t *fresh; /* sites that are yet to be written */
	size_t fresh_count;
	size_t fresh_room;
	bool out_of_memory;
};

void kt_glossary_scan(struct kt_glossary *glossary, const __u64 *words, size_t count);

/* Writes what is new, between slices. Returns 0 or a negative errno. */
int kt_glossary_write(struct kt_glossary *glossary, struct kt_chunk_writer *writer);

/* Frees all, after which it starts anew. */
void kt_glossary_clear(struct kt_glossary *glossary);

#endif
