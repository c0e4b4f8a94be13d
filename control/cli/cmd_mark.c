// SPDX-License-Identifier: BSD-3-Clause
#include <errno.h>
#include <getopt.h>

#include "base/message.h"
#include "base/usage.h"
#include "control/cli/command.h"
#include "control/cli/recording.h"
#include "control/lib/error.h"
#include "control/lib/mark_device.h"

static const char help[] =
	"Usage: kutrace mark LABEL\n"
	"Puts LABEL, of up to 1,024 bytes, into the running trace. Any user may.\n"
	"A program can also write text to /dev/kutrace_mark, or call kutrace_mark().\n";

int kt_cmd_mark(int argc, char **argv)
{
	static const struct option options[] = { { "help", no_argument, NULL, 'h' }, { 0 } };
	int option = getopt_long(argc, argv, "+:h", options, NULL);
	const char *label;
	int err;

	if (option != -1)
		return kt_usage_option(help, option, argv);
	label = kt_usage_operand(help, "LABEL", argc, argv);
	if (!label)
		return KT_EXIT_USAGE;
	err = kutrace_mark(label);
	/* The library keeps this failure cheap; we have the time to find its cause. */
	if (err == -ENOENT)
		kt_fail_to_open(ENOENT, KT_MARK_DEVICE);
	return err ? kt_report_failure() : KT_EXIT_DONE;
}
