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
	"Usage: kutrace mark [--trigger] LABEL\n"
	"Puts LABEL, of up to 1,024 bytes, into the running trace. Any user may.\n"
	"A program can also write text to /dev/kutrace_mark, or call kutrace_mark().\n"
	"The mark /LABEL ends an interval that began with LABEL.\n\n"
	"      --trigger  also ask the daemon for a snapshot\n";

int kt_cmd_mark(int argc, char **argv)
{
	static const struct option options[] = {
		{ "trigger", no_argument, NULL, 't' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	bool triggers = false;
	const char *label;
	int option, err;

	while ((option = getopt_long(argc, argv, "+:h", options, NULL)) == 't')
		triggers = true;
	if (option != -1)
		return kt_usage_option(help, option, argv);
	label = kt_usage_operand(help, "LABEL", argc, argv);
	if (!label)
		return KT_EXIT_USAGE;
	err = triggers ? kutrace_trigger(label) : kutrace_mark(label);
	/* The library keeps this failure cheap; we have the time to find its cause. */
	if (err == -ENOENT)
		kt_fail_to_open(ENOENT, KT_MARK_DEVICE);
	return err ? kt_report_failure() : KT_EXIT_DONE;
}
