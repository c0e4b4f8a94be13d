// SPDX-License-Identifier: BSD-3-Clause
#include "gpu-shim/watchdog.h"

#include <stdio.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"
#include "control/lib/mark_device.h"
#include "gpu-shim/output.h"
#include "gpu-shim/pending.h"
#include "gpu-shim/settings.h"

/* Time for the poller to catch up, once it has been asked to, or the process was stopped. */
#define GRACE_NS (250 * KT_MS)

/* A hang is recorded again and again, so that a ring has it too. */
#define REPEAT_NS (250 * KT_MS)

static _Atomic bool wants_news;

bool kt_watchdog_wants_news(void)
{
	return atomic_exchange(&wants_news, false);
}

/* With the poller stuck in the driver, work that has finished looks no different. */
static bool is_blind(void)
{
	return kt_shim_unanswered_ns() > kt_settings.timeout_ns / 2;
}

static uint32_t id_of(const struct kt_shim_name *name)
{
	return name ? name->id : 0;
}

static void suspect_one(struct kt_gpu_hang_record *hang, const struct kt_gpu_head *work,
			const union kt_gpu_detail *detail)
{
	hang->suspects = 1;
	hang->head.name = work->name;
	hang->last_suspect = work->name;
	if (work->kind == KT_GPU_KERNEL)
		memcpy(hang->grid, detail->grid, sizeof(hang->grid));
}

static void suspect_untimed(struct kt_gpu_hang_record *hang, const struct kt_untimed *untimed)
{
	hang->suspects = untimed->count;
	hang->head.name = id_of(untimed->first);
	hang->last_suspect = id_of(untimed->last);
}

static void suspect_pending(struct kt_gpu_hang_record *hang, const struct kt_pending *pending)
{
	hang->since_ns = pending->enter_ns;
	if (!pending->started && pending->earlier.count) {
		suspect_untimed(hang, &pending->earlier);
		if (pending->after)
			return;
		/* CUPTI does not say how far the stream has come. */
		hang->suspects++;
		hang->last_suspect = pending->run.head.name;
		return;
	}
	suspect_one(hang, &pending->run.head, &pending->run.detail);
	if (!pending->started && pending->after && !is_blind())
		hang->head.flags = KT_GPU_HANG_NOT_STARTED;
}

/* With no event to ask, the sign of a hang is a thread that stays in a call. */
static void suspect_by_caller(struct kt_gpu_hang_record *hang, const struct kt_shim_stream *stream)
{
	struct kt_gpu_call_record call;

	kt_for_each_thread(thread) {
		if (!kt_thread_open_call(thread, &call) ||
		    (call.stream != KT_GPU_NO_STREAM && call.stream != stream->id) ||
		    (call.device != KT_GPU_NO_DEVICE && call.device != stream->device) ||
		    (hang->suspects && hang->since_ns < call.enter_ns))
			continue;
		if (stream->untimed.count)
			suspect_untimed(hang, &stream->untimed);
		else if (call.head.kind < KT_GPU_WORK_KINDS && call.stream == stream->id)
			suspect_one(hang, &call.head, &call.detail);
		else
			continue;
		hang->since_ns = call.enter_ns;
	}
}

static const struct kt_pending *first_unfinished(const struct kt_shim_stream *stream)
{
	const struct kt_pending *pending = stream->pending;

	while (pending && pending->finished)
		pending = pending->next;
	return pending;
}

/* What the stream is waiting for, and since when. It has no suspects if it is not waiting. */
static struct kt_gpu_hang_record examine(const struct kt_shim_stream *stream, uint64_t now)
{
	struct kt_gpu_hang_record hang = {
		.head = KT_GPU_HEAD(KT_GPU_HANG, hang),
		.noticed_ns = now,
		.stream = stream->id,
		.device = stream->device,
		.last_finished = id_of(stream->last_finished),
	};
	const struct kt_pending *pending = first_unfinished(stream);

	if (pending)
		suspect_pending(&hang, pending);
	else if (!stream->gone)
		suspect_by_caller(&hang, stream);
	if (hang.since_ns < stream->progress_ns)
		hang.since_ns = stream->progress_ns;
	return hang;
}

static void put_name(FILE *out, const char *before, uint32_t id)
{
	char *text = id ? kt_name_demangled(kt_names[id]) : NULL;

	fprintf(out, "%s%s", before, text ?: "none");
	free(text);
}

