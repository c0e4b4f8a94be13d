// SPDX-License-Identifier: BSD-3-Clause
#include "control/lib/host.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/clock.h"

void kt_read_field(const char *path, const char *prefix, char *text, size_t size)
{
	FILE *file = fopen(path, "re");
	char line[256];

	while (file && fgets(line, sizeof(line), file)) {
		const char *value = line + strlen(prefix);

		if (strncmp(line, prefix, strlen(prefix)) != 0)
			continue;
		value += strspn(value, "\t :");
		snprintf(text, size, "%.*s", (int)strcspn(value, "\n"), value);
		break;
	}
	if (file)
		fclose(file);
}

/* On arm64 the kernel has only numbers for it. */
static void name_cpu_model(char *text, size_t size)
{
	static const char path[] = "/proc/cpuinfo";
	char implementer[16] = "", part[16] = "";

	kt_read_field(path, "model name", text, size);
	if (*text)
		return;
	kt_read_field(path, "CPU implementer", implementer, sizeof(implementer));
	kt_read_field(path, "CPU part", part, sizeof(part));
	if (*part)
		snprintf(text, size, "Arm implementer %s, part %s", implementer, part);
}

void kt_describe_host(struct kt_session_chunk *session)
{
	struct utsname system = { 0 };

	uname(&system);
	snprintf(session->machine, sizeof(session->machine), "%.15s", system.machine);
	snprintf(session->host, sizeof(session->host), "%s", system.nodename);
	snprintf(session->kernel, sizeof(session->kernel), "%s %s", system.release, system.version);
	name_cpu_model(session->cpu_model, sizeof(session->cpu_model));
	kt_read_field("/proc/sys/kernel/random/boot_id", "", session->boot_id,
		      sizeof(session->boot_id));
}

int64_t kt_clock_shift_ns(void)
{
	char text[64] = "", *rest;
	int64_t seconds;

	kt_read_field("/proc/self/timens_offsets", "monotonic", text, sizeof(text));
	seconds = strtoll(text, &rest, 10);
	return -(seconds * (int64_t)KT_SECOND + strtoll(rest, NULL, 10));
}

struct kt_clocks kt_read_clocks(void)
{
	int64_t shift_ns = kt_clock_shift_ns();

	return (struct kt_clocks){
		.monotonic_ns = kt_read_clock(CLOCK_MONOTONIC) + shift_ns,
		.wall_ns = (int64_t)kt_read_clock(CLOCK_REALTIME),
		.raw_ns = kt_read_clock(CLOCK_MONOTONIC_RAW) + shift_ns,
	};
}
