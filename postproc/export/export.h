/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes a trace in another tool's format. A new format is a function, and a line in export.c. */
#ifndef KT_EXPORT_EXPORT_H
#define KT_EXPORT_EXPORT_H

#include "postproc/select/selection.h"

struct kt_export {
	const struct kt_trace *survey; /* has been played, so it knows every thread and name */
	const struct kt_gpu *survey_gpu; /* likewise, if the format asks for it */
	struct kt_trace *trace; /* the same again, for the format to play */
	const struct kt_selection *selection;
	FILE *out; /* write errors stay in it */
};

struct kt_export_format {
	const char *name;
	const char *summary;
	bool binary;
	bool surveys_gpu;
	bool (*write)(const struct kt_export *export); /* false having said why */
};

/* The last has no name. */
extern const struct kt_export_format kt_export_formats[];

bool kt_export_perfetto(const struct kt_export *export);
bool kt_export_systrace(const struct kt_export *export);
bool kt_export_systrace_pb(const struct kt_export *export);

/* @thread as the survey left it: with its last name and ids. */
const struct kt_thread *kt_export_final(const struct kt_export *export,
					const struct kt_thread *thread);

/* Cuts a stretch to what is selected of the window. False if it lies outside. */
bool kt_export_clip(const struct kt_export *export, uint64_t *start, uint64_t *end);

/* Returns false, having said that. */
bool kt_export_out_of_memory(const struct kt_export *export);

#endif
