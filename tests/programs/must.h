/* SPDX-License-Identifier: BSD-3-Clause */
/* Shared by the programs that run in guests. */
#ifndef KT_TESTS_MUST_H
#define KT_TESTS_MUST_H

#include <err.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#define PAGE_BYTES 4096L

static inline long must_succeed(long result, const char *what)
{
	if (result == -1)
		err(1, "%s", what);
	return result;
}

#define must(call) must_succeed((long)(call), #call)

static inline long number(const char *text)
{
	return strtol(text, NULL, 10);
}

/* Two instructions a turn. */
static inline void count_down(long turns)
{
#ifdef __aarch64__
	__asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(turns) : : "cc");
#else
	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns));
#endif
}

static inline int64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

#endif
