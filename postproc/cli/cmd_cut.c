// SPDX-License-Identifier: BSD-3-Clause
#include <getopt.h>

#include "base/message.h"
#include "base/outfile.h"
#include "base/usage.h"
#include "postproc/cli/command.h"
#include "postproc/edit/cut.h"

static const char help[] =
	"Usage: kutrace cut TRACE... -o FILE [--from T] [--to T]\n"
	"Writes a stretch of a trace as a trace of its own, and prints its path.\n"
	"TRACE is one file, or the files of one stream, or their folder.\n\n"
	"  -o, --output FILE  where the result goes\n"
	"      --from T       where it begins; by default, where the trace does\n"
	"      --to T         where it ends; likewise\n\n" KT_MOMENT_HELP;

static int write_cut(const struct kt_range *range, const char *path, bool damaged)
{
	bool print_path = !kt_is_stdout(path);
	struct kt_cut_plan plan = { .may_compress = true };
	struct kt_outfile out;
	int err = kt_outfile_open(&out, path);

	if (!err) {
		plan.out = out.stream;
		if (!kt_cut(range, &plan)) {
			kt_outfile_abort(&out);
			return KT_EXIT_FAILED;
		}
		err = kt_outfile_end(&out, plan.write_error);
	}
	if (err)
		return kt_say_cannot_write(path, err);
	if (print_path)
		puts(path);
	return kt_finish_stdout(damaged || plan.damaged ? KT_EXIT_FAILED : KT_EXIT_DONE);
}

static int cut(char **paths, const char *output, struct kt_moment from, struct kt_moment to)
{
	struct kt_inputs inputs = { .replayable = true };
	struct kt_range range = { 0 };
	int status = KT_EXIT_FAILED;

	while (*paths && kt_inputs_add(&inputs, *paths, output))
		paths++;
	if (!*paths && kt_range_open(&range, &inputs) && kt_range_choose(&range, from, to))
		status = write_cut(&range, output, inputs.damaged);
	kt_range_free(&range);
	kt_inputs_free(&inputs);
	return status;
}

int kt_cmd_cut(int argc, char **argv)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "from", required_argument, NULL, 'f' },
		{ "to", required_argument, NULL, 't' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct kt_moment from = { 0 }, to = { 0 };
	const char *output = NULL;
	int option;

	while ((option = getopt_long(argc, argv, ":o:h", options, NULL)) != -1) {
		if (option == 'o')
			output = optarg;
		else if (option != 'f' && option != 't')
			return kt_usage_option(help, option, argv);
		else if (!kt_usage_moment(help, option == 'f' ? "--from" : "--to", optarg,
					  option == 'f' ? &from : &to))
			return KT_EXIT_USAGE;
	}
	if (optind == argc || !output)
		return kt_usage_error(help, "missing %s", optind == argc ? "TRACE" : "-o FILE");
	for (int i = optind; i < argc; i++)
		if (kt_overwrites_input(output, argv[i]))
			return kt_usage_error(help, "%s is the trace itself; name another file",
					      output);
	return cut(argv + optind, output, from, to);
}
