// SPDX-License-Identifier: BSD-3-Clause
#include "control/daemon/ring.h"

#include <errno.h>

#include "base/message.h"
#include "base/text.h"
#include "format/event.h"

/* Whoever has just ended the ring may be about to start a trace of their own. */
#define COURTESY_NS KT_SECOND
#define RETRY_NS (10 * KT_SECOND)

static const char stopped[] =
	"waiting, since a stopped trace is in the kernel; save it with 'kutrace_control stop FILE', or drop it with 'kutrace_control reset'";
static const char no_ring[] =
	"waiting, since the running trace is not a ring; 'kutrace_control stop' ends it";

static bool is_running_ring(const struct kt_status *status)
{
	return status->state == KT_SESSION_RUNNING && (status->flags & KT_SESSION_RING);
}

static void choose_classes(struct kt_daemon *daemon)
{
	struct kutrace_session *session = daemon->session;
	uint32_t off = daemon->config.ring.classes_off;
	int err = kt_session_want_classes(session, kt_config_needed_classes(&daemon->config));

	err = err ?: kt_session_want_extras(session, kt_stack_flags(daemon->config.stacks));
	if (!err && (session->status.flags & KT_SESSION_DAEMON))
		err = kt_session_switch_classes(session, KT_ALL_CLASSES & ~off, off);
	if (err && err != -ESTALE) {
		kt_say("%s", kutrace_error());
		daemon->failures[KT_FAILED_RING]++;
	}
}

static void follow(struct kt_daemon *daemon, const char *how)
{
	const struct kt_status *status = &daemon->session->status;
	struct kt_ring *ring = &daemon->ring;

	ring->id = status->session;
	ring->seen = (struct kt_status){ 0 };
	ring->said = NULL;
	ring->is_outdated = false;
	choose_classes(daemon);
	daemon->worked_ns = kt_read_clock(CLOCK_MONOTONIC);
	kt_say("%s of %s%s%s", how, KT_SIZE(status->blocks * KT_BLOCK_BYTES),
	       status->history_ns ? ", which grows to hold " : "",
	       status->history_ns ? KT_DURATION(status->history_ns) : "");
}

/* Counts that are read while the CPUs write may step back a little. */
static void add_growth(uint64_t *total, __u64 seen, __u64 *now)
{
	*now = kt_later(*now, seen);
	*total += *now - seen;
}

static void take_status(struct kt_ring *ring, struct kt_status status)
{
	add_growth(&ring->events, ring->seen.written_events, &status.written_events);
	ring->lost.full += status.lost.full - ring->seen.lost.full;
	ring->lost.nmi += status.lost.nmi - ring->seen.lost.nmi;
	ring->lost.marks += status.lost.marks - ring->seen.lost.marks;
	ring->earlier_opened_blocks = ring->seen.opened_blocks;
	ring->seen = status;
}

static void discard(struct kutrace_session *session)
{
	session->own = session->status.session;
	kutrace_session_discard(session);
}

static bool is_same_size(const struct kt_start *a, const struct kt_start *b)
{
	return a->buffer_bytes == b->buffer_bytes && a->history_ns == b->history_ns;
}

/* A reload that asks for too much must not leave the machine with no ring. */
static int start_or_fall_back(struct kt_daemon *daemon)
{
	const struct kt_start *proven = &daemon->ring.proven;
	struct kt_start *wanted = &daemon->config.ring;
	int err = kt_session_start(daemon->session, wanted);

	if (err != -ENOMEM || !proven->flags || is_same_size(wanted, proven))
		return err;
	kt_say("the kernel cannot spare the memory for the new buffer in [ring]; keeping the old size");
	daemon->failures[KT_FAILED_RELOAD]++;
	wanted->buffer_bytes = proven->buffer_bytes;
	wanted->history_ns = proven->history_ns;
	return kt_session_start(daemon->session, wanted);
}

static bool start(struct kt_daemon *daemon)
{
	int err = start_or_fall_back(daemon);

	if (!err) {
		daemon->ring.proven = daemon->config.ring;
		follow(daemon, "started a ring");
	}
	if (!err || err == -EBUSY)
		return true;
	if (err == -ENOMEM)
		kt_say("the kernel cannot spare the memory for the ring; choose a smaller buffer in [ring]");
	else
		kt_say("%s", kutrace_error());
	daemon->failures[KT_FAILED_RING]++;
	daemon->ring.retry_ns = daemon->now_ns + RETRY_NS;
	return false;
}

static bool find_ring(struct kt_daemon *daemon)
{
	const uint32_t ours_and_slept = KT_SESSION_DAEMON | KT_SESSION_SUSPENDED;
	const struct kt_status *status = &daemon->session->status;
	const char *obstacle = status->state == KT_SESSION_STOPPED ? stopped : no_ring;
	struct kt_ring *ring = &daemon->ring;

	if (status->state == KT_SESSION_IDLE)
		return daemon->now_ns < ring->retry_ns || start(daemon);
	if (is_running_ring(status)) {
		follow(daemon, status->flags & KT_SESSION_DAEMON ?
				       "took over an earlier daemon's ring" :
				       "joined a user's ring");
	} else if ((status->flags & ours_and_slept) == ours_and_slept) {
		kt_say("the machine has slept");
		discard(daemon->session);
	} else {
		if (ring->said != obstacle)
			kt_say("%s", obstacle);
		ring->said = obstacle;
		ring->retry_ns = daemon->now_ns + COURTESY_NS;
	}
	return true;
}

static bool is_needed_by_snapshot(const struct kt_daemon *daemon)
{
	for (int i = 0; i < KT_SAVERS; i++)
		if (daemon->savers[i].child.pid && !daemon->savers[i].child.is_stuck)
			return true;
	return daemon->pending.name[0];
}

bool kt_ring_poll(struct kt_daemon *daemon)
{
	const struct kt_status *status = &daemon->session->status;
	struct kt_ring *ring = &daemon->ring;
	bool good = true;

	if (ring->is_outdated && !is_needed_by_snapshot(daemon))
		kt_ring_end(daemon);
	if (kt_session_refresh(daemon->session))
		return false;
	if (ring->id && (status->session != ring->id || !is_running_ring(status))) {
		kt_say("the ring was stopped");
		ring->id = 0;
		ring->retry_ns = daemon->now_ns + COURTESY_NS;
	}
	if (!ring->id && !daemon->is_ending)
		good = find_ring(daemon);
	if (ring->id)
		take_status(ring, *status);
	return good;
}

void kt_ring_reconfigure(struct kt_daemon *daemon, const struct kt_start *old)
{
	const struct kt_start *new = &daemon->config.ring;
	struct kt_ring *ring = &daemon->ring;

	ring->retry_ns = 0;
	if (!ring->id)
		return;
	choose_classes(daemon);
	if (ring->seen.flags & KT_SESSION_DAEMON)
		ring->is_outdated |= !is_same_size(new, old);
}

void kt_ring_end(struct kt_daemon *daemon)
{
	const struct kt_status *status = &daemon->session->status;

	if (!kt_session_refresh(daemon->session) && is_running_ring(status) &&
	    (status->flags & KT_SESSION_DAEMON))
		discard(daemon->session);
	daemon->ring.id = 0;
	daemon->ring.is_outdated = false;
}
