/* SPDX-License-Identifier: BSD-3-Clause */
/* The GPU model, as its own files share it: gather.c fills it, and join.c plays it. */
#ifndef KT_GPU_MODEL_H
#define KT_GPU_MODEL_H

#include "base/array.h"
#include "base/map.h"
#include "base/spool.h"
#include "postproc/gpu/demangler.h"
#include "postproc/gpu/gpu.h"

/* Launches on one stream that were not timed, and that nothing has yet shown to be done. */
struct kt_group {
	uint32_t launches;
	struct kt_gpu_work *work; /* NULL if they differ */
	struct kt_gpu_call first;
	int64_t last_enter_ns;
	int64_t last_return_ns;
	int64_t start_ns;
	int64_t expected_end_ns; /* KT_GPU_UNBOUNDED unless the like of each has been timed */
};

struct kt_held;

struct kt_model_stream {
	struct kt_gpu_stream public;
	struct kt_model_stream *sibling; /* the next of its process */
	struct kt_gpu_time last_end; /* of its runs so far; INT64_MIN before the first */
	struct kt_group group;
	struct kt_held *held; /* the collectives of the group, latest first */
};

struct kt_model_process {
	struct kt_gpu_process public;
	struct kt_model_stream *streams;
	uint32_t stream_count;
	uint32_t pid_ns;
	bool through_kernel;
	bool exited;
	bool has_told_of_job;
	bool has_told_of_gpu;
	int64_t last_sent_ns;
};

/* A record, with the index of its process, and with times on the trace's axis. */
struct kt_marker {
	uint64_t process;
	union {
		struct kt_gpu_head head;
		struct kt_gpu_call_record call;
		struct kt_gpu_run_record run;
		struct kt_gpu_mark_record mark;
		struct kt_gpu_hang_record hang;
		struct kt_collective_record collective;
	};
};

/* The call that a marker of model->work belongs to. A run has its id where a call does. */
static inline uint64_t kt_marker_call(const struct kt_marker *marker)
{
	return marker->head.type == KT_GPU_COLLECTIVE ? marker->collective.call : marker->call.id;
}

/* What is handed over in time order. */
struct kt_notice {
	int64_t ns;
	uint8_t type; /* enum kt_gpu_record_type */
	union {
		struct kt_marker marker; /* a mark or a hang */
		struct kt_gpu_collective collective;
		struct kt_gpu_member member;
	};
};

/* Any user can send markers, so what is past a limit is left out, and the rest is still read. */
enum kt_model_limit {
	KT_LIMIT_PROCESSES,
	KT_LIMIT_DEVICES,
	KT_LIMIT_STREAMS,
	KT_LIMIT_THREADS,
	KT_LIMIT_HANGS,
	KT_LIMIT_NAMES,
	KT_LIMIT_NAME_MIB,
	KT_MODEL_LIMITS,
};

struct kt_model {
	struct kt_gpu public;
	struct kt_packet_taker taker;
	struct kt_trace *trace;
	struct kt_gpu_sink *sink;
	struct kt_map objects; /* those in the public lists, by a key each */
	struct kt_map owned; /* what the model frees beside them: names and devices as sent */
	struct kt_map texts;
	struct kt_spool work; /* calls and runs, in the order that the calls were made */
	struct kt_spool collectives; /* markers, with the accounts of each together */
	struct kt_spool notices;
	struct kt_spool runs;
	size_t held_count;
	uint64_t malformed;
	uint64_t unnamed;
	uint64_t unsearched; /* syncs and threads, for which there was no time */
	uint64_t name_bytes; /* as sent, and as shown */
	bool past_limit[KT_MODEL_LIMITS];
	struct kt_map device_numbers; /* those taken */
	struct kt_demangler demangler;
	bool out_of_memory;
};

#define kt_model_of(gpu) container_of(gpu, struct kt_model, public)
#define kt_stream_state(stream) container_of(stream, struct kt_model_stream, public)

static inline struct kt_model_process *kt_model_process(const struct kt_model *model, size_t index)
{
	return container_of(model->public.processes.items[index], struct kt_model_process, public);
}

static inline int32_t kt_known_rank(int32_t sent)
{
	return sent < 0 ? KT_GPU_NO_RANK : sent;
}

bool kt_model_touches_window(const struct kt_model *model, int64_t from_ns, int64_t to_ns);

/* gather.c */
void kt_gather_start(struct kt_model *model);

/* objects.c. Each finds or makes its object, and returns NULL past a limit or memory. */
struct kt_model_process *kt_model_sender(struct kt_model *model, const struct kt_gpu_packet *packet,
					 const struct kt_thread *thread);
void kt_model_describe_device(struct kt_model *model, uint32_t process,
			      const struct kt_gpu_device_record *record);
struct kt_gpu_device *kt_model_device(struct kt_model *model, uint32_t process, uint16_t number);
/* Also NULL for KT_GPU_NO_STREAM. */
struct kt_gpu_stream *kt_model_stream(struct kt_model *model, uint32_t process, uint16_t device,
				      uint32_t id);
struct kt_gpu_thread *kt_model_thread(struct kt_model *model, uint32_t process, uint32_t ns_tid,
				      int64_t alive_ns);
struct kt_gpu_hang *kt_model_hang(struct kt_model *model, struct kt_gpu_stream *stream,
				  int64_t since_ns);

/* Also NULL for the name 0. */
struct kt_gpu_work *kt_model_work(struct kt_model *model, uint32_t process, uint32_t name,
				  enum kt_gpu_kind kind);
const char *kt_model_text(struct kt_model *model, uint32_t process, uint32_t name);
void kt_model_note_limits(const struct kt_model *model);
void kt_model_add_name(struct kt_model *model, uint32_t process,
		       const struct kt_gpu_name_record *record);

/* times.c */
void kt_place_run(struct kt_gpu_run *run, const struct kt_gpu_run_record *record);
void kt_group_add(struct kt_model_stream *stream, const struct kt_gpu_call *call);

/* Makes a run of the stream's group, which the host asked about at @asked_ns. */
void kt_group_place(struct kt_gpu_run *run, struct kt_model_stream *stream, struct kt_gpu_time done,
		    int64_t asked_ns);

/* collectives.c */
void kt_collectives_start(struct kt_model *model);

/* Passes the last account of each on: to model->work if a launch carries it. */
bool kt_collectives_settle(struct kt_model *model);

/*
 * @launch may have no thread, and @run no launches. Both are NULL if nothing carries it. With a
 * @launch on a stream but no @run, it is held until that stream's group is placed.
 */
void kt_collective_keep(struct kt_model *model, const struct kt_marker *marker,
			const struct kt_gpu_call *launch, const struct kt_gpu_run *run);

/* With no @group, they are only freed. */
void kt_collectives_release(struct kt_model *model, struct kt_model_stream *stream,
			    const struct kt_gpu_run *group);

/* join.c: hands over calls and waits, and fills model->runs. */
bool kt_join(struct kt_model *model);

#endif
