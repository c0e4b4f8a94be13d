// SPDX-License-Identifier: BSD-3-Clause
/*
 * Following every thread would cost several times what the rest does. So only a key slice
 * lists the threads, from the module's table and the few events since that was taken.
 */
#include "control/collect/stream.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <unistd.h>

#include "base/array.h"
#include "base/message.h"
#include "control/collect/quota.h"
#include "control/lib/opening.h"
#include "format/state.h"
#include "symbols/namer.h"

#define MIB (1ULL << 20)
#define DEFAULT_ROTATE_BYTES (256 * MIB)
#define DEFAULT_ROTATE_NS (3600 * KT_SECOND)
#define DEFAULT_QUOTA_BYTES (4096 * MIB)
#define KEPT_HEAP_BYTES (256 * MIB)
#define LEAST_FILES_IN_QUOTA 4

/* A round of copying is due after this long, or once this share of the ring is new. */
#define ROUND_NS KT_SECOND
#define RING_SHARE 8

/* A cut decodes a block of each CPU, and a key slice does more. These keep that a small part. */
#define SLICE_BYTES(cpus) kt_later(4 * MIB, (cpus) * (MIB / 2))
#define SLICES_PER_KEY 4
#define BYTES_PER_THREAD_BYTE 32
#define KEY_NS (60 * KT_SECOND)

struct kt_streamer {
	struct kutrace_session *session;
	struct kt_stream_plan plan;
	uint64_t id; /* of the trace */
	struct kt_cutter cutter;
	struct kt_reel reel;
	char path[PATH_MAX];
	uint64_t round_ns; /* these two are as of the latest round */
	uint64_t round_blocks;
	struct kt_status opening; /* for the head of the next file, or of the open one */

	bool in_gap; /* what follows the cursor cannot be written until a key slice */
	struct kt_thread_record *threads; /* at the cursor, for the next slice; or NULL */
	uint32_t thread_count;
	uint64_t key_ns;
	uint64_t bytes_since_key;

	uint64_t accounted_events; /* those of the session that are written, or counted as lost */
	uint64_t unreported_events; /* lost, and in no slice's count yet */
	struct kt_losses reported; /* of the module's own losses */
	uint64_t others_bytes; /* that the folder's earlier files take */
	int write_error; /* the latest that was said */
	bool ended;
};

static const struct kt_status *now(const struct kt_streamer *s)
{
	return &s->session->status;
}

/* A file is worth trying again: room may be made. */
static void note_write(struct kt_streamer *s, int err)
{
	if (err && err != s->write_error)
		kt_say("cannot write %s: %s; events are counted as lost until that works again",
		       s->path, strerror(-err));
	else if (!err && s->write_error)
		kt_say("writing to %s again", s->path);
	s->write_error = err;
	s->ended |= err && s->reel.writer.err;
}

static void trim(struct kt_streamer *s)
{
	uint64_t own = s->reel.slices ? s->reel.writer.offset : 0;
	uint64_t total =
		kt_trim_folder(s->plan.folder, KT_STREAM_PREFIX, s->plan.quota_bytes, s->path);

	s->others_bytes = total > own ? total - own : 0;
}

static int open_file(struct kt_streamer *s)
{
	int64_t wall_ns = s->opening.stop.wall_ns;
	bool fits = true;

	if (s->plan.file)
		fits = snprintf(s->path, sizeof(s->path), "%s", s->plan.file) < PATH_MAX;
	/* The wall clock may have gone back to where a file has its name from. */
	for (bool taken = !s->plan.file; taken; wall_ns += KT_MS) {
		fits = kt_timed_path(s->path, s->plan.folder, KT_STREAM_PREFIX, wall_ns, ".trace");
		taken = fits && !access(s->path, F_OK);
	}
	if (s->plan.leader)
		return kt_reel_adopt(&s->reel, s->plan.leader, &s->opening, s->plan.encoder);
	return fits ? kt_reel_open(&s->reel, s->path, &s->opening, s->plan.encoder) : -ENAMETOOLONG;
}

