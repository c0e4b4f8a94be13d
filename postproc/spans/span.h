/* SPDX-License-Identifier: BSD-3-Clause */
/* One row of KUtrace's span JSON. postproc/classic/numbers.h has the event numbers. */
#ifndef KT_SPANS_SPAN_H
#define KT_SPANS_SPAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KT_SPAN_NS_PER_SECOND 1000000000LL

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

#endif
