/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Joins two span builders that played adjoining stretches of one trace, the later one
 * from a slice's records, into the state that one builder would have reached.
 */
#ifndef KT_FORMAT_SPLICE_H
#define KT_FORMAT_SPLICE_H

#include "format/file.h"

/* Whether @records say all that @m knows. */
bool kt_splice_fits(const struct kt_machine *m, const struct kt_thread_record *records,
		    size_t count);

/* @later takes the place of @earlier, which is about to be freed. */
typedef void kt_succeed_fn(struct kt_sink *sink, struct kt_thread *earlier,
			   struct kt_thread *later);

/*
 * Gives m->sink the spans that were open as @later began, up to then, and moves the threads
 * of @later to @m. Returns false, with nothing changed, if memory runs out.
 */
bool kt_splice(struct kt_machine *m, struct kt_machine *later, kt_succeed_fn *succeed);

#endif
