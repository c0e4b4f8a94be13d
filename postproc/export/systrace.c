// SPDX-License-Identifier: BSD-3-Clause
/* The records of the OS probe of openEuler's sysTrace. docs/export.md has their fields. */
#include <inttypes.h>

#include "base/map.h"
#include "base/message.h"
#include "base/text.h"
#include "postproc/export/nesting.h"
#include "postproc/export/proto.h"
#include "postproc/read/names.h"
#include "postproc/select/needs.h"

#define NS_PER_US 1000
#define BATCH_ENTRIES 1000

enum entry_type {
	PAGE_FAULT,
	SWAP_IN,
	COMPACTION,
	RECLAIM,
	OFF_CPU
};

enum field {
	ENTRIES = 1
};
enum entry_field {
	KEY = 1,
	START,
	DUR,
	DELAY,
	TYPE,
	RANK,
	COMM,
	NCOMM,
	NPID
};

struct name {
	char text[KT_TASK_NAME_BYTES + 1];
};

struct entry {
	uint32_t key;
	uint64_t start_us;
	uint64_t dur_us;
	uint64_t delay_ns;
	enum entry_type type;
	uint32_t rank;
	struct name comm;
	struct name ncomm;
	uint32_t npid;
};

/* By a thread's index. */
struct subject {
	struct kt_nesting nesting;
	const struct kt_thread *final;
	int32_t rank;
	bool wanted;
	uint64_t runnable_ns;
	uint64_t off_start; /* it is on a CPU while these two are equal */
	uint64_t off_end;
	struct name successor; /* who took its CPU, if that is known */
	uint32_t successor_tid;
};

struct systrace {
	struct kt_sink sink;
	struct kt_nester nester;
	const struct kt_export *export;
	void (*put)(struct systrace *systrace, const struct entry *entry);
	void (*end_batch)(struct systrace *systrace);
	struct kt_proto proto;
	struct subject *subjects;
	size_t subject_count;
	uint64_t entries;
};

static void put_json(struct systrace *systrace, const struct entry *entry)
{
	FILE *out = systrace->export->out;

	fputs(systrace->entries % BATCH_ENTRIES ? "," : "{\"os_entries\":[", out);
	fprintf(out,
		"{\"key\":%u,\"start\":%" PRIu64 ",\"dur\":%" PRIu64 ",\"delay\":%" PRIu64
		",\"type\":%u,\"rank\":%u,\"comm\":",
		entry->key, entry->start_us, entry->dur_us, entry->delay_ns, entry->type,
		entry->rank);
	kt_put_json_string(out, entry->comm.text, strlen(entry->comm.text));
	fputs(",\"ncomm\":", out);
	kt_put_json_string(out, entry->ncomm.text, strlen(entry->ncomm.text));
	fprintf(out, ",\"npid\":%u}", entry->npid);
}

static void end_json_batch(struct systrace *systrace)
{
	fputs("]}\n", systrace->export->out);
}

static void put_protobuf(struct systrace *systrace, const struct entry *entry)
{
	struct kt_proto *proto = &systrace->proto;
	size_t opened = kt_proto_open(proto, ENTRIES);

	kt_proto_number(proto, KEY, entry->key);
	kt_proto_number(proto, START, entry->start_us);
	kt_proto_number(proto, DUR, entry->dur_us);
	kt_proto_number(proto, DELAY, entry->delay_ns);
	kt_proto_number(proto, TYPE, entry->type);
	kt_proto_number(proto, RANK, entry->rank);
	kt_proto_string(proto, COMM, entry->comm.text);
	kt_proto_string(proto, NCOMM, entry->ncomm.text);
	kt_proto_number(proto, NPID, entry->npid);
	kt_proto_close(proto, opened);
}

static void end_protobuf_batch(struct systrace *systrace)
{
	if (!kt_proto_flush(&systrace->proto, systrace->export->out))
		systrace->nester.out_of_memory = true;
}

static struct name name_of(const struct kt_thread *thread)
{
	struct name name = { 0 };

	memcpy(name.text, thread->task.name, KT_TASK_NAME_BYTES);
	return name;
}

