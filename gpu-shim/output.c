// SPDX-License-Identifier: BSD-3-Clause
/*
 * The kernel's buffer may be a ring, which keeps only the latest packets. So every use of a
 * name is followed by the name again: at once while there are few, and in turn otherwise.
 */
#include "gpu-shim/output.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "control/lib/mark_device.h"
#include "control/lib/sink.h"
#include "gpu-shim/settings.h"

#define REPEAT_BYTES_PER_FLUSH 4096
#define LONG_CALL_NS (5 * KT_MS)
#define ANNOUNCE_PERIOD_NS (100 * KT_MS)

static struct output {
	pthread_mutex_t lock;
	struct kt_sink_of_packets sink;
	uint32_t audience; /* whoever has the names whose sent_to is this */
	struct kt_shim_name *first_owed;
	struct kt_shim_name **last_owed;
	uint32_t devices_sent_to[KT_MAX_DEVICES];
	bool has_news;
} output;

static _Atomic uint64_t losses[KT_GPU_LOSSES];

static void open_sink(void)
{
	int err;

	output.sink.on_loss = kt_output_loss;
	err = kt_sink_open(&output.sink, kt_settings.folder, kt_settings.rank,
			   kt_settings.local_rank);
	if (err)
		kt_shim_say(
			"cannot write GPU markers in %s: %s; this process is not traced, so set %s to a folder that it can write to",
			kt_settings.folder, strerror(err), KT_GPU_DIR_VARIABLE);
	else if (!kt_settings.folder && kt_settings.verbose && kt_mark_connect())
		kt_shim_say(
			"cannot open %s, so markers go nowhere; use 'kutrace record --gpu', or set %s",
			KT_MARK_DEVICE, KT_GPU_DIR_VARIABLE);
}

static void report_losses(const struct kt_sink_of_packets *sink)
{
	if (sink->lost_markers)
		kt_shim_say("%s GPU markers were lost, writing to %s: %s; %s",
			    KT_COUNT(sink->lost_markers), kt_sink_name(sink),
			    strerror(sink->first_error), kt_sink_remedy(sink));
}

void kt_output_start(void)
{
	for (size_t i = 0; i < KT_GPU_LOSSES; i++)
		losses[i] = 0;
	output = (struct output){ PTHREAD_MUTEX_INITIALIZER, .last_owed = &output.first_owed };
	open_sink();
	/* From now on a reader knows of this process, however soon it is killed. */
	kt_output_record(&(struct kt_gpu_loss_record){
		.head = KT_GPU_HEAD(KT_GPU_LOSS, struct kt_gpu_loss_record) }
				  .head);
	kt_output_flush(false);
}

const volatile uint32_t *kt_output_gate(void)
{
	return kt_sink_gate(&output.sink);
}

static size_t send_name(struct kt_shim_name *name)
{
	size_t bytes = strlen(name->text);

	name->sent_to = output.audience;
	kt_packet_add_name(&output.sink.builder, name->id, name->text, bytes);
	return bytes;
}

static __attribute__((noinline)) void introduce(struct kt_shim_name *name)
{
	if (name->sent_to != output.audience)
		send_name(name);
	name->owed = true;
	name->next_owed = NULL;
	*output.last_owed = name;
	output.last_owed = &name->next_owed;
}

static inline void mention(uint32_t id)
{
	struct kt_shim_name *name = kt_names[id];

	if (unlikely(!name->owed))
		introduce(name);
}

static void repeat_names(size_t allowed_bytes)
{
	for (size_t bytes = 0; output.first_owed && bytes < allowed_bytes;) {
		struct kt_shim_name *name = output.first_owed;

		output.first_owed = name->next_owed;
		name->owed = false;
		if (kt_sink_forgets(&output.sink) || name->sent_to != output.audience)
			bytes += send_name(name);
	}
	if (!output.first_owed)
		output.last_owed = &output.first_owed;
}

/* A name that is owed has been sent to the present audience, which spares mention() a test. */
static void lock(void)
{
	uint32_t audience;

	pthread_mutex_lock(&output.lock);
	audience = kt_sink_audience(&output.sink);
	if (audience != output.audience) {
		output.audience = audience;
		repeat_names(SIZE_MAX);
	}
}

