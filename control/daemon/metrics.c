// SPDX-License-Identifier: BSD-3-Clause
#include "control/daemon/metrics.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <signal.h>
#include <string.h>

#include "base/message.h"
#include "base/outfile.h"

static const char *const suppressions[KT_SUPPRESSIONS] = {
	[KT_JOINED] = "joined",
	[KT_IN_COOLDOWN] = "cooldown",
	[KT_OWN_WORK] = "own_work",
	[KT_NO_TRACE] = "no_trace",
};

static const char *const failures[KT_FAILURES] = {
	[KT_FAILED_RING] = "ring",	   [KT_FAILED_TRIGGER] = "trigger",
	[KT_FAILED_SNAPSHOT] = "snapshot", [KT_FAILED_PAGE] = "page",
	[KT_FAILED_STREAM] = "stream",	   [KT_FAILED_METRICS] = "metrics",
	[KT_FAILED_RELOAD] = "reload",	   [KT_FAILED_STUCK] = "stuck",
};

struct family {
	FILE *out;
	const char *name;
};

static struct family begin(FILE *out, const char *name, const char *help)
{
	fprintf(out, "# HELP kutrace_%s %s\n# TYPE kutrace_%s %s\n", name, help, name,
		strstr(name, "_total") ? "counter" : "gauge");
	return (struct family){ out, name };
}

static void put(struct family family, uint64_t value)
{
	fprintf(family.out, "kutrace_%s %" PRIu64 "\n", family.name, value);
}

static void put_seconds(struct family family, uint64_t ns)
{
	fprintf(family.out, "kutrace_%s %.3f\n", family.name, (double)ns / KT_SECOND);
}

static void put_by(struct family family, const char *label, const char *text, uint64_t value)
{
	fprintf(family.out, "kutrace_%s{%s=\"%s\"} %" PRIu64 "\n", family.name, label, text, value);
}

static void put_ring(FILE *out, const struct kt_ring *ring)
{
	const struct kt_status *status = ring->id ? &ring->seen : &(struct kt_status){ 0 };
	struct family lost;

	put_seconds(begin(out, "report_timestamp_seconds", "When this file was written."),
		    kt_read_clock(CLOCK_REALTIME));
	put(begin(out, "recording", "Whether the daemon has a running ring."), !!ring->id);
	put(begin(out, "events_total", "Events written to the ring."), ring->events);
	lost = begin(out, "lost_events_total", "Events that did not get into the ring.");
	put_by(lost, "cause", "full", ring->lost.full);
	put_by(lost, "cause", "nmi", ring->lost.nmi);
	put_by(lost, "cause", "mark_rate", ring->lost.marks);
	put_seconds(begin(out, "history_seconds", "How far back the ring reaches."),
		    kt_status_history_ns(status));
	put(begin(out, "buffer_bytes", "The ring's size."), status->blocks * KT_BLOCK_BYTES);
	put(begin(out, "buffer_used_bytes", "How much of it holds events."),
	    status->used_blocks * KT_BLOCK_BYTES);
}

static void put_triggers(FILE *out, struct kt_daemon *daemon)
{
	struct family family = begin(out, "trigger_armed", "Whether a trigger can fire.");

	kt_for_each_trigger(each, daemon)
		put_by(family, "trigger", each->config->name, !each->error);
	family = begin(out, "trigger_hits_total", "Times that a trigger's condition was met.");
	kt_for_each_trigger(each, daemon)
		put_by(family, "trigger", each->config->name, each->record.hits);
	family = begin(out, "snapshots_total", "Snapshots saved.");
	kt_for_each_trigger(each, daemon)
		put_by(family, "trigger", each->config->name, each->record.snapshots);
	family = begin(out, "trigger_suppressed_total", "Hits with no snapshot of their own.");
	kt_for_each_trigger(each, daemon)
		for (int i = 0; i < KT_SUPPRESSIONS; i++)
			fprintf(out, "kutrace_%s{trigger=\"%s\",reason=\"%s\"} %" PRIu64 "\n",
				family.name, each->config->name, suppressions[i],
				each->record.suppressed[i]);
}

static void put_stream(FILE *out, const struct kt_stream_totals *totals)
{
	put(begin(out, "stream_events_total", "Events streamed to disk."), totals->events);
	put(begin(out, "stream_lost_events_total", "Events in the stream's gaps."), totals->lost);
	put(begin(out, "stream_bytes_total", "Bytes streamed to disk."), totals->bytes);
	put(begin(out, "stream_files_total", "Files that the stream has begun."), totals->files);
}

static void put_all(FILE *out, struct kt_daemon *daemon)
{
	struct family family;

	put_ring(out, &daemon->ring);
	put_triggers(out, daemon);
	put_stream(out, &daemon->stream_news->totals);
	family = begin(out, "failures_total", "Failures, which the log explains.");
	for (int i = 0; i < KT_FAILURES; i++)
		put_by(family, "what", failures[i], daemon->failures[i]);
}

static int report(struct kt_daemon *daemon)
{
	const char *path = daemon->config.metrics.file;
	char copy[sizeof(daemon->config.metrics.file)];
	struct kt_outfile out;
	int err;

	kt_make_folder(dirname(memcpy(copy, path, sizeof(copy))), 0755);
	err = kt_outfile_open(&out, path);
	if (!err) {
		/* The exporter is another user, and the counts tell nothing of any process. */
		if (out.path)
			fchmod(fileno(out.stream), 0644);
		put_all(out.stream, daemon);
		err = kt_outfile_commit(&out);
	}
	if (err && !daemon->report_failed)
		kt_say("cannot write %s: %s; make room, or change file in [metrics]", path,
		       strerror(-err));
	return err ? KT_EXIT_FAILED : KT_EXIT_DONE;
}

bool kt_metrics_poll(struct kt_daemon *daemon)
{
	struct kt_child *child = &daemon->reporter;
	int status;

	if (kt_child_reap(daemon, child, &status)) {
		daemon->report_failed = status;
		daemon->failures[KT_FAILED_METRICS] += daemon->report_failed;
	}
	if (!child->pid && daemon->config.metrics.file[0] && daemon->now_ns >= daemon->report_ns) {
		daemon->report_ns = daemon->now_ns + daemon->config.metrics.period_ns;
		if (!kt_child_start(daemon, child, "writing the metrics", report, SIGKILL))
			daemon->failures[KT_FAILED_METRICS]++;
	}
	return child->pid;
}
