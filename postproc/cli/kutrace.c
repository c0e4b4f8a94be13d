// SPDX-License-Identifier: BSD-3-Clause
#include <signal.h>
#include <stdio.h>

#include "base/array.h"
#include "base/message.h"
#include "base/progress.h"
#include "base/usage.h"
#include "control/cli/command.h"
#include "postproc/cli/command.h"

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *purpose;
} commands[] = {
	{ "record", kt_cmd_record, "trace the whole machine while a command runs" },
	{ "snapshot", kt_cmd_snapshot, "save the recent past of the running trace" },
	{ "stream", kt_cmd_stream, "write the trace to disk for hours, within a quota" },
	{ "daemon", kt_cmd_daemon, "keep a ring running, and save it when a trigger fires" },
	{ "events", kt_cmd_events, "turn classes of events on or off" },
	{ "mark", kt_cmd_mark, "put a label into the running trace" },
	{ "status", kt_cmd_status, "show the trace's mode, rate, history, losses and cost" },
	{ "doctor", kt_cmd_doctor, "say what this machine lacks for tracing, and how to fix it" },
	{ "summary", kt_cmd_summary, "say where each CPU's and thread's time went" },
	{ "why", kt_cmd_why, "follow a slow interval to its causes" },
	{ "offcpu", kt_cmd_offcpu, "say where threads waited, and for what" },
	{ "profile", kt_cmd_profile, "say where threads used CPU time" },
	{ "latency", kt_cmd_latency, "give percentiles of calls, faults, interrupts and waits" },
	{ "diff", kt_cmd_diff, "say what changed between a good trace and a bad one" },
	{ "gpu", kt_cmd_gpu, "say what the GPUs ran, and why they sat idle" },
	{ "stragglers", kt_cmd_stragglers, "name the ranks that held a job up, and say why" },
	{ "html", kt_cmd_html, "make a timeline that opens in a browser" },
	{ "view", kt_cmd_view, "serve the timeline of a trace too large for one page" },
	{ "export", kt_cmd_export, "write a trace for another tool" },
	{ "cut", kt_cmd_cut, "extract a stretch of time from a trace or a stream" },
	{ "merge", kt_cmd_merge, "join GPU markers with each other and with a kernel trace" },
	{ "check", kt_cmd_check, "verify a trace file" },
};

static void show_help(FILE *out)
{
	fputs("Usage: kutrace COMMAND [ARGUMENT...]\n"
	      "       kutrace --version\n"
	      "Records and explains where the time of every CPU and thread went.\n\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-12s%s\n", commands[i].name, commands[i].purpose);
	fputs("\nEach takes --help. To start and stop a trace by hand, use kutrace_control.\n",
	      out);
}

static int run(const struct command *command, int argc, char **argv)
{
	bool serves = command->run == kt_cmd_daemon || command->run == kt_cmd_stream ||
		      command->run == kt_cmd_record || command->run == kt_cmd_view;

	/* A closed pipe ends the others quietly, even if the parent ignores that signal. */
	if (!serves)
		signal(SIGPIPE, SIG_DFL);
	if (command->run != kt_cmd_daemon)
		kt_progress_allow();
	return command->run(argc, argv);
}

int main(int argc, char **argv)
{
	const char *word = argc > 1 ? argv[1] : "";

	if (kt_asks_version(argc, argv))
		return kt_show_version("kutrace");
	for (const struct command *command = commands; command < commands + ARRAY_SIZE(commands);
	     command++)
		if (!strcmp(word, command->name))
			return run(command, argc - 1, argv + 1);
	if (!strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "help")) {
		show_help(stdout);
		return kt_finish_stdout(KT_EXIT_DONE);
	}
	if (argc > 1)
		kt_say("unknown command '%s'", word);
	show_help(stderr);
	return KT_EXIT_USAGE;
}
