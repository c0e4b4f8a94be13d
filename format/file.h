/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The layout of a .trace file, all little-endian. docs/format.md is the guide.
 *
 *	signature SESSION NAMES... [TRIGGER] [PROVENANCE] (CODE... SLICE THREADS... BLOCK...)... GPU... INDEX... END
 *
 * A streamed file may have more NAMES, and CLOCKS, between its slices, and a job's has GPU there.
 * A file with no kernel events has no CPUs and no slices: signature SESSION GPU... END
 */
#ifndef KT_FORMAT_FILE_H
#define KT_FORMAT_FILE_H

#include "format/machine.h"

#define KT_FILE_MAGIC "\x89KUTRACE"
#define KT_FILE_VERSION 1

struct kt_signature {
	char magic[8];
	uint32_t version;
	uint32_t crc; /* of the bytes above */
};

enum kt_chunk_type {
	KT_CHUNK_SESSION = 1, /* struct kt_session_chunk */
	KT_CHUNK_NAMES, /* struct kt_name[] */
	KT_CHUNK_SLICE, /* struct kt_slice_chunk */
	KT_CHUNK_THREADS, /* struct kt_thread_record[], as of the slice's beginning */
	KT_CHUNK_BLOCK, /* struct kt_block, as far as it is used */
	KT_CHUNK_INDEX, /* struct kt_index_entry[] */
	KT_CHUNK_END, /* struct kt_end_chunk */
	KT_CHUNK_GPU, /* packets of format/gpu.h, end to end */
	KT_CHUNK_CLOCKS, /* struct kt_clocks */
	KT_CHUNK_TRIGGER, /* struct kt_trigger_chunk */
	KT_CHUNK_CODE, /* entries of format/code.h, end to end */
	KT_CHUNK_PROVENANCE, /* struct kt_provenance_chunk */
};

/* How a payload is stored. codec/ has all but the first. */
enum kt_encoding {
	KT_ENCODING_PLAIN,
	KT_ENCODING_ZSTD,
	KT_ENCODING_COLUMNS, /* of a block */
};

#define KT_CHUNK_MAGIC 0x6b6368f5U
#define KT_CHUNK_MAX_BYTES (1U << 20)

/* The header has its own checksum, so that a reader can find the next one after damage. */
struct kt_chunk_header {
	uint32_t magic;
	uint16_t type;
	uint16_t encoding; /* enum kt_encoding */
	uint32_t bytes; /* of the payload, a multiple of 8 */
	uint32_t slice; /* from 1, or 0 outside the slices */
	uint32_t payload_crc;
	uint32_t header_crc; /* of the bytes above */
};

/* What it takes to read any block. The session and each slice hold a copy. */
struct kt_basis {
	struct kt_clocks origin;
	uint64_t tick_ns_q32; /* nanoseconds in 2^32 ticks */
	double tick_raw_ns; /* the length of a tick on the raw clock, too exact for fixed point */
	uint16_t cpus;
	uint16_t classes_off; /* for some or all of the time */
	uint32_t session_flags;
};

/* Session flags of files alone. */
#define KT_SESSION_IMPORTED (1U << 16) /* another profiler made it, on the wall clock */
#define KT_SESSION_EXCERPT (1U << 17) /* it is a part of a longer trace */
#define KT_SESSION_CLASSES_CHANGED (1U << 18) /* classes may go on or off within it */
#define KT_SESSION_FROM_SPANS (1U << 20) /* beside KT_SESSION_CLASSIC: the file held spans */
#define KT_SESSION_TOTALS (1U << 21) /* and those were a profile's sums */
#define KT_SESSION_JOB (1U << 22) /* it pauses while the host has no rank of its job */

struct kt_session_chunk {
	struct kt_basis basis;
	struct kt_clocks stop; /* zero in a streamed file */
	uint64_t counter_khz;
	uint64_t counter_shift;
	char machine[16]; /* these five are NUL padded */
	char host[72];
	char kernel[136];
	char cpu_model[64];
	char boot_id[40];
};

#define KT_TRIGGER_TEXT_BYTES 488

/* Why a snapshot was taken. */
struct kt_trigger_chunk {
	uint64_t
		begin_ns; /* CLOCK_MONOTONIC, as the basis has it; the same as @end_ns for an instant */
	uint64_t end_ns;
	uint32_t tid; /* whom it concerns, or 0 */
	uint32_t reserved;
	char text[KT_TRIGGER_TEXT_BYTES]; /* a sentence, of any bytes; NUL padded */
};

/* What the file held that a KT_SESSION_CLASSIC trace was imported from. An excerpt has none. */
struct kt_provenance_chunk {
	uint64_t entries; /* its events or spans, as KUtrace counts them */
	uint64_t events; /* in the window, as we count them, without those that the import added */
	char title[240]; /* any bytes, NUL padded */
};

/*
 * A slice has the events of [begin, end), and its main-stream blocks tile that time. One with no
 * threads goes on from the slice before it. Time between two slices was lost, and the later one
 * counts those events in lost.full.
 */
