/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * GPU markers. They travel in packets, each from one process: through the kernel's
 * buffer as KT_EV_GPU records, or in a file's KT_CHUNK_GPU. Times are nanoseconds of
 * CLOCK_MONOTONIC_RAW. Records may come in any order, but for KT_GPU_NEXT_CALL, and a
 * name after its use.
 */
#ifndef KT_FORMAT_GPU_H
#define KT_FORMAT_GPU_H

#include <stddef.h>
#include <stdint.h>

#include "module/uapi/kutrace_event.h"

#define KT_GPU_NO_RANK (-1)
#define KT_GPU_NO_STREAM UINT32_MAX
#define KT_GPU_NO_DEVICE UINT16_MAX
#define KT_GPU_NO_BOUND UINT32_MAX

/* Followed by records, up to KT_PACKET_MAX_BYTES in all. */
struct kt_gpu_packet {
	uint32_t bytes; /* with this header */
	uint32_t markers; /* calls, runs, marks and collectives among the records */
	uint64_t instance; /* tells this process from every other */
	uint64_t sent_ns; /* no time in the records is later */
	int64_t shift_ns; /* to add to every time, for markers made on another clock */
	uint32_t ns_pid; /* like each tid below, as seen inside the process's pid namespace */
	uint32_t pid_ns; /* that namespace's inode, or 0 */
	int32_t rank;
	int32_t local_rank;
	char name[KT_TASK_NAME_BYTES]; /* NUL padded */
};

enum kt_gpu_record_type {
	KT_GPU_CALL = 1,
	KT_GPU_RUN,
	KT_GPU_NAME,
	KT_GPU_DEVICE,
	KT_GPU_MARK,
	KT_GPU_HANG,
	KT_GPU_LOSS,
	KT_GPU_EXIT, /* a bare head: the process has sent all that it had */
	KT_GPU_NEXT_CALL,
	KT_GPU_COLLECTIVE, /* this and the next are in format/job.h */
	KT_GPU_MEMBER,
};

struct kt_gpu_head {
	uint8_t type;
	uint8_t words; /* of the whole record */
	uint8_t kind;
	uint8_t flags;
	uint32_t name; /* the id of a KT_GPU_NAME, or 0 */
};

enum kt_gpu_kind {
	/* These put work on a stream. */
	KT_GPU_KERNEL,
	KT_GPU_GRAPH,
	KT_GPU_COPY,
	KT_GPU_MEMSET,
	KT_GPU_HOST_FUNCTION,

	KT_GPU_STREAM_SYNC,
	KT_GPU_DEVICE_SYNC,
	KT_GPU_EVENT_SYNC,
	KT_GPU_EVENT_RECORD,
	KT_GPU_MEMORY, /* allocates, frees, maps or pins */
	KT_GPU_OTHER_CALL,
	KT_GPU_FENCE, /* a run of no work: when all that came before it was done */
	KT_GPU_KINDS,
};

#define KT_GPU_WORK_KINDS KT_GPU_STREAM_SYNC

/* All zero where it is not known. */
union kt_gpu_detail {
	struct { /* of a kernel */
		uint32_t grid[3];
		uint16_t block[3];
		uint16_t registers; /* of each thread */
		uint32_t shared_bytes; /* static and dynamic */
	};
	uint64_t bytes; /* of a copy, a memset or an allocation */
	uint64_t event; /* a number that is the same for calls on the same event */
};

#define KT_GPU_CALL_UNFINISHED 1U /* still inside at @return_ns; a later record replaces this */
#define KT_GPU_CALL_CAPTURED 2U /* went into a graph, and did not run */
#define KT_GPU_CALL_FILTERED 4U /* the user chose not to trace this kernel */
#define KT_GPU_CALL_BLOCKING 8U /* its work can run while the call lasts */

/* One call of the driver. head.name names its work, if that is known. */
struct kt_gpu_call_record {
	struct kt_gpu_head head;
	uint64_t id; /* not 0; grows with each call of the process */
	uint64_t enter_ns;
	uint64_t return_ns;
	uint32_t tid;
	uint32_t api; /* the id of the function's name */
	uint32_t stream;
	uint16_t device; /* the process's own number for it */
	uint16_t result;
	union kt_gpu_detail detail;
};

/* From @tid to @result, which calls in a row mostly share. */
#define KT_GPU_CALL_ORIGIN_BYTES \
	(offsetof(struct kt_gpu_call_record, detail) - offsetof(struct kt_gpu_call_record, tid))

