/* SPDX-License-Identifier: BSD-3-Clause */
/* What the GPUs did, and why they did nothing. docs/gpu-report.md defines the figures. */
#ifndef KT_REPORT_GPU_H
#define KT_REPORT_GPU_H

#include "base/map.h"
#include "postproc/report/drivers.h"
#include "postproc/report/gpu_gap.h"
#include "postproc/report/gpu_latency.h"
#include "postproc/report/gpu_tape.h"

struct kt_gpu_options {
	size_t gaps; /* to explain, for each device */
	bool all_gaps; /* the text shows each of those */
	bool all; /* the text has every row, and whole names */
	bool runs; /* list every run */
};

struct kt_api_total {
	const char *name;
	uint64_t count;
	uint64_t failed;
	uint64_t total_ns;
	uint64_t longest_ns;
};

struct kt_device_report {
	const struct kt_gpu_device *device;
	struct kt_use use;
	uint64_t gap_count;
	uint64_t gap_ns;
	struct kt_gaps largest;
};

struct kt_stream_report {
	const struct kt_gpu_stream *stream;
	struct kt_use use;
};

/* A call or a mark, kept until the gaps are known. */
struct kt_host_interval {
	struct kt_gpu_stretch when;
	const struct kt_gpu_thread *thread;
	const char *text;
};

/* A thread's calls lie among these records of the tape. */
struct kt_call_range {
	uint64_t first;
	uint64_t end;
};

#define KT_ROWS(type)         \
	struct {              \
		type *items;  \
		size_t count; \
		size_t room;  \
	}

struct kt_gpu_report {
	struct kt_gpu_options options;
	struct kt_trace *trace;
	struct kt_gpu *gpu;
	struct kt_drivers *drivers;
	struct kt_gpu_stretch window;

	/* Each in the order that it is shown in, once the report is made. */
	KT_ROWS(const struct kt_gpu_work *) works;
	KT_ROWS(struct kt_api_total *) apis;
	KT_ROWS(struct kt_device_report) devices;
	KT_ROWS(struct kt_stream_report) streams;
	KT_ROWS(struct kt_gap *) gaps;

	struct kt_latency latency;
	int64_t latency_error_ns; /* the widest bound of a start, or KT_GPU_UNBOUNDED */
	uint64_t unknown_latencies;
	struct kt_tape runs; /* of struct kt_gpu_run */

	/* For making it. */
	struct kt_sink kernel_sink;
	struct kt_gpu_sink gpu_sink;
	struct kt_map started; /* pids of the processes that began inside the window */
	struct kt_map api_totals;
	struct kt_tape calls; /* these two hold struct kt_host_interval */
	struct kt_tape marks;
	KT_ROWS(struct kt_call_range) call_ranges; /* by thread */
	bool out_of_memory;
};

/*
 * Plays @trace, which must be replayable. Returns false, having said why, on failure;
 * free the report either way.
 */
bool kt_gpu_report_make(struct kt_gpu_report *report, struct kt_trace *trace,
			const struct kt_gpu_options *options);
void kt_gpu_report_free(struct kt_gpu_report *report);

/* These return false if memory runs out or the runs cannot be read back. */
bool kt_gpu_report_print_json(struct kt_gpu_report *report, FILE *out);
bool kt_gpu_report_print_text(struct kt_gpu_report *report, FILE *out);

/* Part of making it. Rows are found by their object's index until then. */
void kt_gpu_report_sort(struct kt_gpu_report *report);

/* The time of all of @work's launches, taking the untimed to be like the timed. */
int64_t kt_work_device_ns(const struct kt_gpu_work *work);

/* Whether work may have run with no marker to show for it. */
bool kt_gpu_report_may_miss_work(const struct kt_gpu_report *report);

/* Why there is nothing to report and what to do about it, in lines; or NULL. */
const char *kt_gpu_report_why_empty(const struct kt_gpu_report *report);

#endif
