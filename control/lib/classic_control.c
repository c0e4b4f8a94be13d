// SPDX-License-Identifier: BSD-3-Clause
/*
 * KUtrace's control commands. Its programs look at no results, so failures are told on stderr.
 * The daemon's ring is never stopped: a program's trace is then a snapshot from its reset on.
 */
#include "control/lib/classic.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/message.h"
#include "control/lib/mark_device.h"
#include "control/lib/session.h"

#define MODULE_VERSION 4

static uint64_t reset_flags;
static uint64_t reset_ns; /* CLOCK_MONOTONIC */

static uint64_t fail(void)
{
	/* One cause, such as a missing module, fails each of a row of commands. */
	static __thread char said[200];

	if (!*said || strncmp(said, kutrace_error(), sizeof(said) - 1) != 0)
		kt_say("%s", kutrace_error());
	snprintf(said, sizeof(said), "%s", kutrace_error());
	return KT_CLASSIC_FAILED;
}

static bool is_daemons(const struct kt_status *status)
{
	return status->state == KT_SESSION_RUNNING && status->flags & KT_SESSION_DAEMON;
}

static int turn_on(struct kutrace_session *session)
{
	struct kutrace_options options = {
		.size = sizeof(options),
		.ring = reset_flags & KUTRACE_RESET_WRAP,
		.counters = (reset_flags & KUTRACE_RESET_IPC ? KUTRACE_COUNT_IPC : 0) |
			    (reset_flags & KUTRACE_RESET_LLC ? KUTRACE_COUNT_LLC : 0),
	};
	int err;

	if (session->status.state == KT_SESSION_RUNNING)
		return 0;
	err = kutrace_session_start(session, &options);
	if (err != -ENODEV && err != -ENXIO && err != -ENOSPC && err != -EOPNOTSUPP)
		return err;
	kt_say("the hardware counters cannot be had, so the trace goes without them");
	options.counters = 0;
	return kutrace_session_start(session, &options);
}

static uint64_t control(struct kutrace_session *session, uint64_t command, uint64_t arg)
{
	const struct kt_status *status = &session->status;
	bool may_end = status->state != KT_SESSION_IDLE && !is_daemons(status);
	uint64_t words = status->used_blocks * KT_BLOCK_BYTES / 8;

	switch (command) {
	case KUTRACE_CMD_ON:
		return turn_on(session) ? fail() : 1;
	case KUTRACE_CMD_RESET:
		reset_flags = arg;
		reset_ns = is_daemons(status) ? status->stop.monotonic_ns : 0;
		return may_end && kutrace_session_discard(session) ? fail() : 0;
	case KUTRACE_CMD_STAT:
		return status->used_blocks;
	case KUTRACE_CMD_TEST:
		return status->state == KT_SESSION_RUNNING;
	default:
		if (may_end && kutrace_session_stop(session))
			return fail();
		if (command != KUTRACE_CMD_GETCOUNT)
			return 0;
		return status->flags & KT_SESSION_WRAPPED ? ~words : words;
	}
}

static struct kutrace_session *open_session(void)
{
	struct kutrace_session *session = kutrace_session_open();

	if (session && !kt_session_refresh(session))
		return session;
	kutrace_session_close(session);
	return NULL;
}

uint64_t kutrace_classic_control(uint64_t command, uint64_t arg)
{
	struct kutrace_session *session;
	uint64_t result;

	if (command == KUTRACE_CMD_INSERT1 || ~command == KUTRACE_CMD_INSERT1)
		return kt_classic_insert(arg);
	if (command == KUTRACE_CMD_INSERTN || ~command == KUTRACE_CMD_INSERTN)
		/* NOLINTNEXTLINE(performance-no-int-to-ptr): KUtrace passes it so */
		return kt_classic_insert_long((const uint64_t *)(uintptr_t)arg);
	if (command == KUTRACE_CMD_VERSION)
		return kt_mark_connect() ? KT_CLASSIC_FAILED : MODULE_VERSION;
	if (command > KUTRACE_CMD_GETCOUNT && command != KUTRACE_CMD_TEST)
		return KT_CLASSIC_FAILED;
	session = open_session();
	if (!session && command == KUTRACE_CMD_TEST)
		return kt_mark_connect() ? KT_CLASSIC_FAILED : kutrace_is_running();
	result = session ? control(session, command, arg) : fail();
	kutrace_session_close(session);
	return result;
}

void kt_say_written(FILE *report, const char *path)
{
	struct stat st;

	fprintf(report, "  %s written (%.1fMB)\n", path,
		stat(path, &st) ? 0 : (double)st.st_size / (1 << 20));
}

static int dump(struct kutrace_session *session, const char *path)
{
	if (session->status.state == KT_SESSION_RUNNING)
		return kt_session_snapshot(session, path,
					   &(struct kt_snapshot){ .from_ns = reset_ns });
	return kutrace_session_save(session, path) ?: kutrace_session_discard(session);
}

uint64_t kutrace_classic_dump(const char *path)
{
	struct kutrace_session *session = open_session();
	uint64_t result = !session || dump(session, path) ? fail() : 0;

	kutrace_session_close(session);
	if (!result)
		kt_say_written(stdout, path);
	return result;
}
