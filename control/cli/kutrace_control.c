// SPDX-License-Identifier: BSD-3-Clause
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/message.h"
#include "base/outfile.h"
#include "base/text.h"
#include "base/usage.h"
#include "control/cli/recording.h"
#include "control/lib/classic.h"
#include "symbols/namer.h"

#define SUFFIX ".trace"
#define MAX_WORDS 16
#define MAX_WAIT_SECONDS 1e9

static const char help[] =
	"Usage: kutrace_control [-force] [go | gowrap | stop [FILE] | stat | reset | ...] [OPTION...]\n"
	"       kutrace_control --version\n"
	"Controls the machine's trace. With no command, takes commands at KUtrace's prompt.\n\n"
	"  go           start a trace that ends when its buffer is full\n"
	"  gowrap       start a trace that keeps the latest events in a ring\n"
	"  goipc, gollc, goipcllc, goipcwrap, gollcwrap, goipcllcwrap, gowrapipc\n"
	"               the same, with --ipc, --llc or both\n"
	"  stop [FILE]  stop, write FILE.trace and its timeline FILE.html, and print both paths\n"
	"  stat         show whether a trace runs, and how full its buffer is\n"
	"  reset        stop, and throw the trace away; -force does that before anything else\n"
	"  1, 0         go, and stop\n"
	"  init, on     start a trace, unless one runs; init alone does nothing\n"
	"  off, flush   stop, and keep the trace in the kernel\n"
	"  dump [FILE]  write the trace; a running one goes on, and a stopped one is freed\n"
	"  test         say whether tracing is on\n"
	"  wait SECONDS sleep\n"
	"  quit, exit   as off, and leave the prompt; end of input leaves the trace running\n\n" KT_START_HELP
	"      --no-html       stop writes only the trace\n";

struct request {
	struct kutrace_options options;
	unsigned int start_options; /* how many were given */
	bool no_html;
	bool force;
	bool classic; /* answer as KUtrace does */
	const char *operand;
};

/* What lasts from one line of the prompt to the next. */
static struct {
	const char *default_file;
	uint64_t own; /* the trace that it started */
	uint64_t counters; /* these two add up, until a plain go */
	bool ring;
	bool done;
} console;

static bool is_running(const struct kutrace_session *session)
{
	return session->status.state == KT_SESSION_RUNNING;
}

static int reset(struct kutrace_session *session,
		 const struct request *request __attribute__((unused)))
{
	if (session->status.state != KT_SESSION_IDLE && kutrace_session_discard(session))
		return kt_report_failure();
	return KT_EXIT_DONE;
}

static int start(struct kutrace_session *session, const struct request *request)
{
	struct kutrace_options options = request->options;

	options.size = sizeof(options);
	if (kutrace_session_start(session, &options))
		return kt_report_failure();
	console.own = session->own;
	console.ring = options.ring;
	console.counters = options.counters;
	return KT_EXIT_DONE;
}

/* KUtrace's go empties the buffer first. A trace that someone else runs is spared that. */
static int go(struct kutrace_session *session, const struct request *request)
{
	const struct kt_status *status = &session->status;

	if (request->classic && (status->state == KT_SESSION_STOPPED ||
				 (is_running(session) && status->session == console.own))) {
		kt_say("dropping the earlier trace");
		if (reset(session, request))
			return KT_EXIT_FAILED;
	}
	return start(session, request);
}

static int turn_on(struct kutrace_session *session, const struct request *request)
{
	if (session->status.state == KT_SESSION_STOPPED) {
		kt_say("a trace that was turned off cannot go on; 'dump' saves it and 'reset' drops it, and 'on' then starts another");
		return KT_EXIT_FAILED;
	}
	return is_running(session) ? KT_EXIT_DONE : start(session, request);
}

static int turn_off(struct kutrace_session *session,
		    const struct request *request __attribute__((unused)))
{
	return is_running(session) && kutrace_session_stop(session) ? kt_report_failure() :
								      KT_EXIT_DONE;
}

static int quit(struct kutrace_session *session, const struct request *request)
{
	return session->status.flags & KT_SESSION_DAEMON ? KT_EXIT_DONE :
							   turn_off(session, request);
}

/* A trace gets its names and its clock without being asked. */
static int init(struct kutrace_session *session __attribute__((unused)),
		const struct request *request __attribute__((unused)))
{
	return KT_EXIT_DONE;
}

static int test(struct kutrace_session *session,
		const struct request *request __attribute__((unused)))
{
	puts(is_running(session) ? "tracing is on" : "tracing is off");
	return KT_EXIT_DONE;
}

/* A device, a pipe or a folder is meant as it is named. */
static bool wants_suffix(const char *file)
{
	const char *dot = strrchr(file, '.');
	struct stat st;

	if (dot && !strcmp(dot, SUFFIX))
		return false;
	if (!*file || file[strlen(file) - 1] == '/' || kt_is_stdout(file))
		return false;
	return stat(file, &st) || S_ISREG(st.st_mode);
}

