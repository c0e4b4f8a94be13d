// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/classic/reason.h"

#include "base/array.h"
#include "postproc/classic/numbers.h"

#define WAIT(letter, literal) .event = KT_CL_WAIT + (letter) - 'a', .name = KT_CLEAN_NAME(literal)

const struct kt_reason kt_reason_cpu = { WAIT('c', "wait_cpu") };

static const struct kt_reason reasons[] = {
	{ WAIT('d', "wait_disk"), { "BH:block", "BH:irq_p", "syncfs", "fdatasync" } },
	{ WAIT('k', "wait_task"), { "BH:hi", "BH:taskl" } },
	{ WAIT('l', "wait_lock"), { "futex" } },
	{ WAIT('m', "wait_mem"), { "page_fault", "mmap", "munmap", "mprotect", "madvise" } },
	{ WAIT('n', "wait_net"), { "BH:tx", "BH:rx" } },
	{ WAIT('p', "wait_pipe"), { "write", "writev", "sendto", "open", "openat", "kworker*" } },
	{ WAIT('s', "wait_sche"), { "BH:sched" } },
	{ WAIT('t', "wait_time"),
	  { "local_timer*", "arch_timer", "riscv-timer", "BH:timer", "BH:hrtim", "BH:rcu" } },
};

static bool matches(const char *pattern, const char *name)
{
	while (*pattern && *pattern == *name && *pattern != '*') {
		pattern++;
		name++;
	}
	return *pattern == '*' || *pattern == *name;
}

const struct kt_reason *kt_reason_of(const char *waker)
{
	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++) {
		for (const char *const *pattern = reasons[i].wakers; *pattern; pattern++) {
			if (matches(*pattern, waker))
				return &reasons[i];
		}
	}
	return NULL;
}
