/* SPDX-License-Identifier: BSD-3-Clause */
/* Records of one size, put aside in $TMPDIR, and then read back by any number of readers. */
#ifndef KT_REPORT_GPU_TAPE_H
#define KT_REPORT_GPU_TAPE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Set @record_bytes, and zero the rest. */
struct kt_tape {
	size_t record_bytes;
	uint64_t count;
	FILE *file;
	bool failed; /* and has said why */
};

/* Set @tape, @next and @end, and zero the rest. */
struct kt_tape_reader {
	struct kt_tape *tape;
	uint64_t next;
	uint64_t end;
	size_t used;
	size_t filled;
	char buffer[8192];
};

void kt_tape_add(struct kt_tape *tape, const void *record);
void kt_tape_free(struct kt_tape *tape);

/* Ends the writing. Returns false, having said why, if any of it failed. */
bool kt_tape_flush(struct kt_tape *tape);

/* Returns false past the last record, and on failure. */
bool kt_tape_read(struct kt_tape_reader *reader, void *record);

#endif
