/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A CUDA program that does what a script says: cuda_script ROUTE[,per-thread] FILE|-e TEXT
 *
 * Commands end at a newline or a semicolon, and # starts a comment. Those that call the driver
 * are in commands.c, and nccl_commands.c has NCCL's. A failed call is printed, and the script goes on.
 *
 *	repeat N ... end	thread [NAME] ... end	join		fork ... end
 *	sleep TIME		spin TIME		at TIME		(since the first "at")
 *	say WORD		touch FILE		await FILE	name NAME
 *	exit STATUS		_exit STATUS		raise SIGNAL	exec PROGRAM
 *	memory			(prints the peak, in KiB)
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "tests/fake-cuda/fake.h"
#include "tests/fake-cuda/programs/routes.h"
#include "tests/fake-cuda/programs/script.h"

#define MAX_THREADS 64

static struct line *lines;
static size_t line_count, line_room;
static pthread_t threads[MAX_THREADS];
static unsigned thread_count;

const char *text_option(const struct line *line, const char *key, const char *otherwise)
{
	size_t bytes = strlen(key);

	for (const char *const *word = line->options; *word; word++)
		if (!strncmp(*word, key, bytes) && (*word)[bytes] == '=')
			return *word + bytes + 1;
	return otherwise;
}

int64_t parse_number(const char *text)
{
	char *unit;
	int64_t value = strtoll(text, &unit, 10);

	if (!strcmp(text, "forever"))
		return FAKE_FOREVER_NS;
	if (!strcmp(unit, "us"))
		return value * 1000;
	if (!strcmp(unit, "ms"))
		return value * 1000000;
	if (!strcmp(unit, "s"))
		return value * 1000000000;
	if (*unit)
		errx(2, "%s is not a number", text);
	return value;
}

int64_t option(const struct line *line, const char *key, int64_t otherwise)
{
	const char *text = text_option(line, key, NULL);

	return text ? parse_number(text) : otherwise;
}

static void run_lines(const struct line *line, const struct line *end)
{
	for (; line < end; line = (line->end ?: line) + 1)
		line->run(line);
}

static void do_repeat(const struct line *line)
{
	for (int64_t left = parse_number(line->operand); left > 0; left--)
		run_lines(line + 1, line->end);
}

static void do_name(const struct line *line)
{
	if (*line->operand)
		prctl(PR_SET_NAME, line->operand);
}

static void *run_thread(void *data)
{
	const struct line *line = data;

	do_name(line);
	run_lines(line + 1, line->end);
	return NULL;
}

static void do_thread(const struct line *line)
{
	if (thread_count == MAX_THREADS ||
	    pthread_create(&threads[thread_count++], NULL, run_thread, (void *)line))
		errx(1, "line %u: cannot start a thread", line->number);
}

static void do_join(const struct line *line)
{
	while (thread_count)
		pthread_join(threads[--thread_count], NULL);
}

static void do_fork(const struct line *line)
{
	pid_t child = fork();
	int status;

	if (!child) {
		run_lines(line + 1, line->end);
		exit(0);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0)
		err(1, "fork");
	if (status)
		printf("%u: the child ended with status %#x\n", line->number, status);
}

static void do_sleep(const struct line *line)
{
	fake_wait_until(fake_now_ns() + parse_number(line->operand));
}

static int64_t cpu_time_ns(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return used.tv_sec * 1000000000LL + used.tv_nsec;
}

/* Uses that much CPU time, nearly all of it in user mode. */
static void do_spin(const struct line *line)
{
	int64_t until_ns = cpu_time_ns() + parse_number(line->operand);

	while (cpu_time_ns() < until_ns)
		for (volatile int i = 0; i < 20000; i++)
			;
}

static void do_at(const struct line *line)
{
	static int64_t origin_ns;

	origin_ns = origin_ns ?: fake_now_ns();
	fake_wait_until(origin_ns + parse_number(line->operand));
}

