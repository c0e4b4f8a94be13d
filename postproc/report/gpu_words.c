// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/report/gpu_words.h"

#include <string.h>

#include "postproc/gpu/short_name.h"

#define LEAST_NAME_COLUMNS 24

const struct kt_work_words kt_work_words[KT_GPU_WORK_KINDS] = {
	[KT_GPU_KERNEL] = { "kernel", "kernels", "kernel" },
	[KT_GPU_GRAPH] = { "graph", "graphs", "graph" },
	[KT_GPU_COPY] = { "copy", "copies", "copy" },
	[KT_GPU_MEMSET] = { "memset", "memsets", "memset" },
	[KT_GPU_HOST_FUNCTION] = { "host_function", "host_functions", "host function" },
};

uint32_t kt_gpu_tid(const struct kt_gpu_thread *thread)
{
	return thread->thread ? thread->thread->task.tid : thread->ns_tid;
}

const char *kt_gpu_thread_name(const struct kt_gpu_thread *thread,
			       char buffer[KT_TASK_NAME_BYTES + 1])
{
	if (!thread->thread || !thread->thread->named)
		return thread->process->name;
	memcpy(buffer, thread->thread->task.name, KT_TASK_NAME_BYTES);
	buffer[KT_TASK_NAME_BYTES] = '\0';
	return buffer;
}

const char *kt_format_signed(int64_t ns, char buffer[KT_NUMBER_BYTES])
{
	snprintf(buffer, KT_NUMBER_BYTES, "%s%s", ns < 0 ? "-" : "",
		 KT_DURATION(ns < 0 ? -(uint64_t)ns : (uint64_t)ns));
	return buffer;
}

const char *kt_format_moment(const struct kt_gpu_report *report, int64_t ns,
			     char buffer[KT_NUMBER_BYTES])
{
	snprintf(buffer, KT_NUMBER_BYTES, "%.6f s", (double)(ns - report->window.start) / 1e9);
	return buffer;
}

int kt_put_work_name(const struct kt_gpu_report *report, const char *name, int columns, FILE *out)
{
	char buffer[KT_REPORT_COLUMNS + 1];

	if (!report->options.all)
		name = kt_short_name(name, buffer, kt_max_ns(columns, LEAST_NAME_COLUMNS) + 1);
	return kt_put_printable(out, name, strlen(name));
}

int kt_put_process(const struct kt_gpu_process *process, FILE *out)
{
	int columns = 0;

	if (process->rank != KT_GPU_NO_RANK)
		return fprintf(out, "rank %d", process->rank);
	if (*process->name) {
		columns += kt_put_printable(out, process->name, strlen(process->name));
		columns += fprintf(out, ", ");
	}
	return columns + fprintf(out, "pid %u", process->pid ? process->pid : process->ns_pid);
}
