// SPDX-License-Identifier: BSD-3-Clause
/* The shim's life in a process: its start, its two threads, fork and exit. */
#include "gpu-shim/shim.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "gpu-shim/batch.h"
#include "gpu-shim/cupti.h"
#include "gpu-shim/output.h"
#include "gpu-shim/settings.h"
#include "gpu-shim/timing.h"
#include "gpu-shim/watchdog.h"

#define SEND_PERIOD_NS (9 * KT_MS)
#define POLL_PERIOD_NS (4 * SEND_PERIOD_NS) /* each poll with news takes a fresh anchor */
#define IDLE_ROUNDS 50 /* before the threads doze */
#define DOZE_NS KT_SECOND
#define EXIT_PATIENCE_NS (2 * KT_SECOND)

struct worker {
	const char *name;
	void (*round)(bool is_last);
	uint64_t period_ns;
	sem_t wake;
	sem_t finished;
	_Atomic bool must_finish;
	bool running;
};

static const uint32_t open_gate = 1, shut_gate;

const volatile uint32_t *_Atomic kt_wrapper_gate = &open_gate;
const volatile uint32_t *_Atomic kt_callback_gate = &shut_gate;
pthread_mutex_t kt_lock = PTHREAD_MUTEX_INITIALIZER;
_Atomic uint32_t kt_generation;
_Atomic bool kt_dozing;

static pthread_mutex_t start_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic pid_t started_in;
static _Atomic bool uses_cupti;
static _Atomic unsigned int idle_rounds;
static _Atomic uint64_t polling_since_ns; /* 0 between polls */

/* The driver may load CUPTI at any moment. */
static void set_gates(void)
{
	const volatile uint32_t *gate = kt_settings.always_on ? &open_gate : kt_output_gate();
	bool cupti;

	do {
		cupti = uses_cupti;
		kt_wrapper_gate = gate && !cupti ? gate : &shut_gate;
		kt_callback_gate = gate && cupti ? gate : &shut_gate;
	} while (cupti != uses_cupti);
}

static void poll_round(bool is_last)
{
	polling_since_ns = kt_now();
	if (uses_cupti)
		kt_cupti_flush(is_last || kt_watchdog_wants_news());
	kt_timing_poll(is_last);
	polling_since_ns = 0;
}

uint64_t kt_shim_unanswered_ns(void)
{
	uint64_t since_ns = polling_since_ns;

	return since_ns ? kt_now() - since_ns : 0;
}

static void send_round(bool is_last)
{
	bool busy = kt_watchdog_check();

	busy |= kt_batches_send(is_last);
	busy |= kt_output_flush(is_last);
	if (busy)
		idle_rounds = 0;
	else if (++idle_rounds == IDLE_ROUNDS)
		kt_dozing = true;
	set_gates();
}

static struct worker poller = { "kutrace-poll", .round = poll_round, .period_ns = POLL_PERIOD_NS };
static struct worker sender = { "kutrace-send", .round = send_round, .period_ns = SEND_PERIOD_NS };

/* Returns false on a timeout. Safe in a signal handler. */
static bool await(sem_t *semaphore, uint64_t wall_ns)
{
	struct timespec deadline = { (time_t)(wall_ns / KT_SECOND), (long)(wall_ns % KT_SECOND) };

	while (sem_timedwait(semaphore, &deadline))
		if (errno != EINTR)
			return false;
	return true;
}

/* On a common beat, one interrupt wakes both workers, and a long round does not delay the next. */
static uint64_t next_beat_ns(uint64_t period_ns)
{
	return (kt_read_clock(CLOCK_REALTIME) / period_ns + 1) * period_ns;
}

/* One more round follows kt_dozing, for a marker that came just before it. */
static void *work(void *argument)
{
	struct worker *worker = argument;
	bool is_last = false;

	pthread_setname_np(pthread_self(), worker->name);
	while (!is_last) {
		await(&worker->wake,
		      next_beat_ns(idle_rounds > IDLE_ROUNDS ? DOZE_NS : worker->period_ns));
		is_last = worker->must_finish;
		worker->round(is_last);
	}
	sem_post(&worker->finished);
	return NULL;
}

/* The program's signals are not for our threads. */
static void start_worker(struct worker *worker)
{
	sigset_t all, before;
	pthread_t thread;
	int err;

	sem_init(&worker->wake, 0, 0);
	sem_init(&worker->finished, 0, 0);
	worker->must_finish = false;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	err = pthread_create(&thread, NULL, work, worker);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	worker->running = !err;
	if (err)
		kt_shim_say(
			"cannot start a thread: %s; markers will be late or missing, so raise the limit on tasks",
			strerror(err));
	else
		pthread_detach(thread);
}

/* The worker does the work, so that nothing can hold up the exit for long. */
static void finish_worker(struct worker *worker)
{
	if (started_in != getpid() || !worker->running ||
	    atomic_exchange(&worker->must_finish, true))
		return;
	sem_post(&worker->wake);
	await(&worker->finished, kt_read_clock(CLOCK_REALTIME) + EXIT_PATIENCE_NS);
}

static void finish_polling(void)
{
	finish_worker(&poller);
}

/* Exit handlers run in reverse, and by now the driver has registered its own. */
void kt_shim_driver_is_up(void)
{
	static _Atomic pid_t registered_in;
	pid_t pid = getpid();

	if (atomic_exchange(&registered_in, pid) != pid)
		atexit(finish_polling);
}

/* This runs after all handlers, whose calls are thus recorded too. */
static __attribute__((destructor)) void finish(void)
{
	finish_worker(&poller);
	finish_worker(&sender);
}

/* Python's forked workers leave this way. */
KT_EXPORT void _exit(int status)
{
	finish();
	for (;;)
		syscall(SYS_exit_group, status);
}

/* The parent's threads, markers and events are not the child's, and neither is its CUPTI. */
static void start_over(void)
{
	start_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	kt_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	started_in = 0;
	uses_cupti = false;
	kt_wrapper_gate = &open_gate;
	kt_callback_gate = &shut_gate;
	kt_thread_disown();
}

static void start(void)
{
	static bool has_handlers;

	kt_settings_read();
	kt_driver_load();
	kt_names_start();
	kt_streams_start();
	kt_threads_start();
	kt_timing_start();
	kt_batches_start();
	kt_output_start();
	if (!has_handlers) {
		atexit(finish_polling);
		pthread_atfork(NULL, NULL, start_over);
	}
	has_handlers = true;
	idle_rounds = 0;
	set_gates();
	start_worker(&poller);
	start_worker(&sender);
	started_in = getpid();
}

void kt_shim_start(void)
{
	int saved_errno = errno;

	if (started_in)
		return;
	pthread_mutex_lock(&start_lock);
	if (!started_in)
		start();
	pthread_mutex_unlock(&start_lock);
	errno = saved_errno;
}

bool kt_shim_has_started(void)
{
	return started_in;
}

void kt_shim_wake(void)
{
	if (!atomic_exchange(&kt_dozing, false))
		return;
	idle_rounds = 0;
	sem_post(&poller.wake);
	sem_post(&sender.wake);
}

void kt_shim_yield_to_cupti(void)
{
	uses_cupti = true;
	kt_wrapper_gate = &shut_gate;
	kt_callback_gate = &open_gate;
}

bool kt_shim_uses_cupti(void)
{
	return kt_peek(uses_cupti);
}
