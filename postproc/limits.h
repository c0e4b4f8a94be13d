/* SPDX-License-Identifier: BSD-3-Clause */
/* What keeps a small file from taking much memory or time. docs/limits.md has the reasons. */
#ifndef KT_POSTPROC_LIMITS_H
#define KT_POSTPROC_LIMITS_H

#include <stdbool.h>
#include <stdint.h>

/* Past the free bytes, what is unpacked may be so many times what was read. */
#define KT_FREE_UNPACKED_BYTES (64ULL << 20)
#define KT_MAX_GZIP_RATIO 200

static inline bool kt_expands_too_far(uint64_t unpacked, uint64_t read)
{
	return unpacked > KT_FREE_UNPACKED_BYTES + read * KT_MAX_GZIP_RATIO;
}

#define KT_MAX_TRACE_THREADS (1U << 21)
#define KT_MAX_IMPORTED_THREADS (1U << 18)
#define KT_MAX_TRACE_NAMES (1U << 20)

/* Some records make a reader visit every thread, CPU or stream. */
#define KT_FREE_VISITS (1ULL << 26)
#define KT_VISITS_PER_BYTE 256

/* KUtrace's span JSON. The header is every key but "events". */
#define KT_MAX_SPAN_NAME_BYTES 1023
#define KT_MAX_SPAN_SECONDS 1000000000LL
#define KT_MAX_SPAN_HEADER_KEYS 256
#define KT_MAX_SPAN_HEADER_MIB 16
#define KT_MAX_SPAN_HEADER_DEPTH 64
#define KT_MAX_SPAN_SUMS (1U << 20) /* in spantospan and spantoprof */
#define KT_MAX_PAGE_JSON_BYTES 250000000

#define KT_MAX_GPU_PROCESSES (1U << 16)
#define KT_MAX_GPU_DEVICES (1U << 12)
#define KT_MAX_GPU_STREAMS (1U << 17)
#define KT_MAX_GPU_THREADS (1U << 17)
#define KT_MAX_GPU_HANGS (1U << 12)
#define KT_MAX_GPU_NAMES (1U << 20)
#define KT_MAX_GPU_NAME_MIB 256

#define KT_MAX_JOB_CELLS (1U << 24) /* ranks times steps */

#define KT_MAX_CODE_MIB 256
#define KT_MAX_CODE_ENTRIES (1U << 22)
#define KT_MAX_SOUGHT_BINARIES (1U << 12)
#define KT_MAX_STACKS (1U << 21)
#define KT_MAX_STACK_FRAMES (1U << 25)

#define KT_MAX_DEMANGLED_BYTES (1U << 20)
#define KT_MAX_DEMANGLING_MS 250

#endif
