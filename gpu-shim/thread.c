// SPDX-License-Identifier: BSD-3-Clause
#include "gpu-shim/thread.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

__thread struct kt_shim_thread *kt_self;
struct kt_shim_thread *_Atomic kt_threads;

static pthread_key_t exit_key;
static bool has_exit_key;

static void on_thread_exit(void *value)
{
	struct kt_shim_thread *self = value;

	/* After a fork, it is the parent's. */
	if (self != kt_self)
		return;
	kt_stream_forget(CU_STREAM_PER_THREAD, self->tid);
	kt_self = NULL;
	self->exited = true;
}

void kt_threads_start(void)
{
	kt_threads = NULL;
	has_exit_key = has_exit_key || !pthread_key_create(&exit_key, on_thread_exit);
}

/* Calls that are still in the ring carry their own tid, so a new thread can go on after them. */
static struct kt_shim_thread *reuse(void)
{
	kt_for_each_thread(thread)
		if (thread->exited && atomic_exchange(&thread->exited, false))
			return thread;
	return NULL;
}

static struct kt_shim_thread *add(void)
{
	struct kt_shim_thread *thread = calloc(1, sizeof(*thread));

	if (!thread)
		return NULL;
	pthread_mutex_lock(&kt_lock);
	thread->next = kt_threads;
	kt_threads = thread;
	pthread_mutex_unlock(&kt_lock);
	return thread;
}

struct kt_shim_thread *kt_thread_adopt(void)
{
	struct kt_shim_thread *self = reuse() ?: add();

	if (!self)
		return NULL;
	self->call = NULL;
	self->tid = syscall(SYS_gettid);
	self->generation = kt_generation - 1;
	if (has_exit_key)
		pthread_setspecific(exit_key, self);
	kt_self = self;
	return self;
}

void kt_thread_disown(void)
{
	kt_self = NULL;
}

bool kt_thread_open_call(const struct kt_shim_thread *thread, struct kt_gpu_call_record *call)
{
	uint32_t closed = thread->closed;

	if (thread->opened != closed + 1)
		return false;
	*call = thread->ring[closed % KT_RING_CALLS];
	call->result = 0;
	return thread->closed == closed;
}
