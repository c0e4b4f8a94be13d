// SPDX-License-Identifier: BSD-3-Clause
/* KUtrace's span JSON: the two classic filters in a row, and then the selectors. */
#include <unistd.h>

#include "base/message.h"
#include "base/tempfile.h"
#include "base/text.h"
#include "postproc/classic/filters.h"
#include "postproc/classic/numbers.h"
#include "postproc/export/export.h"

#define MINUTE_NS 60000000000LL
#define LINE_BYTES 512
#define REMAPPED "# ## REMAPPED: tid "

struct choice {
	uint64_t from; /* in the JSON's units */
	uint64_t to;
	uint32_t tids[KT_PIDS]; /* by the JSON's id, where that is not the tid */
	bool chosen[KT_PIDS];
	size_t remapped;
};

static bool rewound(FILE *file)
{
	if (!fflush(file) && !ferror(file) && !fseeko(file, 0, SEEK_SET) &&
	    !lseek(fileno(file), 0, SEEK_SET))
		return true;
	kt_say_tempfile_failed("write");
	return false;
}

static bool write_events(const struct kt_export *export, FILE *events)
{
	int status = kt_trace_to_events(export->trace, events);

	/* Damage has the status of a failure, but gives lines. */
	if (status && !(kt_trace_info(export->trace)->faults && ftello(events) > 0))
		return false;
	return rewound(events);
}

/* The comments that lead the event text say which threads have other ids. */
static void read_ids(FILE *events, struct choice *choice)
{
	char line[LINE_BYTES];

	while (fgets(line, sizeof(line), events) && *line == '#') {
		unsigned long pid = strtoul(strrchr(line, ' ') ?: line, NULL, 10);

		if (strncmp(line, REMAPPED, strlen(REMAPPED)) != 0 || pid >= KT_PIDS)
			continue;
		choice->tids[pid] = strtoul(line + strlen(REMAPPED), NULL, 10);
		choice->remapped++;
	}
}

static bool choose(const struct kt_export *export, struct choice *choice)
{
	const struct kt_selection *selection = export->selection;
	const struct kt_trace_info *info = kt_trace_info(export->survey);
	const struct kt_machine *m = kt_trace_machine(export->survey);
	int64_t begin_wall_ns = (int64_t)(info->wall_ns + info->begin_ns);
	uint64_t shift_ns = (begin_wall_ns % MINUTE_NS + MINUTE_NS) % MINUTE_NS - info->begin_ns;
	bool *tids = calloc(KT_TID_MASK + 1, sizeof(*tids));

	if (!tids)
		return kt_export_out_of_memory(export);
	choice->from = (selection->from_ns + shift_ns) / KT_UNIT_NS;
	choice->to = selection->to_ns < info->end_ns ? (selection->to_ns + shift_ns) / KT_UNIT_NS :
						       UINT64_MAX;
	for (size_t i = 0; i < m->thread_count; i++)
		tids[m->threads[i]->task.tid & KT_TID_MASK] |= kt_selects(selection, m->threads[i]);
	for (uint32_t pid = 1; pid < KT_PIDS; pid++)
		choice->chosen[pid] = tids[(choice->tids[pid] ?: pid) & KT_TID_MASK];
	free(tids);
	return true;
}

/* Takes "[  1.00000000" or ", 1.00000000". */
static uint64_t take_units(char **next)
{
	uint64_t seconds = strtoull(*next + 1, next, 10);

	return seconds * KT_UNITS_PER_SECOND + strtoull(*next + 1, next, 10);
}

static void put_if_chosen(const struct kt_export *export, const struct choice *choice, char *line)
{
	char *rest = line, *field;
	uint64_t start = take_units(&rest), end = start + take_units(&rest);
	long pid, event;

	field = strchr(rest + 1, ',');
	pid = strtol(field + 1, &field, 10);
	event = strtol(strchr(field + 1, ',') + 1, NULL, 10);
	if (export->selection->has_threads && (pid < 0 || pid >= KT_PIDS || !choice->chosen[pid]))
		return;
	if (event == KT_CL_ROW_LABEL) {
		end += kt_later(start, choice->from) - start;
		start = kt_later(start, choice->from);
	}
	if (end <= choice->from || start >= choice->to)
		return;
	start = kt_later(start, choice->from);
	end = kt_earlier(end, choice->to);
	fprintf(export->out, "[%3llu.%08llu, %llu.%08llu%s", start / KT_UNITS_PER_SECOND,
		start % KT_UNITS_PER_SECOND, (end - start) / KT_UNITS_PER_SECOND,
		(end - start) % KT_UNITS_PER_SECOND, rest);
}

/* A span's line ends with a comma, and the end marker's does not. */
static bool copy_chosen(const struct kt_export *export, const struct choice *choice, FILE *spans)
{
	char *line = NULL;
	size_t room = 0;
	ssize_t len;

	while ((len = getline(&line, &room, spans)) > 0) {
		if (*line == '[' && line[len - 2] == ',')
			put_if_chosen(export, choice, line);
		else
			fputs(line, export->out);
	}
	free(line);
	if (!feof(spans))
		kt_say_tempfile_failed("read");
	return feof(spans);
}

static bool convert(const struct kt_export *export, struct choice *choice, FILE *events,
		    FILE *spans)
{
	const char *title = basename(kt_trace_info(export->survey)->path);
	bool selects = export->selection->has_time || export->selection->has_threads;

	if (!write_events(export, events))
		return false;
	read_ids(events, choice);
	if (!rewound(events) ||
	    kt_events_to_spans(fileno(events), title, selects ? spans : export->out))
		return false;
	return !selects ||
	       (rewound(spans) && choose(export, choice) && copy_chosen(export, choice, spans));
}

/* The filters speak of lines that the user does not see, so their messages show only on failure. */
static bool convert_quietly(const struct kt_export *export, struct choice *choice, FILE *events,
			    FILE *spans)
{
	char *said = NULL;
	size_t len = 0;
	FILE *messages = open_memstream(&said, &len);
	bool ok;

	kt_divert_messages(messages);
	ok = convert(export, choice, events, spans);
	kt_divert_messages(NULL);
	if (messages && !fclose(messages) && !ok)
		fputs(said, stderr);
	free(said);
	if (ok && choice->remapped)
		kt_trace_add_note(
			export->trace,
			"This format has ids of 16 bits, one for each thread, so %s got other ids; 'rawtoevent' lists them.",
			KT_COUNT(choice->remapped));
	return ok;
}

bool kt_export_kutrace_json(const struct kt_export *export)
{
	const struct kt_trace_info *info = kt_trace_info(export->survey);
	struct choice *choice = calloc(1, sizeof(*choice));
	FILE *events = kt_tempfile(), *spans = events ? kt_tempfile() : NULL;
	bool ok = false;

	if (!spans)
		kt_say_tempfile_failed("make");
	else if (!choice)
		kt_export_out_of_memory(export);
	else if (!info->cpus)
		kt_say("%s has only a GPU's side, for which KUtrace's format has no place; use --format chrome",
		       info->path);
	else
		ok = convert_quietly(export, choice, events, spans);
	if (ok && info->gpu_markers)
		kt_trace_add_note(
			export->trace,
			"This format has no place for the GPU's work, which is left out.");
	if (events)
		fclose(events);
	if (spans)
		fclose(spans);
	free(choice);
	return ok;
}
