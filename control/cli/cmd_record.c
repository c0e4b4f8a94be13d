// SPDX-License-Identifier: BSD-3-Clause
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/message.h"
#include "base/outfile.h"
#include "base/usage.h"
#include "control/cli/command.h"
#include "control/cli/recording.h"

#define SIGNAL_STATUS_BASE 128

static const char help[] =
	"Usage: kutrace record [OPTION...] -- COMMAND [ARGUMENT...]\n"
	"Traces the whole machine while COMMAND runs, and exits with its status.\n\n"
	"  -o, --output FILE  where the trace goes (default: ku_DATE_TIME_HOST_PID.trace)\n" KT_BUFFER_HELP
	"      --ring         keep the latest events, rather than end when the buffer is full\n"
	"      --html         make the timeline too\n";

struct request {
	struct kutrace_options options;
	const char *output;
	bool html;
	char **command;
};

/* Better to refuse now than after a long command. Opening a pipe would disturb it. */
static bool can_write(const char *path)
{
	struct kt_outfile out;
	struct stat st;
	int err;

	if (!stat(path, &st) && !S_ISREG(st.st_mode) && !S_ISDIR(st.st_mode))
		return true;
	err = kt_outfile_open(&out, path);
	if (err)
		kt_say("cannot write %s: %s; choose another place with -o", path, strerror(-err));
	else
		kt_outfile_abort(&out);
	return !err;
}

/* Returns the child's pid, or a negative errno if the command could not be run. */
static pid_t launch(char **command, const sigset_t *mask)
{
	int failure[2];
	int err = 0;
	pid_t child;

	if (pipe2(failure, O_CLOEXEC))
		return -errno;
	child = fork();
	if (!child) {
		sigprocmask(SIG_SETMASK, mask, NULL);
		execvp(command[0], command);
		err = errno;
		_exit(write(failure[1], &err, sizeof(err)) < 0);
	}
	if (child < 0)
		err = errno;
	close(failure[1]);
	if (child > 0 && read(failure[0], &err, sizeof(err)) > 0)
		waitpid(child, NULL, 0);
	close(failure[0]);
	return err ? -err : child;
}

/* A signal that would end us goes to the command instead, so that the trace is still saved. */
static int await(pid_t child, const sigset_t *signals)
{
	siginfo_t info;
	int status = 0;

	while (!waitpid(child, &status, WNOHANG)) {
		int number = sigwaitinfo(signals, &info);

		/* The terminal has already sent its keys to the whole process group. */
		if (number > 0 && number != SIGCHLD &&
		    (number == SIGHUP || info.si_code != SI_KERNEL))
			kill(child, number);
	}
	return WIFSIGNALED(status) ? SIGNAL_STATUS_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

static int record(struct kutrace_session *session, const struct request *request)
{
	sigset_t signals, before;
	int command_status, status;
	pid_t child;

	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGQUIT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, &before);

	if (kutrace_session_start(session, &request->options))
		return kt_report_failure();
	child = launch(request->command, &before);
	if (child < 0) {
		kt_say("cannot run %s: %s; nothing was recorded", request->command[0],
		       strerror(-child));
		kutrace_session_discard(session);
		return KT_EXIT_FAILED;
	}
	command_status = await(child, &signals);
	/* Standard output is the command's. */
	status = kt_finish_recording(session, request->output, request->html, stderr);
	return status ? status : command_status;
}

int kt_cmd_record(int argc, char **argv)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "buffer", required_argument, NULL, 'b' },
		{ "ring", no_argument, NULL, 'r' },
		{ "html", no_argument, NULL, 'H' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct request request = { .options.size = sizeof(request.options) };
	struct kutrace_session *session;
	int option, status;

	while ((option = getopt_long(argc, argv, "+:o:b:h", options, NULL)) != -1) {
		if (option == 'o')
			request.output = optarg;
		else if (option == 'r')
			request.options.ring = true;
		else if (option == 'H')
			request.html = true;
		else if (option != 'b')
			return kt_usage_option(help, option, argv);
		else if (!kt_parse_buffer(help, optarg, &request.options.buffer_bytes))
			return KT_EXIT_USAGE;
	}
	if (optind == argc)
		return kt_usage_error(help, "missing COMMAND; to trace for a while, try 'sleep 5'");
	request.command = argv + optind;
	if (!request.output)
		request.output = kt_default_trace_name();

	session = kutrace_session_open();
	if (!session)
		return kt_report_failure();
	status = can_write(request.output) ? record(session, &request) : KT_EXIT_FAILED;
	kutrace_session_close(session);
	return status;
}
