/* SPDX-License-Identifier: BSD-3-Clause */
/* The span builder's state at the beginning of a slice. */
#ifndef KT_FORMAT_STATE_H
#define KT_FORMAT_STATE_H

#include "format/file.h"

void kt_state_save(const struct kt_thread *thread, struct kt_thread_record *record);

/*
 * Replaces all that @m knows of threads, at @time. Each CPU then waits for its
 * KT_CPU_RESUME. If the records are @complete, threads without one end here.
 */
void kt_state_restore(struct kt_machine *m, uint64_t time, const struct kt_thread_record *records,
		      size_t count, bool complete);

#endif
