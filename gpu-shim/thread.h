/* SPDX-License-Identifier: BSD-3-Clause */
/* What each of the program's threads keeps for itself, so that a call takes no lock. */
#ifndef KT_SHIM_THREAD_H
#define KT_SHIM_THREAD_H

#include "gpu-shim/clock.h"
#include "gpu-shim/stream.h"

#define KT_RING_CALLS 2048U
#define KT_FUNCTION_CACHE_BITS 9
#define KT_STREAM_CACHE_BITS 5
#define KT_REPEAT_BITS 10
#define KT_MAX_APIS 128

struct kt_cached_stream {
	CUstream handle;
	CUcontext context; /* NULL except for a default stream */
	struct kt_shim_stream *stream;
};

/* What launches of one kernel on one stream have in common. See repeat.h. */
struct kt_repeat {
	CUfunction function;
	uintptr_t stream_key;
	const struct kt_api *api; /* NULL while the entry is empty */
	uint32_t generation;

	uint32_t credit_ns; /* no less than kt_timing_credit_ns() */
	CUstream handle; /* never 0 */
	struct kt_shim_stream *stream;
	struct kt_shim_name *name;
	struct kt_gpu_call_record marker; /* with the static shared memory alone */
};

struct kt_shim_thread {
	/* The call that it is in. */
	struct kt_gpu_call_record *call; /* the ring's next place, or NULL */
	struct kt_shim_stream *stream; /* or NULL */
	struct kt_context *synced; /* what a device sync waits for, or NULL */
	struct kt_pending *pending; /* if the call is being timed */
	const struct kt_api *api;
	bool on_stream; /* it counts in stream->entered */
	const char *const *symbol; /* where CUPTI has the kernel's name, or NULL */

	struct kt_quick_clock clock;
	uint32_t tid;
	uint32_t generation; /* of the caches */
	uint64_t paid_until_ns; /* when the budget will have covered its events so far */
	uint64_t fenced_ns;

	/*
	 * It fills *closed, sets @opened to that, and at the call's end moves @closed on. The
	 * holder of output.c's lock takes calls from @taken on, and may read all of an open one but
	 * its outcome. One place stays empty, so that a full ring does not look like an empty one.
	 */
	struct kt_gpu_call_record *_Atomic opened;
	struct kt_gpu_call_record *_Atomic closed; /* the ring's end stands for its start */
	struct kt_gpu_call_record *_Atomic taken;
	struct kt_gpu_call_record *limit; /* the places from @closed to here are free */
	uint64_t announced_ns; /* when the open call was last sent */
	_Atomic bool exited;
	struct kt_shim_thread *_Atomic next;

	uint32_t api_names[KT_MAX_APIS];
	struct kt_shim_name *work_names[KT_WORK_NAMES];
	struct {
		struct kt_cached_stream streams[1 << KT_STREAM_CACHE_BITS];
		struct kt_function functions[1 << KT_FUNCTION_CACHE_BITS];
	} cache;
	struct kt_repeat repeats[1 << KT_REPEAT_BITS];
	struct kt_gpu_call_record ring[KT_RING_CALLS];
};

extern __thread struct kt_shim_thread *kt_self KT_HIDDEN __attribute__((tls_model("initial-exec")));

/* It only grows, at the head. One that has exited is reused. */
extern struct kt_shim_thread *_Atomic kt_threads KT_HIDDEN;

static inline struct kt_gpu_call_record *kt_ring_end(struct kt_shim_thread *thread)
{
	return thread->ring + KT_RING_CALLS;
}

#define kt_for_each_thread(thread) \
	for (struct kt_shim_thread * (thread) = kt_threads; thread; (thread) = (thread)->next)

void kt_threads_start(void);

/* Sets kt_self, and returns it. NULL if memory runs out. */
struct kt_shim_thread *kt_thread_adopt(void);
void kt_thread_disown(void);

/* Moves @limit on, and @closed round the ring. False if that is full. */
bool kt_thread_find_room(struct kt_shim_thread *self);

/* Copies the call that @thread is in, but for its outcome. False if there is none. */
bool kt_thread_open_call(const struct kt_shim_thread *thread, struct kt_gpu_call_record *call);

#endif
