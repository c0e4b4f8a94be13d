// SPDX-License-Identifier: BSD-3-Clause
/* Saves the past of a trace that goes on. */
#include <errno.h>
#include <string.h>

#include "base/outfile.h"
#include "control/lib/error.h"
#include "control/lib/session.h"
#include "control/lib/writer.h"

static uint64_t wanted_begin(const struct kt_status *status, const struct kt_snapshot *snapshot)
{
	uint64_t now_ns = status->stop.monotonic_ns, back_ns = snapshot->last_ns ?: UINT64_MAX;
	uint64_t ticks = status->end_ticks - status->begin_ticks;
	unsigned __int128 back_ticks;

	if (snapshot->from_ns <= now_ns && now_ns - snapshot->from_ns < back_ns)
		back_ns = now_ns - snapshot->from_ns;
	back_ticks = ((unsigned __int128)back_ns << 32) / kt_basis_of(status).tick_ns_q32;
	return status->end_ticks - (back_ticks < ticks ? (uint64_t)back_ticks : ticks);
}

/* Narrows the window to what is wanted and could still be copied. */
static int capture(struct kt_window *window, const struct kt_snapshot *snapshot)
{
	struct kt_status *status = &window->status;
	uint64_t begin = wanted_begin(status, snapshot), whole;
	bool from_start = begin == status->begin_ticks && !(status->flags & KT_SESSION_WRAPPED);
	int err = kt_blocks_copy(&window->blocks, from_start ? 0 : begin, &whole);

	if (err)
		return err;
	if (whole >= status->end_ticks)
		return -ENODATA;
	if (from_start && whole == begin) {
		status->listed_ticks = status->start.ticks;
		window->tasks = KT_TABLE_TASKS_AT_START;
		return 0;
	}
	status->flags |= KT_SESSION_WRAPPED | KT_SESSION_EXCERPT;
	status->begin_ticks = kt_later(begin, whole);
	window->tasks = KT_TABLE_TASKS_AT_SYNC;
	return 0;
}

static int write_file(const struct kt_window *window, const char *path,
		      const struct kt_snapshot *snapshot)
{
	struct kt_chunk_writer writer = { .encoder = snapshot->encoder };
	struct kt_outfile out;
	int err = kt_outfile_open(&out, path);

	if (err)
		return err;
	writer.out = out.stream;
	return kt_outfile_end(&out, kt_write_trace(window, snapshot->trigger, &writer));
}

/* The copy comes first: a disk can take longer to open a file than the ring to go round. */
static int save(struct kutrace_session *session, const char *path, struct kt_snapshot *snapshot)
{
	struct kt_window window = {
		session->status,
		.blocks = { .fd = session->fd, .session = session->status.session },
		.namer = session->namer,
	};
	int err = capture(&window, snapshot);

	if (snapshot->on_copied)
		snapshot->on_copied();
	if (!err)
		err = write_file(&window, path, snapshot);
	snapshot->saved_ns = kt_status_history_ns(&window.status);
	kt_blocks_free(&window.blocks);
	return err;
}

int kt_session_snapshot(struct kutrace_session *session, const char *path,
			struct kt_snapshot *snapshot)
{
	int err = kt_session_attach(session) ?: kt_session_sync(session, KT_SYNC_TASKS);

	if (err)
		return err;
	err = save(session, path, snapshot);
	if (err == -ESTALE)
		return kt_fail_ioctl(ESTALE, "read the trace");
	if (err == -ENODATA)
		return kt_fail_with(
			ENODATA,
			"the ring went round before any of it could be copied; give it a larger --buffer");
	if (err == -ENOMEM)
		return kt_fail_with(
			ENOMEM,
			"out of memory for a copy of the ring; save less of it with --last");
	if (err)
		return kt_fail(
			-err,
			"cannot write %s: %s; the trace goes on, so try again with another place",
			path, strerror(-err));
	return 0;
}

int kutrace_session_snapshot(struct kutrace_session *session, const char *path, uint64_t last_ns)
{
	return kt_session_snapshot(session, path, &(struct kt_snapshot){ .last_ns = last_ns });
}
