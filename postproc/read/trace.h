/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads a .trace file, or a file that can be imported, a slice at a time, into the span builder. */
#ifndef KT_READ_TRACE_H
#define KT_READ_TRACE_H

#include "format/file.h"

struct kt_trace;

/* Why a snapshot was taken. Its times are on the trace's axis, and may lie outside the window. */
struct kt_trigger {
	int64_t begin_ns;
	int64_t end_ns;
	uint32_t tid; /* or 0 */
	char text[KT_TRIGGER_TEXT_BYTES]; /* any bytes */
};

struct kt_trace_info {
	const char *path;
	const char *host; /* these five are any bytes, and empty if unknown */
	const char *kernel;
	const char *architecture; /* as uname -m gives it */
	const char *cpu_model;
	const char *boot_id;
	uint32_t cpus; /* 0 if it has GPU markers alone */
	uint32_t session_flags; /* KT_SESSION_* */
	int64_t wall_ns; /* Unix time of time 0 */
	uint64_t monotonic_ns; /* time 0 on the clock of threads' start times */
	uint64_t raw_ns; /* time 0 on the clock of the GPU markers */
	uint64_t tick_ps; /* resolution of the times */
	uint64_t tick_ns_q32; /* the same, exactly */
	uint64_t begin_ns; /* of the window that all CPUs cover */
	const struct kt_trigger *trigger; /* or NULL */
	const struct kt_provenance_chunk *provenance; /* or NULL */
	bool is_transcript; /* the file at @path is in another format than ours */

	/* Set by kt_trace_play(). */
	uint64_t end_ns;
	uint64_t events; /* a folded word is two, and metadata is none */
	uint64_t words; /* that those took in the kernel's buffer, metadata included */
	uint64_t slices;
	uint64_t gpu_markers; /* these two are among the events */
	uint64_t collectives; /* records of them, of which a long one has several */
	struct kt_losses lost;
	bool lost_known; /* false if damage may hide losses */
	uint64_t gap_ns; /* between slices, with its events counted in @lost, or in a pause */
	uint32_t classes_off; /* KT_CLASS_*; these two hold for some or all of the time */
	uint32_t classes_on;
	uint64_t faults; /* places where the file is cut or damaged */
	const char *first_fault; /* its description, or NULL */
};

/* Whether it comes from one of KUtrace's files. KT_SESSION_CLASSIC says what those lack. */
static inline bool kt_is_classic(const struct kt_trace_info *info)
{
	return info->session_flags & KT_SESSION_CLASSIC;
}

/* If not, a count of its events is unknown, and not 0. */
static inline bool kt_class_was_on(const struct kt_trace_info *info, uint32_t class)
{
	return info->classes_on & class;
}

/*
 * Opens @path ("-" is standard input, and may be a pipe) and reads as far as the
 * first slice. Each fault is named on stderr as it is met, here or later. Returns
 * NULL, having said why, if there is nothing to read.
 */
struct kt_trace *kt_trace_open(const char *path);
void kt_trace_close(struct kt_trace *trace);

/* The length of @path without an ending such as .trace or .json.gz. */
int kt_trace_stem_length(const char *path);

const struct kt_trace_info *kt_trace_info(const struct kt_trace *trace);

/* It lives until the trace is closed, so a sink may keep pointers to threads. */
struct kt_machine *kt_trace_machine(const struct kt_trace *trace);

/* Counts a walk over @count threads or streams. False once the file is too small to excuse it. */
bool kt_trace_may_visit(struct kt_trace *trace, uint64_t count);

/*
 * Feeds all that is whole to @sink, once per trace. Returns 0, even for a damaged
 * file (see info->faults), or -1 having said why the results are not to be used.
 */
int kt_trace_play(struct kt_trace *trace, struct kt_sink *sink);

/*
 * Opens the same trace again, to play it a second time; its faults are not named again.
 * A pipe can be replayed only if kt_trace_open_replayable() kept a copy of it in $TMPDIR.
 */
struct kt_trace *kt_trace_open_replayable(const char *path);
struct kt_trace *kt_trace_reopen(const struct kt_trace *trace);

/* Opens a temporary file that was made from @path, whose faults have been named. */
struct kt_trace *kt_trace_open_copy(int fd, const char *path);

struct kt_gpu_packet;

struct kt_packet_taker {
	/* @packet is NULL if malformed. @sender is NULL unless it came through the kernel. */
	void (*take)(struct kt_packet_taker *taker, const struct kt_gpu_packet *packet,
		     const struct kt_thread *sender);
};

/* Has the play pass each packet of GPU markers to @taker. */
void kt_trace_take_packets(struct kt_trace *trace, struct kt_packet_taker *taker);

/* A time of CLOCK_MONOTONIC_RAW, on the trace's axis. */
int64_t kt_trace_time_of_raw(const struct kt_trace *trace, uint64_t raw_ns);

#define KT_LABEL_BYTES 64

/*
 * The name of what a span or frame does: "read", "page_fault", "softirq timer",
 * "user", "syscall_999". It may be built in @buffer, and may hold any bytes.
 */
const char *kt_trace_label(const struct kt_trace *trace, enum kt_kind kind, uint32_t id,
			   char buffer[KT_LABEL_BYTES]);

/* The file's own table of names, sorted by space and number. A play may move it. */
const struct kt_name *kt_trace_names(const struct kt_trace *trace, size_t *count);

struct kt_code;

/* What the stacks so far stand for. A play adds to it, and may move its data. */
const struct kt_code *kt_trace_code(const struct kt_trace *trace);

/*
 * Sentences on what limits this trace (losses, a wrapped ring, the clock), for
 * every report to show. Call after kt_trace_play(); NULL past the last. A trigger's is first.
 */
const char *kt_trace_note(struct kt_trace *trace, unsigned int index);
void kt_trace_add_note(struct kt_trace *trace, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#endif
