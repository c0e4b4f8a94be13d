// SPDX-License-Identifier: BSD-3-Clause
/* Finds each rank's collectives, and when it came to them and left. */
#include "postproc/gpu/short_name.h"
#include "postproc/job/labels.h"
#include "postproc/job/reading.h"

#define NAME_BYTES 96

static uint32_t index_of(const struct kt_gpu_thread *thread)
{
	return thread && thread->thread ? thread->thread->index : KT_JOB_NONE;
}

static void keep(struct kt_reading *reading, const struct kt_sighting *sighting)
{
	if (sighting->process->rank != KT_GPU_NO_RANK)
		reading->out_of_memory |= !kt_append(reading->sightings, *sighting);
}

/* The error of an estimate spans the whole run, and so says nothing of the clocks. */
static int64_t clock_error(struct kt_gpu_time time, bool is_estimate)
{
	return is_estimate || time.error_ns == KT_GPU_UNBOUNDED ? 0 : time.error_ns;
}

static void set_device_times(struct kt_part *part, struct kt_gpu_time start, struct kt_gpu_time end,
			     uint32_t run_flags)
{
	int64_t error_ns = kt_max_ns(clock_error(start, run_flags & KT_RUN_START_ESTIMATED),
				     clock_error(end, run_flags & KT_RUN_END_ESTIMATED));

	part->arrive_ns = start.ns;
	part->leave_ns = kt_max_ns(start.ns, end.ns);
	part->error_ns = kt_min_ns(error_ns, UINT32_MAX);
	part->flags &= ~(KT_PART_UNTIMED | KT_PART_ENDLESS);
	if (run_flags & KT_RUN_START_ESTIMATED)
		part->flags |= KT_PART_ESTIMATED;
}

void kt_read_collective(struct kt_gpu_sink *sink, const struct kt_gpu_collective *collective)
{
	struct kt_sighting sighting = {
		.part = { collective->sequence, collective->enter_ns, collective->enter_ns,
			  collective->return_ns },
		.operation = { (char *)collective->name, collective->communicator,
			       collective->bytes, collective->member, collective->members,
			       collective->peer, index_of(collective->thread), collective->kind },
		.process = collective->thread->process,
		.stream = collective->stream,
	};
	struct kt_part *part = &sighting.part;

	kt_note_deed(kt_reading_of(sink, gpu_sink), collective->thread, collective->name,
		     collective->return_ns);
	if (collective->kind >= KT_COLLECTIVE_KINDS || (collective->flags & KT_COLLECTIVE_FAILED))
		return;
	if (!collective->communicator || collective->sequence == KT_COLLECTIVE_NO_SEQUENCE)
		part->flags |= KT_PART_BY_ORDER;
	if (collective->flags & KT_COLLECTIVE_UNFINISHED) {
		part->flags |= KT_PART_UNFINISHED;
	} else if (collective->flags & KT_COLLECTIVE_QUEUED) {
		part->flags |= KT_PART_QUEUED | KT_PART_UNTIMED | KT_PART_ENDLESS;
		part->arrive_ns = collective->stream ? collective->launched_ns :
						       collective->return_ns;
		part->leave_ns = part->arrive_ns;
		/* A profile knows when its kernel ran, and only the launch tells of the call. */
		part->call_ns = kt_min_ns(part->call_ns, part->arrive_ns);
		if (collective->timed)
			set_device_times(part, collective->start, collective->end,
					 collective->run_flags);
	}
	keep(kt_reading_of(sink, gpu_sink), &sighting);
}

static struct kt_sighting guess(const char *name, const struct kt_gpu_process *process,
				const struct kt_gpu_thread *thread)
{
	return (struct kt_sighting){
		.part.flags = KT_PART_BY_ORDER,
		.operation = { (char *)name, .peer = KT_COLLECTIVE_NO_PEER,
			       .thread = index_of(thread) },
		.process = process,
		.is_guess = true,
	};
}