static const char *path_of(const struct request *request)
{
	const char *file = request->operand ?: console.default_file;
	static char path[PATH_MAX + sizeof(SUFFIX)];

	snprintf(path, sizeof(path), "%s%s", file, wants_suffix(file) ? SUFFIX : "");
	return path;
}

static int stop(struct kutrace_session *session, const struct request *request)
{
	const char *path = path_of(request);

	if (kt_save_recording(session, path))
		return KT_EXIT_FAILED;
	console.done = true;
	if (!request->classic)
		return kt_announce_trace(path, !request->no_html, stdout);
	kt_say_written(kt_is_stream(path) ? stderr : stdout, path);
	return request->no_html ? KT_EXIT_DONE : kt_make_timeline(path, stdout);
}

static int dump(struct kutrace_session *session, const struct request *request)
{
	const char *path = path_of(request);

	session->namer = kt_namer();
	if (is_running(session) && kutrace_session_snapshot(session, path, 0))
		return kt_report_failure();
	if (!is_running(session) && kt_save_recording(session, path))
		return KT_EXIT_FAILED;
	kt_say_written(kt_is_stream(path) ? stderr : stdout, path);
	/* The next file is not to replace this one. */
	if (!request->operand) {
		static char next[PATH_MAX];
		static unsigned int count = 1;
		const char *name = kt_default_trace_name();

		snprintf(next, sizeof(next), "%.*s_%u", (int)(strlen(name) - strlen(SUFFIX)), name,
			 ++count);
		console.default_file = next;
	}
	return KT_EXIT_DONE;
}

static const char *describe_state(const struct kutrace_status *status)
{
	if (status->state == KUTRACE_STOPPED)
		return "stopped and not yet saved";
	if (status->ring)
		return status->full ? "running, in a ring that has wrapped" : "running, in a ring";
	return status->full ? "running, but the buffer is full" : "running";
}

static int show_status(struct kutrace_session *session, const struct request *request)
{
	struct kutrace_status status = { .size = sizeof(status) };
	FILE *out = request->classic ? stderr : stdout;

	if (kutrace_session_status(session, &status))
		return kt_report_failure();
	if (status.state == KUTRACE_IDLE) {
		fputs("Stat: 0 trace blocks used (0.0MB); idle\n", out);
		return KT_EXIT_DONE;
	}
	fprintf(out,
		"Stat: %" PRIu64
		" trace blocks used (%.1fMB) of %s; %s; %s on %u CPU%s; %s events lost\n",
		status.used_blocks, (double)status.used_bytes / (1 << 20),
		KT_SIZE(status.buffer_bytes), describe_state(&status),
		KT_DURATION(status.elapsed_ns), status.cpus, status.cpus == 1 ? "" : "s",
		KT_COUNT(status.lost_events));
	return KT_EXIT_DONE;
}

static const struct command {
	const char *name;
	int (*run)(struct kutrace_session *session, const struct request *request);
	uint64_t counters;
	bool ring;
	bool classic;
} commands[] = {
	{ "go", .run = go },
	{ "goipc", go, .counters = KUTRACE_COUNT_IPC },
	{ "gollc", go, .counters = KUTRACE_COUNT_LLC },
	{ "goipcllc", go, .counters = KUTRACE_COUNT_IPC | KUTRACE_COUNT_LLC },
	{ "gowrap", go, .ring = true },
	{ "gowrapipc", go, KUTRACE_COUNT_IPC, .ring = true },
	{ "goipcwrap", go, KUTRACE_COUNT_IPC, .ring = true },
	{ "gollcwrap", go, KUTRACE_COUNT_LLC, .ring = true },
	{ "goipcllcwrap", go, KUTRACE_COUNT_IPC | KUTRACE_COUNT_LLC, .ring = true },
	{ "stop", .run = stop },
	{ "stat", .run = show_status },
	{ "reset", .run = reset },
	{ "1", go, .classic = true },
	{ "0", stop, .classic = true },
	{ "init", .run = init },
	{ "on", .run = turn_on },
	{ "off", .run = turn_off },
	{ "flush", .run = turn_off },
	{ "dump", .run = dump },
	{ "test", .run = test },
	{ "quit", .run = quit },
	{ "exit", .run = quit },
};

static int with_session(int (*run)(struct kutrace_session *session, const struct request *request),
			const struct request *request)
{
	struct kutrace_session *session = kutrace_session_open();
	int status;

	status = !session || kt_session_refresh(session) ? kt_report_failure() :
							   run(session, request);
	kutrace_session_close(session);
	return status;
}

