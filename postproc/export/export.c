// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/export/export.h"

#include "base/message.h"

const struct kt_export_format kt_export_formats[] = {
	{
		.name = "perfetto",
		.summary = "Perfetto's protobuf, for its UI and its trace processor",
		.binary = true,
		.write = kt_export_perfetto,
	},
	{
		.name = "systrace",
		.summary = "the records of sysTrace's OS probe, as lines of JSON",
		.surveys_gpu = true,
		.write = kt_export_systrace,
	},
	{
		.name = "systrace-pb",
		.summary = "the same, as protobuf",
		.binary = true,
		.surveys_gpu = true,
		.write = kt_export_systrace_pb,
	},
	{ 0 },
};

const struct kt_thread *kt_export_final(const struct kt_export *export,
					const struct kt_thread *thread)
{
	const struct kt_machine *m = kt_trace_machine(export->survey);

	/* A file that is still being written may have gained threads since. */
	return thread->task.tid && thread->index < m->thread_count ? m->threads[thread->index] :
								     thread;
}

bool kt_export_clip(const struct kt_export *export, uint64_t *start, uint64_t *end)
{
	const struct kt_trace_info *info = kt_trace_info(export->survey);
	uint64_t from = kt_later(export->selection->from_ns, info->begin_ns);
	uint64_t to = export->selection->to_ns;

	if (*start >= to || (*start < from && *end <= from))
		return false;
	*start = kt_later(*start, from);
	*end = kt_later(*start, *end < to ? *end : to);
	return true;
}

bool kt_export_out_of_memory(const struct kt_export *export)
{
	kt_say("%s: out of memory while exporting", kt_trace_info(export->trace)->path);
	return false;
}
