/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes a trace in another tool's format. A new format is a function, and a line in formats.c. */
#ifndef KT_EXPORT_EXPORT_H
#define KT_EXPORT_EXPORT_H

#include <stdatomic.h>

#include "postproc/select/selection.h"

struct kt_export {
	/* Set by kt_export_open(). */
	const char *path; /* as it was given */
	struct kt_trace *survey; /* has been played, so it knows every thread and name */
	struct kt_gpu *survey_gpu; /* likewise, if the format asks for it */
	struct kt_trace *trace; /* the same again, for the format to play */
	struct kt_selection *selection;

	/* Set by the caller. */
	FILE *out; /* write errors stay in it */
	unsigned int tables; /* a set of kt_table_bit() */
	const atomic_bool
		*cancelled; /* or NULL; lets another thread end the survey and the tables */
};

enum kt_tables_held {
	KT_NO_TABLES,
	KT_ONE_TABLE,
	KT_MANY_TABLES,
};

struct kt_export_format {
	const char *name;
	const char *summary;
	bool binary;
	bool surveys_gpu;
	enum kt_tables_held holds;
	const char *lack; /* what keeps this build from writing it, or NULL */
	bool (*write)(const struct kt_export *export); /* false having said why */
};

/* The last has no name. */
extern const struct kt_export_format kt_export_formats[];

bool kt_export_perfetto(const struct kt_export *export);
bool kt_export_chrome(const struct kt_export *export);
bool kt_export_kutrace_json(const struct kt_export *export);
bool kt_export_csv(const struct kt_export *export);
bool kt_export_sqlite(const struct kt_export *export);
bool kt_export_systrace(const struct kt_export *export);
bool kt_export_systrace_pb(const struct kt_export *export);

/* Surveys the trace. Returns false having said why; close the export either way. */
bool kt_export_open(struct kt_export *export, const char *path,
		    const struct kt_selectors *selectors, bool surveys_gpu);
void kt_export_close(struct kt_export *export);

/* A sink has no other way to end its play, which then fails. */
static inline void kt_export_heed_cancel(const struct kt_export *export, struct kt_machine *m)
{
	if (export->cancelled && atomic_load_explicit(export->cancelled, memory_order_relaxed))
		m->out_of_memory = true;
}

/* @thread as the survey left it: with its last name and ids. */
const struct kt_thread *kt_export_final(const struct kt_export *export,
					const struct kt_thread *thread);

/* These cut a stretch to what is selected of the window. False if it lies outside. */
bool kt_export_clip(const struct kt_export *export, uint64_t *start, uint64_t *end);
bool kt_export_clip_gpu(const struct kt_export *export, int64_t start_ns, int64_t end_ns,
			uint64_t *start, uint64_t *end);

/* Returns false, having said that. */
bool kt_export_out_of_memory(const struct kt_export *export);

#endif
