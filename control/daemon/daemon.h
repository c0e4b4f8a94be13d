/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The daemon is one thread that polls the module, and never touches a disk: children do that.
 * Its state is of fixed size. Times are CLOCK_MONOTONIC.
 */
#ifndef KT_DAEMON_DAEMON_H
#define KT_DAEMON_DAEMON_H

#include "base/clock.h"
#include "control/collect/stream.h"
#include "control/daemon/child.h"
#include "control/daemon/config.h"

/* Each holds a copy of the ring. The second lets a trace be saved while a page is being made. */
#define KT_SAVERS 2

/* Why a hit led to no snapshot of its own. */
enum kt_suppression {
	KT_JOINED,
	KT_IN_COOLDOWN,
	KT_OWN_WORK,
	KT_NO_TRACE,
	KT_SUPPRESSIONS,
};

enum kt_failure {
	KT_FAILED_RING,
	KT_FAILED_TRIGGER,
	KT_FAILED_SNAPSHOT,
	KT_FAILED_PAGE,
	KT_FAILED_STREAM,
	KT_FAILED_METRICS,
	KT_FAILED_RELOAD,
	KT_FAILED_STUCK,
	KT_FAILURES,
};

/* What a trigger keeps across a reload, if its name stays. */
struct kt_trigger_record {
	uint64_t fired_ns; /* or 0 */
	bool said_cooldown;
	uint64_t hits;
	uint64_t snapshots;
	uint64_t suppressed[KT_SUPPRESSIONS];
};

struct kt_trigger {
	const struct kt_trigger_config *config;
	struct kt_trigger_record record;
	uint64_t cgroup; /* its id, or 0 */
	int pressure_fd; /* or -1 */
	int error; /* the errno that keeps it from being armed, or 0 */
};

struct kt_ring {
	uint64_t id; /* of the ring that we follow, or 0 */
	struct kt_status seen; /* its latest status */
	uint64_t earlier_opened_blocks; /* as of the poll before that */
	uint64_t retry_ns;
	bool is_outdated; /* its size is not the configuration's */
	struct kt_start proven; /* our latest start that worked; its flags are 0 if none has */
	const char *said; /* why we have none */
	uint64_t events; /* these two are summed over all rings */
	struct kt_losses lost;
};

struct kt_pending {
	char name[KT_TRIGGER_NAME_BYTES]; /* of its trigger; empty if none is pending */
	struct kt_trigger_chunk chunk;
	uint64_t ring;
	uint64_t opened_blocks; /* just before the hit */
	uint64_t begin_ns; /* the earliest of any hit in it */
	uint64_t due_ns;
};

struct kt_saver {
	struct kt_child child;
	char name[KT_TRIGGER_NAME_BYTES];
};

/* The streaming child writes this. */
struct kt_stream_news {
	struct kt_stream_totals totals;
	uint64_t alive_ns;
};

struct kt_daemon {
	struct kt_config config;
	struct kutrace_session *session;
	uint64_t now_ns;
	bool is_ending;
	struct kt_ring ring;
	struct kt_trigger triggers[KT_MAX_TRIGGERS];
	uint64_t lookup_ns; /* when cgroups are next looked up */
	struct kt_pending pending;
	struct kt_saver savers[KT_SAVERS];
	uint64_t worked_ns; /* when we last finished something heavy */
	struct kt_child streamer;
	struct kt_stream_news *stream_news;
	uint64_t stream_retry_ns;
	struct kt_child reporter;
	uint64_t report_ns; /* when metrics are next due */
	bool report_failed;
	uint64_t failures[KT_FAILURES];
};

#define kt_for_each_trigger(each, daemon)                     \
	for (struct kt_trigger * (each) = (daemon)->triggers; \
	     (each) < (daemon)->triggers + (daemon)->config.trigger_count; (each)++)

#endif
