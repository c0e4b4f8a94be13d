/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Reads symbols and unwinding rules out of files that any user may have made, on file systems
 * that may never answer. So the work is done in a child process, against a timer.
 */
#ifndef KT_SYMBOLS_NAMER_H
#define KT_SYMBOLS_NAMER_H

#include "format/code.h"

/* The process's one namer, for one thread at a time. */
struct kt_namer *kt_namer(void);

/* Without libdw, it reads perf maps alone. */
bool kt_namer_reads_binaries(void);

#endif
