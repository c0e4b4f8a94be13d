// SPDX-License-Identifier: BSD-3-Clause
/*
 * KUtrace's span JSON: the two classic filters in a row, and then the selectors. KUtrace's own
 * files hold more than our model takes from them, so without selectors they bypass it.
 */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/message.h"
#include "base/outfile.h"
#include "base/tempfile.h"
#include "base/text.h"
#include "postproc/classic/filters.h"
#include "postproc/classic/numbers.h"
#include "postproc/classic/raw.h"
#include "postproc/export/export.h"
#include "postproc/spans/filter.h"

#define MINUTE_NS 60000000000LL
#define LINE_BYTES 512
#define REMAPPED "# ## REMAPPED: tid "

struct conversion {
	struct kt_span_filter filter;
	const struct kt_export *export;
	const struct kt_trace_info *info;
	FILE *events;
	FILE *spans;
	int64_t from_ns; /* on the JSON's axis */
	int64_t to_ns;
	uint32_t tids[KT_PIDS]; /* by the JSON's id, where that is not the tid */
	bool chosen[KT_PIDS];
	size_t remapped;
};

static bool selects(const struct conversion *c)
{
	return c->export->selection->has_time || c->export->selection->has_threads;
}

/* The next stage reads the descriptor, which a seek within the stream's buffer does not move. */
static bool rewound(FILE *file)
{
	return kt_rewind_tempfile(file) && !lseek(fileno(file), 0, SEEK_SET);
}

/* Damage has the status of a failure, but gives output. */
static bool has_written(const struct conversion *c, int status, FILE *file)
{
	return (!status || (c->info->faults && ftello(file) > 0)) && rewound(file);
}

static bool copy_own_spans(const struct conversion *c)
{
	struct kt_span_filter all = { .take = kt_filter_keep };
	int fd = open(c->export->path, O_RDONLY | O_CLOEXEC);
	int status;

	if (fd < 0) {
		kt_say("cannot open %s: %s", c->info->path, strerror(errno));
		return false;
	}
	status = kt_filter_spans(&all, fd, c->spans);
	close(fd);
	return has_written(c, status, c->spans) && kt_copy_tempfile(c->spans, c->export->out);
}

static int write_own_events(const struct conversion *c)
{
	const struct kt_raw_options options = { .max_blocks = UINT32_MAX };
	struct kt_raw *raw = kt_raw_open(c->export->path);
	int status = raw ? kt_raw_to_events(raw, &options, c->events) : KT_EXIT_FAILED;

	kt_raw_close(raw);
	return status;
}

/* The comments that lead the event text say which threads have other ids. */
static bool read_ids(struct conversion *c)
{
	char line[LINE_BYTES];

	while (fgets(line, sizeof(line), c->events) && *line == '#') {
		unsigned long pid = strtoul(strrchr(line, ' ') ?: line, NULL, 10);

		if (strncmp(line, REMAPPED, strlen(REMAPPED)) != 0 || pid >= KT_PIDS)
			continue;
		c->tids[pid] = strtoul(line + strlen(REMAPPED), NULL, 10);
		c->remapped++;
	}
	return rewound(c->events);
}

static int64_t json_time(const struct kt_trace_info *info, uint64_t ns)
{
	int64_t begin_wall_ns = (int64_t)(info->wall_ns + info->begin_ns);

	ns += (begin_wall_ns % MINUTE_NS + MINUTE_NS) % MINUTE_NS - info->begin_ns;
	return (int64_t)(ns - ns % KT_UNIT_NS);
}

static bool choose(struct conversion *c)
{
	const struct kt_selection *selection = c->export->selection;
	const struct kt_machine *m = kt_trace_machine(c->export->survey);
	bool *tids = calloc(KT_TID_MASK + 1, sizeof(*tids));

	if (!tids)
		return kt_export_out_of_memory(c->export);
	c->from_ns = json_time(c->info, selection->from_ns);
	c->to_ns = selection->to_ns < c->info->end_ns ? json_time(c->info, selection->to_ns) :
							INT64_MAX;
	for (size_t i = 0; i < m->thread_count; i++)
		tids[m->threads[i]->task.tid & KT_TID_MASK] |= kt_selects(selection, m->threads[i]);
	for (uint32_t pid = 1; pid < KT_PIDS; pid++)
		c->chosen[pid] = tids[(c->tids[pid] ?: pid) & KT_TID_MASK];
	free(tids);
	return true;
}

static void take_if_chosen(struct kt_span_filter *filter, const struct kt_text_span *span)
{
	struct conversion *c = container_of(filter, struct conversion, filter);
	struct kt_text_span cut = *span;

	if (c->export->selection->has_threads &&
	    (span->pid < 0 || span->pid >= KT_PIDS || !c->chosen[span->pid]))
		return;
	cut.start_ns = kt_max_ns(span->start_ns, c->from_ns);
	if (span->event != KT_CL_ROW_LABEL)
		cut.duration_ns = kt_min_ns(span->start_ns + span->duration_ns, c->to_ns) -
				  cut.start_ns;
	if (cut.duration_ns > 0)
		kt_filter_keep(filter, &cut);
}

static bool convert(struct conversion *c)
{
	bool bypasses = c->info->is_transcript && !selects(c) && !kt_is_stream(c->export->path);
	FILE *out = c->export->out;
	int status;

	if (bypasses && c->info->session_flags & KT_SESSION_FROM_SPANS)
		return copy_own_spans(c);
	status = bypasses ? write_own_events(c) : kt_trace_to_events(c->export->trace, c->events);
	if (!has_written(c, status, c->events) || !read_ids(c) ||
	    kt_events_to_spans(fileno(c->events), basename(c->info->path),
			       selects(c) ? c->spans : out))
		return false;
	return !selects(c) || (rewound(c->spans) && choose(c) &&
			       !kt_filter_spans(&c->filter, fileno(c->spans), out));
}

/* The filters speak of lines that the user does not see, so their messages show only on failure. */
static bool convert_quietly(struct conversion *c)
{
	char *said = NULL;
	size_t len = 0;
	FILE *messages = open_memstream(&said, &len);
	bool ok;

	kt_divert_messages(messages);
	ok = convert(c);
	kt_divert_messages(NULL);
	if (messages && !fclose(messages) && !ok)
		fputs(said, stderr);
	free(said);
	if (ok && c->remapped)
		kt_trace_add_note(
			c->export->trace,
			"This format has ids of 16 bits, one for each thread, so %s got other ids; 'rawtoevent' lists them.",
			KT_COUNT(c->remapped));
	if (ok && c->info->gpu_markers)
		kt_trace_add_note(
			c->export->trace,
			"This format has no place for the GPU's work, which is left out.");
	if (ok && c->info->collectives)
		kt_trace_add_note(c->export->trace,
				  "This format has no place for collectives, which are left out.");
	return ok;
}

bool kt_export_kutrace_json(const struct kt_export *export)
{
	struct conversion *c = calloc(1, sizeof(*c));
	bool ok = false;

	if (!c)
		return kt_export_out_of_memory(export);
	c->filter.take = take_if_chosen;
	c->export = export;
	c->info = kt_trace_info(export->survey);
	c->events = kt_tempfile();
	c->spans = c->events ? kt_tempfile() : NULL;
	if (!c->spans)
		kt_say_tempfile_failed("create");
	else if (!c->info->cpus)
		kt_say("%s has only a GPU's side, for which KUtrace's format has no place; use --format chrome",
		       c->info->path);
	else
		ok = convert_quietly(c);
	if (c->events)
		fclose(c->events);
	if (c->spans)
		fclose(c->spans);
	free(c);
	return ok;
}
