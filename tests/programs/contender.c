// SPDX-License-Identifier: BSD-3-Clause
/*
 * Knows nothing of kutrace. Its thread "waiter" finds one lock of each kind held by the main
 * thread, and it prints each kind with the lock's address. It also takes locks that are free.
 */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "tests/programs/asleep.h"

#define expect(result, call) ((call) == (result) ? (void)0 : errx(1, "%s is not " #result, #call))

static const struct timespec past, far = { .tv_sec = 1LL << 33 };
static pthread_mutex_t plain, timed, clocked, expired, robust, with_condition, free_mutex;
static pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_rwlock_t to_read, to_write, free_rwlock;
static _Atomic pid_t waiter_tid;
static atomic_int round_asked, round_begun;

static void next_round(void)
{
	while (round_begun == round_asked)
		usleep(1000);
	round_begun++;
}

static void *waiter(void *unused)
{
	pthread_cond_t condition = PTHREAD_COND_INITIALIZER;

	prctl(PR_SET_NAME, "waiter");
	waiter_tid = (pid_t)syscall(SYS_gettid);
	expect(ETIMEDOUT, pthread_mutex_timedlock(&expired, &past));
	next_round();
	errno = EDOM;
	expect(0, pthread_mutex_lock(&plain));
	expect(0, pthread_mutex_unlock(&plain));
	expect(EDOM, errno);
	next_round();
	expect(0, pthread_mutex_timedlock(&timed, &far) ?: pthread_mutex_unlock(&timed));
	next_round();
	expect(0, pthread_mutex_clocklock(&clocked, CLOCK_MONOTONIC, &far));
	expect(0, pthread_mutex_unlock(&clocked));
	next_round();
	expect(0, pthread_mutex_lock(&robust) ?: pthread_mutex_unlock(&robust));
	next_round();
	expect(0, pthread_rwlock_rdlock(&to_read) ?: pthread_rwlock_unlock(&to_read));
	next_round();
	expect(0, pthread_rwlock_wrlock(&to_write) ?: pthread_rwlock_unlock(&to_write));

	/* Each getppid() comes while the lock is held, and each getuid() while it is not. */
	next_round();
	expect(0, pthread_mutex_lock(&recursive) ?: pthread_mutex_lock(&recursive));
	expect(0, pthread_mutex_unlock(&recursive));
	syscall(SYS_getppid);
	expect(0, pthread_mutex_unlock(&recursive));
	next_round();
	expect(0, pthread_mutex_lock(&with_condition));
	expect(ETIMEDOUT, pthread_cond_timedwait(&condition, &with_condition, &past));
	syscall(SYS_getuid);
	expect(0, pthread_mutex_unlock(&with_condition));
	return NULL;
}

static void let_wait(const char *kind, const void *lock)
{
	printf("%s %p\n", kind, lock);
	round_asked++;
	while (round_begun != round_asked)
		usleep(1000);
	wait_until_in(waiter_tid, SYS_futex);
}

#define hand_over(lock, unlock) (let_wait(#lock, &(lock)), expect(0, unlock(&(lock))))

int main(void)
{
	pthread_mutex_t *const held[] = { &plain,     &timed,	       &clocked, &expired,
					  &recursive, &with_condition, &robust,	 NULL };
	pthread_mutexattr_t attributes;
	pthread_t thread;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&robust, &attributes);
	for (size_t i = 0; held[i]; i++)
		expect(0, pthread_mutex_lock(held[i]));
	expect(0, pthread_rwlock_wrlock(&to_read) ?: pthread_rwlock_rdlock(&to_write));
	expect(0, pthread_create(&thread, NULL, waiter, NULL));
	printf("expired %p\n", (void *)&expired);
	hand_over(plain, pthread_mutex_unlock);
	hand_over(timed, pthread_mutex_unlock);
	hand_over(clocked, pthread_mutex_unlock);
	hand_over(robust, pthread_mutex_unlock);
	hand_over(to_read, pthread_rwlock_unlock);
	hand_over(to_write, pthread_rwlock_unlock);
	hand_over(recursive, pthread_mutex_unlock);
	hand_over(with_condition, pthread_mutex_unlock);
	expect(0, pthread_join(thread, NULL));
	for (int i = 0; i < 1000; i++) {
		expect(0, pthread_mutex_lock(&free_mutex) ?: pthread_mutex_unlock(&free_mutex));
		expect(0,
		       pthread_rwlock_wrlock(&free_rwlock) ?: pthread_rwlock_unlock(&free_rwlock));
	}
	return 0;
}