static bool is_nccl(const struct kt_gpu_work *work)
{
	return work && work->kind == KT_GPU_KERNEL && kt_is_nccl_kernel(work->name);
}

static void **launch_slot(struct kt_reading *reading, const struct kt_gpu_call *call)
{
	const int64_t key[] = { call->thread->index, call->enter_ns, (intptr_t)call->work };
	void **slot = kt_map_slot(&reading->launches, key, sizeof(key));

	reading->out_of_memory |= !slot;
	return slot;
}

void kt_read_launch(struct kt_gpu_sink *sink, const struct kt_gpu_call *call)
{
	struct kt_reading *reading = kt_reading_of(sink, gpu_sink);
	size_t count = reading->sightings.count;
	struct kt_sighting sighting;
	void **slot;

	kt_note_deed(reading, call->thread, call->api, call->return_ns);
	if (!is_nccl(call->work) || call->result || (call->flags & KT_GPU_CALL_CAPTURED))
		return;
	sighting = guess(call->work->name, call->thread->process, call->thread);
	sighting.stream = call->stream;
	sighting.part.flags |= KT_PART_QUEUED | KT_PART_UNTIMED | KT_PART_ENDLESS;
	sighting.part.call_ns = call->enter_ns;
	sighting.part.arrive_ns = sighting.part.leave_ns = call->return_ns;
	keep(reading, &sighting);
	slot = reading->sightings.count > count ? launch_slot(reading, call) : NULL;
	if (slot)
		kt_map_set_number(slot, reading->sightings.count);
}

static void read_nccl_run(struct kt_reading *reading, const struct kt_gpu_run *run)
{
	void **slot = run->call.thread ? launch_slot(reading, &run->call) : NULL;
	struct kt_sighting sighting;

	if (slot && *slot) {
		set_device_times(&reading->sightings.items[(uintptr_t)*slot - 1].part, run->start,
				 run->end, run->flags);
		*slot = NULL;
		return;
	}
	sighting = guess(run->work->name, run->stream->process, run->call.thread);
	sighting.part.flags |= KT_PART_QUEUED;
	sighting.part.call_ns = run->call.thread ? run->call.enter_ns : run->start.ns;
	set_device_times(&sighting.part, run->start, run->end, run->flags);
	keep(reading, &sighting);
}

void kt_read_run(struct kt_gpu_sink *sink, const struct kt_gpu_run *run)
{
	struct kt_reading *reading = kt_reading_of(sink, gpu_sink);
	uint32_t stream = run->stream->index;
	bool is_done = !(run->flags & KT_RUN_NO_END);

	while (reading->last_ends.count <= stream && !reading->out_of_memory)
		reading->out_of_memory = !kt_append(reading->last_ends, INT64_MIN);
	if (reading->out_of_memory)
		return;
	if (is_done)
		reading->last_ends.items[stream] =
			kt_max_ns(reading->last_ends.items[stream], run->end.ns);
	if (run->flags & KT_RUN_GROUP)
		reading->out_of_memory |= !kt_append(
			reading->untimed,
			(struct kt_untimed){ stream, is_done, run->call.enter_ns, run->end.ns });
	else if (is_nccl(run->work))
		read_nccl_run(reading, run);
	else
		kt_read_work(reading, run);
}

void kt_read_gloo(struct kt_reading *reading, const struct kt_gpu_mark *mark)
{
	struct kt_sighting sighting = guess(mark->text, mark->thread->process, mark->thread);

	sighting.is_guess = false;
	sighting.operation.kind = kt_kind_of_collective(mark->text);
	sighting.part.call_ns = sighting.part.arrive_ns = mark->begin_ns;
	sighting.part.leave_ns = kt_max_ns(mark->begin_ns, mark->end_ns);
	keep(reading, &sighting);
}

static int compare_untimed(const void *left, const void *right)
{
	const struct kt_untimed *a = left, *b = right;

	return kt_order(a->stream, b->stream) ?: kt_order(a->call_ns, b->call_ns);
}