static int run_command(const struct command *command, struct request *request, char **operands)
{
	if ((command->run == stop || command->run == dump) && *operands)
		request->operand = *operands++;
	if (*operands)
		return kt_usage_error(help, "'%s' does not take '%s'", command->name, *operands);
	if (request->force && with_session(reset, request))
		return KT_EXIT_FAILED;
	request->classic |= command->classic;
	request->options.ring = command->ring;
	request->options.counters |= command->counters;
	if (command->ring || command->counters || command->run == turn_on) {
		request->options.ring |= console.ring;
		request->options.counters |= console.counters;
	}
	console.done = command->run == quit;
	/* With no module there is nothing to turn off, and no reason to stay. */
	if (console.done && access(KT_DEVICE, R_OK | W_OK))
		return KT_EXIT_DONE;
	return with_session(command->run, request);
}

static int pause_for(char **operands)
{
	char *end = NULL;
	double seconds = operands[0] && !operands[1] ? strtod(operands[0], &end) : -1;
	struct timespec left;

	if (!(seconds >= 0 && seconds <= MAX_WAIT_SECONDS) || end == operands[0] || *end)
		return kt_usage_error(help, "'wait' takes a number of seconds, such as 2 or 0.5");
	left.tv_sec = (time_t)seconds;
	left.tv_nsec = (long)((seconds - (double)left.tv_sec) * 1e9);
	TEMP_FAILURE_RETRY(nanosleep(&left, &left));
	return KT_EXIT_DONE;
}

/* Returns KT_GO_ON if all is well, and otherwise the exit status. */
static int parse_options(int argc, char **argv, struct request *request)
{
	static const struct option options[] = {
		{ "no-html", no_argument, NULL, 'n' },
		{ "force", no_argument, NULL, 'f' },
		KT_START_OPTIONS,
		{ 0 },
	};
	int option, status = KT_GO_ON;

	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "-force"))
			argv[i] = "--force";
	}
	optind = 0;
	while (status == KT_GO_ON &&
	       (option = getopt_long(argc, argv, ":b:h", options, NULL)) != -1) {
		if (option == 'n') {
			request->no_html = true;
		} else if (option == 'f') {
			request->force = true;
		} else {
			status = kt_take_start_option(help, option, argv, &request->options);
			request->start_options++;
		}
	}
	return status;
}

static int dispatch(char **words, struct request *request, const struct request *defaults)
{
	if (!strcmp(words[0], "help"))
		return kt_usage_option(help, 'h', words);
	if (!strcmp(words[0], "wait"))
		return pause_for(words + 1);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (strcmp(words[0], commands[i].name) != 0)
			continue;
		if (commands[i].run != go && commands[i].run != turn_on &&
		    request->start_options != defaults->start_options)
			return kt_usage_error(
				help,
				"--buffer, --history, --off, --stacks, --ipc and --llc belong to go and gowrap");
		if (commands[i].run != stop && request->no_html != defaults->no_html)
			return kt_usage_error(help, "--no-html belongs to stop");
		return run_command(&commands[i], request, words + 1);
	}
	return kt_usage_error(help, "unknown command '%s'", words[0]);
}

/* Splits @line in place at blanks, except inside quotes. */
static int split_words(char *line, char **words, int room)
{
	static const char blanks[] = " \t\r\n";
	int count = 0;

	for (line += strspn(line, blanks); *line && count < room; line += strspn(line, blanks)) {
		char quote[2] = { 0 };

		if (*line == '"' || *line == '\'')
			quote[0] = *line++;
		words[count++] = line;
		line += strcspn(line, quote[0] ? quote : blanks);
		if (*line)
			*line++ = '\0';
	}
	return count;
}

/* Options given on the command line hold for every line. An empty line means stat. */
static int prompt(struct request *defaults)
{
	int worst = KT_EXIT_DONE;
	char *line = NULL;
	size_t room = 0;

	if (defaults->force && with_session(reset, defaults))
		return KT_EXIT_FAILED;
	defaults->force = false;
	defaults->classic = true;
	while (!console.done) {
		char *argv[MAX_WORDS + 2] = { "kutrace_control", "stat" };
		struct request request = *defaults;
		int count, status;

		fputs("control> ", stdout);
		fflush(stdout);
		if (getline(&line, &room, stdin) < 0)
			break;
		count = split_words(line, argv + 1, MAX_WORDS);
		status = parse_options(count ? count + 1 : 2, argv, &request);
		if (status == KT_GO_ON)
			status = argv[optind] ? dispatch(argv + optind, &request, defaults) :
						kt_usage_error(help, "missing command");
		/* A person has seen the message and moved on; a script needs the status. */
		if (status > worst && !isatty(STDIN_FILENO))
			worst = status;
	}
	free(line);
	return worst;
}

int main(int argc, char **argv)
{
	const struct request none = { 0 };
	struct request request = none;
	int status;

	if (kt_asks_version(argc, argv))
		return kt_show_version("kutrace_control");
	console.default_file = kt_default_trace_name();
	status = parse_options(argc, argv, &request);
	if (status == KT_GO_ON)
		status = optind < argc ? dispatch(argv + optind, &request, &none) :
					 prompt(&request);
	return kt_finish_stdout(status);
}
