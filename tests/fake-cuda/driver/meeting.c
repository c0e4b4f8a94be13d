/* SPDX-License-Identifier: BSD-3-Clause */
/* Kernels that wait for other processes. With no thread, they move on at each call of the driver. */
#include <err.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/fake-cuda/driver/driver.h"

struct deferred *deferrals;

void fake_cuda_set_cell(fake_cell *cell, int64_t value)
{
	*cell = value;
	syscall(SYS_futex, cell, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

/* The futex sees half of the cell, and a process's other streams must move on meanwhile. */
static void nap_on(fake_cell *cell)
{
	syscall(SYS_futex, cell, FUTEX_WAIT, 0, &(struct timespec){ .tv_nsec = 50000000 }, NULL, 0);
}

int64_t fake_cuda_await_cell(fake_cell *cell)
{
	while (!*cell)
		nap_on(cell);
	return *cell;
}

static fake_cell *first_missing(const struct fake_meeting *meeting)
{
	for (size_t i = 0; i < meeting->needed_count; i++)
		if (!*meeting->needed[i])
			return meeting->needed[i];
	return NULL;
}

static bool meet(struct deferred *item, int64_t start_ns)
{
	struct fake_meeting *meeting = item->meeting;
	int64_t ready_ns;

	if (!item->start_ns) {
		item->start_ns = start_ns;
		for (size_t i = 0; i < meeting->own_count; i++)
			fake_cuda_set_cell(meeting->own[i], start_ns);
	}
	if (first_missing(meeting))
		return false;
	ready_ns = item->start_ns;
	for (size_t i = 0; i < meeting->needed_count; i++)
		ready_ns = later(ready_ns, *meeting->needed[i]);
	item->work.duration_ns += ready_ns - item->start_ns;
	work_start(item->stream, &item->call, &item->work, item->start_ns);
	meeting->done(meeting, item->work.start_ns, item->work.end_ns);
	return true;
}

/* Returns whether @item, the first of its stream, has its times now. */
static bool advance(struct deferred *item)
{
	int64_t start_ns = later(stream_ready_ns(item->stream), item->earliest_ns);

	if (item->meeting)
		return meet(item, start_ns);
	if (!item->event) {
		work_start(item->stream, &item->call, &item->work, start_ns);
		return true;
	}
	stream_advance(item->stream, start_ns);
	if (item->event->deferred == item) {
		item->event->deferred = NULL;
		item->event->done_ns = start_ns;
	}
	return true;
}

static struct deferred *first_of(CUcontext context, CUstream stream)
{
	struct deferred *item = deferrals;

	while (item && item->stream != stream && item->stream->context != context)
		item = item->next;
	return item;
}

void meetings_advance(void)
{
	for (struct deferred **link = &deferrals, *item; (item = *link);) {
		if (first_of(NULL, item->stream) != item || !advance(item)) {
			link = &item->next;
			continue;
		}
		item->stream->deferred_count--;
		*link = item->next;
		free(item);
	}
}

void defer(struct deferred item)
{
	struct deferred **link = &deferrals, *kept = malloc(sizeof(*kept));

	if (!kept)
		err(1, "fake CUDA");
	*kept = item;
	kept->call = *self.call;
	kept->call.tid = syscall(SYS_gettid);
	if (item.event)
		item.event->deferred = kept;
	item.stream->deferred_count++;
	while (*link)
		link = &(*link)->next;
	*link = kept;
	meetings_advance();
}

void meetings_await(CUcontext context, CUstream stream)
{
	for (struct deferred *item; (item = first_of(context, stream)); meetings_advance()) {
		fake_cell *missing = first_missing(item->meeting);

		if (!missing)
			continue;
		pthread_mutex_unlock(&driver_lock);
		nap_on(missing);
		pthread_mutex_lock(&driver_lock);
	}
}
