/* SPDX-License-Identifier: BSD-3-Clause */
/* The span builder's state at the beginning of a slice. */
#ifndef KT_FORMAT_STATE_H
#define KT_FORMAT_STATE_H

#include "format/file.h"

/* Every living thread, and each idle one that runs, for the caller to free. NULL without memory. */
struct kt_thread_record *kt_state_save(const struct kt_machine *m, uint32_t *count);

/*
 * Replaces all that @m knows of threads, at @time. Each CPU then waits for its
 * KT_CPU_RESUME. If the records are @complete, threads without one end here.
 */
void kt_state_restore(struct kt_machine *m, uint64_t time, const struct kt_thread_record *records,
		      size_t count, bool complete);

#endif
