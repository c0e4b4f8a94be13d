/* SPDX-License-Identifier: BSD-3-Clause */
/* The fake driver's insides. One lock, taken in entry.c, guards them all. */
#ifndef FAKE_CUDA_DRIVER_H
#define FAKE_CUDA_DRIVER_H

#include <pthread.h>

#include "tests/fake-cuda/fake.h"

#define MAX_DEVICES 16
#define MAX_CONTEXT_DEPTH 8

enum object_type {
	DESTROYED,
	CONTEXT_OBJECT,
	STREAM_OBJECT,
	EVENT_OBJECT,
	MODULE_OBJECT,
	FUNCTION_OBJECT,
	KERNEL_OBJECT,
	OBJECT_TYPES,
};

/* Starts whatever a handle points to. The next of its type gets a destroyed one's address. */
struct object {
	enum object_type type;
	struct object *owner;
	struct object *children;
	struct object *next;
	struct object **link; /* what points to this in its owner's list */
};

struct CUctx_st {
	struct object object;
	CUdevice device;
	unsigned retained;
	CUstream legacy;
	int64_t done_ns;
	int64_t blocking_done_ns; /* of the streams that the legacy stream waits for */
	int64_t fault_ns;
};

struct CUstream_st {
	struct object object;
	CUcontext context;
	unsigned id;
	bool blocking;
	bool is_default;
	pthread_t thread; /* of a per-thread default stream */
	int64_t done_ns;
	int64_t overlap_ns; /* when a dependent launch may start */
	CUgraph capture;
	unsigned deferred_count;
};

struct CUevent_st {
	struct object object;
	CUcontext context;
	bool timed;
	int64_t done_ns; /* 0 until it is recorded */
	CUgraph captured_in;
	struct deferred *deferred; /* its latest recording, while that has no time */
};

/* Work or an event behind a meeting, or the meeting's kernel itself. */
struct deferred {
	struct deferred *next;
	CUstream stream;
	int64_t earliest_ns;
	CUevent event; /* or else there is work */
	struct fake_work work;
	struct fake_call call;
	struct fake_meeting *meeting;
	int64_t start_ns; /* once it has come to the meeting */
};

struct CUgraph_st {
	unsigned id;
	struct fake_work *nodes;
	size_t count;
	size_t room;

	/* While it is being captured. */
	CUstream stream;
	CUstreamCaptureMode mode;
	pthread_t thread;
	bool invalidated;
	CUgraph next;
};

struct thread {
	struct fake_call *call;
	CUcontext contexts[MAX_CONTEXT_DEPTH];
	unsigned depth;
	CUstreamCaptureMode capture_mode;
	struct fake_plan plan;
};

struct settings {
	int64_t offset_ns;
	int64_t drift_ppm;
	int64_t tick_ns;
	int64_t latency_ns;
	int64_t launch_cost_ns;
	int64_t event_cost_ns;
	bool has_one_queue;
};

extern __thread struct thread self __attribute__((tls_model("initial-exec")));
extern struct settings settings;
extern const struct fake_observer *observer;
extern pthread_mutex_t driver_lock;
extern bool has_endless_work;
extern struct deferred *deferrals; /* the oldest first */

static inline int64_t later(int64_t a_ns, int64_t b_ns)
{
	return a_ns > b_ns ? a_ns : b_ns;
}

/* entry.c */
CUresult resolve(const char *name, void **function, int version, cuuint64_t flags,
		 CUdriverProcAddressQueryResult *status);
void log_calls(void);

/* life.c */
CUresult driver_state(void);
void log_work(const struct fake_call *call, const struct fake_work *work);
void log_call_count(const char *symbol, uint64_t count);

/* object.c */
void *object_new(enum object_type type, size_t bytes, struct object *owner);
void object_destroy(struct object *object);
void object_destroy_children(struct object *object);
bool object_is(const void *handle, enum object_type type);

/* context.c */
CUresult find_devices(void);
CUresult context_state(CUcontext context);
CUresult context_wait(CUcontext context, int64_t until_ns);

static inline CUcontext current_context(void)
{
	return self.contexts[self.depth];
}

/* stream.c */
CUstream stream_new(CUcontext context, bool blocking);
CUresult stream_find(CUstream *stream);
CUresult stream_use(CUstream *stream);
int64_t stream_ready_ns(CUstream stream);
void stream_advance(CUstream stream, int64_t done_ns);

/* capture.c */
CUresult capture_forbid(CUgraph capture, CUresult error);
CUresult capture_check_unsafe_call(void);
CUgraph capture_in(CUcontext context, bool blocking_only);
CUresult capture_add(CUgraph capture, const struct fake_work *work);

/* module.c */
const char *function_name(CUfunction function);
CUresult function_describe(CUfunction function, struct fake_work *work);

/* work.c */
CUresult submit(CUstream stream, struct fake_work *work);
void work_start(CUstream stream, const struct fake_call *call, struct fake_work *work,
		int64_t start_ns);

/* meeting.c */
void defer(struct deferred item);
void meetings_advance(void);

/* Until nothing is deferred on @stream or, if that is NULL, in @context. It drops the lock. */
void meetings_await(CUcontext context, CUstream stream);

#define ONE(name, suffix, version, rules, ...) \
	CUresult fake_##name##suffix(PARAMETERS(__VA_ARGS__));
#define TWO(name, suffix, version, twin, twin_version, rules, ...) \
	ONE(name, suffix, , , __VA_ARGS__)
#include "tests/fake-cuda/functions.def"

#endif
