// SPDX-License-Identifier: BSD-3-Clause
#include <getopt.h>

#include "base/message.h"
#include "base/outfile.h"
#include "base/usage.h"
#include "postproc/cli/command.h"
#include "postproc/edit/merge.h"

static const char help[] =
	"Usage: kutrace merge -o FILE INPUT...\n"
	"Joins GPU markers with each other, and with a kernel trace of the same machine and time.\n"
	"An INPUT is a trace, a PyTorch profile, or a folder of those.\n\n"
	"  -o, --output FILE  where the result goes\n";

static int merge(struct kt_inputs *inputs, const char *path)
{
	bool print_path = !kt_is_stdout(path);
	struct kt_outfile out;
	int err = kt_outfile_open(&out, path);

	if (!err) {
		struct kt_chunk_writer writer = { .out = out.stream };

		if (!kt_merge_inputs(inputs, &writer)) {
			kt_outfile_abort(&out);
			return KT_EXIT_FAILED;
		}
		err = kt_outfile_end(&out, writer.err);
	}
	if (err)
		return kt_say_cannot_write(path, err);
	if (print_path)
		puts(path);
	return kt_finish_stdout(inputs->damaged ? KT_EXIT_FAILED : KT_EXIT_DONE);
}

int kt_cmd_merge(int argc, char **argv)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct kt_inputs inputs = { 0 };
	const char *output = NULL;
	int option, status;

	while ((option = getopt_long(argc, argv, ":o:h", options, NULL)) != -1) {
		if (option != 'o')
			return kt_usage_option(help, option, argv);
		output = optarg;
	}
	if (optind == argc || !output)
		return kt_usage_error(help, "missing %s", optind == argc ? "INPUT" : "-o FILE");
	while (optind < argc && kt_inputs_add(&inputs, argv[optind], output))
		optind++;
	status = optind == argc ? merge(&inputs, output) : KT_EXIT_FAILED;
	kt_inputs_free(&inputs);
	return status;
}