static void add(struct systrace *systrace, const struct subject *subject, struct entry *entry,
		uint64_t start, uint64_t end)
{
	entry->start_us = (kt_trace_info(systrace->export->trace)->wall_ns + start) / NS_PER_US;
	entry->dur_us = (end - start) / NS_PER_US;
	entry->rank = subject->rank == KT_NO_RANK ? 0 : subject->rank;
	entry->comm = name_of(subject->final);
	systrace->put(systrace, entry);
	if (++systrace->entries % BATCH_ENTRIES == 0)
		systrace->end_batch(systrace);
}

static void leave_frame(struct kt_nester *nester, struct kt_nesting *nesting,
			const struct kt_open_frame *open, uint64_t end)
{
	const struct subject *subject = container_of(nesting, struct subject, nesting);
	struct entry entry = { .key = open->cpu };

	if (open->frame.kind == KT_TRAP && open->frame.id == KT_TRAP_PAGE_FAULT)
		entry = (struct entry){ .type = PAGE_FAULT, .key = subject->final->task.tid };
	else if (open->frame.kind == KT_SWAPIN)
		entry.type = SWAP_IN;
	else if (open->frame.kind == KT_COMPACTION)
		entry.type = COMPACTION;
	else if (open->frame.kind == KT_RECLAIM)
		entry.type = RECLAIM;
	else
		return;
	/* One that sleeps all through the export has no CPU for a key. */
	if (entry.type == PAGE_FAULT || open->cpu != KT_NO_CPU)
		add(container_of(nester, struct systrace, nester), subject, &entry, open->start,
		    end);
}

static void end_off_cpu(struct systrace *systrace, struct subject *subject)
{
	struct entry entry = {
		.type = OFF_CPU,
		.key = subject->final->task.tid,
		.delay_ns = subject->runnable_ns,
		.ncomm = subject->successor,
		.npid = subject->successor_tid,
	};

	if (subject->off_start != subject->off_end)
		add(systrace, subject, &entry, subject->off_start, subject->off_end);
	subject->off_start = subject->off_end;
}

static struct subject *subject_of(struct systrace *systrace, const struct kt_thread *thread)
{
	if (!thread || !thread->task.tid || thread->index >= systrace->subject_count)
		return NULL;
	return systrace->subjects[thread->index].wanted ? &systrace->subjects[thread->index] : NULL;
}

static void take_span(struct kt_sink *sink, const struct kt_span *span)
{
	struct systrace *systrace = container_of(sink, struct systrace, sink);
	struct subject *subject = subject_of(systrace, span->thread);
	uint64_t start = span->start, end = span->end;

	if (!subject)
		return;
	kt_nest_span(&systrace->nester, &subject->nesting, span);
	if (span->kind != KT_BLOCKED && span->kind != KT_RUNNABLE) {
		end_off_cpu(systrace, subject);
		/* It may have run on a CPU whose events are lost. */
		if (span->kind == KT_UNKNOWN) {
			subject->successor = (struct name){ 0 };
			subject->successor_tid = 0;
		}
	} else if (kt_export_clip(systrace->export, &start, &end)) {
		if (subject->off_start == subject->off_end)
			subject->off_start = start;
		subject->off_end = end;
		subject->runnable_ns += span->kind == KT_RUNNABLE ? end - start : 0;
	}
}

static void note_switch(struct systrace *systrace, struct subject *subject,
			const struct kt_event *event)
{
	const struct kt_export *export = systrace->export;
	const struct kt_thread *next = kt_machine_find(kt_trace_machine(export->trace), event->id);

	/* Its last span on the CPU, which may be its only one, is yet to come. */
	end_off_cpu(systrace, subject);
	next = next ? kt_export_final(export, next) : NULL;
	subject->successor_tid = next ? next->task.tid : event->id;
	subject->successor = next ? name_of(next) : (struct name){ 0 };
	if (!event->id)
		snprintf(subject->successor.text, sizeof(subject->successor.text), "swapper/%u",
			 event->cpu);
}

static void take_event(struct kt_sink *sink, const struct kt_event *event, struct kt_thread *thread)
{
	struct systrace *systrace = container_of(sink, struct systrace, sink);
	struct subject *subject = subject_of(systrace, thread);

	if (!subject)
		return;
	kt_nest_event(&systrace->nester, &subject->nesting, event, thread);
	if (event->type == KT_SWITCH)
		note_switch(systrace, subject, event);
}

