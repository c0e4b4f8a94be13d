/* SPDX-License-Identifier: BSD-3-Clause */
/* One row of KUtrace's span JSON. postproc/classic/numbers.h has the event numbers. */
#ifndef KT_SPANS_SPAN_H
#define KT_SPANS_SPAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "postproc/classic/numbers.h"
#include "postproc/limits.h"

#define KT_SPAN_NS_PER_SECOND 1000000000LL
#define KT_LONGEST_SPAN_NS (KT_MAX_SPAN_SECONDS * KT_SPAN_NS_PER_SECOND)

/* The fields are as the file has them, so any of them may be negative. */
struct kt_text_span {
	int64_t start_ns; /* from "tracebase"; both times are within KT_MAX_SPAN_SECONDS of 0 */
	int64_t duration_ns;
	int32_t cpu;
	int32_t pid;
	int32_t rpc;
	int32_t event;
	int64_t arg; /* KUtrace prints its 32 bits signed, and eventtospan unsigned */
	int64_t retval;
	int32_t ipc;
	bool lacks_ipc; /* an old span, of nine fields */
	const char *name; /* any bytes, up to KT_MAX_SPAN_NAME_BYTES, and then a NUL */
	size_t name_bytes;
};

static inline bool kt_is_execution(const struct kt_text_span *span)
{
	return span->event >= KT_EV_TRAP;
}

/* Adds a duration to a sum of them, which stops at the longest time that a file may hold. */
static inline void kt_add_span_ns(int64_t *sum_ns, int64_t more_ns)
{
	*sum_ns = more_ns < KT_LONGEST_SPAN_NS - *sum_ns ? *sum_ns + more_ns : KT_LONGEST_SPAN_NS;
}

#endif
