/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Most of a page is durations. They are nearly whole ticks of the trace's clock, so as
 * ticks and a remainder they take a quarter less room than as nanoseconds.
 */
#ifndef KT_HTML_TIMES_H
#define KT_HTML_TIMES_H

#include "postproc/html/column.h"

/* Each gets a Huffman code of its own. */
enum kt_times_part {
	KT_TIMES_FIRST_BYTES, /* of each number of ticks */
	KT_TIMES_OTHER_BYTES,
	KT_TIMES_REMAINDERS, /* zigzag-coded nanoseconds; empty if a tick is one */
	KT_TIMES_PARTS,
};

/* Returns the tick that it used: @tick_ns_q32 if @times keep to that, and else a nanosecond. */
uint64_t kt_times_split(const struct kt_column *times, uint64_t tick_ns_q32,
			struct kt_column parts[KT_TIMES_PARTS]);

#endif
