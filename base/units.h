/* SPDX-License-Identifier: BSD-3-Clause */
/* Sizes and durations as people type them, in any letter case. Both return false for nonsense. */
#ifndef KT_BASE_UNITS_H
#define KT_BASE_UNITS_H

#include <stdbool.h>
#include <stdint.h>

/* Bytes, or with K, M, G or T, which are powers of 1,024: "512M", "1.5 GiB". */
bool kt_parse_size(const char *text, uint64_t *bytes);

/* With ns, us, ms, s, m or min, h or d: "100ms", "1.5 s". Only 0 needs no unit. */
bool kt_parse_duration(const char *text, uint64_t *ns);

#endif
