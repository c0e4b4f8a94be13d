/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads /tmp/perf-PID.map, in which a process names the code that it makes. */
#ifndef KT_SYMBOLS_PERF_MAP_H
#define KT_SYMBOLS_PERF_MAP_H

#include "format/code.h"

/* A name or NULL for each offset, which are in order; all are to be freed. NULL without a map. */
char **kt_perf_map_names(const struct kt_inquiry *inquiry);

#endif
