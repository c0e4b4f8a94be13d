/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What the GPUs did, and the calls that made them: the one model behind every report
 * and the timeline. Markers arrive late and out of order, so the model gathers them
 * while the trace plays, spilling to $TMPDIR, and hands them over afterwards:
 *
 *	gpu = kt_gpu_new(trace);
 *	kt_trace_play(trace, ...);
 *	kt_gpu_play(gpu, &sink);
 *
 * Times are on the trace's axis, as those of spans are, and may lie outside its window.
 */
#ifndef KT_GPU_GPU_H
#define KT_GPU_GPU_H

#include "base/array.h"
#include "format/job.h"
#include "postproc/read/trace.h"

#define KT_GPU_UNBOUNDED INT64_MAX

static inline int64_t kt_max_ns(int64_t a, int64_t b)
{
	return a > b ? a : b;
}

static inline int64_t kt_min_ns(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

/* Every object below lives as long as the model. Each @index is its place in its list. */
struct kt_gpu_process {
	uint32_t index;
	uint32_t pid; /* in the initial namespace, or 0 if that is unknown */
	uint32_t ns_pid;
	int32_t rank; /* these two may be KT_GPU_NO_RANK */
	int32_t local_rank;
	char name[KT_TASK_NAME_BYTES + 1]; /* any bytes; may be empty */
	bool hostbound; /* it only told of a job, as an MPI rank or a recorder does */
};

/* Processes share a device if they give it the same UUID. */
struct kt_gpu_device {
	uint32_t index;
	uint32_t number; /* for people: the first process's number for it, made unique */
	char model[65]; /* any bytes; may be empty */
	uint8_t uuid[16];
};

struct kt_gpu_stream {
	uint32_t index;
	uint32_t id;
	struct kt_gpu_process *process;
	struct kt_gpu_device *device;
};

struct kt_gpu_thread {
	uint32_t index;
	uint32_t ns_tid;
	struct kt_gpu_process *process;
	struct kt_thread *thread; /* the kernel's side of it, or NULL if the trace lacks that */
};

/* All work of one kind and name, in every process. Its figures are whole after the play. */
struct kt_gpu_work {
	uint32_t index;
	enum kt_gpu_kind kind;
	const char *name; /* demangled; any bytes */
	uint64_t
		count; /* launches in the window that succeeded, and runs that have no such launch */
	uint64_t timed; /* those of them with a device time of their own */
	uint64_t uncertain; /* those of the timed whose start or end is an estimate */
	int64_t measured_ns; /* the sum of those times */
	int64_t error_ns; /* its bound, each way, or KT_GPU_UNBOUNDED */
};

struct kt_gpu_call {
	struct kt_gpu_thread *thread; /* NULL in a run that has no call */
	struct kt_gpu_stream *stream; /* or NULL */
	struct kt_gpu_work *work; /* or NULL */
	const char *api; /* one pointer for each different text */
	int64_t enter_ns;
	int64_t return_ns;
	uint16_t result;
	uint8_t kind; /* enum kt_gpu_kind */
	uint8_t flags; /* KT_GPU_CALL_* */
	union kt_gpu_detail detail;
};

/* The truth lies within @error_ns of @ns, which may be KT_GPU_UNBOUNDED. */
struct kt_gpu_time {
	int64_t ns;
	int64_t error_ns;
};

#define KT_RUN_START_ESTIMATED 1U /* the stream was ready before the launch returned */
#define KT_RUN_END_ESTIMATED 2U /* it was only seen to be done by some later time */
#define KT_RUN_GROUP 4U /* launches that were not timed, placed between what was */
#define KT_RUN_NO_END 8U /* a group that was never seen to finish; it ends with the window */
#define KT_RUN_FIRST 16U /* the first, or only, run of its call */
#define KT_RUN_VIOLATION 32U /* entry <= start <= end <= seen fails, beyond the bounds */

struct kt_gpu_run {
	struct kt_gpu_stream *stream;
	struct kt_gpu_work *work; /* NULL for a group of mixed or filtered work */
	const char *remark; /* or NULL */
	struct kt_gpu_time start;
	struct kt_gpu_time end; /* before @start only in a violation */
	uint32_t launches; /* 1, except in a group */
	uint32_t flags;
	union kt_gpu_detail detail;
	struct kt_gpu_call call; /* in a group, that of the first launch */
};

/* A sync, or a blocking copy, and the end of the run that it waited for. */
struct kt_gpu_wait {
	struct kt_gpu_thread *thread;
	struct kt_gpu_stream *stream;
	int64_t run_end_ns;
	int64_t return_ns;
};

struct kt_gpu_mark {
	struct kt_gpu_thread *thread;
	const char *text;
	int64_t begin_ns;
	int64_t end_ns;
};

/* One member's part in a collective: its last account, if it sent several. */
struct kt_gpu_collective {
	struct kt_gpu_thread *thread;
	const char *name; /* of the function; one pointer for each different text */
	uint64_t communicator; /* from here to @flags, as in struct kt_collective_record */
	uint64_t sequence;
	uint64_t bytes;
	int64_t enter_ns;
	int64_t return_ns;
	uint32_t member;
	uint32_t members;
	uint32_t peer;
	uint8_t kind;
	uint8_t flags;
	bool timed; /* its launch has device times of its own */

	/*
	 * Of a queued one, whose launch may carry others too. If that was not timed, the times are
	 * those of its group, with KT_RUN_GROUP and perhaps KT_RUN_NO_END. With no flag, it has none.
	 */
	uint32_t run_flags; /* KT_RUN_* */
	struct kt_gpu_stream *stream; /* NULL if the trace has neither the launch nor its run */
	int64_t launched_ns; /* if there is a @stream, when the launch returned */
	struct kt_gpu_time start;
	struct kt_gpu_time end;
};

/* A rank's command has started or, with KT_MEMBER_ENDED, exited. */
struct kt_gpu_member {
	struct kt_gpu_process *sender; /* the recorder, and not the command */
	const char *job_name; /* or NULL */
	int64_t sent_ns;
	int32_t rank;
	int32_t local_rank;
	struct kt_member_record record;
};

struct kt_gpu_hang {
	struct kt_gpu_stream *stream;
	const char *suspect; /* the first of them; like the next two, NULL if unknown */
	const char *last_suspect;
	const char *last_finished;
	uint32_t suspects;
	bool started;
	int64_t since_ns;
	int64_t noticed_ns;
};

/*
 * Any callback may be NULL. Each is given only what touches the window, and any violation
 * whose launch is in it. Members are given wherever they lie.
 *
 * Calls come first, a process at a time and in the order that it made them, each
 * followed by its wait. A thread's calls may nest. Marks, collectives and members come
 * next, in order of beginning, and last the runs of all streams, in order of start.
 * A stream's runs may overlap.
 */
struct kt_gpu_sink {
	void (*call)(struct kt_gpu_sink *sink, const struct kt_gpu_call *call);
	void (*wait)(struct kt_gpu_sink *sink, const struct kt_gpu_wait *wait);
	void (*mark)(struct kt_gpu_sink *sink, const struct kt_gpu_mark *mark);
	void (*run)(struct kt_gpu_sink *sink, const struct kt_gpu_run *run);
	void (*collective)(struct kt_gpu_sink *sink, const struct kt_gpu_collective *collective);
	void (*member)(struct kt_gpu_sink *sink, const struct kt_gpu_member *member);
};

#define KT_GPU_LIST(type)     \
	struct {              \
		type **items; \
		size_t count; \
		size_t room;  \
	}

/* Lists grow during the play, and an object is in its list before a sink sees it. */
struct kt_gpu {
	KT_GPU_LIST(struct kt_gpu_process) processes;
	KT_GPU_LIST(struct kt_gpu_device) devices;
	KT_GPU_LIST(struct kt_gpu_stream) streams;
	KT_GPU_LIST(struct kt_gpu_thread) threads;
	KT_GPU_LIST(struct kt_gpu_work) works;
	KT_GPU_LIST(struct kt_gpu_hang) hangs;

	size_t hostbound_processes;

	/* Of calls and runs in the window. */
	uint64_t calls;
	uint64_t failed_launches;
	uint64_t captured_launches;
	uint64_t filtered_launches;
	uint64_t runs_without_call;
	uint64_t violations;
	uint64_t losses[KT_GPU_LOSSES];
};

/* How many processes are not hostbound. */
static inline size_t kt_gpu_users(const struct kt_gpu *gpu)
{
	return gpu->processes.count - gpu->hostbound_processes;
}

/* Call before kt_trace_play(). Returns NULL if memory runs out. Free it before the trace. */
struct kt_gpu *kt_gpu_new(struct kt_trace *trace);
void kt_gpu_free(struct kt_gpu *gpu);

/*
 * Call once, after kt_trace_play(). Returns 0, or -1 having said why. It adds what limits
 * the GPU's side (losses, hangs, violations, estimates) to the trace's notes.
 */
int kt_gpu_play(struct kt_gpu *gpu, struct kt_gpu_sink *sink);

#endif
