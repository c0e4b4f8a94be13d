// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/select/roster.h"

#include "base/map.h"
#include "postproc/read/names.h"

#define NO_PLACE UINT32_MAX

static bool extend(struct kt_roster *roster, size_t count)
{
	if (!kt_reserve(roster->members, roster->room, count)) {
		roster->out_of_memory = true;
		return false;
	}
	for (uint32_t place; roster->count < count; roster->count++) {
		place = roster->count;
		roster->members[place] =
			(struct kt_member){ .process = place, .leader = place, .rank = KT_NO_RANK };
	}
	return true;
}

void kt_roster_span(struct kt_roster *roster, const struct kt_span *span)
{
	const struct kt_thread *thread = span->thread;
	struct kt_member *member;

	if (!thread || !thread->task.tid ||
	    (thread->index >= roster->count && !extend(roster, thread->index + 1)))
		return;
	member = &roster->members[thread->index];
	if (!member->last_ns)
		member->first_ns = span->start;
	member->last_ns = span->end;
	if (span->cpu != KT_NO_CPU)
		member->cpu_ns += span->end - span->start;
}

/* Threads come in order of birth, so a second leader with one pid starts another process. */
static bool reuses_pid(const struct kt_thread *thread, const struct kt_member *leader)
{
	return thread->task.tid == thread->task.pid && !thread->former_tid &&
	       (leader->task.tid == leader->task.pid ||
		leader->task.start_ns < thread->task.start_ns);
}

/* @by_pid leads to the first thread of the latest process with each pid. */
static bool add_thread(struct kt_roster *roster, struct kt_thread *thread, struct kt_map *by_pid)
{
	struct kt_member *member = &roster->members[thread->index];
	const struct kt_thread *first;
	void **slot;

	member->task = thread->task;
	if (!thread->named || !thread->task.pid)
		return true;
	slot = kt_map_slot(by_pid, &thread->task.pid, sizeof(thread->task.pid));
	if (!slot)
		return false;
	first = *slot;
	if (!first || reuses_pid(thread, kt_leader_of(roster, &roster->members[first->index])))
		first = *slot = thread;
	member->process = first->index;
	if (kt_task_rank(&thread->task) != KT_NO_RANK)
		roster->members[first->index].rank = kt_task_rank(&thread->task);
	if (thread->task.tid == thread->task.pid)
		roster->members[first->index].leader = thread->index;
	return true;
}

/* Adds a thread of @process, or the process itself, that the kernel's events do not show. */
static uint32_t add_stranger(struct kt_roster *roster, const struct kt_gpu_process *process,
			     uint32_t ns_tid)
{
	uint32_t place = roster->count, *first = &roster->gpu_processes[process->index];
	struct kt_member *member;

	if (!extend(roster, roster->count + 1))
		return 0;
	if (*first == NO_PLACE)
		*first = place;
	member = &roster->members[place];
	member->task = (struct kt_task){ .tid = process->pid == process->ns_pid ? ns_tid : 0,
					 .pid = process->pid,
					 .ns_tid = ns_tid,
					 .ns_pid = process->ns_pid };
	memcpy(member->task.name, process->name, sizeof(member->task.name));
	member->last_ns = UINT64_MAX;
	member->process = *first;
	return place;
}

static bool add_gpu(struct kt_roster *roster, const struct kt_gpu *gpu, const struct kt_map *by_pid)
{
	roster->gpu_threads = calloc(gpu->threads.count + 1, sizeof(*roster->gpu_threads));
	roster->gpu_processes = calloc(gpu->processes.count + 1, sizeof(*roster->gpu_processes));
	if (!roster->gpu_threads || !roster->gpu_processes)
		return false;
	roster->gpu_thread_count = gpu->threads.count;
	roster->gpu_process_count = gpu->processes.count;
	for (size_t i = 0; i < gpu->processes.count; i++) {
		uint32_t pid = gpu->processes.items[i]->pid;
		const struct kt_thread *first = pid ? kt_map_get(by_pid, &pid, sizeof(pid)) : NULL;

		roster->gpu_processes[i] = first ? first->index : NO_PLACE;
	}
	for (size_t i = 0; i < gpu->threads.count; i++) {
		const struct kt_gpu_thread *thread = gpu->threads.items[i];

		roster->gpu_threads[i] =
			thread->thread ? thread->thread->index :
					 add_stranger(roster, thread->process, thread->ns_tid);
		if (thread->thread)
			roster->gpu_processes[thread->process->index] =
				roster->members[thread->thread->index].process;
	}
	for (size_t i = 0; i < gpu->processes.count; i++) {
		const struct kt_gpu_process *process = gpu->processes.items[i];

		if (roster->gpu_processes[i] == NO_PLACE)
			add_stranger(roster, process, 0);
		if (!roster->out_of_memory && process->rank != KT_GPU_NO_RANK)
			roster->members[roster->gpu_processes[i]].rank = process->rank;
	}
	return !roster->out_of_memory;
}

bool kt_roster_finish(struct kt_roster *roster, const struct kt_gpu *gpu)
{
	const struct kt_machine *m = kt_trace_machine(roster->trace);
	bool done = !roster->out_of_memory && extend(roster, m->thread_count);
	struct kt_map by_pid = { 0 };

	for (size_t i = 0; done && i < m->thread_count; i++)
		done = add_thread(roster, m->threads[i], &by_pid);
	done = done && (!gpu || add_gpu(roster, gpu, &by_pid));
	kt_map_clear(&by_pid, NULL);
	return done;
}

void kt_roster_free(struct kt_roster *roster)
{
	free(roster->members);
	free(roster->gpu_threads);
	free(roster->gpu_processes);
}
