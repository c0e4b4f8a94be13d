// SPDX-License-Identifier: BSD-3-Clause
#include "base/progress.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

#define FIRST_AFTER_NS (500 * KT_MS)
#define REDRAW_NS (100 * KT_MS)
#define BAR_CELLS 30
#define USUAL_COLUMNS 80
#define ERASE_LINE "\r\033[K"

static __thread uint64_t due_ns; /* 0 in a thread that shows no bar */
static __thread bool is_shown;

void kt_progress_allow(void)
{
	const char *terminal = getenv("TERM");

	if (!isatty(STDERR_FILENO) || (terminal && !strcmp(terminal, "dumb")))
		return;
	due_ns = kt_read_clock(CLOCK_MONOTONIC) + FIRST_AFTER_NS;
	atexit(kt_progress_hide);
}

/* To a job in the foreground, or to this one's output, which has a buffer once it has begun. */
static bool terminal_is_taken(void)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	return (foreground > 0 && foreground != getpgrp()) ||
	       (__fbufsize(stdout) && isatty(STDOUT_FILENO));
}

static void draw(const char *name, uint64_t done, uint64_t total)
{
	char line[256], bar[BAR_CELLS + 1] = "";
	struct winsize size = { 0 };
	int columns;

	if (total) {
		double share = done < total ? (double)done / (double)total : 1;

		memset(bar, '.', BAR_CELLS);
		memset(bar, '#', (size_t)(share * BAR_CELLS));
		snprintf(line, sizeof(line), "[%s] %3d%% of %s", bar, (int)(100 * share), name);
	} else {
		snprintf(line, sizeof(line), "%s of %s", KT_SIZE(done), name);
	}
	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	columns = size.ws_col ?: USUAL_COLUMNS;
	fputs(ERASE_LINE, stderr);
	kt_put_printable(stderr, line, strnlen(line, columns - 1));
	is_shown = true;
}

void kt_progress_show(const char *name, uint64_t done_bytes, uint64_t total_bytes)
{
	uint64_t now_ns = due_ns ? kt_read_clock(CLOCK_MONOTONIC) : 0;

	if (now_ns <= due_ns)
		return;
	due_ns = now_ns + REDRAW_NS;
	if (!terminal_is_taken())
		draw(name, done_bytes, total_bytes);
}

void kt_progress_hide(void)
{
	if (is_shown)
		fputs(ERASE_LINE, stderr);
	is_shown = false;
}
