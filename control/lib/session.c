// SPDX-License-Identifier: BSD-3-Clause
#include "control/lib/session.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/outfile.h"
#include "base/text.h"
#include "control/lib/error.h"
#include "control/lib/versions.h"
#include "control/lib/writer.h"
#include "format/classes.h"
#include "module/uapi/kutrace_version.h"

static int connect_to_module(struct kutrace_session *session)
{
	struct kt_finding finding = { 0 };

	session->fd = open(KT_DEVICE, O_RDWR | O_CLOEXEC);
	if (session->fd < 0)
		return kt_fail_to_open(errno, KT_DEVICE);
	session->module = kt_ask_version(session->fd);
	if (kt_versions_fit(&session->module))
		return 0;
	close(session->fd);
	kt_examine_versions(&finding, &session->module);
	return kt_fail_for(EPROTO, &finding);
}

struct kutrace_session *kutrace_session_open(void)
{
	struct kutrace_session *session = calloc(1, sizeof(*session));
	int err;

	if (!session) {
		errno = -kt_fail_with(ENOMEM, "out of memory");
		return NULL;
	}
	err = connect_to_module(session);
	if (!err)
		return session;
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

int kt_fail_ioctl(int err, const char *action)
{
	if (kt_means_old_module(err))
		return kt_fail_for_old_module(err, KT_DEVICE, action);
	if (err == ESTALE)
		return kt_fail_with(err, "another process stopped the trace meanwhile");
	return kt_fail(err, "cannot %s: %s", action, strerror(err));
}

int kt_session_refresh(struct kutrace_session *session)
{
	if (ioctl(session->fd, KT_IOC_STATUS, &session->status))
		return kt_fail_ioctl(errno, "read the module's status");
	return 0;
}

static int fail_busy(struct kutrace_session *session)
{
	if (!kt_session_refresh(session) && session->status.state == KT_SESSION_STOPPED)
		return kt_fail_with(
			EBUSY,
			"a stopped trace is still in the kernel; save it with 'kutrace_control stop FILE', or drop it with 'kutrace_control reset'");
	if (session->status.flags & KT_SESSION_DAEMON)
		return kt_fail_with(
			EBUSY,
			"the daemon's ring is already running; use 'kutrace record' or 'kutrace snapshot', or stop the daemon; if it was killed, 'kutrace_control reset' drops its ring");
	return kt_fail_with(
		EBUSY,
		"a trace is already running; end it with 'kutrace_control stop', or drop it with 'kutrace_control reset'");
}

/* Callers may be older or newer than we are, so their structs carry a size. */
static size_t shared_size(size_t theirs, size_t ours)
{
	return theirs < ours ? theirs : ours;
}

/* Explains the failure of an ioctl that asked for the session flags @flags. */
static int fail_to_get(int err, uint32_t flags, const char *action)
{
	if (!(flags & KT_SESSION_COUNTERS))
		return kt_fail_ioctl(err, action);
	if (err == ENODEV)
		return kt_fail_with(
			err,
			"this machine has no hardware counters (PMU) that perf can use for this; in a virtual machine, have the host pass them in (with QEMU and KVM, -cpu host), or else trace without ipc and llc");
	if (err == ENXIO)
		return kt_fail_with(
			err,
			"this CPU's counters (PMU) have no known event for misses of the last-level cache; write the raw number of one to /sys/module/" KT_MODULE_NAME
			"/parameters/llc_event, or else trace without llc");
	if (err == ENOSPC)
		return kt_fail_with(
			err,
			"other users of perf have taken the hardware counters; stop them, or free the watchdog's with 'sysctl kernel.nmi_watchdog=0', or else trace without ipc and llc");
	return kt_fail_ioctl(err, action);
}

static int need_features(const struct kutrace_session *session, uint32_t flags)
{
	if (!(flags & KT_SESSION_COUNTERS) || session->module.features & KT_FEATURE_COUNTERS)
		return 0;
	return kt_fail(
		EOPNOTSUPP,
		"the loaded module (%s) was built without hardware counters; build it for a kernel that has CONFIG_PERF_EVENTS, or else trace without ipc and llc",
		session->module.release);
}

int kt_session_start(struct kutrace_session *session, const struct kt_start *start)
{
	int err = need_features(session, start->flags);

	if (err)
		return err;
	if (!ioctl(session->fd, KT_IOC_START, start)) {
		err = kt_session_refresh(session);
		session->own = err ? 0 : session->status.session;
		return err;
	}
	if (errno == EBUSY)
		return fail_busy(session);
	if (errno == ENOMEM)
		return kt_fail(
			ENOMEM,
			"the kernel cannot spare %s for the buffer; choose a smaller --buffer",
			start->buffer_bytes ? KT_SIZE(start->buffer_bytes) : "memory");
	return fail_to_get(errno, start->flags, "start the trace");
}

uint32_t kt_stack_flags(uint64_t stacks)
{
	if (stacks == KUTRACE_STACKS_NONE)
		return 0;
	return stacks == KUTRACE_STACKS_DWARF ? KT_SESSION_ANY_STACKS : KT_SESSION_STACKS;
}

uint32_t kt_extra_flags(const struct kutrace_options *options)
{
	return kt_stack_flags(options->stacks) |
	       (options->counters & KUTRACE_COUNT_IPC ? KT_SESSION_IPC : 0) |
	       (options->counters & KUTRACE_COUNT_LLC ? KT_SESSION_LLC : 0);
}

/* A caller that was built with a later header may have set a member that we lack. */
static bool asks_for_more(const struct kutrace_options *options)
{
	for (size_t i = sizeof(*options); i < options->size; i++)
		if (((const char *)options)[i])
			return true;
	return false;
}

int kutrace_session_start(struct kutrace_session *session, const struct kutrace_options *options)
{
	struct kutrace_options known = { 0 };
	uint32_t off, flags;

	if (options && options->size < sizeof(options->size))
		return kt_fail_with(EINVAL, "set options.size to sizeof(struct kutrace_options)");
	if (options)
		memcpy(&known, options, shared_size(options->size, sizeof(known)));
	if (options && asks_for_more(options))
		return kt_fail_with(E2BIG, "libkutrace (" KT_RELEASE
					   ") is too old for one of these options; upgrade it");
	if (!kt_parse_classes(known.classes_off ?: "", &off))
		return kt_fail(EINVAL, "'%s' is not a list of classes; choose from %s",
			       known.classes_off, KT_CLASSES(KT_ALL_CLASSES));
	if (known.history_ns && (!known.ring || known.history_ns > KT_MAX_HISTORY_NS))
		return kt_fail_with(EINVAL, "only a ring can have a history, of a day at most");
	if (known.stacks > KUTRACE_STACKS_DWARF)
		return kt_fail_with(EINVAL, "set options.stacks to a value of enum kutrace_stacks");
	if (known.counters & ~(uint64_t)(KUTRACE_COUNT_IPC | KUTRACE_COUNT_LLC))
		return kt_fail_with(EINVAL, "set options.counters to flags of KUTRACE_COUNT_*");
	flags = (known.ring ? KT_SESSION_RING : 0) | kt_extra_flags(&known);
	return kt_session_start(
		session, &(struct kt_start){ known.buffer_bytes, flags, off, known.history_ns });
}

int kt_session_attach(struct kutrace_session *session)
{
	int err = kt_session_refresh(session);

	if (err || session->status.state == KT_SESSION_RUNNING)
		return err;
	return kt_fail_with(
		ESRCH,
		session->status.state == KT_SESSION_IDLE ?
			"no trace is running; start one with 'kutrace_control gowrap' or 'kutrace daemon'" :
			"the trace has stopped; save it with 'kutrace_control stop FILE'");
}

int kt_session_sync(struct kutrace_session *session, uint32_t flags)
{
	struct kt_sync sync = { .session = session->status.session, .flags = flags };

	if (ioctl(session->fd, KT_IOC_SYNC, &sync))
		return kt_fail_ioctl(errno, "read the running trace");
	session->status = sync.status;
	return 0;
}

static int set_classes(struct kutrace_session *session, uint32_t on, uint32_t off, uint32_t wanted,
		       uint32_t extras)
{
	struct kt_classes classes = { session->status.session, on, off, wanted, extras };
	int err = need_features(session, extras);

	if (err)
		return err;
	if (ioctl(session->fd, KT_IOC_CLASSES, &classes))
		return fail_to_get(errno, extras, "change the classes of events");
	session->wanted = wanted;
	session->wanted_extras = extras;
	return 0;
}

int kt_session_switch_classes(struct kutrace_session *session, uint32_t on, uint32_t off)
{
	return set_classes(session, on, off, session->wanted, session->wanted_extras);
}

int kt_session_want_classes(struct kutrace_session *session, uint32_t wanted)
{
	return set_classes(session, 0, 0, wanted, session->wanted_extras);
}

int kt_session_want_extras(struct kutrace_session *session, uint32_t flags)
{
	return set_classes(session, 0, 0, session->wanted, flags);
}

static int pass_array(struct kutrace_session *session, unsigned long command, const void *items,
		      size_t count)
{
	if (!ioctl(session->fd, command, &(struct kt_array){ (uintptr_t)items, count }))
		return 0;
	if (errno == EBUSY)
		return kt_fail_with(EBUSY,
				    "another daemon has armed its triggers; stop that one first");
	return kt_fail_ioctl(errno, "use the module's triggers");
}

int kt_session_arm(struct kutrace_session *session, const struct kt_rule *rules, size_t count)
{
	return pass_array(session, KT_IOC_ARM, rules, count);
}

int kt_session_take_alerts(struct kutrace_session *session, struct kt_alert *alerts, size_t count)
{
	return pass_array(session, KT_IOC_ALERTS, alerts, count);
}

uint64_t kt_status_ns(const struct kt_status *status, uint64_t ticks)
{
	unsigned __int128 ns = status->stop.monotonic_ns - status->start.monotonic_ns;
	uint64_t all_ticks = status->stop.ticks - status->start.ticks;

	return all_ticks ? ticks * ns / all_ticks : 0;
}

int kutrace_session_stop(struct kutrace_session *session)
{
	struct kt_status status = { .session = session->own };

	if (!ioctl(session->fd, KT_IOC_STOP, &status)) {
		session->status = status;
		session->own = status.session;
		return 0;
	}
	if (errno == ESTALE) {
		session->own = 0;
		return kt_fail_with(
			ESRCH, "another process stopped this trace and took it out of the kernel");
	}
	if (errno == ESRCH)
		return kt_fail_with(ESRCH,
				    "no trace is running; start one with 'kutrace_control go'");
	return kt_fail_ioctl(errno, "stop the trace");
}

/* Blocks are read as they are needed, so this takes little memory. */
static int write_stopped(struct kutrace_session *session, FILE *out)
{
	struct kt_chunk_writer writer = { .out = out };
	struct kt_window window = {
		.status = session->status,
		.blocks = { .fd = session->fd, .session = session->status.session },
		.tasks = session->status.flags & KT_SESSION_WRAPPED ? KT_TABLE_TASKS_AT_STOP :
								      KT_TABLE_TASKS_AT_START,
		.namer = session->namer,
	};
	int err = kt_blocks_list(&window.blocks, 0) ?: kt_write_trace(&window, NULL, &writer);

	kt_blocks_free(&window.blocks);
	return err;
}

int kutrace_session_save(struct kutrace_session *session, const char *path)
{
	int err = kutrace_session_stop(session);
	struct kt_outfile out;

	if (err)
		return err;
	err = kt_outfile_open(&out, path);
	if (!err)
		err = kt_outfile_end(&out, write_stopped(session, out.stream));
	if (err == -ESTALE && !kt_session_refresh(session) &&
	    session->status.state != KT_SESSION_STOPPED)
		return kt_fail_ioctl(ESTALE, "read the trace");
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
		return kt_fail_ioctl(errno, "discard the trace");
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
	int err = kt_session_refresh(session);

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
		.history_ns = kt_status_history_ns(kernel),
	};
	memset(status, 0, known.size);
	memcpy(status, &known, shared_size(known.size, sizeof(known)));
	return 0;
}