static int close_file(struct kt_streamer *s)
{
	int err = kt_reel_close(&s->reel);

	if (err)
		kt_say("cannot end %s: %s; it reads as cut, with all its slices", s->path,
		       strerror(-err));
	return err;
}

/* A stream that may run for ever reads no binaries for its samples alone. Its readers can. */
static struct kt_namer *namer_of(const struct kt_streamer *s)
{
	bool is_brief = s->plan.file && !s->plan.leader;

	return is_brief || now(s)->flags & KT_SESSION_STACKS ? kt_namer() : NULL;
}

static int write_slice(struct kt_streamer *s, uint64_t begin, uint64_t events)
{
	const struct kt_losses *lost = &now(s)->lost;
	struct kt_slice_chunk slice = {
		.begin = begin,
		.end = s->cutter.ticks,
		.threads = s->threads ? s->thread_count : 0,
		.lost = { s->unreported_events + lost->full - s->reported.full,
			  lost->nmi - s->reported.nmi, lost->marks - s->reported.marks },
	};
	int err = s->reel.out.stream ? 0 : open_file(s);
	uint64_t offset = s->reel.slices ? s->reel.writer.offset : 0;

	err = err ?: kt_reel_add(&s->reel, s->session, slice, s->threads, &s->cutter, namer_of(s));
	if (err)
		return err;
	s->reported = *lost;
	s->unreported_events = 0;
	s->accounted_events += events;
	s->plan.totals->events += events;
	s->plan.totals->bytes += s->reel.writer.offset - offset;
	s->plan.totals->files += s->reel.slices == 1;
	if (s->plan.folder &&
	    (s->reel.slices == 1 || s->others_bytes + s->reel.writer.offset > s->plan.quota_bytes))
		trim(s);
	return 0;
}

/* Blocks fill about evenly, so equal times make about equal slices. */
static int write_round(struct kt_streamer *s, const struct kt_blocks *blocks)
{
	uint64_t bytes = 0, end = now(s)->end_ticks;

	for (size_t i = 0; i < blocks->count; i++)
		if (blocks->places[i].header.begin >= s->cutter.ticks)
			bytes += kt_block_bytes(&blocks->places[i].header);
	s->bytes_since_key += bytes;
	for (uint64_t left = bytes / SLICE_BYTES(s->cutter.cpus) + 1; left && !s->in_gap; left--) {
		uint64_t begin = s->cutter.ticks;
		int err;

		if (!kt_cutter_cut(&s->cutter, blocks, begin + (end - begin) / left))
			return -ENOMEM;
		err = write_slice(s, begin, kt_cutter_events(&s->cutter) - s->accounted_events);
		if (err == -ESTALE)
			return err;
		note_write(s, err);
		s->in_gap = err;
		free(s->threads);
		s->threads = NULL;
	}
	return 0;
}

static int skip_gap(struct kt_streamer *s, const struct kt_blocks *blocks)
{
	bool is_start = !s->cutter.ticks;
	uint64_t lost;

	if (!kt_cutter_cut(&s->cutter, blocks, now(s)->end_ticks))
		return -ENOMEM;
	lost = kt_cutter_events(&s->cutter) - s->accounted_events;
	s->accounted_events += lost;
	s->unreported_events += is_start ? 0 : lost;
	s->plan.totals->lost += is_start ? 0 : lost;
	return 0;
}

