// SPDX-License-Identifier: BSD-3-Clause
/* kutrace html: the timeline of a trace, as one file. */
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/message.h"
#include "base/outfile.h"
#include "base/units.h"
#include "base/usage.h"
#include "postproc/cli/command.h"
#include "postproc/edit/inputs.h"
#include "postproc/html/embed.h"
#include "postproc/html/job_page.h"
#include "postproc/html/packer.h"
#include "postproc/html/subject.h"
#include "postproc/job/scheduler.h"

#define DEFAULT_MOST_BYTES (400ULL << 20)
#define DEFAULT_MOST_JOB_BYTES (64ULL << 20)

static const char help[] =
	"Usage: kutrace html TRACE [-o FILE] [--from T] [--to T] [--around-trigger] [--max-size SIZE]\n"
	"       kutrace html DIR [-o FILE] [--cell RANK,STEP] [--step MARK] [--scheduler ADDRESS]\n"
	"Write the timeline of TRACE as one HTML file that works offline, and print its path.\n"
	"TRACE may be - for standard input, and with --from or --to, a stream's folder.\n"
	"For a job's folder, write a heat map of ranks by steps, whose cells open timelines.\n"
	"\n"
	"  -o, --output FILE     where to write; by default TRACE, with .html in place of .trace,\n"
	"                        .json or .json.gz\n" KT_SUBJECT_HELP
	"      --max-size SIZE   refuse to write a larger page; by default 400M, which opens\n"
	"                        within 1 GiB of memory. A job's page keeps to it, by default to\n"
	"                        64M, by leaving timelines out\n"
	"      --cell RANK,STEP  make sure of this cell's timeline, and open on it\n"
	"      --step MARK       the marks that are steps, as for 'kutrace stragglers'\n" KT_SCHEDULER_HELP
	"\n" KT_MOMENT_HELP;

struct request {
	struct kt_subject subject;
	uint64_t most_bytes; /* or 0 */
	const char *cell; /* these three are for a job, or NULL */
	const char *step;
	const char *scheduler;
	int64_t cell_numbers[2];
};

/* @failed says that the page is not to be used. */
static int finish_page(struct kt_outfile *out, const char *path, bool failed, bool damaged)
{
	bool print_path = !kt_is_stdout(path);
	int err;

	if (failed) {
		kt_outfile_abort(out);
		return KT_EXIT_FAILED;
	}
	err = kt_outfile_commit(out);
	if (err)
		return kt_say_cannot_write(path, err);
	if (!kt_packer_compresses())
		kt_say("this build has no zlib, so the page is not compressed; "
		       "install zlib (Debian: zlib1g-dev) and run make again");
	if (print_path)
		puts(path);
	return kt_finish_stdout(damaged ? KT_EXIT_FAILED : KT_EXIT_DONE);
}

static int write_page(struct kt_trace *trace, const char *path, uint64_t most_bytes)
{
	struct kt_outfile out;
	int err = kt_outfile_open(&out, path);

	if (err)
		return kt_say_cannot_write(path, err);
	err = kt_embed_page(out.stream, trace, most_bytes);
	return finish_page(&out, path, err, kt_trace_info(trace)->faults);
}

static bool find_cell(const struct request *request, const struct kt_stragglers *job,
		      struct kt_job_place *place)
{
	const struct kt_job_rank *ranks = job->ranks.items;
	const struct kt_job_step *steps = job->steps.items;

	*place = (struct kt_job_place){ 0 };
	while (place->rank < job->ranks.count &&
	       ranks[place->rank].rank != request->cell_numbers[0])
		place->rank++;
	while (place->step < job->steps.count &&
	       steps[place->step].number != request->cell_numbers[1])
		place->step++;
	if (place->rank < job->ranks.count && place->step < job->steps.count)
		return true;
	kt_say("%s has no cell %s; its ranks go from %d to %d, and its steps from %" PRId64
	       " to %" PRId64,
	       request->subject.input, request->cell, ranks->rank, ranks[job->ranks.count - 1].rank,
	       steps->number, steps[job->steps.count - 1].number);
	return false;
}

static int write_job_page(const struct request *request, const struct kt_stragglers *job,
			  const char *path)
{
	struct kt_job_place opening;
	struct kt_job_page page = {
		.job = job,
		.folder = request->subject.input,
		.step_pattern = request->step,
		.opening = request->cell ? &opening : NULL,
		.most_bytes = request->most_bytes ?: DEFAULT_MOST_JOB_BYTES,
	};
	struct kt_outfile out;
	int err;

	for (size_t i = 0; i < job->files.count; i++)
		if (kt_overwrites_input(path, job->files.items[i].path))
			return kt_usage_error(help, "%s is one of the job's files; name another",
					      path);
	kt_stragglers_print_problems(job);
	if (request->cell && !find_cell(request, job, &opening))
		return KT_EXIT_FAILED;
	err = kt_outfile_open(&out, path);
	if (err)
		return kt_say_cannot_write(path, err);
	err = kt_job_page_write(out.stream, &page);
	return finish_page(&out, path, err, job->problems.count);
}

