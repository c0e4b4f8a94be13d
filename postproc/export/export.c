// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/export/export.h"

#include "base/message.h"

struct survey {
	struct kt_sink sink;
	struct kt_export *export;
	struct kt_machine *machine;
};

static void survey_span(struct kt_sink *sink, const struct kt_span *span)
{
	struct survey *survey = container_of(sink, struct survey, sink);

	kt_selection_span(survey->export->selection, span);
	kt_export_heed_cancel(survey->export, survey->machine);
}

bool kt_export_open(struct kt_export *export, const char *path,
		    const struct kt_selectors *selectors, bool surveys_gpu)
{
	struct survey survey = { .sink.span = survey_span, .export = export };

	export->path = path;
	export->survey = kt_trace_open_replayable(path);
	export->selection = export->survey ? kt_selection_new(selectors, export->survey) : NULL;
	if (!export->selection)
		return false;
	survey.machine = kt_trace_machine(export->survey);
	export->survey_gpu = surveys_gpu ? kt_gpu_new(export->survey) : NULL;
	if (surveys_gpu && !export->survey_gpu)
		return kt_export_out_of_memory(export);
	if (kt_trace_play(export->survey, &survey.sink) ||
	    (surveys_gpu && kt_gpu_play(export->survey_gpu, &(struct kt_gpu_sink){ 0 })) ||
	    !kt_selection_settle(export->selection))
		return false;
	export->trace = kt_trace_reopen(export->survey);
	return export->trace;
}

void kt_export_close(struct kt_export *export)
{
	kt_trace_close(export->trace);
	kt_selection_free(export->selection);
	kt_gpu_free(export->survey_gpu);
	kt_trace_close(export->survey);
}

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

bool kt_export_clip_gpu(const struct kt_export *export, int64_t start_ns, int64_t end_ns,
			uint64_t *start, uint64_t *end)
{
	int64_t window_end = (int64_t)kt_trace_info(export->trace)->end_ns;

	*start = kt_max_ns(kt_min_ns(start_ns, window_end), 0);
	*end = kt_max_ns(kt_min_ns(end_ns, window_end), 0);
	return kt_export_clip(export, start, end);
}

bool kt_export_out_of_memory(const struct kt_export *export)
{
	kt_say("%s: out of memory while exporting", kt_trace_info(export->survey)->path);
	return false;
}
