// SPDX-License-Identifier: BSD-3-Clause
/* Plays a file, and finds its ranks. */
#include "base/message.h"
#include "postproc/gpu/short_name.h"
#include "postproc/job/labels.h"
#include "postproc/job/reading.h"

#define KERNEL_NAME_BYTES 96

struct kt_digest_rank *kt_reading_rank(struct kt_reading *reading, int32_t number)
{
	struct kt_digest *digest = reading->digest;
	const struct kt_digest_rank blank = { number, .thread = KT_JOB_NONE,
					      .exit_status = KT_JOB_UNKNOWN };
	void **slot;

	if (number < 0)
		return NULL;
	slot = kt_map_slot(&reading->ranks, &number, sizeof(number));
	if (slot && !*slot && kt_append(digest->ranks, blank))
		kt_map_set_number(slot, digest->ranks.count);
	if (slot && *slot)
		return &digest->ranks.items[(uintptr_t)*slot - 1];
	reading->out_of_memory = true;
	return NULL;
}

void kt_note_deed(struct kt_reading *reading, const struct kt_gpu_thread *thread, const char *name,
		  int64_t end_ns)
{
	uint32_t process = thread->process->index;

	while (reading->last_deeds.count <= process && !reading->out_of_memory)
		reading->out_of_memory =
			!kt_append(reading->last_deeds, (struct kt_last_deed){ NULL, INT64_MIN });
	if (!reading->out_of_memory && end_ns >= reading->last_deeds.items[process].end_ns)
		reading->last_deeds.items[process] = (struct kt_last_deed){ name, end_ns };
}

static char *copy(struct kt_reading *reading, const char *text)
{
	char *kept = text ? strdup(text) : NULL;

	reading->out_of_memory |= text && !kept;
	return kept;
}

static void read_member(struct kt_gpu_sink *sink, const struct kt_gpu_member *member)
{
	struct kt_reading *reading = kt_reading_of(sink, gpu_sink);

	reading->out_of_memory |= !kt_append(reading->members, *member);
}

/* Where a launcher starts another, the recorder's ranks are not those of the collectives. */
static bool members_are_ranks(const struct kt_reading *reading)
{
	uint32_t world_size = 0;

	kt_each(member, reading->members)
		world_size = member->record.ranks ?: world_size;
	kt_each(rank, reading->digest->ranks) {
		if (world_size && (uint32_t)rank->rank >= world_size)
			return false;
		kt_each(operation, rank->operations)
			if (world_size && operation->members > world_size)
				return false;
	}
	return true;
}

/* The latest to be born, as ids are reused. */
static const struct kt_thread *command_of(const struct kt_reading *reading,
					  const struct kt_gpu_member *member)
{
	const struct kt_machine *m = kt_trace_machine(reading->trace);

	if (!member->record.command_pid || !kt_trace_may_visit(reading->trace, m->thread_count))
		return NULL;
	for (size_t i = m->thread_count; i--;)
		if (m->threads[i]->named &&
		    m->threads[i]->task.ns_tid == member->record.command_pid)
			return m->threads[i];
	return NULL;
}

static void settle_members(struct kt_reading *reading)
{
	struct kt_digest *digest = reading->digest;
	bool are_ranks = members_are_ranks(reading);

	kt_each(member, reading->members) {
		const struct kt_thread *command;
		struct kt_digest_rank *rank;

		digest->job = digest->job ?: member->record.job;
		digest->job_name = digest->job_name ?: copy(reading, member->job_name);
		if (!are_ranks)
			continue;
		digest->world_size = digest->world_size ?: member->record.ranks;
		rank = kt_reading_rank(reading, member->rank);
		if (!rank)
			continue;
		rank->exit_ns = member->sent_ns;
		rank->exit_status = member->record.head.flags & KT_MEMBER_ENDED ?
					    (int64_t)member->record.status :
					    KT_JOB_UNKNOWN;
		command = rank->thread == KT_JOB_NONE ? command_of(reading, member) : NULL;
		if (command) {
			rank->thread = command->index;
			rank->pid = command->task.pid;
		}
	}
}