static int convert_job(const struct request *request, const char *output)
{
	const char *folder = request->subject.input;
	char *words[KT_SCHEDULER_WORDS];
	struct kt_stragglers_options options = {
		.step = request->step,
		.helper = kt_scheduler_helper(words, request->scheduler, folder),
	};
	struct kt_stragglers *job;
	int status;

	if (!kt_can_show())
		return KT_EXIT_FAILED;
	job = kt_stragglers_find(folder, &options);
	if (!job) {
		if (!request->scheduler)
			kt_say("if %s is a stream's folder, choose a stretch of it with --from or --to",
			       folder);
		return KT_EXIT_FAILED;
	}
	status = write_job_page(request, job, output);
	kt_stragglers_free(job);
	return status;
}

static bool is_job(const struct kt_subject *subject)
{
	struct stat st;

	return !subject->from.kind && !subject->to.kind && !subject->around_trigger &&
	       !stat(subject->input, &st) && S_ISDIR(st.st_mode);
}

static int convert(const struct request *request, const char *output)
{
	struct kt_trace *trace;
	int status;

	if (is_job(&request->subject))
		return convert_job(request, output);
	if (request->cell || request->step || request->scheduler)
		return kt_usage_error(help, "--cell, --step and --scheduler take a job's folder, "
					    "and no stretch of time");
	if (kt_overwrites_input(output, request->subject.input))
		return kt_usage_error(help, "%s is the trace itself; name another file", output);
	trace = kt_subject_open(&request->subject, output);
	if (!trace)
		return KT_EXIT_FAILED;
	status = write_page(trace, output, request->most_bytes ?: DEFAULT_MOST_BYTES);
	kt_trace_close(trace);
	return status;
}

static bool parse_cell(const char *text, int64_t numbers[2])
{
	for (int i = 0; i < 2; i++) {
		char *end;

		numbers[i] = strtoll(text, &end, 10);
		if (end == text || *end != (i ? '\0' : ','))
			return false;
		text = end + 1;
	}
	return true;
}

/* As "." does. Its page goes inside it. */
static bool lacks_a_name(const char *path)
{
	const char *name = basename(path);

	return !strcmp(name, ".") || !strcmp(name, "..");
}

static int convert_beside(const struct request *request)
{
	const char *input = request->subject.input;
	char *output;
	int status;

	if (!strcmp(input, "-"))
		return kt_usage_error(help, "a trace on standard input needs -o FILE");
	if (asprintf(&output, "%.*s%s.html", kt_trace_stem_length(input), input,
		     lacks_a_name(input) ? "/job" : "") < 0) {
		kt_say("out of memory");
		return KT_EXIT_FAILED;
	}
	status = convert(request, output);
	free(output);
	return status;
}

int kt_cmd_html(int argc, char **argv)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		KT_SUBJECT_OPTIONS,
		{ "max-size", required_argument, NULL, 'm' },
		{ "cell", required_argument, NULL, 'c' },
		{ "step", required_argument, NULL, 's' },
		{ "scheduler", required_argument, NULL, 'S' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct request request = { 0 };
	const char *output = NULL;
	int option, status;

	while ((option = getopt_long(argc, argv, ":o:h", options, NULL)) != -1) {
		switch (option) {
		case 'o':
			output = optarg;
			break;
		case 'm':
			if (!kt_parse_size(optarg, &request.most_bytes) || !request.most_bytes)
				return kt_usage_error(
					help, "--max-size takes a size such as 800M, not '%s'",
					optarg);
			break;
		case 'c':
			request.cell = optarg;
			if (!parse_cell(optarg, request.cell_numbers))
				return kt_usage_error(
					help,
					"--cell takes a rank and a step such as 5,120, not '%s'",
					optarg);
			break;
		case 's':
			request.step = optarg;
			break;
		case 'S':
			request.scheduler = optarg;
			break;
		default:
			if (!kt_subject_option(&request.subject, help, option, argv, &status))
				return status;
		}
	}
	if (!kt_subject_operand(&request.subject, help, argc, argv))
		return KT_EXIT_USAGE;
	return output ? convert(&request, output) : convert_beside(&request);
}
