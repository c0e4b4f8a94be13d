/* SPDX-License-Identifier: BSD-3-Clause */
/* What the GPU report calls things. */
#ifndef KT_REPORT_GPU_WORDS_H
#define KT_REPORT_GPU_WORDS_H

#include "base/text.h"
#include "postproc/report/gpu.h"

#define KT_REPORT_COLUMNS 120

struct kt_work_words {
	const char *kind; /* these two are for JSON */
	const char *list;
	const char *title;
};

extern const struct kt_work_words kt_work_words[KT_GPU_WORK_KINDS];

static inline bool kt_run_is(const struct kt_gpu_run *run, enum kt_gpu_kind kind)
{
	return run->work && run->work->kind == kind && !(run->flags & KT_RUN_GROUP);
}

/* The kernel's tid and name, or without kernel events, the thread's own tid and its process's name. */
uint32_t kt_gpu_tid(const struct kt_gpu_thread *thread);
const char *kt_gpu_thread_name(const struct kt_gpu_thread *thread,
			       char buffer[KT_TASK_NAME_BYTES + 1]);

/* Like KT_DURATION(), with a sign if it is negative. */
const char *kt_format_signed(int64_t ns, char buffer[KT_NUMBER_BYTES]);
#define KT_SIGNED(ns) kt_format_signed(ns, (char[KT_NUMBER_BYTES]){ 0 })

/* The time since the window began: "1.234567 s". */
const char *kt_format_moment(const struct kt_gpu_report *report, int64_t ns,
			     char buffer[KT_NUMBER_BYTES]);
#define KT_MOMENT(report, ns) kt_format_moment(report, ns, (char[KT_NUMBER_BYTES]){ 0 })

/* These write for a terminal and return the columns used. A name is whole with --all. */
int kt_put_work_name(const struct kt_gpu_report *report, const char *name, int columns, FILE *out);
int kt_put_process(const struct kt_gpu_process *process, FILE *out);

/* Sections of the text. Each starts with a blank line. */
void kt_put_latency(const struct kt_gpu_report *report, FILE *out);
void kt_put_hangs(const struct kt_gpu_report *report, FILE *out);
void kt_put_gaps(const struct kt_gpu_report *report, FILE *out);

#endif