/* A rank that hung before its first collective has only its calls to show. */
static void settle_threads(struct kt_reading *reading)
{
	for (size_t i = 0; i < reading->gpu->threads.count; i++) {
		const struct kt_gpu_thread *thread = reading->gpu->threads.items[i];
		struct kt_digest_rank *rank = kt_reading_rank(reading, thread->process->rank);

		if (!rank)
			continue;
		rank->pid = rank->pid ?: thread->process->pid ?: thread->process->ns_pid;
		if (rank->thread == KT_JOB_NONE && thread->thread)
			rank->thread = thread->thread->index;
	}
}

static void settle_deeds(struct kt_reading *reading)
{
	for (size_t i = 0; i < reading->last_deeds.count; i++) {
		const struct kt_last_deed *deed = &reading->last_deeds.items[i];
		struct kt_digest_rank *rank =
			deed->name ?
				kt_reading_rank(reading, reading->gpu->processes.items[i]->rank) :
				NULL;

		if (!rank || (rank->last_deed && rank->last_deed_ns > deed->end_ns))
			continue;
		free(rank->last_deed);
		rank->last_deed = strndup(deed->name, KERNEL_NAME_BYTES);
		rank->last_deed_ns = deed->end_ns;
	}
}

static void settle_hangs(struct kt_reading *reading)
{
	char name[KERNEL_NAME_BYTES];

	for (size_t i = 0; i < reading->gpu->hangs.count; i++) {
		const struct kt_gpu_hang *hang = reading->gpu->hangs.items[i];
		struct kt_digest_rank *rank = kt_reading_rank(reading, hang->stream->process->rank);
		uint32_t stream = hang->stream->index;

		if (!rank || (stream < reading->last_ends.count &&
			      reading->last_ends.items[stream] > hang->noticed_ns))
			continue;
		rank->has_stuck_stream = true;
		if (!rank->stuck_kernel && hang->started && hang->suspects == 1 && hang->suspect &&
		    !kt_is_nccl_kernel(hang->suspect))
			rank->stuck_kernel =
				copy(reading, kt_short_name(hang->suspect, name, sizeof(name)));
	}
}

static void describe(struct kt_reading *reading)
{
	const struct kt_trace_info *info = kt_trace_info(reading->trace);
	struct kt_digest *digest = reading->digest;

	digest->fault = copy(reading, info->faults ? info->first_fault ?: "it is damaged" : NULL);
	digest->is_imported = info->session_flags & KT_SESSION_IMPORTED;
	digest->has_kernel_events = info->cpus;
	digest->host = copy(reading, info->host);
	digest->boot_id = copy(reading, info->boot_id);
	digest->wall_ns = info->wall_ns;
	digest->raw_ns = info->raw_ns;
	digest->begin_ns = (int64_t)info->begin_ns;
	digest->end_ns = (int64_t)info->end_ns;
	digest->lost_markers = info->lost.marks;
}

static bool play(struct kt_reading *reading)
{
	reading->gpu = kt_gpu_new(reading->trace);
	reading->out_of_memory = !reading->gpu;
	if (!reading->gpu || kt_trace_play(reading->trace, &reading->sink) ||
	    kt_gpu_play(reading->gpu, &reading->gpu_sink))
		return false;
	describe(reading);
	kt_settle_work(reading);
	kt_settle_parts(reading);
	kt_settle_marks(reading);
	settle_threads(reading);
	settle_members(reading);
	settle_deeds(reading);
	settle_hangs(reading);
	return !reading->out_of_memory;
}

void kt_digest_make(struct kt_digest *digest, const char *path, const char *step)
{
	struct kt_reading reading = {
		.digest = digest,
		.step = step,
		.trace = kt_trace_open(path),
		.sink = { .event = kt_read_event, .trips = kt_trips_as_one_span },
		.gpu_sink = { .call = kt_read_launch,
			      .mark = kt_read_mark,
			      .run = kt_read_run,
			      .collective = kt_read_collective,
			      .member = read_member },
	};

	digest->is_readable = reading.trace && play(&reading);
	if (reading.out_of_memory)
		kt_say("%s: out of memory", path);
	kt_map_clear(&reading.ranks, NULL);
	kt_map_clear(&reading.launches, NULL);
	free(reading.sightings.items);
	free(reading.untimed.items);
	free(reading.work.items);
	free(reading.marks.items);
	free(reading.members.items);
	free(reading.last_ends.items);
	free(reading.last_deeds.items);
	kt_gpu_free(reading.gpu);
	kt_trace_close(reading.trace);
}
