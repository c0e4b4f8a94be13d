// SPDX-License-Identifier: BSD-3-Clause
#include "control/lib/error.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "control/kutrace.h"
#include "control/lib/versions.h"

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

int kt_fail_for(int err, const struct kt_finding *finding)
{
	return kt_fail(err, "%s%s%s", finding->text, *finding->fix ? "; run: " : "", finding->fix);
}

int kt_fail_for_old_module(int err, const char *device, const char *action)
{
	int fd = open(device, O_RDWR | O_CLOEXEC);
	struct kt_version module = kt_ask_version(fd);
	struct kt_finding finding = { 0 };

	if (fd >= 0)
		close(fd);
	kt_find_lack(&finding, &module, action);
	return kt_fail_for(err, &finding);
}

int kt_fail_to_open(int err, const char *device)
{
	struct kt_finding finding = { 0 };

	if (err == ENOENT || err == ENODEV || err == ENXIO) {
		kt_examine_module(&finding, device, NULL);
	} else if (err == EPERM || err == EACCES) {
		if (err == EPERM)
			kt_examine_lockdown(&finding);
		if (finding.verdict != KT_VERDICT_FAULT) {
			finding = (struct kt_finding){ 0 };
			kt_find_no_permission(&finding, device);
		}
	}
	if (finding.verdict == KT_VERDICT_FAULT)
		return kt_fail_for(err, &finding);
	return kt_fail(err, "cannot open %s: %s", device, strerror(err));
}
