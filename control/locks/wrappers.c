// SPDX-License-Identifier: BSD-3-Clause
/*
 * Stands in for glibc's mutexes and read-write locks. Each is tried first, and only one that is
 * found held is reported. glibc keeps the holder's tid in the lock itself.
 */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>

#include "control/locks/report.h"

#define EXPORTED __attribute__((visibility("default")))

#ifdef __x86_64__
#define FIRST_VERSION "GLIBC_2.2.5"
#else
#define FIRST_VERSION "GLIBC_2.17"
#endif

/* An allocator may take a mutex inside dlsym(), so these two must work before any lookup. */
int kt_glibc_mutex_lock(pthread_mutex_t *mutex);
int kt_glibc_mutex_unlock(pthread_mutex_t *mutex);
__asm__(".symver kt_glibc_mutex_lock, __pthread_mutex_lock@" FIRST_VERSION);
__asm__(".symver kt_glibc_mutex_unlock, __pthread_mutex_unlock@" FIRST_VERSION);

static int (*next_mutex_lock)(pthread_mutex_t *) = kt_glibc_mutex_lock;
static int (*next_mutex_unlock)(pthread_mutex_t *) = kt_glibc_mutex_unlock;

static void *find_default(const char *name)
{
	return dlsym(RTLD_NEXT, name);
}

/* Two of the waits for a condition have an older form, which dlsym() may prefer. */
static void *find_current(const char *name)
{
	return dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2") ?: find_default(name);
}

static inline void *look_up_once(void *_Atomic *known, void *(*find)(const char *),
				 const char *name)
{
	if (!*known)
		*known = find(name);
	return *known;
}

/* Other libraries' constructors may run before ours. */
#define NEXT(function, find)                                                  \
	({                                                                    \
		static void *_Atomic next;                                    \
		(__typeof__(function) *)look_up_once(&next, find, #function); \
	})

__attribute__((constructor)) static void start(void)
{
	next_mutex_lock = find_default("pthread_mutex_lock");
	next_mutex_unlock = find_default("pthread_mutex_unlock");
	kt_locks_connect();
}

static int owner_of(const pthread_mutex_t *mutex)
{
	return __atomic_load_n(&mutex->__data.__owner, __ATOMIC_RELAXED);
}

/* Readers leave no name. */
static int writer_of(const pthread_rwlock_t *rwlock)
{
	return __atomic_load_n(&rwlock->__data.__cur_writer, __ATOMIC_RELAXED);
}

/* The body of a function that takes @lock: by @attempt if it is free, and else by @wait. */
#define TAKE(lock, attempt, holder_of, wait)           \
	do {                                           \
		int result;                            \
                                                       \
		if (!*kt_locks_running)                \
			return wait;                   \
		result = attempt(lock);                \
		if (result != EBUSY)                   \
			return result;                 \
		kt_report_wait(lock, holder_of(lock)); \
		return kt_report_outcome(lock, wait);  \
	} while (0)

#define TAKE_MUTEX(function, ...) \
	TAKE(mutex, pthread_mutex_trylock, owner_of, NEXT(function, find_default)(__VA_ARGS__))
#define TAKE_TO_READ(function, ...) \
	TAKE(rwlock, pthread_rwlock_tryrdlock, writer_of, NEXT(function, find_default)(__VA_ARGS__))
#define TAKE_TO_WRITE(function, ...) \
	TAKE(rwlock, pthread_rwlock_trywrlock, writer_of, NEXT(function, find_default)(__VA_ARGS__))

/* A recursive mutex stays held until its count is used up. */
static void before_unlocking(const pthread_mutex_t *mutex)
{
	if (__builtin_expect(kt_locks_held, 0) && mutex->__data.__count <= 1)
		kt_report_release(mutex);
}

EXPORTED int pthread_mutex_lock(pthread_mutex_t *mutex)
{
	TAKE(mutex, pthread_mutex_trylock, owner_of, next_mutex_lock(mutex));
}

EXPORTED int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *abstime)
{
	TAKE_MUTEX(pthread_mutex_timedlock, mutex, abstime);
}

EXPORTED int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
	before_unlocking(mutex);
	return next_mutex_unlock(mutex);
}

EXPORTED int pthread_rwlock_rdlock(pthread_rwlock_t *rwlock)
{
	TAKE_TO_READ(pthread_rwlock_rdlock, rwlock);
}

EXPORTED int pthread_rwlock_timedrdlock(pthread_rwlock_t *rwlock, const struct timespec *abstime)
{
	TAKE_TO_READ(pthread_rwlock_timedrdlock, rwlock, abstime);
}

EXPORTED int pthread_rwlock_wrlock(pthread_rwlock_t *rwlock)
{
	TAKE_TO_WRITE(pthread_rwlock_wrlock, rwlock);
}

EXPORTED int pthread_rwlock_timedwrlock(pthread_rwlock_t *rwlock, const struct timespec *abstime)
{
	TAKE_TO_WRITE(pthread_rwlock_timedwrlock, rwlock, abstime);
}

EXPORTED int pthread_rwlock_unlock(pthread_rwlock_t *rwlock)
{
	if (kt_locks_held)
		kt_report_release(rwlock);
	return NEXT(pthread_rwlock_unlock, find_default)(rwlock);
}

/* A wait for a condition lets go of its mutex. It takes it back inside glibc, out of our sight. */
EXPORTED int pthread_cond_wait(pthread_cond_t *cond, pthread_mutex_t *mutex)
{
	before_unlocking(mutex);
	return NEXT(pthread_cond_wait, find_current)(cond, mutex);
}

EXPORTED int pthread_cond_timedwait(pthread_cond_t *cond, pthread_mutex_t *mutex,
				    const struct timespec *abstime)
{
	before_unlocking(mutex);
	return NEXT(pthread_cond_timedwait, find_current)(cond, mutex, abstime);
}

#if __GLIBC_PREREQ(2, 30)
EXPORTED int pthread_cond_clockwait(pthread_cond_t *cond, pthread_mutex_t *mutex,
				    clockid_t clock_id, const struct timespec *abstime)
{
	before_unlocking(mutex);
	return NEXT(pthread_cond_clockwait, find_default)(cond, mutex, clock_id, abstime);
}

EXPORTED int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clockid,
				     const struct timespec *abstime)
{
	TAKE_MUTEX(pthread_mutex_clocklock, mutex, clockid, abstime);
}

EXPORTED int pthread_rwlock_clockrdlock(pthread_rwlock_t *rwlock, clockid_t clockid,
					const struct timespec *abstime)
{
	TAKE_TO_READ(pthread_rwlock_clockrdlock, rwlock, clockid, abstime);
}

EXPORTED int pthread_rwlock_clockwrlock(pthread_rwlock_t *rwlock, clockid_t clockid,
					const struct timespec *abstime)
{
	TAKE_TO_WRITE(pthread_rwlock_clockwrlock, rwlock, clockid, abstime);
}
#endif