static void unlock(void)
{
	pthread_mutex_unlock(&output.lock);
}

static void put(const struct kt_gpu_head *record)
{
	kt_packet_add(&output.sink.builder, record);
	output.has_news = true;
}

void kt_output_record(const struct kt_gpu_head *record)
{
	const struct kt_gpu_hang_record *hang = (const void *)record;

	lock();
	mention(record->name);
	if (record->type == KT_GPU_HANG) {
		mention(hang->last_suspect);
		mention(hang->last_finished);
	}
	put(record);
	unlock();
}

void kt_output_loss(enum kt_gpu_loss reason, uint64_t count)
{
	losses[reason] += count;
}

static void put_calls(const struct kt_gpu_call_record *calls, const struct kt_gpu_call_record *end)
{
	uint32_t api = UINT32_MAX, name = UINT32_MAX;

#pragma GCC unroll 4
	for (const struct kt_gpu_call_record *call = calls; call != end; call++) {
		if (unlikely(call->api != api))
			mention(api = call->api);
		if (call->head.name != name)
			mention(name = call->head.name);
	}
	kt_packet_add_calls(&output.sink.builder, calls, end - calls);
	output.has_news |= calls != end;
}

static void take_calls(struct kt_shim_thread *thread)
{
	struct kt_gpu_call_record *closed = thread->closed, *taken = thread->taken;

	if (closed == kt_ring_end(thread))
		closed = thread->ring;
	if (closed < taken) {
		put_calls(taken, kt_ring_end(thread));
		taken = thread->ring;
	}
	put_calls(taken, closed);
	thread->taken = closed;
}

void kt_output_take_calls(struct kt_shim_thread *thread)
{
	int saved_errno = errno, cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	lock();
	take_calls(thread);
	unlock();
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved_errno;
}

bool kt_announcement_is_due(uint64_t enter_ns, uint64_t announced_ns, uint64_t now)
{
	return announced_ns < enter_ns ? now > enter_ns + LONG_CALL_NS :
					 now > announced_ns + ANNOUNCE_PERIOD_NS;
}

/* A call that never returns must be in the trace too. Returns whether there is one. */
static bool announce_open_call(struct kt_shim_thread *thread, bool is_last)
{
	struct kt_gpu_call_record call;
	uint64_t now = kt_now();

	if (!kt_thread_open_call(thread, &call))
		return false;
	if (is_last || kt_announcement_is_due(call.enter_ns, thread->announced_ns, now)) {
		call.head.flags |= KT_GPU_CALL_UNFINISHED;
		call.return_ns = now;
		thread->announced_ns = now;
		put_calls(&call, &call + 1);
	}
	return true;
}

static void put_devices(void)
{
	for (size_t i = 0; i < KT_MAX_DEVICES; i++) {
		if (!kt_peek(kt_devices[i]) || (output.devices_sent_to[i] == output.audience &&
						!kt_sink_forgets(&output.sink)))
			continue;
		put(&kt_devices[i]->head);
		output.devices_sent_to[i] = output.audience;
	}
}

static void put_losses(void)
{
	struct kt_gpu_loss_record loss = { KT_GPU_HEAD(KT_GPU_LOSS, loss), 0 };

	for (; output.audience && loss.head.kind < KT_GPU_LOSSES; loss.head.kind++) {
		loss.count = atomic_exchange(&losses[loss.head.kind], 0);
		if (loss.count)
			put(&loss.head);
	}
}

bool kt_output_flush(bool is_last)
{
	bool busy = false;

	lock();
	kt_for_each_thread(thread) {
		take_calls(thread);
		busy |= announce_open_call(thread, is_last);
	}
	if (output.has_news)
		put_devices();
	repeat_names(is_last ? SIZE_MAX : REPEAT_BYTES_PER_FLUSH);
	kt_sink_flush(&output.sink);

	/* These go apart, since a full disk may still have room for them. */
	if (output.has_news || is_last)
		put_losses();
	if (is_last)
		put(&KT_GPU_HEAD(KT_GPU_EXIT, struct kt_gpu_head));
	kt_sink_flush(&output.sink);
	if (is_last)
		report_losses(&output.sink);
	busy |= output.has_news || output.first_owed;
	output.has_news = false;
	unlock();
	return busy;
}
