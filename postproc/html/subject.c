// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/html/subject.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/message.h"
#include "base/tempfile.h"
#include "base/text.h"
#include "base/usage.h"
#include "postproc/edit/cut.h"
#include "postproc/html/page.h"

bool kt_subject_option(struct kt_subject *subject, const char *help, int option, char **argv,
		       int *status)
{
	*status = KT_EXIT_USAGE;
	if (option == 'f')
		return kt_usage_moment(help, "--from", optarg, &subject->from);
	if (option == 't')
		return kt_usage_moment(help, "--to", optarg, &subject->to);
	if (option == 'a')
		subject->around_trigger = true;
	else
		*status = kt_usage_option(help, option, argv);
	return option == 'a';
}

bool kt_subject_operand(struct kt_subject *subject, const char *help, int argc, char **argv)
{
	char *input;

	if (subject->around_trigger && (subject->from.kind || subject->to.kind)) {
		kt_usage_error(help, "--around-trigger chooses its own --from and --to");
		return false;
	}
	subject->input = kt_usage_operand(help, "TRACE", argc, argv);
	if (!subject->input)
		return false;
	/* A folder's page goes beside it, however the shell completed its name. */
	input = argv[optind];
	for (size_t len = strlen(input); len > 1 && input[len - 1] == '/'; len--)
		input[len - 1] = '\0';
	return true;
}

static void note_cut(struct kt_trace *trace, const struct kt_range *range, const char *input)
{
	const struct kt_trace_info *info = kt_trace_info(trace);
	const struct kt_part *last = &range->parts[range->part_count - 1];
	const struct kt_basis *basis = kt_survey_basis(&range->parts->survey);
	uint64_t ns = kt_ticks_to_ns(basis, last->to) - kt_ticks_to_ns(basis, range->parts->from);
	char *whole = strcmp(input, "-") == 0 ? NULL : realpath(input, NULL);

	if (range->skipped_ns || last != &range->files[range->file_count - 1] ||
	    last->to < last->survey.end)
		kt_trace_add_note(
			trace,
			"This page is a cut: it shows %s of %s, from %s on. The whole trace is %s; 'kutrace html --from T --to T' shows any other part.",
			KT_DURATION(ns), KT_DURATION(range->whole_ns),
			KT_DURATION(range->skipped_ns), whole ?: info->path);
	free(whole);
}

static struct kt_trace *open_range(const struct kt_range *range, const struct kt_subject *subject)
{
	const char *input = subject->input;
	struct kt_cut_plan plan = { .out = kt_tempfile() };
	struct kt_trace *trace = NULL;

	if (!plan.out) {
		kt_say_tempfile_failed("create");
		return NULL;
	}
	if (kt_cut(range, &plan)) {
		errno = -plan.write_error;
		if (plan.write_error || fflush(plan.out))
			kt_say_tempfile_failed("write");
		else
			trace = kt_trace_open_copy(fileno(plan.out), strcmp(input, "-") == 0 ?
									     "standard input" :
									     input);
	}
	fclose(plan.out);
	if (trace && !subject->is_excerpt)
		note_cut(trace, range, input);
	return trace;
}

static struct kt_trace *open_cut(const struct kt_subject *subject, const char *output)
{
	struct kt_inputs inputs = { .replayable = true };
	struct kt_range range = { 0 };
	struct kt_trace *trace = NULL;

	if (kt_inputs_add(&inputs, subject->input, output) && kt_range_open(&range, &inputs) &&
	    (subject->around_trigger ? kt_range_choose_trigger(&range) :
				       kt_range_choose(&range, subject->from, subject->to)))
		trace = open_range(&range, subject);
	kt_range_free(&range);
	kt_inputs_free(&inputs);
	return trace;
}

bool kt_can_show(void)
{
	if (!kt_page_viewer())
		kt_say("this build has no viewer, because esbuild was missing; "
		       "install it (Debian: apt install esbuild) and run make again");
	return kt_page_viewer();
}

struct kt_trace *kt_subject_open(const struct kt_subject *subject, const char *output)
{
	if (!kt_can_show())
		return NULL;
	if (subject->from.kind || subject->to.kind || subject->around_trigger)
		return open_cut(subject, output);
	return kt_trace_open_replayable(subject->input);
}