struct kt_slice_chunk {
	struct kt_basis basis;
	uint64_t begin; /* ticks */
	uint64_t end;
	uint32_t threads;
	uint32_t blocks;
	struct kt_losses lost; /* not yet reported by an earlier slice */
};

#define KT_RECORD_NAMED 1U
#define KT_RECORD_WOKEN_EARLY 2U
#define KT_RECORD_INFERRED 4U
#define KT_RECORD_PARTIAL_STACK 8U

/* A living thread, or the idle thread (tid 0) that is running on @cpu. */
struct kt_thread_record {
	struct kt_task task;
	uint32_t former_tid;
	uint32_t switch_flags;
	uint16_t cpu;
	uint8_t state;
	uint8_t flags;
	uint32_t depth;
	struct kt_frame frames[KT_MAX_FRAMES];
};

struct kt_index_entry {
	uint64_t offset; /* of the slice's chunk */
	uint64_t begin;
	uint64_t end;
};

struct kt_end_chunk {
	uint64_t index_offset;
	uint64_t slices;
};

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files are read in place");
_Static_assert(sizeof(struct kt_chunk_header) == 24, "stored layout");
_Static_assert(sizeof(struct kt_session_chunk) == 432, "stored layout");
_Static_assert(sizeof(struct kt_trigger_chunk) == 512, "stored layout");
_Static_assert(sizeof(struct kt_provenance_chunk) == 256, "stored layout");
_Static_assert(sizeof(struct kt_slice_chunk) == 104, "stored layout");
_Static_assert(sizeof(struct kt_thread_record) == 160, "stored layout");

/* The basis of a file with no kernel events, whose ticks are nanoseconds of the raw clock. */
static inline struct kt_basis kt_basis_without_cpus(struct kt_clocks origin, uint32_t flags)
{
	origin.ticks = origin.raw_ns;
	return (struct kt_basis){ origin, 1ULL << 32, 1, .session_flags = flags };
}

static inline uint64_t kt_ticks_to_ns(const struct kt_basis *basis, uint64_t ticks)
{
	return (unsigned __int128)(ticks - basis->origin.ticks) * basis->tick_ns_q32 >> 32;
}

/* The first tick at or after @ns. */
static inline uint64_t kt_ns_to_ticks(const struct kt_basis *basis, uint64_t ns)
{
	return basis->origin.ticks +
	       (uint64_t)((((unsigned __int128)ns << 32) + basis->tick_ns_q32 - 1) /
			  basis->tick_ns_q32);
}

static inline uint64_t kt_ticks_to_raw_ns(const struct kt_basis *basis, uint64_t ticks)
{
	double ns = (double)(ticks - basis->origin.ticks) * basis->tick_raw_ns;

	return basis->origin.raw_ns + (ns < 0x1p63 ? (uint64_t)ns : 1ULL << 63);
}

/* Some four years. Anything farther is nonsense, and sums of such times must not overflow. */
#define KT_FARTHEST_NS (1LL << 57)

/* A time of CLOCK_MONOTONIC, in nanoseconds from the origin. */
static inline int64_t kt_time_of_monotonic(const struct kt_basis *basis, uint64_t monotonic_ns)
{
	int64_t ns = (int64_t)(monotonic_ns - basis->origin.monotonic_ns);

	return ns > KT_FARTHEST_NS ? KT_FARTHEST_NS : ns < -KT_FARTHEST_NS ? -KT_FARTHEST_NS : ns;
}

/* Likewise for CLOCK_MONOTONIC_RAW. */
static inline int64_t kt_time_of_raw(const struct kt_basis *basis, uint64_t raw_ns)
{
	const double farthest = KT_FARTHEST_NS;
	double ns = (double)(int64_t)(raw_ns - basis->origin.raw_ns) *
		    ((double)basis->tick_ns_q32 / 0x1p32 / basis->tick_raw_ns);

	return (int64_t)(ns > farthest ? farthest : ns < -farthest ? -farthest : ns);
}

/* Any other file with no CPUs lasts until its last packet was sent. */
static inline bool kt_has_stated_end(const struct kt_session_chunk *session)
{
	return !session->basis.cpus && (session->basis.session_flags & KT_SESSION_EXCERPT) &&
	       kt_time_of_raw(&session->basis, session->stop.raw_ns) > 0;
}

/* NTP slews the two clocks alike, so anything more than this is a step. */
#define KT_LEAST_WALL_STEP_NS 1000000

/* How far the wall clock was set between two readings, or 0. */
static inline int64_t kt_wall_step_ns(const struct kt_clocks *before, const struct kt_clocks *after)
{
	int64_t step = (int64_t)((uint64_t)after->wall_ns - before->wall_ns -
				 (after->monotonic_ns - before->monotonic_ns));

	return step > -KT_LEAST_WALL_STEP_NS && step < KT_LEAST_WALL_STEP_NS ? 0 : step;
}

#endif
