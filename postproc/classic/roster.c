// SPDX-License-Identifier: BSD-3-Clause
/* Each thread gets a 16-bit id of its own: its tid where that fits and is free, or a spare. */
#include "postproc/classic/writer.h"

#include "base/message.h"
#include "base/text.h"

void kt_writer_update_name(struct kt_writer *w, const struct kt_thread *source, uint64_t time)
{
	struct kt_writer_thread *thread = source->data;
	bool first = thread && !thread->name_time;
	struct kt_clean_name name = { .len = 0 };

	if (!thread || !source->named ||
	    (!first && !memcmp(thread->raw_name, source->task.name, KT_TASK_NAME_BYTES)))
		return;
	memcpy(thread->raw_name, source->task.name, KT_TASK_NAME_BYTES);
	kt_name_append(&name, thread->raw_name, strnlen(thread->raw_name, KT_TASK_NAME_BYTES),
		       KT_NAME_LIMIT_BYTES);
	kt_name_with_pid(&thread->label, name.text, thread->pid);
	time = kt_later(time, thread->name_time);
	thread->name_time = time + 1;
	kt_writer_put_name(w, time, KT_TYPE_THREAD, thread->pid, &name, first);
}

static void offer_id(struct kt_writer *w, struct kt_thread *source, uint32_t pid, uint64_t time)
{
	if (!pid || pid >= KT_PIDS || w->threads[pid].source)
		return;
	source->data = &w->threads[pid];
	w->threads[pid].source = source;
	w->threads[pid].pid = pid;
	kt_name_with_pid(&w->threads[pid].label, KT_UNKNOWN_NAME, pid);
	kt_writer_update_name(w, source, time);
}

/* Those that can keep their tids go first, so that no spare id takes one away. */
void kt_writer_adopt_threads(struct kt_writer *w, uint64_t time)
{
	struct kt_thread **threads = w->machine->threads;

	for (size_t i = w->adopted; i < w->machine->thread_count; i++)
		offer_id(w, threads[i], threads[i]->task.tid, time);
	for (; w->adopted < w->machine->thread_count; w->adopted++) {
		struct kt_thread *thread = threads[w->adopted];

		while (!thread->data && w->spare_pids_tried < KT_PIDS)
			offer_id(w, thread, KT_PIDS - ++w->spare_pids_tried, time);
		w->out_of_pids |= !thread->data;
	}
}

void kt_writer_report_ids(const struct kt_writer *w, FILE *out)
{
	uint64_t count = 0;

	for (uint32_t pid = KT_PIDS; --pid;) {
		const struct kt_thread *thread = w->threads[pid].source;

		if (thread && thread->task.tid != pid) {
			fprintf(out, "# ## REMAPPED: tid %u is pid %u\n", thread->task.tid, pid);
			count++;
		}
	}
	if (count)
		kt_say("%s %s not under the true tid, which is above %d, reused or changed by exec; "
		       "the '# ## REMAPPED' lines have the mapping",
		       KT_COUNT(count), count == 1 ? "thread is" : "threads are", KT_PIDS - 1);
}
