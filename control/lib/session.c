// SPDX-License-Identifier: BSD-3-Clause
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/outfile.h"
#include "base/text.h"
#include "control/kutrace.h"
#include "control/lib/error.h"
#include "control/lib/writer.h"

#define DEVICE "/dev/" KT_DEVICE_NAME

struct kutrace_session {
	int fd;
	uint64_t own; /* the trace that this handle started or stopped, or 0 */
	struct kt_status status;
};

struct kutrace_session *kutrace_session_open(void)
{
	struct kutrace_session *session = calloc(1, sizeof(*session));
	int err;

	if (!session) {
		errno = -kt_fail_with(ENOMEM, "out of memory");
		return NULL;
	}
	session->fd = open(DEVICE, O_RDWR | O_CLOEXEC);
	if (session->fd >= 0)
		return session;
	err = kt_fail_to_open(errno, DEVICE);
	free(session);
	errno = -err;
	return NULL;
}

void kutrace_session_close(struct kutrace_session *session)
{
	if (session)
		close(session->fd);
	free(session);
}

static int fail_ioctl(int err, const char *action)
{
	if (err == ENOTTY)
		return kt_fail_with(
			err,
			"the module and this program are of different versions; rebuild both from one source");
	if (err == ESTALE)
		return kt_fail_with(err,
				    "another process took the trace out of the kernel meanwhile");
	return kt_fail(err, "cannot %s: %s", action, strerror(err));
}

static int refresh(struct kutrace_session *session)
{
	if (ioctl(session->fd, KT_IOC_STATUS, &session->status))
		return fail_ioctl(errno, "read the module's status");
	return 0;
}

static int fail_busy(struct kutrace_session *session)
{
	if (!refresh(session) && session->status.state == KT_SESSION_STOPPED)
		return kt_fail_with(
			EBUSY,
			"a stopped trace is still in the kernel; save it with 'kutrace_control stop FILE', or drop it with 'kutrace_control reset'");
	return kt_fail_with(
		EBUSY,
		"a trace is already running; end it with 'kutrace_control stop', or drop it with 'kutrace_control reset'");
}

/* Callers may be older or newer than we are, so their structs carry a size. */
static size_t shared_size(size_t theirs, size_t ours)
{
	return theirs < ours ? theirs : ours;
}

int kutrace_session_start(struct kutrace_session *session, const struct kutrace_options *options)
{
	struct kutrace_options known = { 0 };
	struct kt_start start = { 0 };

	if (options && options->size < sizeof(options->size))
		return kt_fail_with(EINVAL, "set options.size to sizeof(struct kutrace_options)");
	if (options)
		memcpy(&known, options, shared_size(options->size, sizeof(known)));
	start.buffer_bytes = known.buffer_bytes;
	start.flags = known.ring ? KT_SESSION_RING : 0;
	if (!ioctl(session->fd, KT_IOC_START, &start)) {
		session->own = refresh(session) ? 0 : session->status.session;
		return 0;
	}
	if (errno == EBUSY)
		return fail_busy(session);
	if (errno == ENOMEM)
		return kt_fail(
			ENOMEM,
			"the kernel cannot spare %s for the buffer; choose a smaller --buffer",
			start.buffer_bytes ? KT_SIZE(start.buffer_bytes) : "memory");
	return fail_ioctl(errno, "start the trace");
}

int kutrace_session_stop(struct kutrace_session *session)
{
	int err = session->own ? refresh(session) : 0;

	if (err)
		return err;
	if (session->own &&
	    (session->status.state == KT_SESSION_IDLE || session->status.session != session->own)) {
		session->own = 0;
		return kt_fail_with(
			ESRCH, "another process stopped this trace and took it out of the kernel");
	}
	if (!ioctl(session->fd, KT_IOC_STOP, &session->status)) {
		session->own = session->status.session;
		return 0;
	}
	if (errno == ESRCH)
		return kt_fail_with(ESRCH,
				    "no trace is running; start one with 'kutrace_control go'");
	return fail_ioctl(errno, "stop the trace");
}

int kutrace_session_save(struct kutrace_session *session, const char *path)
{
	int err = kutrace_session_stop(session);
	struct kt_outfile out;

	if (err)
		return err;
	err = kt_outfile_open(&out, path);
	if (!err)
		err = kt_outfile_end(&out,
				     kt_write_trace(session->fd, &session->status, out.stream));
	if (err == -ESTALE && !refresh(session) && session->status.state != KT_SESSION_STOPPED)
		return fail_ioctl(ESTALE, "read the trace");
	if (err)
		return kt_fail(
			-err,
			"cannot write %s: %s; the trace is still in the kernel, so try 'kutrace_control stop FILE' with another place",
			path, strerror(-err));
	return 0;
}

int kutrace_session_discard(struct kutrace_session *session)
{
	int err = kutrace_session_stop(session);

	session->own = 0;
	if (!err && ioctl(session->fd, KT_IOC_DISCARD, &session->status.session))
		return fail_ioctl(errno, "discard the trace");
	return err;
}

int kutrace_session_status(struct kutrace_session *session, struct kutrace_status *status)
{
	static const enum kutrace_state states[] = {
		[KT_SESSION_IDLE] = KUTRACE_IDLE,
		[KT_SESSION_RUNNING] = KUTRACE_RUNNING,
		[KT_SESSION_STOPPED] = KUTRACE_STOPPED,
	};
	const struct kt_status *kernel = &session->status;
	struct kutrace_status known;
	int err = refresh(session);

	if (err)
		return err;
	if (status->size < sizeof(status->size))
		return kt_fail_with(EINVAL, "set status.size to sizeof(struct kutrace_status)");
	known = (struct kutrace_status){
		.size = status->size,
		.state = states[kernel->state],
		.ring = kernel->flags & KT_SESSION_RING,
		.full = kernel->flags & (KT_SESSION_FILLED | KT_SESSION_WRAPPED),
		.cpus = kernel->cpus,
		.buffer_bytes = kernel->blocks * KT_BLOCK_BYTES,
		.used_bytes = kernel->used_blocks * KT_BLOCK_BYTES,
		.used_blocks = kernel->used_blocks,
		.elapsed_ns = kernel->stop.monotonic_ns - kernel->start.monotonic_ns,
		.lost_events = kernel->lost.full + kernel->lost.nmi + kernel->lost.marks,
	};
	memset(status, 0, known.size);
	memcpy(status, &known, shared_size(known.size, sizeof(known)));
	return 0;
}
