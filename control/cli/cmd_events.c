// SPDX-License-Identifier: BSD-3-Clause
#include <getopt.h>

#include "base/message.h"
#include "base/usage.h"
#include "control/cli/command.h"
#include "control/cli/recording.h"
#include "format/classes.h"

static const char help[] =
	"Usage: kutrace events [--on LIST] [--off LIST]\n"
	"Turns classes of events on or off in the running trace, and shows which are which.\n"
	"A LIST has commas between " KT_CLASS_NAMES ", or is all.\n"
	"Switches, wakeups and the names of threads are always recorded.\n";

static int change(struct kutrace_session *session, uint32_t on, uint32_t off)
{
	uint32_t are_off;

	if (kt_session_attach(session) ||
	    ((on || off) && kt_session_switch_classes(session, on, off)) ||
	    kt_session_refresh(session))
		return kt_report_failure();
	are_off = session->status.classes_off;
	if (off & ~on & ~are_off)
		kt_say("still on while the daemon's triggers or 'kutrace record' need them: %s",
		       KT_CLASSES(off & ~on & ~are_off));
	printf("on: %s\noff: %s\n", KT_CLASSES(~are_off), KT_CLASSES(are_off));
	return kt_finish_stdout(KT_EXIT_DONE);
}

int kt_cmd_events(int argc, char **argv)
{
	static const struct option options[] = {
		{ "on", required_argument, NULL, '1' },
		{ "off", required_argument, NULL, '0' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct kutrace_session *session;
	uint32_t on = 0, off = 0, named;
	int option, status;

	while ((option = getopt_long(argc, argv, ":h", options, NULL)) != -1) {
		if (option != '1' && option != '0')
			return kt_usage_option(help, option, argv);
		if (!kt_usage_classes(help, optarg, &named))
			return KT_EXIT_USAGE;
		on = option == '1' ? on | named : on & ~named;
		off = option == '0' ? off | named : off & ~named;
	}
	if (optind < argc)
		return kt_usage_error(help, "unexpected '%s'; put --on or --off before it",
				      argv[optind]);
	session = kutrace_session_open();
	status = session ? change(session, on, off) : kt_report_failure();
	kutrace_session_close(session);
	return status;
}
