// SPDX-License-Identifier: BSD-3-Clause
#include "control/lib/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "control/kutrace.h"

/* A function symbol, so that every kernel with kallsyms lists it, to every user. */
#define PATCH_SYMBOL "__SCT__kutrace_syscall_enter"

static __thread char formatted[512];
static __thread const char *latest = "no error";

const char *kutrace_error(void)
{
	return latest;
}

int kt_fail_with(int err, const char *message)
{
	latest = message;
	return -err;
}

int kt_fail(int err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(formatted, sizeof(formatted), format, args);
	va_end(args);
	return kt_fail_with(err, formatted);
}

enum answer {
	NO,
	YES,
	CANNOT_TELL,
};

static enum answer file_holds(const char *path, const char *text)
{
	FILE *file = fopen(path, "re");
	enum answer answer = CANNOT_TELL;
	char line[256];

	if (!file)
		return answer;
	while (answer != YES && fgets(line, sizeof(line), file))
		answer = strstr(line, text) ? YES : NO;
	fclose(file);
	return answer;
}

static int explain_absence(int err, const char *device)
{
	struct utsname system = { 0 };

	if (!access("/sys/module/kutrace_mod", F_OK))
		return kt_fail(
			err,
			"the module is loaded, but %s is missing; in a container, pass the device in",
			device);
	uname(&system);
	switch (file_holds("/proc/kallsyms", PATCH_SYMBOL)) {
	case NO:
		return kt_fail(
			err,
			"this kernel (%s) lacks the kutrace patch, so the module kutrace_mod cannot load; boot a kernel built after 'make kernel-patch' (see the README), or try 'make demo'",
			system.release);
	case YES:
		return kt_fail(
			err,
			"the module is not loaded; build it with 'make module', then run 'sudo insmod build/module/kutrace_mod.ko'");
	default:
		return kt_fail(
			err,
			"%s is missing; boot a kernel with the kutrace patch, and load kutrace_mod.ko with insmod",
			device);
	}
}

int kt_fail_to_open(int err, const char *device)
{
	if (err == ENOENT || err == ENODEV || err == ENXIO)
		return explain_absence(err, device);
	if (err == EPERM && file_holds("/sys/kernel/security/lockdown", "[confidentiality]") == YES)
		return kt_fail(
			err,
			"the kernel is in confidentiality lockdown, which forbids tracing; boot with lockdown=integrity");
	if (err == EPERM || err == EACCES)
		return kt_fail(
			err,
			"no permission to open %s; run as root (sudo), or with CAP_PERFMON and access to that file",
			device);
	return kt_fail(err, "cannot open %s: %s", device, strerror(err));
}
