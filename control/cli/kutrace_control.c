// SPDX-License-Identifier: BSD-3-Clause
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

#define SUFFIX ".trace"
#define MAX_WORDS 16

static const char help[] =
	"Usage: kutrace_control [go | gowrap | stop [FILE] | stat | reset] [OPTION...]\n"
	"       kutrace_control --version\n"
	"Controls the machine's trace. With no command, takes commands at a prompt.\n\n"
	"  go           start a trace that ends when its buffer is full\n"
	"  gowrap       start a trace that keeps the latest events in a ring\n"
	"  goipc, gollc, goipcllc, goipcwrap, gollcwrap, goipcllcwrap\n"
	"               the same, with --ipc, --llc or both\n"
	"  stop [FILE]  stop, write FILE.trace and its timeline FILE.html, and print both paths\n"
	"  stat         show whether a trace runs, and how full its buffer is\n"
	"  reset        stop, and throw the trace away\n"
	"  quit         leave the prompt; a running trace goes on\n\n" KT_START_HELP
	"      --no-html       stop writes only the trace\n";

struct request {
	struct kutrace_options options;
	unsigned int start_options; /* how many were given */
	bool no_html;
	const char *file;
};

static int start(struct kutrace_session *session, const struct request *request)
{
	struct kutrace_options options = request->options;

	options.size = sizeof(options);
	return kutrace_session_start(session, &options) ? kt_report_failure() : KT_EXIT_DONE;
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

static int stop(struct kutrace_session *session, const struct request *request)
{
	const char *file = request->file ? request->file : kt_default_trace_name();
	char path[PATH_MAX + sizeof(SUFFIX)];

	snprintf(path, sizeof(path), "%s%s", file, wants_suffix(file) ? SUFFIX : "");
	return kt_finish_recording(session, path, !request->no_html, stdout);
}

static const char *describe_state(const struct kutrace_status *status)
{
	if (status->state == KUTRACE_STOPPED)
		return "stopped and not yet saved";
	if (status->ring)
		return status->full ? "running, in a ring that has wrapped" : "running, in a ring";
	return status->full ? "running, but the buffer is full" : "running";
}

static int show_status(struct kutrace_session *session,
		       const struct request *request __attribute__((unused)))
{
	struct kutrace_status status = { .size = sizeof(status) };

	if (kutrace_session_status(session, &status))
		return kt_report_failure();
	if (status.state == KUTRACE_IDLE) {
		puts("Stat: 0 trace blocks used (0.0MB); idle");
		return KT_EXIT_DONE;
	}
	printf("Stat: %" PRIu64
	       " trace blocks used (%.1fMB) of %s; %s; %s on %u CPU%s; %s events lost\n",
	       status.used_blocks, (double)status.used_bytes / (1 << 20),
	       KT_SIZE(status.buffer_bytes), describe_state(&status),
	       KT_DURATION(status.elapsed_ns), status.cpus, status.cpus == 1 ? "" : "s",
	       KT_COUNT(status.lost_events));
	return KT_EXIT_DONE;
}

static int reset(struct kutrace_session *session,
		 const struct request *request __attribute__((unused)))
{
	struct kutrace_status status = { .size = sizeof(status) };

	if (kutrace_session_status(session, &status) ||
	    (status.state != KUTRACE_IDLE && kutrace_session_discard(session)))
		return kt_report_failure();
	return KT_EXIT_DONE;
}

static const struct command {
	const char *name;
	int (*run)(struct kutrace_session *session, const struct request *request);
	uint64_t counters;
	bool ring;
} commands[] = {
	{ "go", .run = start },
	{ "goipc", start, .counters = KUTRACE_COUNT_IPC },
	{ "gollc", start, .counters = KUTRACE_COUNT_LLC },
	{ "goipcllc", start, .counters = KUTRACE_COUNT_IPC | KUTRACE_COUNT_LLC },
	{ "gowrap", start, .ring = true },
	{ "gowrapipc", start, KUTRACE_COUNT_IPC, .ring = true },
	{ "goipcwrap", start, KUTRACE_COUNT_IPC, .ring = true },
	{ "gollcwrap", start, KUTRACE_COUNT_LLC, .ring = true },
	{ "goipcllcwrap", start, KUTRACE_COUNT_IPC | KUTRACE_COUNT_LLC, .ring = true },
	{ "stop", .run = stop },
	{ "stat", .run = show_status },
	{ "reset", .run = reset },
};

static int run_command(const struct command *command, struct request *request, char **operands)
{
	struct kutrace_session *session;
	int status;

	if (command->run == stop && *operands)
		request->file = *operands++;
	if (*operands)
		return kt_usage_error(help, "'%s' does not take '%s'", command->name, *operands);
	session = kutrace_session_open();
	if (!session)
		return kt_report_failure();
	request->options.ring = command->ring;
	request->options.counters |= command->counters;
	status = command->run(session, request);
	kutrace_session_close(session);
	return status;
}

/* Returns KT_GO_ON if all is well, and otherwise the exit status. */
static int parse_options(int argc, char **argv, struct request *request)
{
	static const struct option options[] = {
		{ "no-html", no_argument, NULL, 'n' },
		KT_START_OPTIONS,
		{ 0 },
	};
	int option, status = KT_GO_ON;

	optind = 0;
	while (status == KT_GO_ON &&
	       (option = getopt_long(argc, argv, ":b:h", options, NULL)) != -1) {
		if (option == 'n') {
			request->no_html = true;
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
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (strcmp(words[0], commands[i].name) != 0)
			continue;
		if (commands[i].run != start && request->start_options != defaults->start_options)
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
static int prompt(const struct request *defaults)
{
	int worst = KT_EXIT_DONE;
	char *line = NULL;
	size_t room = 0;

	for (;;) {
		char *argv[MAX_WORDS + 2] = { "kutrace_control", "stat" };
		struct request request = *defaults;
		int count, status;

		if (isatty(STDIN_FILENO))
			fputs("control> ", stdout);
		fflush(stdout);
		if (getline(&line, &room, stdin) < 0)
			break;
		count = split_words(line, argv + 1, MAX_WORDS);
		if (!strcmp(argv[1], "quit") || !strcmp(argv[1], "exit"))
			break;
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
	status = parse_options(argc, argv, &request);
	if (status == KT_GO_ON)
		status = optind < argc ? dispatch(argv + optind, &request, &none) :
					 prompt(&request);
	return kt_finish_stdout(status);
}
