// SPDX-License-Identifier: BSD-3-Clause
/* kutrace view: the timeline of a trace of any size, served to a browser on this machine. */
#include <ctype.h>
#include <signal.h>

#include "base/message.h"
#include "base/usage.h"
#include "postproc/cli/command.h"
#include "postproc/html/subject.h"
#include "postproc/serve/server.h"

static const char help[] =
	"Usage: kutrace view TRACE [--port N] [--from T] [--to T] [--around-trigger]\n"
	"Serve the timeline of TRACE on 127.0.0.1 until interrupted, and print its address.\n"
	"TRACE may be - for standard input, and with --from or --to, a stream's folder.\n"
	"The timeline is kept in $TMPDIR, in about 4 bytes for each span.\n"
	"\n"
	"      --port N          listen on this port; by default, on any free one\n" KT_SUBJECT_HELP
	"\n" KT_MOMENT_HELP;

static bool build_site(struct kt_site *site, const struct kt_subject *subject, bool *damaged)
{
	struct kt_trace *trace = kt_subject_open(subject, "");
	bool built = trace && kt_site_build(site, trace);

	*damaged = built && kt_trace_info(trace)->faults;
	kt_trace_close(trace);
	return built;
}

static int serve(struct kt_server *server, const struct kt_site *site)
{
	sigset_t endings;
	int ending;

	/* The server's thread inherits the mask, so they all come here. */
	sigemptyset(&endings);
	sigaddset(&endings, SIGINT);
	sigaddset(&endings, SIGTERM);
	/* Under nohup, a hangup is not to end it. */
	if (signal(SIGHUP, SIG_IGN) != SIG_IGN)
		sigaddset(&endings, SIGHUP);
	pthread_sigmask(SIG_BLOCK, &endings, NULL);
	if (!kt_server_start(server, site))
		return KT_EXIT_FAILED;
	kt_server_put_address(server, stdout);
	if (kt_finish_stdout(KT_EXIT_DONE))
		return KT_EXIT_FAILED;
	kt_say("open that address in a browser; Ctrl-C ends this");
	sigwait(&endings, &ending);
	return KT_EXIT_DONE;
}

static int view(const struct kt_subject *subject, uint16_t port)
{
	struct kt_server *server = kt_server_new(port);
	struct kt_site site = { 0 };
	int status = KT_EXIT_FAILED;
	bool damaged = false;

	if (server && build_site(&site, subject, &damaged))
		status = serve(server, &site);
	kt_server_free(server);
	kt_site_free(&site);
	return damaged ? KT_EXIT_FAILED : status;
}

static bool parse_port(const char *text, uint16_t *port)
{
	char *end;
	unsigned long number = strtoul(text, &end, 10);

	*port = number;
	return isdigit((unsigned char)*text) && !*end && number <= UINT16_MAX;
}

int kt_cmd_view(int argc, char **argv)
{
	static const struct option options[] = {
		{ "port", required_argument, NULL, 'p' },
		{ "help", no_argument, NULL, 'h' },
		KT_SUBJECT_OPTIONS,
		{ 0 },
	};
	struct kt_subject subject = { 0 };
	uint16_t port = 0;
	int option, status;

	while ((option = getopt_long(argc, argv, ":h", options, NULL)) != -1) {
		if (option == 'p' && !parse_port(optarg, &port))
			return kt_usage_error(help, "--port takes a number up to 65535, not '%s'",
					      optarg);
		if (option != 'p' && !kt_subject_option(&subject, help, option, argv, &status))
			return status;
	}
	return kt_subject_operand(&subject, help, argc, argv) ? view(&subject, port) :
								KT_EXIT_USAGE;
}
