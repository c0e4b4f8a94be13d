// SPDX-License-Identifier: BSD-3-Clause
#include "control/daemon/log.h"

#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/message.h"
#include "base/text.h"

void kt_log(const char *format, ...)
{
	char text[PATH_MAX], *line = NULL;
	size_t bytes;
	FILE *out = open_memstream(&line, &bytes);
	va_list args;

	if (!out)
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	kt_put_printable(out, text, strlen(text));
	if (!fclose(out))
		kt_say("%s", line);
	free(line);
}
