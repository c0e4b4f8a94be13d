// SPDX-License-Identifier: BSD-3-Clause
#include "base/message.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/progress.h"

static _Thread_local FILE *diversion;

FILE *kt_messages(void)
{
	return diversion ?: stderr;
}

void kt_divert_messages(FILE *file)
{
	diversion = file;
}

/* Whoever diverts them may be a library in any program. */
void kt_begin_message(void)
{
	kt_progress_hide();
	fprintf(kt_messages(), "%s: ", diversion ? "kutrace" : program_invocation_short_name);
}

void kt_say(const char *format, ...)
{
	va_list args;

	kt_begin_message();
	va_start(args, format);
	vfprintf(kt_messages(), format, args);
	va_end(args);
	fputc('\n', kt_messages());
}

int kt_finish_stdout(int status)
{
	if (!fflush(stdout) && !ferror(stdout))
		return status;
	kt_say("cannot write the output: %s", strerror(errno));
	return KT_EXIT_FAILED;
}
