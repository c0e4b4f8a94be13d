// SPDX-License-Identifier: BSD-3-Clause
#include "control/mpi/output.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"
#include "control/lib/sink.h"
#include "control/mpi/communicator.h"
#include "control/mpi/settings.h"

#define FLUSH_NS (20 * KT_MS)
#define LONG_CALL_NS (5 * KT_MS)
#define ANNOUNCE_PERIOD_NS (100 * KT_MS)
#define BATCH_RECORDS 8192
#define MOST_ANNOUNCED_PARTS 32

/* A thread, and the call that it is inside. */
struct caller {
	struct caller *next;
	uint32_t tid; /* 0 once it has exited, when another may take this over */
	size_t count; /* 0 outside a call */
	bool is_stand_in; /* the one part only says that it waits */
	uint64_t announced_ns;
	struct kt_collective_record parts[MOST_ANNOUNCED_PARTS];
};

struct batch {
	size_t count;
	struct kt_collective_record records[BATCH_RECORDS];
};

/* Callers wait only for this lock, which is never held over a system call. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct batch batches[2], *filling;
static struct caller *callers;
static const char *names[KT_MPI_MOST_NAMES];
static uint64_t stand_ins;

/* This one comes first, and guards the other batch too. */
static pthread_mutex_t sink_lock = PTHREAD_MUTEX_INITIALIZER;
static struct kt_sink_of_packets sink;
static uint32_t names_sent_to[KT_MPI_MOST_NAMES];
static uint64_t unreported_losses;
static bool has_ended;

static pthread_key_t own_caller;

static uint64_t now_ns(void)
{
	return kt_read_clock(CLOCK_MONOTONIC_RAW);
}

void kt_mpi_say(const char *format, ...)
{
	char *message;
	va_list args;

	va_start(args, format);
	if (vasprintf(&message, format, args) >= 0) {
		dprintf(STDERR_FILENO, "kutrace: %s\n", message);
		free(message);
	}
	va_end(args);
}

static void retire(void *value)
{
	struct caller *caller = value;

	pthread_mutex_lock(&lock);
	caller->tid = 0;
	caller->count = 0;
	pthread_mutex_unlock(&lock);
}

/* Takes the lock. Returns NULL if memory runs out. */
static struct caller *lock_caller(void)
{
	struct caller *caller = pthread_getspecific(own_caller);
	uint32_t tid = caller ? 0 : (uint32_t)syscall(SYS_gettid);

	pthread_mutex_lock(&lock);
	if (caller)
		return caller;
	for (caller = callers; caller && caller->tid;)
		caller = caller->next;
	if (!caller) {
		caller = calloc(1, sizeof(*caller));
		if (!caller)
			return NULL;
		caller->next = callers;
		callers = caller;
	}
	caller->tid = tid;
	pthread_setspecific(own_caller, caller);
	return caller;
}

static struct kt_collective_record stamp(struct kt_collective_record part,
					 const struct kt_visit *visit, const struct caller *caller)
{
	part.head.type = KT_GPU_COLLECTIVE;
	part.head.words = KT_GPU_WORDS(sizeof(part));
	part.head.name = visit->name->id;
	part.enter_ns = visit->enter_ns;
	part.tid = caller->tid;
	names[visit->name->id] = visit->name->text;
	return part;
}

/* Alone in a communicator of its own, it says that the rank waits, and not for whom. */
static struct kt_collective_record stand_in(void)
{
	return (struct kt_collective_record){
		.head.kind = KT_COLLECTIVE_LOOSE,
		.communicator = kt_mix_ids(sink.builder.header.instance, 0),
		.sequence = stand_ins++,
		.members = 1,
		.peer = KT_COLLECTIVE_NO_PEER,
	};
}

void kt_visit_begin(struct kt_visit *visit)
{
	struct caller *caller;

	visit->enter_ns = now_ns();
	caller = lock_caller();
	if (caller) {
		caller->is_stand_in = !visit->count;
		caller->announced_ns = 0;
		caller->count = kt_earlier(visit->count, MOST_ANNOUNCED_PARTS) ?: 1;
		for (size_t i = 0; i < caller->count; i++)
			caller->parts[i] =
				stamp(visit->count ? visit->parts[i] : stand_in(), visit, caller);
	}
	pthread_mutex_unlock(&lock);
}

static void keep(struct kt_collective_record record, uint64_t return_ns, uint8_t flags)
{
	while (filling->count == BATCH_RECORDS) {
		pthread_mutex_unlock(&lock);
		kt_mpi_output_flush(false);
		pthread_mutex_lock(&lock);
	}
	record.return_ns = return_ns;
	record.head.flags = flags;
	filling->records[filling->count++] = record;
}

/* Once a stand-in has gone out unfinished, it must be finished too. */
static bool needs_stand_in(const struct caller *caller, const struct kt_visit *visit,
			   uint64_t return_ns)
{
	return caller->count && caller->is_stand_in &&
	       (caller->announced_ns ||
		(!visit->count && return_ns - visit->enter_ns > LONG_CALL_NS));
}

