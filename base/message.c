// SPDX-License-Identifier: BSD-3-Clause
#include "base/message.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void kt_say(const char *format, ...)
{
	va_list args;

	fprintf(stderr, "%s: ", program_invocation_short_name);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
}

int kt_finish_stdout(int status)
{
	if (!fflush(stdout) && !ferror(stdout))
		return status;
	kt_say("cannot write the output: %s", strerror(errno));
	return KT_EXIT_FAILED;
}
