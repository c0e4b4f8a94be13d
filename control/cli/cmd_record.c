// SPDX-License-Identifier: BSD-3-Clause
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/message.h"
#include "base/outfile.h"
#include "base/text.h"
#include "base/usage.h"
#include "control/cli/command.h"
#include "control/cli/gpu_run.h"
#include "control/cli/recording.h"
#include "control/collect/stream.h"
#include "control/job/member.h"

#define SIGNAL_STATUS_BASE 128

static const char help[] =
	"Usage: kutrace record [OPTION...] -- COMMAND [ARGUMENT...]\n"
	"Traces the whole machine while COMMAND runs, and exits with its status.\n"
	"If a trace is running already, such as the daemon's, it follows that and leaves it running.\n\n"
	"  -o, --output FILE   where the trace goes (default: ku_DATE_TIME_HOST_PID.trace)\n"
	"      --job FOLDER    under mpirun, srun or torchrun: record this rank, with MPI's calls, in\n"
	"                      its host's one file there, for 'kutrace stragglers'\n"
	"      --html          make the timeline too\n"
	"      --gpu[=cupti]   add CUDA's calls and work; this needs no privileges. With cupti,\n"
	"                      device times come from CUPTI, and not from events\n"
	"      --locks         add the command's contended pthread locks, with their holders\n"
	"      --ring          keep the latest events, rather than end when the buffer is full\n" KT_START_HELP;

struct request {
	struct kutrace_options options;
	const char *output;
	const char *job_folder;
	bool html;
	bool locks;
	enum kt_gpu_mode gpu;
	char **command;
	sigset_t signals; /* that we wait for */
	sigset_t mask; /* as we were started with */
};

/* Better to refuse now than after a long command. Opening a pipe would disturb it. */
static bool can_write(const char *path)
{
	struct kt_outfile out;
	int err;

	if (kt_is_stream(path))
		return true;
	err = kt_outfile_open(&out, path);
	if (err)
		kt_say_cannot_write(path, err);
	else
		kt_outfile_abort(&out);
	return !err;
}

