// SPDX-License-Identifier: BSD-3-Clause
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "base/message.h"
#include "base/usage.h"
#include "control/cli/command.h"
#include "control/cli/recording.h"
#include "control/lib/error.h"
#include "control/lib/mark_device.h"

static const char help[] =
	"Usage: kutrace mark [--trigger] LABEL\n"
	"       kutrace mark --begin|--enqueue|--dequeue ID NAME\n"
	"       kutrace mark --end ID\n"
	"Puts LABEL, of up to 1,024 bytes, into the running trace. Any user may.\n"
	"A program can also write text to /dev/kutrace_mark, or call kutrace_mark().\n"
	"The mark /LABEL ends an interval that began with LABEL.\n\n"
	"      --trigger     also ask the daemon for a snapshot\n"
	"      --begin ID    the request with this number begins, and is called NAME\n"
	"      --enqueue ID  it enters the queue NAME\n"
	"      --dequeue ID  it leaves that queue\n"
	"      --end ID      it ends\n";

/* Decimal, or hexadecimal after 0x. Returns 0 for anything else. */
static uint64_t parse_id(const char *text)
{
	uint64_t id;
	char *rest;

	errno = 0;
	id = strtoull(text, &rest, text[0] == '0' && text[1] == 'x' ? 16 : 10);
	return isdigit((unsigned char)*text) && !*rest && !errno ? id : 0;
}

static int send_mark(int action, uint64_t id, const char *text)
{
	switch (action) {
	case 't':
		return kutrace_trigger(text);
	case 'b':
		return kutrace_request_begin(id, text);
	case 'q':
		return kutrace_request_enqueue(id, text);
	case 'd':
		return kutrace_request_dequeue(id, text);
	case 'e':
		return kutrace_request_end(id);
	default:
		return kutrace_mark(text);
	}
}

int kt_cmd_mark(int argc, char **argv)
{
	static const struct option options[] = {
		{ "trigger", no_argument, NULL, 't' },
		{ "begin", required_argument, NULL, 'b' },
		{ "enqueue", required_argument, NULL, 'q' },
		{ "dequeue", required_argument, NULL, 'd' },
		{ "end", required_argument, NULL, 'e' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	int option, action = 0, err;
	const char *text = "";
	uint64_t id = 0;

	while ((option = getopt_long(argc, argv, "+:h", options, NULL)) != -1) {
		if (!strchr("tbqde", option))
			return kt_usage_option(help, option, argv);
		if (action)
			return kt_usage_error(help, "give one option at a time");
		action = option;
		id = action == 't' ? 0 : parse_id(optarg);
		if (action != 't' && !id)
			return kt_usage_error(help, "ID is a whole number above 0, not '%s'",
					      optarg);
	}
	if (action != 'e')
		text = kt_usage_operand(help, id ? "NAME" : "LABEL", argc, argv);
	else if (optind < argc)
		return kt_usage_error(help, "--end takes only an ID, and not '%s'", argv[optind]);
	if (!text)
		return KT_EXIT_USAGE;
	err = send_mark(action, id, text);
	/* The library keeps this failure cheap; we have the time to find its cause. */
	if (err == -ENOENT)
		kt_fail_to_open(ENOENT, KT_MARK_DEVICE);
	return err ? kt_report_failure() : KT_EXIT_DONE;
}
