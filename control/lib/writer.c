// SPDX-License-Identifier: BSD-3-Clause
/* The head of a file: its clock, its machine and its names. */
#include "control/lib/writer.h"

#include <dirent.h>
#include <errno.h>
#include <sys/utsname.h>

#include "base/array.h"
#include "control/lib/dump.h"
#include "control/lib/slicer.h"

#define IRQ_FOLDER "/sys/kernel/irq"
#define NS_PER_MS 1000000

/*
 * The measured rate makes durations agree with CLOCK_MONOTONIC. Over a very
 * short time the nominal rate is the better one.
 */
static uint64_t tick_ns_q32(const struct kt_status *status)
{
	unsigned __int128 ns = status->stop.monotonic_ns - status->start.monotonic_ns;
	uint64_t ticks = status->stop.ticks - status->start.ticks;

	if (ns < NS_PER_MS || !ticks) {
		ns = (uint64_t)NS_PER_MS << status->counter_shift;
		ticks = status->counter_khz;
	}
	return (ns << 32) / ticks;
}

/* Copies what follows @prefix and a colon on the first line of @path that starts so. */
static void read_field(const char *path, const char *prefix, char *text, size_t size)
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

static void describe_machine(struct kt_session_chunk *session)
{
	struct utsname system = { 0 };

	uname(&system);
	snprintf(session->machine, sizeof(session->machine), "%.15s", system.machine);
	snprintf(session->host, sizeof(session->host), "%s", system.nodename);
	snprintf(session->kernel, sizeof(session->kernel), "%s %s", system.release, system.version);
	read_field("/proc/cpuinfo", "model name", session->cpu_model, sizeof(session->cpu_model));
}

/* Without sysfs, interrupts go by their numbers. */
static int write_irq_names(struct kt_chunk_writer *writer)
{
	DIR *folder = opendir(IRQ_FOLDER);
	struct kt_name *names = NULL;
	size_t count = 0, room = 0;
	struct dirent *entry;
	int err = 0;

	if (!folder)
		return 0;
	while (!err && (entry = readdir(folder))) {
		struct kt_name name = { KT_NAME_IRQ, strtoul(entry->d_name, NULL, 10), "" };
		char path[sizeof(IRQ_FOLDER "//actions") + sizeof(entry->d_name)];

		snprintf(path, sizeof(path), IRQ_FOLDER "/%s/actions", entry->d_name);
		read_field(path, "", name.text, sizeof(name.text));
		if (!name.text[0])
			continue;
		if (kt_reserve(names, room, count + 1))
			names[count++] = name;
		else
			err = -ENOMEM;
	}
	closedir(folder);
	kt_write_array(writer, KT_CHUNK_NAMES, names, count, sizeof(*names));
	free(names);
	return err;
}

static int write_names(int fd, uint64_t session, struct kt_chunk_writer *writer)
{
	void *names;
	size_t count;
	int err =
		kt_read_table(fd, session, KT_TABLE_NAMES, sizeof(struct kt_name), &names, &count);

	kt_write_array(writer, KT_CHUNK_NAMES, names, count, sizeof(struct kt_name));
	free(names);
	return err ? err : write_irq_names(writer);
}

int kt_write_trace(int fd, const struct kt_status *status, FILE *out)
{
	struct kt_chunk_writer writer = { .out = out };
	struct kt_session_chunk session = {
		.basis = { status->start, tick_ns_q32(status), status->cpus, status->flags },
		.stop = status->stop,
		.counter_khz = status->counter_khz,
		.counter_shift = status->counter_shift,
	};
	int err;

	describe_machine(&session);
	kt_write_signature(&writer);
	kt_write_chunk(&writer, KT_CHUNK_SESSION, &session, sizeof(session));
	err = write_names(fd, status->session, &writer);
	return err ? err : kt_write_slices(fd, status, &session.basis, &writer);
}
