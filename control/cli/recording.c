// SPDX-License-Identifier: BSD-3-Clause
#include "control/cli/recording.h"

#include <ctype.h>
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

#define MIN_BUFFER_BYTES (1ULL << 20)
#define MAX_BUFFER_BYTES (1ULL << 50)

int kt_report_failure(void)
{
	kt_say("%s", kutrace_error());
	return KT_EXIT_FAILED;
}

bool kt_parse_buffer(const char *help, const char *text, uint64_t *bytes)
{
	static const char units[] = "KMGT";
	char *rest;
	double size = strtod(text, &rest);
	const char *unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;

	if (unit) {
		size *= (double)(1ULL << 10 * (unit - units + 1));
		rest += strcasecmp(rest + 1, "iB") ? 1 : 2;
	}
	if ((!*rest || !strcasecmp(rest, "B")) && size >= MIN_BUFFER_BYTES &&
	    size <= MAX_BUFFER_BYTES) {
		*bytes = (uint64_t)size;
		return true;
	}
	kt_usage_error(help, "--buffer expects a size of 1M or more, such as 512M or 2G, not '%s'",
		       text);
	return false;
}

const char *kt_default_trace_name(void)
{
	static char name[NAME_MAX];
	char host[HOST_NAME_MAX + 1] = "";
	time_t now = time(NULL);
	char stamp[32];

	strftime(stamp, sizeof(stamp), "%Y%m%d_%H%M%S", localtime(&now));
	gethostname(host, sizeof(host) - 1);
	for (char *c = host; *c; c++)
		if (!isalnum((unsigned char)*c) && !strchr(".-", *c))
			*c = '_';
	snprintf(name, sizeof(name), "ku_%s_%s_%d.trace", stamp, host, getpid());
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

int kt_finish_recording(struct kutrace_session *session, const char *path, bool html, FILE *report)
{
	struct kutrace_status status = { .size = sizeof(status) };

	/* A file size limit is then an error that we can explain. */
	signal(SIGXFSZ, SIG_IGN);
	if (kutrace_session_save(session, path) || kutrace_session_status(session, &status) ||
	    kutrace_session_discard(session))
		return kt_report_failure();

	if (status.full && !status.ring)
		kt_say("the buffer of %s filled up, which ended the trace early; use a larger --buffer, or a ring",
		       KT_SIZE(status.buffer_bytes));
	else if (status.lost_events)
		kt_say("%s events were lost; 'kutrace summary' says why",
		       KT_COUNT(status.lost_events));
	fprintf(kt_is_stream(path) ? stderr : report, "%s\n", path);
	return html ? kt_make_timeline(path, report) : KT_EXIT_DONE;
}
