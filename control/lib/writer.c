// SPDX-License-Identifier: BSD-3-Clause
/* The head of a file: its clock, its machine and its names. */
#include "control/lib/writer.h"

#include <dirent.h>
#include <errno.h>

#include "base/array.h"
#include "control/lib/dump.h"
#include "control/lib/host.h"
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

static double tick_raw_ns(const struct kt_status *status)
{
	uint64_t ns = status->stop.raw_ns - status->start.raw_ns;
	uint64_t ticks = status->stop.ticks - status->start.ticks;

	return ticks && ns ? (double)ns / (double)ticks : (double)tick_ns_q32(status) / 0x1p32;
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
		kt_read_field(path, "", name.text, sizeof(name.text));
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
		.basis = { status->start, tick_ns_q32(status), tick_raw_ns(status), status->cpus,
			   status->flags },
		.stop = status->stop,
		.counter_khz = status->counter_khz,
		.counter_shift = status->counter_shift,
	};
	int err;

	kt_describe_host(&session);
	kt_write_signature(&writer);
	kt_write_chunk(&writer, KT_CHUNK_SESSION, &session, sizeof(session));
	err = write_names(fd, status->session, &writer);
	return err ? err : kt_write_slices(fd, status, &session.basis, &writer);
}