/* The rank that the thread's process gave the GPU's markers, or else its environment. */
static int32_t rank_of(const struct kt_map *gpu_ranks, const struct kt_task *task)
{
	const struct kt_gpu_process *process = kt_map_get(gpu_ranks, &task->pid, sizeof(task->pid));

	return process ? process->rank : kt_task_rank(task);
}

static bool find_ranks(struct systrace *systrace, const struct kt_gpu *gpu)
{
	const struct kt_machine *m = kt_trace_machine(systrace->export->survey);
	struct kt_map gpu_ranks = { 0 };
	bool ok;

	systrace->subjects = calloc(m->thread_count + 1, sizeof(*systrace->subjects));
	ok = systrace->subjects;
	for (size_t i = 0; ok && i < gpu->processes.count; i++) {
		struct kt_gpu_process *process = gpu->processes.items[i];
		void **slot;

		if (!process->pid || process->rank < 0)
			continue;
		slot = kt_map_slot(&gpu_ranks, &process->pid, sizeof(process->pid));
		ok = slot;
		if (ok)
			*slot = process;
	}
	for (size_t i = 0; ok && i < m->thread_count; i++)
		systrace->subjects[systrace->subject_count++] = (struct subject){
			.final = m->threads[i],
			.rank = rank_of(&gpu_ranks, &m->threads[i]->task),
			.wanted = kt_selects(systrace->export->selection, m->threads[i]),
		};
	kt_map_clear(&gpu_ranks, NULL);
	return ok || kt_export_out_of_memory(systrace->export);
}

/* The format cannot say "no rank", so such threads would pass for those of rank 0. */
static void keep_ranked(struct systrace *systrace)
{
	size_t ranked = 0, unranked = 0;

	for (size_t i = 0; i < systrace->subject_count; i++) {
		if (systrace->subjects[i].wanted)
			++*(systrace->subjects[i].rank == KT_NO_RANK ? &unranked : &ranked);
	}
	for (size_t i = 0; ranked && i < systrace->subject_count; i++)
		systrace->subjects[i].wanted &= systrace->subjects[i].rank != KT_NO_RANK;
	if (!ranked)
		kt_say("no thread has a rank (RANK or RANK_ID in its environment), and the format "
		       "needs one, so all are given rank 0");
	else if (unranked)
		kt_say("threads with no rank are left out: %s of %s", KT_COUNT(unranked),
		       KT_COUNT(ranked + unranked));
}

static bool choose_subjects(struct systrace *systrace)
{
	const struct kt_trace *trace = systrace->export->survey;

	if (!kt_needs_kernel_events(trace, "this format") ||
	    !find_ranks(systrace, systrace->export->survey_gpu))
		return false;
	/* The time off the CPUs is worth having all the same. */
	kt_needs_classes(trace, KT_CLASS_FAULTS, "a record of faults, swap-in or reclaim");
	keep_ranked(systrace);
	return true;
}

static bool write_entries(const struct kt_export *export, struct systrace *systrace)
{
	bool ok;

	systrace->export = export;
	systrace->sink = (struct kt_sink){ .span = take_span, .event = take_event };
	systrace->nester = (struct kt_nester){ .export = export, .leave = leave_frame };
	ok = choose_subjects(systrace) && !kt_trace_play(export->trace, &systrace->sink);
	for (size_t i = 0; i < systrace->subject_count; i++) {
		kt_nest_finish(&systrace->nester, &systrace->subjects[i].nesting);
		end_off_cpu(systrace, &systrace->subjects[i]);
	}
	if (systrace->entries % BATCH_ENTRIES)
		systrace->end_batch(systrace);
	if (ok && !systrace->entries)
		kt_say("the export is empty: these threads had no fault, and never left a CPU");
	kt_proto_free(&systrace->proto);
	free(systrace->subjects);
	return ok && (!systrace->nester.out_of_memory || kt_export_out_of_memory(export));
}

bool kt_export_systrace(const struct kt_export *export)
{
	return write_entries(export,
			     &(struct systrace){ .put = put_json, .end_batch = end_json_batch });
}

bool kt_export_systrace_pb(const struct kt_export *export)
{
	return write_entries(
		export, &(struct systrace){ .put = put_protobuf, .end_batch = end_protobuf_batch });
}