static void do_say(const struct line *line)
{
	puts(line->operand);
}

static void do_touch(const struct line *line)
{
	if (close(creat(line->operand, 0644)))
		err(1, "%s", line->operand);
}

static void do_await(const struct line *line)
{
	while (access(line->operand, F_OK))
		usleep(5000);
}

static void do_exit(const struct line *line)
{
	exit(parse_number(line->operand));
}

static void do_bare_exit(const struct line *line)
{
	_exit(parse_number(line->operand));
}

static void do_raise(const struct line *line)
{
	raise(parse_number(line->operand));
}

static void do_exec(const struct line *line)
{
	execlp(line->operand, line->operand, NULL);
	err(1, "%s", line->operand);
}

static void do_memory(const struct line *line)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	printf("%ld\n", usage.ru_maxrss);
}

static const struct command host_commands[] = {
	{ "repeat", do_repeat },   { "thread", do_thread }, { "join", do_join },
	{ "fork", do_fork },	   { "sleep", do_sleep },   { "spin", do_spin },
	{ "at", do_at },	   { "say", do_say },	    { "touch", do_touch },
	{ "await", do_await },	   { "name", do_name },	    { "exit", do_exit },
	{ "_exit", do_bare_exit }, { "raise", do_raise },   { "exec", do_exec },
	{ "memory", do_memory },   { "end", NULL },	    { 0 },
};

static const struct command *find_command(const struct command *command, const char *verb)
{
	while (command->verb && strcmp(command->verb, verb) != 0)
		command++;
	return command->verb ? command : NULL;
}

static void parse_line(char *text)
{
	struct line line = { .operand = "", .number = line_count + 1 };
	const struct command *command;
	unsigned options = 0;

	line.verb = strtok_r(text, " \t", &text);
	if (!line.verb)
		return;
	command = find_command(host_commands, line.verb) ?: find_command(cuda_commands, line.verb);
	command = command ?: find_command(nccl_commands, line.verb);
	if (!command)
		errx(2, "there is no command called %s", line.verb);
	line.run = command->run;
	for (char *word; (word = strtok_r(NULL, " \t", &text));) {
		if (!strchr(word, '='))
			line.operand = word;
		else if (options < MAX_OPTIONS - 1)
			line.options[options++] = word;
	}
	if (!kt_reserve(lines, line_room, line_count + 1))
		err(1, "script");
	lines[line_count++] = line;
}

/* Returns the "end" that closes the block, or the end of the script. */
static struct line *match_blocks(struct line *line)
{
	for (; line < lines + line_count && line->run; line++) {
		if (line->run == do_repeat || line->run == do_thread || line->run == do_fork) {
			struct line *end = match_blocks(line + 1);

			if (end == lines + line_count)
				errx(2, "line %u: %s has no end", line->number, line->verb);
			line->end = end;
			line = end;
		}
	}
	return line;
}

static char *read_file(const char *path)
{
	FILE *file = fopen(path, "re");
	char *text = NULL;
	size_t room = 0;

	if (!file || getdelim(&text, &room, '\0', file) < 0)
		err(1, "%s", path);
	fclose(file);
	return text;
}

int main(int argc, char **argv)
{
	char *text, *row, *route;

	if (argc != 3 && (argc != 4 || strcmp(argv[2], "-e") != 0))
		errx(2, "usage: cuda_script ROUTE[,per-thread] FILE|-e TEXT");
	text = argc == 4 ? argv[3] : read_file(argv[2]);
	while ((row = strsep(&text, "\n")))
		for (row = strsep(&row, "#"); row;)
			parse_line(strsep(&row, ";"));
	if (match_blocks(lines) != lines + line_count)
		errx(2, "an end closes nothing");

	setlinebuf(stdout);
	route = strsep(&argv[1], ",");
	if (!reach_driver(route, argv[1])) {
		puts("no driver");
		return 0;
	}
	run_lines(lines, lines + line_count);
	return 0;
}
