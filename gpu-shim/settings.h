/* SPDX-License-Identifier: BSD-3-Clause */
/* What the environment asks of the shim, and how the shim answers. */
#ifndef KT_SHIM_SETTINGS_H
#define KT_SHIM_SETTINGS_H

#include "gpu-shim/shim.h"

extern struct kt_settings {
	const char *folder; /* for this process's own file, or NULL */
	const char *filter; /* or NULL */
	uint64_t skipped_launches; /* of each kernel */
	uint64_t timeout_ns; /* 0 for no watchdog */
	double budget; /* the share of a thread's time that timing may take */
	int32_t rank;
	int32_t local_rank;
	bool verbose;
	bool picky; /* each launch is filtered or logged */
	bool always_on; /* even with nowhere to send markers */
	bool launches_block;
} kt_settings KT_HIDDEN;

void kt_settings_read(void);

/* Whether the program's look-ups are to be logged. It may be asked before the start. */
bool kt_shim_is_verbose(void);

/* Writes one line, in which any bytes are made printable. */
void kt_shim_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