static int list_threads(struct kt_streamer *s, const struct kt_blocks *blocks, uint64_t whole_ticks)
{
	struct kt_window window = { *now(s), *blocks, .tasks = KT_TABLE_TASKS_AT_SYNC };
	struct kt_machine *m = NULL;
	struct kt_dump dump;
	int err;

	window.status.flags |= KT_SESSION_WRAPPED;
	window.status.begin_ticks = kt_later(now(s)->listed_ticks, whole_ticks);
	err = kt_dump_open(&dump, &window);
	if (!err)
		m = kt_open_window(&dump, now(s)->end_ticks, now(s)->classes_ever_off);
	free(s->threads);
	s->threads = m ? kt_state_save(m, &s->thread_count) : NULL;
	err = err ?: dump.err;
	kt_machine_free(m);
	kt_dump_close(&dump);
	s->key_ns = now(s)->stop.monotonic_ns;
	s->bytes_since_key = 0;
	s->in_gap = !s->threads;
	return err ?: s->threads ? 0 : -ENOMEM;
}

/* A file's head gives its CPUs, and the classes that are off as it begins. */
static bool has_outgrown_basis(const struct kt_streamer *s)
{
	return now(s)->cpus > s->opening.cpus || now(s)->classes_ticks != s->opening.classes_ticks;
}

static bool is_time_to_rotate(const struct kt_streamer *s)
{
	return s->plan.folder && s->reel.slices &&
	       (s->reel.writer.offset >= s->plan.rotate_bytes ||
		now(s)->stop.monotonic_ns - s->opening.stop.monotonic_ns >= s->plan.rotate_ns);
}

static bool wants_key(const struct kt_streamer *s)
{
	uint64_t thread_bytes = s->thread_count * sizeof(*s->threads);

	return s->in_gap || now(s)->begin_ticks > s->cutter.ticks ||
	       now(s)->stop.monotonic_ns - s->key_ns >= KEY_NS ||
	       s->bytes_since_key >= kt_later(SLICES_PER_KEY * SLICE_BYTES(s->cutter.cpus),
					      BYTES_PER_THREAD_BYTE * thread_bytes);
}

/* NTP keeps changing the clock's rate, so it is measured over the previous file alone. */
static void plan_file(struct kt_streamer *s)
{
	struct kt_clocks since = s->reel.slices ? s->opening.stop : now(s)->start;

	close_file(s);
	s->opening = *now(s);
	s->opening.start = since;
	s->opening.begin_ticks = s->opening.end_ticks;
	s->opening.flags |= KT_SESSION_EXCERPT;
}

static int copy_round(struct kt_streamer *s, bool is_key, bool rotates)
{
	struct kt_blocks blocks = { .fd = s->session->fd, .session = s->id };
	uint64_t from = s->in_gap ? now(s)->listed_ticks : s->cutter.ticks, whole;
	int err = kt_blocks_copy(&blocks, from, &whole);

	s->in_gap |= whole > s->cutter.ticks;
	if (!err && !s->in_gap)
		err = write_round(s, &blocks);
	if (!err && whole <= now(s)->end_ticks) {
		if (rotates || !s->cutter.ticks)
			plan_file(s);
		err = kt_cutter_set_cpus(&s->cutter, s->opening.cpus) ? 0 : -ENOMEM;
		if (!err && s->in_gap)
			err = skip_gap(s, &blocks);
		if (!err && is_key)
			err = list_threads(s, &blocks, whole);
	}
	kt_blocks_free(&blocks);
	return err;
}

static void end(struct kt_streamer *s, int err)
{
	if (err == -ENOMEM)
		kt_say("out of memory, which ends the stream");
	else if (err == -ENOSPC)
		kt_say("the trace's buffer filled up, which ends the stream; only a ring goes on for ever");
	else if (err == -ESTALE)
		kt_say("the trace was stopped, which ends the stream");
	else
		kt_say("cannot read the trace, which ends the stream: %s", strerror(-err));
	s->ended = true;
}

/* A trace that has stopped can still be read, until it is discarded. */
static void do_round(struct kt_streamer *s, bool is_last)
{
	bool running = now(s)->state == KT_SESSION_RUNNING;
	bool rotates = running && !is_last && s->plan.folder &&
		       (is_time_to_rotate(s) || has_outgrown_basis(s));
	bool is_key = running && (rotates || s->in_gap || (!is_last && wants_key(s)));
	int err = running ? kt_session_sync(s->session, is_key ? KT_SYNC_TASKS : 0) : 0;

	if (!err && now(s)->end_ticks > s->cutter.ticks)
		err = copy_round(s, is_key, rotates);
	s->round_ns = now(s)->stop.monotonic_ns;
	s->round_blocks = now(s)->opened_blocks;
	if (!err && (now(s)->flags & KT_SESSION_FILLED))
		err = -ENOSPC;
	if (err || !running)
		end(s, err ?: -ESTALE);
}

