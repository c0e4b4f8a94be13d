// SPDX-License-Identifier: BSD-3-Clause
/* The order of the GPU report's rows. */
#include "postproc/report/gpu.h"

#include <stdlib.h>
#include <string.h>

int64_t kt_work_device_ns(const struct kt_gpu_work *work)
{
	double scaled_ns;

	if (!work->timed || work->timed >= work->count)
		return work->measured_ns;
	scaled_ns = (double)work->measured_ns * (double)work->count / (double)work->timed;
	return __builtin_fabs(scaled_ns) < (double)INT64_MAX ? (int64_t)scaled_ns : INT64_MAX;
}

static int work_order(const void *left, const void *right)
{
	const struct kt_gpu_work *a = *(struct kt_gpu_work *const *)left;
	const struct kt_gpu_work *b = *(struct kt_gpu_work *const *)right;

	if (a->kind != b->kind)
		return kt_order(a->kind, b->kind);
	if (kt_work_device_ns(a) != kt_work_device_ns(b))
		return kt_order(kt_work_device_ns(b), kt_work_device_ns(a));
	return kt_order(b->count, a->count) ?: strcmp(a->name, b->name);
}

static int api_order(const void *left, const void *right)
{
	const struct kt_api_total *a = *(struct kt_api_total *const *)left;
	const struct kt_api_total *b = *(struct kt_api_total *const *)right;

	return kt_order(b->total_ns, a->total_ns) ?: strcmp(a->name, b->name);
}

static int device_order(const void *left, const void *right)
{
	const struct kt_device_report *a = left, *b = right;

	return kt_order(a->device->number, b->device->number);
}

static int stream_order(const void *left, const void *right)
{
	const struct kt_gpu_stream *a = ((const struct kt_stream_report *)left)->stream;
	const struct kt_gpu_stream *b = ((const struct kt_stream_report *)right)->stream;

	if (a->device != b->device)
		return kt_order(a->device->number, b->device->number);
	if (a->process->rank != b->process->rank)
		return kt_order(a->process->rank, b->process->rank);
	return kt_order(a->process->index, b->process->index) ?: kt_order(a->id, b->id);
}

#define sort_rows(rows, order)                                                               \
	do {                                                                                 \
		if ((rows).count)                                                            \
			qsort((rows).items, (rows).count, sizeof(__typeof__(*(rows).items)), \
			      order);                                                        \
	} while (0)

void kt_gpu_report_sort(struct kt_gpu_report *report)
{
	sort_rows(report->works, work_order);
	sort_rows(report->apis, api_order);
	sort_rows(report->devices, device_order);
	sort_rows(report->streams, stream_order);
	sort_rows(report->gaps, kt_gap_largest_first);
}
