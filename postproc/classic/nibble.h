/* SPDX-License-Identifier: BSD-3-Clause */
/* KUtrace's four bits for instructions per cycle and cache misses. docs/counters.md has the codes. */
#ifndef KT_CLASSIC_NIBBLE_H
#define KT_CLASSIC_NIBBLE_H

#include "format/counts.h"

/* Flags of event text and span JSON, which say what the bits mean. */
#define KT_CLASSIC_IPC 0x80U
#define KT_CLASSIC_LLC 0x20U

/* The codes have none for what is unknown, which gives 0. */
uint32_t kt_nibble_of(const struct kt_gain *gain, uint32_t classic_flags);

/* The least that a code stands for. Its cycles and instructions give only their ratio. */
struct kt_gain kt_least_gain(uint32_t nibble, uint32_t classic_flags);

#endif