static bool refresh(struct kt_streamer *s)
{
	int err = s->ended ? 0 : kt_session_refresh(s->session);

	if (!s->ended && (err || now(s)->session != s->id))
		end(s, err ?: -ESTALE);
	return !s->ended;
}

static bool is_round_due(const struct kt_streamer *s)
{
	if (now(s)->state != KT_SESSION_RUNNING ||
	    now(s)->stop.monotonic_ns - s->round_ns >= ROUND_NS)
		return true;
	return !s->write_error &&
	       (s->in_gap || now(s)->opened_blocks - s->round_blocks > now(s)->blocks / RING_SHARE);
}

bool kt_streamer_step(struct kt_streamer *s)
{
	if (refresh(s) && is_round_due(s))
		do_round(s, false);
	return !s->ended;
}

bool kt_streamer_catch_up(struct kt_streamer *s)
{
	if (refresh(s))
		do_round(s, false);
	return !s->ended;
}

struct kt_reel *kt_streamer_reel(struct kt_streamer *s)
{
	return &s->reel;
}

void kt_streamer_free(struct kt_streamer *s)
{
	if (!s)
		return;
	kt_reel_close(&s->reel);
	kt_cutter_free(&s->cutter);
	free(s->threads);
	free(s);
}

/* A gap at the very end takes one more slice to be counted in. */
bool kt_streamer_finish(struct kt_streamer *s)
{
	bool whole;

	for (int tries = 3; tries && refresh(s); tries--) {
		do_round(s, true);
		if (!s->in_gap && !s->unreported_events)
			break;
	}
	whole = !s->ended && !s->write_error;
	whole &= !close_file(s);
	if (s->plan.folder)
		trim(s);
	kt_streamer_free(s);
	return whole;
}

static bool settle_plan(struct kt_stream_plan *plan)
{
	plan->quota_bytes = plan->quota_bytes ?: DEFAULT_QUOTA_BYTES;
	plan->rotate_ns = plan->rotate_ns ?: DEFAULT_ROTATE_NS;
	plan->rotate_bytes = plan->rotate_bytes ?: DEFAULT_ROTATE_BYTES;
	if (plan->rotate_bytes > plan->quota_bytes / LEAST_FILES_IN_QUOTA)
		plan->rotate_bytes = plan->quota_bytes / LEAST_FILES_IN_QUOTA;
	return !plan->folder || !mkdir(plan->folder, 0700) || errno == EEXIST;
}

struct kt_streamer *kt_streamer_start(struct kutrace_session *session,
				      const struct kt_stream_plan *plan)
{
	struct kt_streamer *s;
	int err;

	if (kt_session_attach(session)) {
		kt_say("%s", kutrace_error());
		return NULL;
	}
	s = malloc(sizeof(*s));
	if (!s) {
		kt_say("out of memory");
		return NULL;
	}
	*s = (struct kt_streamer){ session, *plan, session->status.session, .in_gap = true,
				   .reported = session->status.lost };
	/* Each round would otherwise fault in its copies afresh, and be traced doing so. */
	mallopt(M_TRIM_THRESHOLD, KEPT_HEAP_BYTES);
	while (!s->cutter.ticks && !s->ended)
		do_round(s, false);
	err = s->ended ? 0 : settle_plan(&s->plan) ? open_file(s) : -errno;
	if (err)
		kt_say_cannot_write(plan->file ?: plan->folder, err);
	if (!err && !s->ended)
		return s;
	kt_streamer_free(s);
	return NULL;
}
