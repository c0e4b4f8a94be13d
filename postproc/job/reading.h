/* SPDX-License-Identifier: BSD-3-Clause */
/* A file on its way into a digest, as the files digest*.c share it. */
#ifndef KT_JOB_READING_H
#define KT_JOB_READING_H

#include "base/map.h"
#include "postproc/gpu/gpu.h"
#include "postproc/job/digest.h"

/* A collective, or a launch that looks like one, before its rank's are put in order. */
struct kt_sighting {
	struct kt_part part;
	struct kt_operation operation; /* its name is borrowed */
	const struct kt_gpu_process *process;
	const struct kt_gpu_stream *stream;
	bool is_guess; /* only its name says that it is a collective */
};

/* Untimed launches, from the first one's call until they are known to be done. */
struct kt_untimed {
	uint32_t stream;
	bool is_done;
	int64_t call_ns;
	int64_t end_ns;
};

/* A process's GPU ran kernels other than NCCL's. */
struct kt_work_span {
	uint32_t process;
	int64_t begin_ns;
	int64_t end_ns;
};

struct kt_mark_sighting {
	const struct kt_thread *thread; /* one of these two may be NULL */
	const struct kt_gpu_process *process;
	int64_t number;
	int64_t begin_ns; /* one of these two may be KT_JOB_UNKNOWN */
	int64_t end_ns;
};

struct kt_last_deed {
	const char *name;
	int64_t end_ns;
};

struct kt_reading {
	struct kt_digest *digest;
	const char *step;
	struct kt_trace *trace;
	struct kt_gpu *gpu;
	struct kt_sink sink;
	struct kt_gpu_sink gpu_sink;
	struct kt_map ranks; /* by number, 1 + the place in the digest */
	struct kt_map launches; /* by thread and time, 1 + the place in @sightings */
	KT_JOB_LIST(struct kt_sighting) sightings;
	KT_JOB_LIST(struct kt_untimed) untimed;
	KT_JOB_LIST(struct kt_work_span) work;
	KT_JOB_LIST(struct kt_mark_sighting) marks;
	KT_JOB_LIST(struct kt_gpu_member) members;
	KT_JOB_LIST(int64_t) last_ends; /* by stream, of its timed runs */
	KT_JOB_LIST(struct kt_last_deed) last_deeds; /* by process */
	bool out_of_memory;
};

#define kt_reading_of(pointer, member) container_of(pointer, struct kt_reading, member)

/* Finds or adds the rank, which moves at the next call. NULL for no rank, or without memory. */
struct kt_digest_rank *kt_reading_rank(struct kt_reading *reading, int32_t number);

void kt_note_deed(struct kt_reading *reading, const struct kt_gpu_thread *thread, const char *name,
		  int64_t end_ns);

void kt_read_collective(struct kt_gpu_sink *sink, const struct kt_gpu_collective *collective);
void kt_read_launch(struct kt_gpu_sink *sink, const struct kt_gpu_call *call);
void kt_read_run(struct kt_gpu_sink *sink, const struct kt_gpu_run *run);
void kt_read_gloo(struct kt_reading *reading, const struct kt_gpu_mark *mark);
void kt_settle_parts(struct kt_reading *reading);

void kt_read_work(struct kt_reading *reading, const struct kt_gpu_run *run);
void kt_settle_work(struct kt_reading *reading);

void kt_read_event(struct kt_sink *sink, const struct kt_event *event, struct kt_thread *thread);
void kt_read_mark(struct kt_gpu_sink *sink, const struct kt_gpu_mark *mark);
void kt_settle_marks(struct kt_reading *reading);

#endif
