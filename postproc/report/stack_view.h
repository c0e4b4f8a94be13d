/* SPDX-License-Identifier: BSD-3-Clause */
/* How offcpu and profile show their stacks: the options that they share, and the outputs. */
#ifndef KT_REPORT_STACK_VIEW_H
#define KT_REPORT_STACK_VIEW_H

#include "postproc/report/flame.h"
#include "postproc/report/scope.h"

enum kt_stack_format {
	KT_AS_TEXT,
	KT_AS_JSON,
	KT_AS_FOLDED,
	KT_AS_SVG,
};

struct kt_stack_view {
	enum kt_stack_format format;
	bool all;
	bool delimited;
	bool hide_user; /* frames */
	bool hide_kernel;
	const char *output; /* or NULL */
};

/* One of the two reports, after the play. */
struct kt_stack_report {
	const struct kt_scope *scope;
	const struct kt_stack_view *view;
	const char *title; /* of its flame graph */
	struct kt_flame flame;

	/* These follow the heading, and return false if memory runs out. */
	bool (*print_text)(struct kt_stack_report *report, FILE *out);
	bool (*print_json)(struct kt_stack_report *report, struct kt_json *json);
};

/*
 * Pushes a thread's name, and then the frames of @stack, which may be 0. The names of @doing go
 * where the kernel's frames begin, unless those are a whole stack and so say it themselves.
 */
void kt_push_stack(struct kt_stack_report *report, const struct kt_thread *thread, uint32_t stack,
		   const struct kt_frame *doing, size_t doing_count);

/* The member "stack": its names, innermost first, or null. */
void kt_json_stack(const struct kt_stack_report *report, uint32_t stack, struct kt_json *json);

/* The text's last section: the stacks with the most time, or how to get some. */
void kt_print_top_stacks(struct kt_stack_report *report, FILE *out);

/* Writes the report, whose flame is filled, and frees that. Returns the exit status. */
int kt_stack_report_write(struct kt_stack_report *report);

#endif
