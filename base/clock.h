/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef KT_BASE_CLOCK_H
#define KT_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define KT_US 1000ULL
#define KT_MS 1000000ULL
#define KT_SECOND 1000000000ULL

static inline uint64_t kt_read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * KT_SECOND + now.tv_nsec;
}

#endif
