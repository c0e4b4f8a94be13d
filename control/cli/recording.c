// SPDX-License-Identifier: BSD-3-Clause
#include "control/cli/recording.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/message.h"
#include "base/outfile.h"
#include "base/text.h"
#include "base/usage.h"
#include "control/cli/sibling.h"
#include "symbols/namer.h"

int kt_report_failure(void)
{
	kt_say("%s", kutrace_error());
	return KT_EXIT_FAILED;
}

bool kt_usage_classes(const char *help, const char *list, uint32_t *classes)
{
	if (kt_parse_classes(list, classes))
		return true;
	kt_usage_error(help, "'%s' is not a list of classes; there are " KT_CLASS_NAMES, list);
	return false;
}

static bool take_stacks(const char *help, const char *kind, uint64_t *stacks)
{
	if (!kind || !strcmp(kind, "fp")) {
		*stacks = KUTRACE_STACKS_FRAME_POINTERS;
		return true;
	}
	if (strcmp(kind, "dwarf") != 0) {
		kt_usage_error(help, "--stacks takes 'fp', 'dwarf' or nothing, not '%s'", kind);
		return false;
	}
	if (!kt_namer_reads_binaries())
		kt_say("this build lacks libdw, so only a build with it can unwind these stacks; install libdw-dev and build again");
	*stacks = KUTRACE_STACKS_DWARF;
	return true;
}

int kt_take_start_option(const char *help, int option, char **argv, struct kutrace_options *options)
{
	uint32_t classes;
	bool good = true;

	if (option == 'I' || option == 'L') {
		options->counters |= option == 'I' ? KUTRACE_COUNT_IPC : KUTRACE_COUNT_LLC;
	} else if (option == 'b') {
		good = kt_usage_size(help, "--buffer", optarg, &options->buffer_bytes);
	} else if (option == 'Y') {
		good = kt_usage_duration(help, "--history", optarg, &options->history_ns);
	} else if (option == 'S') {
		good = take_stacks(help, optarg, &options->stacks);
	} else if (option == 'O') {
		good = kt_usage_classes(help, optarg, &classes);
		options->classes_off = optarg;
	} else {
		return kt_usage_option(help, option, argv);
	}
	return good ? KT_GO_ON : KT_EXIT_USAGE;
}

void kt_hold_signals(sigset_t *signals, sigset_t *mask_before)
{
	sigset_t held;

	signal(SIGCHLD, SIG_DFL);
	sigemptyset(signals);
	sigaddset(signals, SIGCHLD);
	sigaddset(signals, SIGHUP);
	sigaddset(signals, SIGINT);
	sigaddset(signals, SIGQUIT);
	sigaddset(signals, SIGTERM);
	/* A failed write is then an error that we can explain. */
	held = *signals;
	sigaddset(&held, SIGPIPE);
	sigaddset(&held, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &held, mask_before);
}

bool kt_start_or_join(struct kutrace_session *session, const struct kutrace_options *options,
		      bool adds_classes)
{
	const struct kt_status *status = &session->status;
	int err = kutrace_session_start(session, options);
	uint32_t off = 0;

	if (err == -EBUSY && status->state == KT_SESSION_RUNNING &&
	    !(status->flags & KT_SESSION_FILLED)) {
		if (options->buffer_bytes || options->history_ns || options->classes_off)
			kt_say("joining the running trace, which keeps its own buffer and classes of events");
		kt_parse_classes(options->classes_off ?: "", &off);
		err = adds_classes ? kt_session_want_classes(session, KT_ALL_CLASSES & ~off) : 0;
		err = err ?: kt_session_want_extras(session, kt_extra_flags(options));
	}
	if (err)
		kt_report_failure();
	return !err;
}

const char *kt_host_in_file_name(void)
{
	static char host[HOST_NAME_MAX + 1];

	gethostname(host, sizeof(host) - 1);
	for (char *c = host; *c; c++)
		if (!isalnum((unsigned char)*c) && (c == host || !strchr(".-", *c)))
			*c = '_';
	return *host ? host : "_";
}

const char *kt_default_trace_name(void)
{
	static char name[NAME_MAX];
	time_t now = time(NULL);
	char stamp[32];

	strftime(stamp, sizeof(stamp), "%Y%m%d_%H%M%S", localtime(&now));
	snprintf(name, sizeof(name), "ku_%s_%s_%d.trace", stamp, kt_host_in_file_name(), getpid());
	return name;
}

/* "kutrace html" names the page and prints its path. */
int kt_make_timeline(const char *trace, FILE *report)
{
	const char *const words[] = { "kutrace", "html", "--", trace, NULL };

	if (kt_is_stream(trace) || kt_run_kutrace(words, report))
		return KT_EXIT_DONE;
	kt_say("the trace is saved, but its timeline is not; try 'kutrace html %s'", trace);
	return KT_EXIT_FAILED;
}

int kt_announce_trace(const char *path, bool html, FILE *report)
{
	fprintf(kt_is_stream(path) ? stderr : report, "%s\n", path);
	return html ? kt_make_timeline(path, report) : KT_EXIT_DONE;
}

int kt_save_recording(struct kutrace_session *session, const char *path)
{
	struct kutrace_status status = { .size = sizeof(status) };

	/* A file size limit is then an error that we can explain. */
	signal(SIGXFSZ, SIG_IGN);
	session->namer = kt_namer();
	if (kutrace_session_save(session, path) || kutrace_session_status(session, &status) ||
	    kutrace_session_discard(session))
		return kt_report_failure();

	if (status.full && !status.ring)
		kt_say("the buffer of %s filled up, which ended the trace early; use a larger --buffer, or a ring",
		       KT_SIZE(status.buffer_bytes));
	else if (status.lost_events)
		kt_say("%s events were lost; 'kutrace summary' says why",
		       KT_COUNT(status.lost_events));
	return KT_EXIT_DONE;
}

int kt_finish_recording(struct kutrace_session *session, const char *path, bool html, FILE *report)
{
	return kt_save_recording(session, path) ?: kt_announce_trace(path, html, report);
}