static void put_suspects(FILE *out, const struct kt_gpu_hang_record *hang)
{
	if (hang->suspects > 1) {
		fprintf(out, " in one of %u launches", hang->suspects);
		put_name(out, ", from ", hang->head.name);
		put_name(out, " to ", hang->last_suspect);
		return;
	}
	put_name(out, hang->head.flags & KT_GPU_HANG_NOT_STARTED ? ", waiting to start " : " in ",
		 hang->head.name);
	if (hang->grid[0])
		fprintf(out, " (grid %u,%u,%u)", hang->grid[0], hang->grid[1], hang->grid[2]);
}

/* Wherever our markers go, the kernel's ring can show what the host was doing. */
static void alert_daemon(const char *text, size_t bytes)
{
	struct kt_mark mark = { (uintptr_t)text,
				bytes < KT_MARK_MAX_BYTES ? bytes : KT_MARK_MAX_BYTES };

	if (!kt_mark_connect())
		kt_mark_ioctl(KT_IOC_GPU_HANG, &mark);
}

static void say(const struct kt_gpu_hang_record *hang, bool is_over)
{
	char *text = NULL;
	size_t bytes;
	FILE *out = open_memstream(&text, &bytes);

	if (!out)
		return;
	fputs(is_over ? "moving again: " : "suspected hang: ", out);
	if (kt_settings.rank == KT_GPU_NO_RANK)
		fputs("no rank", out);
	else
		fprintf(out, "rank %d", kt_settings.rank);
	fprintf(out, ", pid %d, device %u, stream %u", getpid(), hang->device, hang->stream);
	if (!is_over) {
		fprintf(out, ": no progress seen for %s",
			KT_DURATION(hang->noticed_ns - hang->since_ns));
		put_suspects(out, hang);
		put_name(out, "; last finished: ", hang->last_finished);
		if (is_blind())
			fputs("; the driver does not answer, so the stream may be further on", out);
	}
	if (!fclose(out)) {
		kt_shim_say("%s", text);
		if (!is_over)
			alert_daemon(text, bytes);
	}
	free(text);
}

static bool is_older(const struct kt_gpu_hang_record *hang, uint64_t age_ns)
{
	return hang->suspects && hang->noticed_ns >= hang->since_ns + age_ns;
}

/* A ring may have forgotten the collective that the stream is stuck in. It has no words if none. */
static struct kt_collective_record stuck_collective(const struct kt_shim_stream *stream,
						    uint64_t now)
{
	const struct kt_pending *pending = first_unfinished(stream);
	struct kt_collective_record record = { 0 };

	if (pending && pending->collective.head.words) {
		record = pending->collective;
		record.head.flags |= KT_COLLECTIVE_UNFINISHED;
		record.return_ns = now;
	}
	return record;
}

/* Returns whether the stream is waiting for anything. */
static bool watch(struct kt_shim_stream *stream, uint64_t now, bool may_judge)
{
	uint64_t patience_ns = kt_settings.timeout_ns + (kt_shim_uses_cupti() ? GRACE_NS : 0);
	struct kt_collective_record collective;
	struct kt_gpu_hang_record hang;
	bool stuck, was_stuck, due;

	pthread_mutex_lock(&kt_lock);
	hang = examine(stream, now);
	collective = stuck_collective(stream, now);
	was_stuck = stream->reported_ns;
	stuck = kt_settings.timeout_ns && (may_judge || was_stuck) && is_older(&hang, patience_ns);
	due = stuck && now >= stream->reported_ns + REPEAT_NS;
	if (due || !stuck)
		stream->reported_ns = stuck ? now : 0;
	pthread_mutex_unlock(&kt_lock);

	if (kt_settings.timeout_ns && !stuck && is_older(&hang, kt_settings.timeout_ns))
		wants_news = true;
	if (due)
		kt_output_record(&hang.head);
	if (due && collective.head.words)
		kt_output_record(&collective.head);
	if (stuck != was_stuck)
		say(&hang, was_stuck);
	return hang.suspects || stream->pending;
}

bool kt_watchdog_check(void)
{
	static uint64_t checked_ns, awake_since_ns;
	uint64_t now = kt_now();
	bool busy = false;

	if (now > checked_ns + GRACE_NS)
		awake_since_ns = now;
	checked_ns = now;
	kt_for_each_stream(stream)
		busy |= watch(stream, now, now >= awake_since_ns + GRACE_NS / 4);
	return busy;
}
