// SPDX-License-Identifier: BSD-3-Clause
#include "gpu-shim/settings.h"

#include <errno.h>
#include <locale.h>
#include <stdarg.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"
#include "control/lib/gpu_file.h"
#include "control/lib/launcher.h"

#define DEFAULT_TIMEOUT_SECONDS 10
#define MAX_TIMEOUT_SECONDS 1e9
#define DEFAULT_BUDGET_PERCENT 1

struct kt_settings kt_settings;

static const char *text_of(const char *variable)
{
	const char *text = getenv(variable);

	return text && *text ? text : NULL;
}

static bool is_on(const char *variable)
{
	const char *text = text_of(variable);

	return text && strtol(text, NULL, 10) > 0;
}

bool kt_shim_is_verbose(void)
{
	return is_on("TOOL_VERBOSE");
}

/* Not through stdio, whose locks and buffers are the program's. */
void kt_shim_say(const char *format, ...)
{
	char *message = NULL, *line = NULL;
	int saved_errno = errno;
	size_t bytes = 0;
	va_list args;
	FILE *out;

	va_start(args, format);
	if (vasprintf(&message, format, args) < 0)
		message = NULL;
	va_end(args);
	out = message ? open_memstream(&line, &bytes) : NULL;
	if (out) {
		fputs("kutrace: ", out);
		kt_put_printable(out, message, strlen(message));
		fputc('\n', out);
		fclose(out);
		(void)!write(is_on("LOG_TO_STDOUT") ? STDOUT_FILENO : STDERR_FILENO, line, bytes);
	}
	free(message);
	free(line);
	errno = saved_errno;
}

/* The program's locale may have a decimal comma. */
static double number_of(const char *variable, double most, bool whole, double otherwise)
{
	const char *text = text_of(variable);
	locale_t plain = text ? newlocale(LC_ALL_MASK, "C", NULL) : NULL;
	double value;
	char *rest;

	if (!plain)
		return otherwise;
	value = strtod_l(text, &rest, plain);
	freelocale(plain);
	if (rest != text && !rest[strspn(rest, " \r\n")] && value >= 0 && value <= most &&
	    (!whole || value == (double)(int64_t)value))
		return value;
	kt_shim_say("ignoring %s='%s'; set it to a %snumber from 0 to %.0f", variable, text,
		    whole ? "whole " : "", most);
	return otherwise;
}

static void ignore_rank(const char *variable, const char *text)
{
	kt_shim_say(KT_IGNORING_RANK, variable, text);
}

static void refuse_instruction_level(void)
{
	static const char *const variables[] = {
		"INSTRS",
		"INSTR_BEGIN",
		"INSTR_END",
		"STORE_LAST_TRACES_ONLY",
		"DUMP_INTERMEDIA_TRACE",
		"DUMP_INTERMEDIA_TRACE_TIMEOUT",
		"ALLOW_REINSTRUMENT",
		"SINGLE_KERNEL_TRACE",
		"CUTRACER_INSTRUMENT",
		"CUTRACER_ANALYSIS",
	};

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
		if (text_of(variables[i]))
			kt_shim_say(
				"%s is not supported: this tracer sees launches, not instructions; use CUTracer for those",
				variables[i]);
}

/* The program may change its environment later. */
static const char *copy_of(const char *variable)
{
	return text_of(variable) ? strdup(text_of(variable)) : NULL;
}

void kt_settings_read(void)
{
	double seconds =
		number_of("DEADLOCK_TIMEOUT", MAX_TIMEOUT_SECONDS, false, DEFAULT_TIMEOUT_SECONDS);
	struct kt_job_place place;

	kt_read_launcher(&place, ignore_rank);
	kt_settings = (struct kt_settings){
		.folder = copy_of(KT_GPU_DIR_VARIABLE),
		.filter = copy_of("FUNC_NAME_FILTER"),
		.skipped_launches = (uint64_t)number_of("KERNEL_ITER_BEGIN", UINT32_MAX, true, 0),
		.timeout_ns = (uint64_t)(seconds * KT_SECOND),
		.budget = number_of("KUTRACE_GPU_BUDGET", 100, false, DEFAULT_BUDGET_PERCENT) / 100,
		.rank = place.rank,
		.local_rank = place.local_rank,
		.verbose = kt_shim_is_verbose(),
		.launches_block = is_on("CUDA_LAUNCH_BLOCKING"),
	};
	kt_settings.picky = kt_settings.verbose || kt_settings.filter ||
			    kt_settings.skipped_launches;
	kt_settings.always_on = kt_settings.verbose ||
				(text_of("DEADLOCK_TIMEOUT") && kt_settings.timeout_ns);
	refuse_instruction_level();
}
