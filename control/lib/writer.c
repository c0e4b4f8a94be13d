// SPDX-License-Identifier: BSD-3-Clause
/* The head of a file: its clock, its machine and its names. */
#include "control/lib/writer.h"

#include <dirent.h>
#include <errno.h>

#include "base/array.h"
#include "control/lib/cgroups.h"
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

int kt_write_names(int fd, uint64_t session, size_t *written, struct kt_chunk_writer *writer)
{
	void *names;
	size_t count;
	int err =
		kt_read_table(fd, session, KT_TABLE_NAMES, sizeof(struct kt_name), &names, &count);

	if (count > *written) {
		kt_write_array(writer, KT_CHUNK_NAMES, (struct kt_name *)names + *written,
			       count - *written, sizeof(struct kt_name));
		*written = count;
	}
	free(names);
	return err;
}

/* Counting back from the present leaves out whatever was done to the clocks weeks ago. */
static void move_origin(struct kt_basis *basis, const struct kt_clocks *now, uint64_t ticks)
{
	uint64_t ns, raw_ns;

	basis->origin = (struct kt_clocks){ .ticks = ticks };
	ns = kt_ticks_to_ns(basis, now->ticks);
	raw_ns = kt_ticks_to_raw_ns(basis, now->ticks);
	basis->origin = (struct kt_clocks){ ticks, now->monotonic_ns - ns,
					    now->wall_ns - (int64_t)ns, now->raw_ns - raw_ns };
}

struct kt_basis kt_basis_of(const struct kt_status *status)
{
	struct kt_basis basis = { status->start, tick_ns_q32(status), tick_raw_ns(status),
				  status->cpus,	 status->classes_off, status->flags };

	basis.session_flags &= ~(KT_SESSION_DAEMON | KT_SESSION_CAPPED);
	if (status->classes_ticks > status->begin_ticks) {
		basis.classes_off = status->classes_ever_off;
		basis.session_flags |= KT_SESSION_CLASSES_CHANGED;
	}
	if (status->flags & KT_SESSION_EXCERPT) {
		basis.session_flags &= ~KT_SESSION_WRAPPED;
		move_origin(&basis, &status->stop, status->begin_ticks);
	}
	return basis;
}

int kt_write_head(const struct kt_status *status, bool is_streamed, struct kt_chunk_writer *writer)
{
	struct kt_session_chunk session = {
		.basis = kt_basis_of(status),
		.counter_khz = status->counter_khz,
		.counter_shift = status->counter_shift,
	};

	if (!is_streamed)
		session.stop = status->stop;
	kt_describe_host(&session);
	kt_write_signature(writer);
	kt_write_chunk(writer, KT_CHUNK_SESSION, &session, sizeof(session));
	return write_irq_names(writer);
}

int kt_write_trace(const struct kt_window *window, const struct kt_trigger_chunk *trigger,
		   struct kt_chunk_writer *writer)
{
	struct kt_basis basis = kt_basis_of(&window->status);
	uint64_t cgroups = 0;
	size_t names = 0;
	int err =
		kt_write_head(&window->status, false, writer)					  ?:
			kt_write_names(window->blocks.fd, window->blocks.session, &names, writer) ?:
			kt_write_cgroups(window->blocks.fd, window->blocks.session, &cgroups,
					 writer);

	if (trigger)
		kt_write_chunk(writer, KT_CHUNK_TRIGGER, trigger, sizeof(*trigger));
	return err ?: kt_write_slices(window, &basis, writer);
}