/*
 * A call, told from the one before it in the same packet. Its id is one more, and it has the
 * same tid, api, stream, device and result. If the record ends before @detail, so is that the same.
 */
struct kt_gpu_next_call_record {
	struct kt_gpu_head head;
	uint32_t later_ns; /* from that call's entry to this one's */
	uint32_t inside_ns; /* from entry to return */
	union kt_gpu_detail detail;
};

#define KT_GPU_NEXT_CALL_LEAST_BYTES offsetof(struct kt_gpu_next_call_record, detail)

/* Timed by an event on either side, so @start_ns is when the stream was ready for it. */
#define KT_GPU_RUN_BRACKETED 1U
#define KT_GPU_RUN_DRAINED 2U /* the later event may have found the work already done */
#define KT_GPU_RUN_SHARED 4U /* another thread's work may lie between the events too */

/* Work on a device. A name or detail that it lacks is its call's. */
struct kt_gpu_run_record {
	struct kt_gpu_head head;
	uint64_t call; /* a graph's launch has many runs; 0 if there was no call */
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t seen_ns; /* by when the host knew it to be done, or 0 */
	uint32_t start_error_ns; /* each way; KT_GPU_NO_BOUND if the source states none */
	uint32_t end_error_ns;
	uint32_t stream;
	uint16_t device;
	uint16_t unused;
	uint32_t remark; /* the id of a name that says more of this run, or 0 */
	uint32_t reserved;
	union kt_gpu_detail detail;
};

#define KT_GPU_NAME_MAX_BYTES 65535
#define KT_GPU_NAME_PIECE_BYTES 1024

/* A piece of the text of head.name, from @offset on. Ids belong to the process. */
struct kt_gpu_name_record {
	struct kt_gpu_head head;
	uint32_t total_bytes;
	uint32_t offset; /* a multiple of KT_GPU_NAME_PIECE_BYTES */
	char text[]; /* any bytes; a C++ name may be mangled */
};

struct kt_gpu_device_record {
	struct kt_gpu_head head;
	uint32_t device;
	uint32_t reserved;
	uint8_t uuid[16]; /* all zero if unknown */
	char model[64]; /* NUL padded */
};

/* An interval that the program labelled with head.name. */
struct kt_gpu_mark_record {
	struct kt_gpu_head head;
	uint64_t begin_ns;
	uint64_t end_ns;
	uint32_t tid;
	uint32_t reserved;
};

#define KT_GPU_HANG_NOT_STARTED 1U /* the stream has not reached the suspect */

/* A stream made no progress. The cause is one of @suspects launches, from head.name on. */
struct kt_gpu_hang_record {
	struct kt_gpu_head head;
	uint64_t since_ns;
	uint64_t noticed_ns;
	uint32_t stream;
	uint32_t device;
	uint32_t suspects;
	uint32_t last_suspect; /* these two are ids of names, or 0 */
	uint32_t last_finished;
	uint32_t grid[3]; /* of a lone suspect */
};

enum kt_gpu_loss {
	KT_GPU_LOST_MARKERS, /* could not be stored */
	KT_GPU_LOST_TO_OLD_DRIVER, /* this and the next four count device times */
	KT_GPU_LOST_TO_DRIVER_ERROR,
	KT_GPU_LOST_TO_CONTEXT,
	KT_GPU_LOST_TO_EXIT,
	KT_GPU_LOST_TO_CUPTI,
	KT_GPU_LOST_FUNCTIONS, /* entry points that the shim had to leave unwrapped */
	KT_GPU_LOSSES,
};

/* head.kind is an enum kt_gpu_loss. */
struct kt_gpu_loss_record {
	struct kt_gpu_head head;
	uint64_t count; /* since the last such record */
};

#define KT_GPU_WORDS(bytes) (((bytes) + 7) / 8)
#define KT_GPU_HEAD(type_, record) \
	((struct kt_gpu_head){ .type = (type_), .words = KT_GPU_WORDS(sizeof(record)) })

_Static_assert(sizeof(struct kt_gpu_head) == 8, "a head is one word");
_Static_assert(sizeof(struct kt_gpu_packet) == 64, "stored layout");
_Static_assert(sizeof(struct kt_gpu_call_record) == 72, "stored layout");
_Static_assert(sizeof(struct kt_gpu_next_call_record) == 40, "stored layout");
_Static_assert(sizeof(struct kt_gpu_run_record) == 88, "stored layout");
_Static_assert(sizeof(struct kt_gpu_device_record) == 96, "stored layout");
_Static_assert(sizeof(struct kt_gpu_hang_record) == 56, "stored layout");

#endif