void kt_visit_end(struct kt_visit *visit, int result)
{
	uint8_t flags = result ? KT_COLLECTIVE_FAILED : 0;
	uint64_t return_ns = now_ns();
	struct caller *caller = lock_caller();
	bool has_stand_in = caller && visit->enter_ns && needs_stand_in(caller, visit, return_ns);

	if (caller && visit->enter_ns)
		caller->count = 0;
	visit->enter_ns = visit->enter_ns ?: return_ns;
	if (has_stand_in)
		keep(caller->parts[0], return_ns, flags);
	for (size_t i = 0; caller && i < visit->count; i++)
		keep(stamp(visit->parts[i], visit, caller), return_ns, flags);
	pthread_mutex_unlock(&lock);
}

/* A call that never returns must be in the trace too. */
static void announce(struct caller *caller, uint64_t at_ns, bool is_last)
{
	uint64_t due_ns = caller->announced_ns ? caller->announced_ns + ANNOUNCE_PERIOD_NS :
						 caller->parts[0].enter_ns + LONG_CALL_NS;

	if (!caller->count || (!is_last && at_ns < due_ns) ||
	    filling->count + caller->count > BATCH_RECORDS)
		return;
	caller->announced_ns = at_ns;
	for (size_t i = 0; i < caller->count; i++)
		keep(caller->parts[i], at_ns, KT_COLLECTIVE_UNFINISHED);
}

static struct batch *take_batch(bool is_last, const char *texts[KT_MPI_MOST_NAMES])
{
	struct batch *taken;
	uint64_t at_ns;

	pthread_mutex_lock(&lock);
	at_ns = now_ns();
	for (struct caller *caller = callers; caller; caller = caller->next)
		announce(caller, at_ns, is_last);
	taken = filling;
	filling = &batches[taken == batches];
	memcpy(texts, names, sizeof(names));
	pthread_mutex_unlock(&lock);
	return taken;
}

static void send_batch(const struct batch *batch, const char *const *texts)
{
	uint32_t audience = kt_sink_audience(&sink);

	/* A ring may have overwritten them. */
	if (kt_sink_forgets(&sink))
		memset(names_sent_to, 0, sizeof(names_sent_to));
	for (size_t i = 0; audience && i < batch->count; i++) {
		uint32_t id = batch->records[i].head.name;

		if (names_sent_to[id] != audience)
			kt_packet_add_name(&sink.builder, id, texts[id], strlen(texts[id]));
		names_sent_to[id] = audience;
		kt_packet_add(&sink.builder, &batch->records[i].head);
	}
	kt_sink_flush(&sink);
}

static void count_loss(__attribute__((unused)) enum kt_gpu_loss reason, uint64_t count)
{
	unreported_losses += count;
}

static void send_losses(void)
{
	struct kt_gpu_loss_record loss = { KT_GPU_HEAD(KT_GPU_LOSS, loss), unreported_losses };

	unreported_losses = 0;
	if (loss.count)
		kt_packet_add(&sink.builder, &loss.head);
	kt_sink_flush(&sink);
}

static void end(void)
{
	has_ended = true;
	kt_packet_add(&sink.builder, &KT_GPU_HEAD(KT_GPU_EXIT, struct kt_gpu_head));
	kt_sink_flush(&sink);
	if (sink.lost_markers)
		kt_mpi_say("%s records of MPI calls were lost, writing to %s: %s; %s",
			   KT_COUNT(sink.lost_markers), kt_sink_name(&sink),
			   strerror(sink.first_error), kt_sink_remedy(&sink));
}

void kt_mpi_output_flush(bool is_last)
{
	const char *texts[KT_MPI_MOST_NAMES];
	int saved_errno = errno, cancel_state;
	struct batch *batch;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(&sink_lock);
	batch = take_batch(is_last, texts);
	if (!has_ended) {
		send_batch(batch, texts);
		send_losses();
	}
	if (!has_ended && is_last)
		end();
	batch->count = 0;
	pthread_mutex_unlock(&sink_lock);
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved_errno;
}

static bool is_over(void)
{
	bool over;

	pthread_mutex_lock(&sink_lock);
	over = has_ended;
	pthread_mutex_unlock(&sink_lock);
	return over;
}

static void *flush_for_ever(void *unused)
{
	pthread_setname_np(pthread_self(), "kutrace-mpi");
	while (!is_over()) {
		nanosleep(&(struct timespec){ 0, FLUSH_NS }, NULL);
		kt_mpi_output_flush(false);
	}
	return unused;
}

/* The program's signals are not for our thread. */
static int start_thread(void)
{
	sigset_t all, before;
	pthread_t thread;
	int err;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	err = pthread_create(&thread, NULL, flush_for_ever, NULL);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return err ?: pthread_detach(thread);
}

bool kt_mpi_output_start(int32_t rank, int32_t local_rank)
{
	const char *folder = getenv(KT_MPI_DIR_VARIABLE);
	int err;

	filling = batches;
	sink.on_loss = count_loss;
	err = kt_sink_open(&sink, folder && *folder ? folder : NULL, rank, local_rank);
	if (err) {
		kt_mpi_say(
			"cannot write in %s: %s; rank %d's MPI calls are not recorded, so run 'kutrace record --job' inside the launcher, on each host",
			folder, strerror(err), rank);
		return false;
	}
	err = pthread_key_create(&own_caller, retire) ?: start_thread();
	if (err)
		kt_mpi_say("cannot start a thread: %s; rank %d's MPI calls are not recorded",
			   strerror(err), rank);
	return !err;
}