static void end_with_its_group(const struct kt_reading *reading, struct kt_sighting *sighting)
{
	struct kt_part *part = &sighting->part;
	const struct kt_untimed key = { sighting->stream->index, .call_ns = part->arrive_ns };
	const struct kt_untimed *groups = reading->untimed.items;
	size_t low =
		kt_count_before(&key, groups, reading->untimed.count, sizeof(key), compare_untimed);

	if (!low || groups[low - 1].stream != key.stream || groups[low - 1].end_ns < part->call_ns)
		return;
	part->leave_ns = kt_max_ns(part->arrive_ns, groups[low - 1].end_ns);
	part->flags &= ~KT_PART_ENDLESS;
	if (!groups[low - 1].is_done)
		part->flags |= KT_PART_UNFINISHED;
}

/* The records of a process come before its guesses, which they make needless. */
static int compare_sightings(const void *left, const void *right)
{
	const struct kt_sighting *a = left, *b = right;

	return kt_order(a->process->index, b->process->index) ?: kt_order(a->is_guess, b->is_guess);
}

static int compare_parts(const void *left, const void *right)
{
	const struct kt_part *a = left, *b = right;
	int order = kt_order(a->call_ns, b->call_ns) ?: kt_order(a->arrive_ns, b->arrive_ns);

	return order ?: kt_order(a->sequence, b->sequence) ?: kt_order(a->operation, b->operation);
}

static bool add_operation(struct kt_digest_rank *rank, const struct kt_sighting *sighting)
{
	struct kt_operation operation = sighting->operation;
	char name[NAME_BYTES];

	kt_function_name(*operation.name ? operation.name : "collective", name, sizeof(name));
	if (sighting->is_guess)
		operation.kind = kt_kind_of_collective(name);
	operation.name = strdup(*name ? name : "collective");
	if (operation.name && kt_append(rank->operations, operation))
		return true;
	free(operation.name);
	return false;
}

static bool add_part(struct kt_digest_rank *rank, struct kt_map *operations,
		     struct kt_sighting *sighting)
{
	const struct kt_operation *own = &sighting->operation;
	const uint64_t key[] = { rank->rank, (uintptr_t)own->name, own->communicator,
				 own->bytes, own->member,	   own->members,
				 own->peer,  own->thread,	   own->kind };
	void **slot = kt_map_slot(operations, key, sizeof(key));

	if (slot && !*slot && add_operation(rank, sighting))
		kt_map_set_number(slot, rank->operations.count);
	if (!slot || !*slot)
		return false;
	sighting->part.operation = (uintptr_t)*slot - 1;
	rank->pid = rank->pid ?: sighting->process->pid ?: sighting->process->ns_pid;
	if (rank->thread == KT_JOB_NONE)
		rank->thread = own->thread;
	return kt_append(rank->parts, sighting->part);
}

void kt_settle_parts(struct kt_reading *reading)
{
	const struct kt_gpu_process *has_records = NULL;
	struct kt_map operations = { 0 };

	kt_sort(reading->untimed.items, reading->untimed.count, compare_untimed);
	kt_sort(reading->sightings.items, reading->sightings.count, compare_sightings);
	kt_each(sighting, reading->sightings) {
		struct kt_digest_rank *rank = kt_reading_rank(reading, sighting->process->rank);

		if (!sighting->is_guess && (sighting->part.flags & KT_PART_QUEUED))
			has_records = sighting->process;
		if (!rank || (sighting->is_guess && has_records == sighting->process))
			continue;
		if ((sighting->part.flags & KT_PART_UNTIMED) && sighting->stream)
			end_with_its_group(reading, sighting);
		reading->out_of_memory |= !add_part(rank, &operations, sighting);
	}
	kt_map_clear(&operations, NULL);
	kt_each(rank, reading->digest->ranks)
		kt_sort(rank->parts.items, rank->parts.count, compare_parts);
}
