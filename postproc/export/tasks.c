// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/export/tasks.h"

#include "postproc/read/names.h"

/* Above any id that Linux gives. */
#define FIRST_ALIAS 10000000
#define NAME_BYTES 128

enum id_space {
	THREAD_IDS,
	PROCESS_IDS
};

static void **slot_of(struct kt_tasks *tasks, enum id_space space, uint32_t id)
{
	const uint32_t key[] = { space, id };
	void **slot = kt_map_slot(&tasks->ids, key, sizeof(key));

	if (!slot)
		tasks->tracks->out_of_memory = true;
	return slot;
}

static uint32_t new_alias(struct kt_tasks *tasks)
{
	return FIRST_ALIAS + tasks->aliases++;
}

static const char *name_of(const struct kt_tasks *tasks, const struct kt_task *task, bool aliased,
			   char buffer[NAME_BYTES])
{
	const char *long_name = kt_trace_long_name(tasks->tracks->export->survey, task);
	int most = long_name ? NAME_BYTES / 2 : KT_TASK_NAME_BYTES;

	if (aliased)
		snprintf(buffer, NAME_BYTES, "%.*s [%u]", most, long_name ?: task->name, task->tid);
	else
		snprintf(buffer, NAME_BYTES, "%.*s", most, long_name ?: task->name);
	return buffer;
}

static void add_thread(struct kt_tasks *tasks, const struct kt_task *task,
		       struct kt_tasks_thread *own)
{
	const struct kt_track_format *format = tasks->tracks->format;
	uint32_t pid = task->pid && task->pid <= KT_TID_MASK ? task->pid : task->tid;
	void **namesake = slot_of(tasks, THREAD_IDS, task->tid);
	void **sibling = slot_of(tasks, PROCESS_IDS, pid);
	void **same_number = slot_of(tasks, PROCESS_IDS, task->tid);
	bool leads = pid == task->tid;
	char name[NAME_BYTES];

	if (!namesake || !sibling || !same_number)
		return;
	own->tid = *namesake || (*same_number && !leads) ? new_alias(tasks) : task->tid;
	name_of(tasks, task, own->tid != task->tid, name);
	if (leads) {
		own->process.pid = own->tid;
		own->process.track = format->process(tasks->tracks, own->tid, name,
						     task->flags & KT_TASK_KTHREAD);
	} else if (*sibling) {
		own->process = ((const struct kt_tasks_thread *)*sibling)->process;
	} else {
		own->process.pid = pid;
		own->process.track = format->process(tasks->tracks, pid, "", false);
	}
	own->track = format->thread(tasks->tracks, own->process.pid, own->tid, name);
	*namesake = *sibling = own;
}

bool kt_tasks_fill(struct kt_tasks *tasks)
{
	const struct kt_machine *m = kt_trace_machine(tasks->tracks->export->survey);

	tasks->threads = calloc(m->thread_count + 1, sizeof(*tasks->threads));
	if (!tasks->threads)
		return false;
	tasks->thread_count = m->thread_count;
	for (size_t i = 0; i < m->thread_count; i++)
		add_thread(tasks, &m->threads[i]->task, &tasks->threads[i]);
	return !tasks->tracks->out_of_memory;
}

void kt_tasks_free(struct kt_tasks *tasks)
{
	kt_map_clear(&tasks->ids, NULL);
	free(tasks->threads);
}

const struct kt_tasks_thread *kt_tasks_find(const struct kt_tasks *tasks,
					    const struct kt_thread *thread)
{
	if (!thread || !thread->task.tid || thread->index >= tasks->thread_count)
		return NULL;
	return &tasks->threads[thread->index];
}

uint64_t kt_tasks_add_process(struct kt_tasks *tasks, uint32_t pid, const char *name)
{
	void **thread = slot_of(tasks, THREAD_IDS, pid);
	void **process = slot_of(tasks, PROCESS_IDS, pid);
	char aliased[NAME_BYTES];

	if (!thread || !process)
		return 0;
	if (!*thread && !*process && pid && pid <= KT_TID_MASK) {
		*thread = tasks; /* no thread comes later, so this only says that it is taken */
		return tasks->tracks->format->process(tasks->tracks, pid, name, false);
	}
	snprintf(aliased, sizeof(aliased), "%s [%u]", name, pid);
	return tasks->tracks->format->process(tasks->tracks, new_alias(tasks), aliased, false);
}