/* Returns the child's pid, or a negative errno if the command could not be run. */
static pid_t launch(const struct request *request)
{
	char **command = request->command;
	int failure[2];
	int err = 0;
	pid_t child;

	if (pipe2(failure, O_CLOEXEC))
		return -errno;
	child = fork();
	if (!child) {
		/* A launcher that kills us means to kill the rank. */
		if (request->job_folder)
			prctl(PR_SET_PDEATHSIG, SIGKILL);
		sigprocmask(SIG_SETMASK, &request->mask, NULL);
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
static int await(pid_t child, const sigset_t *signals, struct kt_streamer *streamer)
{
	static const struct timespec poll = { 0, KT_STREAM_POLL_NS };
	siginfo_t info;
	int status = 0;

	while (!waitpid(child, &status, WNOHANG)) {
		int number = sigtimedwait(signals, &info, streamer ? &poll : NULL);

		if (number < 0 && streamer && !kt_streamer_step(streamer))
			streamer = NULL;
		/* The terminal has already sent its keys to the whole process group. */
		if (number > 0 && number != SIGCHLD &&
		    (number == SIGHUP || info.si_code != SI_KERNEL))
			kill(child, number);
	}
	return WIFSIGNALED(status) ? SIGNAL_STATUS_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

static void say_cannot_run(const struct request *request, int err)
{
	kt_say("cannot run %s: %s; nothing was recorded", request->command[0], strerror(-err));
}

/* Returns the command's status, or -1 having said why it could not be run. */
static int run_command(const struct request *request, struct kt_streamer *streamer)
{
	pid_t child = launch(request);

	if (child > 0)
		return await(child, &request->signals, streamer);
	say_cannot_run(request, child);
	return -1;
}

static int record_own_trace(struct kutrace_session *session, const struct request *request)
{
	int command_status = run_command(request, NULL);

	if (command_status >= 0)
		return kt_finish_recording(session, request->output, request->html, stderr) ?:
			       command_status;
	kutrace_session_discard(session);
	return KT_EXIT_FAILED;
}

static int follow_running_trace(struct kutrace_session *session, const struct request *request)
{
	struct kt_stream_totals totals = { 0 };
	struct kt_stream_plan plan = { .file = request->output, .totals = &totals };
	struct kt_streamer *streamer = kt_streamer_start(session, &plan);
	int command_status = streamer ? run_command(request, streamer) : -1;
	bool whole;

	if (command_status < 0) {
		kt_streamer_free(streamer);
		return KT_EXIT_FAILED;
	}
	whole = kt_streamer_finish(streamer);
	if (totals.lost)
		kt_say("%s events were lost, because the ring went round before they could be written; use a faster disk or a larger ring",
		       KT_COUNT(totals.lost));
	if (!totals.files || kt_announce_trace(request->output, request->html, stderr) || !whole)
		return KT_EXIT_FAILED;
	return command_status;
}

/* Paths are printed on stderr, since standard output is the command's. */
static int record_machine(struct kutrace_session *session, const struct request *request)
{
	if (!kt_start_or_join(session, &request->options, true))
		return KT_EXIT_FAILED;
	return session->own ? record_own_trace(session, request) :
			      follow_running_trace(session, request);
}

static int record_gpu_alone(const struct request *request)
{
	int command_status, status = KT_EXIT_FAILED;
	char *folder;

	kt_say("recording the GPU alone, with no kernel events: %s", kutrace_error());
	folder = kt_gpu_folder_make(request->output);
	if (!folder)
		return status;
	command_status = run_command(request, NULL);
	if (command_status < 0)
		kt_gpu_folder_remove(folder);
	else
		status = kt_gpu_folder_merge(folder, request->output);
	free(folder);
	if (!status && request->html)
		status = kt_make_timeline(request->output, stderr);
	return status ?: command_status;
}

static bool load_libraries(const struct request *request)
{
	char path[PATH_MAX];

	return (!request->locks || kt_preload("libkutrace_locks.so", path)) &&
	       (!request->gpu || kt_gpu_load_shim(request->gpu));
}

static int record(struct request *request)
{
	struct kutrace_session *session = kutrace_session_open();
	int status = KT_EXIT_FAILED;

	if (!session && (!request->gpu || request->locks))
		return kt_report_failure();
	if (can_write(request->output) && load_libraries(request)) {
		kt_hold_signals(&request->signals, &request->mask);
		status = session ? record_machine(session, request) : record_gpu_alone(request);
	}
	kutrace_session_close(session);
	return status;
}

static int run_rank(struct request *request, struct kt_member *member)
{
	sigset_t warnings;
	pid_t child;
	int status;

	kt_hold_signals(&request->signals, &request->mask);
	/* Launchers pass these on, often as notice of a time limit. */
	sigemptyset(&warnings);
	sigaddset(&warnings, SIGUSR1);
	sigaddset(&warnings, SIGUSR2);
	sigprocmask(SIG_BLOCK, &warnings, NULL);
	sigorset(&request->signals, &request->signals, &warnings);
	child = launch(request);
	if (child < 0) {
		say_cannot_run(request, child);
		return KT_EXIT_FAILED;
	}
	kt_member_began(member, child);
	status = await(child, &request->signals, NULL);
	kt_member_ended(member, status);
	return status;
}

static int record_rank(struct request *request)
{
	struct kt_member *member =
		kt_member_join(request->job_folder, &request->options, request->command);
	int status = KT_EXIT_FAILED;

	if (!member)
		return status;
	if (load_libraries(request) && kt_member_set_environment(member))
		status = run_rank(request, member);
	kt_member_leave(member);
	return status;
}

static int take_option(struct request *request, int option, char **argv)
{
	if (option == 'g' && optarg && strcmp(optarg, "cupti") != 0)
		return kt_usage_error(help, "--gpu takes 'cupti' or nothing, not '%s'", optarg);
	/* As when a script's variable is not set. */
	if (option == 'j' && (!optarg[0] || optarg[0] == '-'))
		return kt_usage_error(help, "--job takes a folder, such as run1, not '%s'", optarg);
	if (option == 'g')
		request->gpu = optarg ? KT_GPU_CUPTI : KT_GPU_EVENTS;
	else if (option == 'o')
		request->output = optarg;
	else if (option == 'j')
		request->job_folder = optarg;
	else if (option == 'r')
		request->options.ring = true;
	else if (option == 'l')
		request->locks = true;
	else if (option == 'H')
		request->html = true;
	else
		return kt_take_start_option(help, option, argv, &request->options);
	return KT_GO_ON;
}

int kt_cmd_record(int argc, char **argv)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "job", required_argument, NULL, 'j' },
		{ "ring", no_argument, NULL, 'r' },
		{ "html", no_argument, NULL, 'H' },
		{ "locks", no_argument, NULL, 'l' },
		{ "gpu", optional_argument, NULL, 'g' },
		KT_START_OPTIONS,
		{ 0 },
	};
	struct request request = { .options.size = sizeof(request.options) };
	int option, status;

	while ((option = getopt_long(argc, argv, "+:o:b:h", options, NULL)) != -1) {
		status = take_option(&request, option, argv);
		if (status != KT_GO_ON)
			return status;
	}
	if (optind == argc)
		return kt_usage_error(help, "missing COMMAND; to trace for a while, try 'sleep 5'");
	request.command = argv + optind;
	request.options.ring |= request.options.history_ns || request.job_folder;
	if (request.job_folder && (request.output || request.html))
		return kt_usage_error(
			help,
			"--job names its own files, so it takes no -o or --html; afterwards, run 'kutrace html FOLDER'");
	if (request.job_folder)
		return record_rank(&request);
	request.output = request.output ?: kt_default_trace_name();
	return record(&request);
}
