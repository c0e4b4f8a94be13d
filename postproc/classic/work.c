// SPDX-License-Identifier: BSD-3-Clause
/* Requests and locks, as KUtrace's RPC, queue and lock events. */
#include "postproc/classic/writer.h"

#include <inttypes.h>

#define HASH_FACTOR 0x9e3779b97f4a7c15ULL

/* An id that fits stays as it is, and none becomes 0. */
static uint32_t short_id(uint64_t id)
{
	return (uint32_t)((id - 1) % KT_LOW_16 + 1);
}

static struct kt_clean_name clean(const char text[KT_WORK_NAME_BYTES])
{
	struct kt_clean_name name = { 0 };

	kt_name_append(&name, text, strnlen(text, KT_WORK_NAME_BYTES), KT_NAME_LIMIT_BYTES);
	return name;
}

static void rename_as(struct kt_writer *w, uint64_t time, enum kt_name_type type, uint32_t number,
		      struct kt_clean_name *known, const struct kt_clean_name *name)
{
	if (kt_name_is(known, name->text, name->len))
		return;
	kt_writer_put_name(w, time, type, number, name, !known->len);
	*known = *name;
}

static void turn_to(struct kt_writer *w, struct kt_writer_cpu *cpu, uint64_t time, uint32_t event,
		    uint32_t rpc)
{
	struct kt_line line;

	cpu->thread->rpc = rpc;
	kt_writer_start_boundary(w, cpu, time, &line);
	kt_name_with_pid(&line.name, w->methods[rpc].text, rpc);
	kt_writer_put_point(w, &line, rpc ? event : KT_CL_RPC_REQUEST, rpc);
}

/* Queues count from 1. Once the numbers run out, the last is passed on. */
static uint32_t number_queue(struct kt_writer *w, uint64_t time, const struct kt_clean_name *name)
{
	uint32_t number = 1;

	while (number < KT_QUEUES - 1 && w->queues[number].len &&
	       !kt_name_is(&w->queues[number], name->text, name->len))
		number++;
	rename_as(w, time, KT_TYPE_QUEUE, number, &w->queues[number], name);
	return number;
}

static void put_queue_point(struct kt_writer *w, struct kt_writer_cpu *cpu, uint64_t time,
			    uint32_t event, struct kt_clean_name queue)
{
	struct kt_line line;

	if (!queue.len)
		kt_name_set(&queue, "queue");
	kt_writer_start_line(w, cpu, time, &line);
	kt_name_set(&line.name, event == KT_CL_ENQUEUE ? "enq" : "deq");
	kt_writer_put_point(w, &line, event, number_queue(w, time, &queue));
}

void kt_writer_on_request(struct kt_writer *w, struct kt_writer_cpu *cpu,
			  const struct kt_event *event, uint64_t time)
{
	const struct kt_request *request = event->payload;
	struct kt_clean_name name = clean(request->name);
	uint32_t rpc = request->id ? short_id(request->id) : 0, before = cpu->thread->rpc;

	if (!rpc && event->arg != KT_REQUEST_RESUME)
		return;
	switch (event->arg) {
	case KT_REQUEST_BEGIN:
		if (!name.len)
			kt_name_set(&name, "request");
		rename_as(w, time, KT_TYPE_METHOD, rpc, &w->methods[rpc], &name);
		turn_to(w, cpu, time, KT_CL_RPC_REQUEST, rpc);
		break;
	case KT_REQUEST_END:
		if (before == rpc)
			turn_to(w, cpu, time, KT_CL_RPC_REQUEST, 0);
		break;
	case KT_REQUEST_RESUME:
		turn_to(w, cpu, time, KT_CL_RPC_RESUME, rpc);
		break;
	case KT_REQUEST_ENQUEUE:
		/* KUtrace's event is about the thread's own RPC. */
		if (before != rpc)
			turn_to(w, cpu, time, KT_CL_RPC_RESUME, rpc);
		put_queue_point(w, cpu, time, KT_CL_ENQUEUE, name);
		turn_to(w, cpu, time, KT_CL_RPC_RESUME, before == rpc ? 0 : before);
		break;
	case KT_REQUEST_DEQUEUE:
		put_queue_point(w, cpu, time, KT_CL_DEQUEUE, name);
		turn_to(w, cpu, time, KT_CL_RPC_REQUEST, rpc);
		break;
	default:
		break;
	}
}

void kt_writer_on_lock(struct kt_writer *w, struct kt_writer_cpu *cpu, const struct kt_event *event,
		       uint32_t pid, uint64_t time)
{
	static const char *const prefixes[] = {
		[KT_LOCK_WAIT] = "try_",
		[KT_LOCK_ACQUIRE] = "acq_",
		[KT_LOCK_RELEASE] = "rel_",
	};
	const struct kt_lock *lock = event->payload;
	uint32_t id = short_id((lock->address * HASH_FACTOR + pid) * HASH_FACTOR >> 32);
	struct kt_clean_name name = clean(lock->name), *known = &w->locks[id];
	struct kt_line line;

	if (event->arg > KT_LOCK_RELEASE)
		return;
	if (!name.len && !known->len)
		name.len = (uint8_t)snprintf(name.text, sizeof(name.text), "0x%" PRIx64,
					     (uint64_t)lock->address);
	if (name.len)
		rename_as(w, time, KT_TYPE_LOCK, id, known, &name);
	kt_writer_start_line(w, cpu, time, &line);
	kt_name_set(&line.name, prefixes[event->arg]);
	kt_name_append(&line.name, known->text, known->len, KT_NAME_LIMIT_BYTES);
	kt_writer_put_point(w, &line, KT_CL_LOCK_TRY + event->arg, id);
}
