// SPDX-License-Identifier: BSD-3-Clause
#include "control/locks/report.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "control/lib/mark_device.h"

#define MOST_HELD 16

static const uint32_t never;
const volatile uint32_t *kt_locks_running = &never;

KT_PER_THREAD unsigned int kt_locks_held;
static KT_PER_THREAD const void *held[MOST_HELD]; /* oldest first */

void kt_locks_connect(void)
{
	int saved_errno = errno;

	if (!kt_mark_connect())
		kt_locks_running = kt_mark_running();
	errno = saved_errno;
}

/* The module counts what it drops. */
static void report(enum kt_lock_change change, const void *lock, int holder)
{
	struct kt_lock_event event = { .change = change, .lock = { (uintptr_t)lock, holder } };
	int saved_errno = errno, cancellable;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
	kt_mark_ioctl(KT_IOC_LOCK, &event);
	pthread_setcancelstate(cancellable, NULL);
	errno = saved_errno;
}

void kt_report_wait(const void *lock, int holder)
{
	report(KT_LOCK_WAIT, lock, holder);
}

int kt_report_outcome(const void *lock, int result)
{
	if (result && result != EOWNERDEAD) {
		report(KT_LOCK_GIVE_UP, lock, 0);
		return result;
	}
	/* Some programs leave the unlocking to another thread. */
	kt_report_release(lock);
	if (kt_locks_held == MOST_HELD)
		kt_report_release(held[0]);
	held[kt_locks_held++] = lock;
	report(KT_LOCK_ACQUIRE, lock, 0);
	return result;
}

void kt_report_release(const void *lock)
{
	for (unsigned int i = 0; i < kt_locks_held; i++) {
		if (held[i] != lock)
			continue;
		memmove(&held[i], &held[i + 1], (--kt_locks_held - i) * sizeof(*held));
		report(KT_LOCK_RELEASE, lock, 0);
		return;
	}
}
