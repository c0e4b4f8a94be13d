// SPDX-License-Identifier: BSD-3-Clause
#include "gpu-shim/thread.h"

#include <stdlib.h>
#include <string.h>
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
	kt_quick_clocks_start();
	has_exit_key = has_exit_key || !pthread_key_create(&exit_key, on_thread_exit);
}

/* Calls that are still in the ring carry their own tid, so a new thread can go on after them. */
static struct kt_shim_thread *reuse(void)
{
	kt_for_each_thread(thread) {
		if (thread->exited && atomic_exchange(&thread->exited, false)) {
			memset(thread->repeats, 0, sizeof(thread->repeats));
			return thread;
		}
	}
	return NULL;
}

static struct kt_shim_thread *add(void)
{
	struct kt_shim_thread *thread = calloc(1, sizeof(*thread));

	if (!thread)
		return NULL;
	thread->closed = thread->taken = thread->limit = thread->ring;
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

bool kt_thread_find_room(struct kt_shim_thread *self)
{
	struct kt_gpu_call_record *taken = self->taken, *end = kt_ring_end(self);

	if (self->closed == end)
		self->closed = self->ring;
	if (taken == self->ring)
		taken = end;
	self->limit = taken > self->closed ? taken - 1 : end;
	return self->limit != self->closed;
}

bool kt_thread_open_call(const struct kt_shim_thread *thread, struct kt_gpu_call_record *call)
{
	const struct kt_gpu_call_record *opened = thread->opened;
	uint64_t id;

	if (!opened)
		return false;
	id = opened->id;
	if (thread->opened != opened || thread->closed != opened)
		return false;
	*call = *opened;
	call->result = 0;
	/* The id tells whether the thread has gone all the way round in the meantime. */
	atomic_thread_fence(memory_order_acquire);
	return thread->closed == opened && opened->id == id;
}
