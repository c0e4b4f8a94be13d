// SPDX-License-Identifier: BSD-3-Clause
/* Names for what spans do, from the file's own table where it has one. */
#include "postproc/read/names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "postproc/limits.h"
#include "postproc/read/internal.h"

static const struct {
	const char *plain; /* without an id */
	const char *numbered; /* prefix for an id that has no name; NULL if ids mean nothing */
	enum kt_name_space space;
} kinds[KT_KINDS] = {
	[KT_CALL] = { "syscall", "syscall_", KT_NAME_CALL },
	[KT_COMPAT_CALL] = { "syscall32", "syscall32_", KT_NAME_COMPAT_CALL },
	[KT_TRAP] = { "trap", "trap_", KT_NAME_TRAP },
	[KT_SWAPIN] = { .plain = "swap-in" },
	[KT_IRQ] = { "interrupt", "vector_", KT_NAME_VECTOR },
	[KT_HANDLER] = { "irq", "irq ", KT_NAME_IRQ },
	[KT_SOFTIRQ] = { "softirq", "softirq ", KT_NAME_SOFTIRQ },
	[KT_SCHED] = { .plain = "scheduler" },
	[KT_EXIT_WORK] = { .plain = "exit work" },
	[KT_KERNEL] = { .plain = "kernel" },
	[KT_IOCTL] = { .plain = "driver ioctl" },
	[KT_RECLAIM] = { .plain = "reclaim" },
	[KT_COMPACTION] = { .plain = "compaction" },
	[KT_USER] = { .plain = "user" },
	[KT_IDLE] = { .plain = "idle" },
	[KT_OFFLINE] = { .plain = "offline" },
	[KT_RUNNABLE] = { .plain = "runnable" },
	[KT_BLOCKED] = { .plain = "blocked" },
	[KT_UNKNOWN] = { .plain = "unknown" },
};

static const char *const reclaims[] = {
	[KT_RECLAIM_DIRECT] = "direct reclaim",
	[KT_RECLAIM_CGROUP] = "cgroup reclaim",
	[KT_RECLAIM_NODE] = "node reclaim",
};

static int compare_names(const void *left, const void *right)
{
	const struct kt_name *a = left, *b = right;

	if (a->space != b->space)
		return a->space < b->space ? -1 : 1;
	return a->number < b->number ? -1 : a->number > b->number;
}

static uint64_t key_of(uint32_t space, uint32_t number)
{
	return (uint64_t)space << 32 | number;
}

#define CGROUP_PIECES ((KT_CGROUP_PATH_BYTES + KT_NAME_BYTES - 1) / KT_NAME_BYTES)

/* The key is shorter than any other, so no name in a file can pass for a whole path. */
static void **cgroup_path_slot(struct kt_trace *trace, uint32_t number)
{
	return kt_map_slot(&trace->texts_by_number, &number, sizeof(number));
}

static void **cgroup_piece_slot(struct kt_trace *trace, uint32_t number, size_t index)
{
	uint64_t key = key_of(KT_NAME_CGROUP | index << KT_NAME_PIECE_SHIFT, number);

	return kt_map_slot(&trace->texts_by_number, &key, sizeof(key));
}

static bool keep_text(struct kt_trace *trace, void **slot, const char *text, size_t len)
{
	void **kept = kt_map_slot(&trace->texts, text, len);

	if (slot && kept)
		*slot = (void *)kt_map_key(kept);
	return slot && kept;
}

/* The last piece uses up the others, so paths take no more memory than they do in the file. */
static bool add_cgroup_piece(struct kt_trace *trace, const struct kt_name *piece)
{
	size_t index = piece->space >> KT_NAME_PIECE_SHIFT;
	size_t len = strnlen(piece->text, KT_NAME_BYTES);
	char path[CGROUP_PIECES * KT_NAME_BYTES];

	if (index >= CGROUP_PIECES)
		return true;
	if (len == KT_NAME_BYTES)
		return keep_text(trace, cgroup_piece_slot(trace, piece->number, index), piece->text,
				 len);
	for (size_t i = 0; i < index; i++) {
		void **earlier = cgroup_piece_slot(trace, piece->number, i);

		if (!earlier || !*earlier)
			return earlier;
		memcpy(path + i * KT_NAME_BYTES, *earlier, KT_NAME_BYTES);
		*earlier = NULL;
	}
	memcpy(path + index * KT_NAME_BYTES, piece->text, len);
	len += index * KT_NAME_BYTES;
	return !len || keep_text(trace, cgroup_path_slot(trace, piece->number), path, len);
}

static bool add_name(struct kt_trace *trace, struct kt_name name)
{
	uint64_t key = key_of(name.space, name.number);
	void **text, **slot;

	if ((uint16_t)name.space == KT_NAME_CGROUP)
		return add_cgroup_piece(trace, &name);
	if (!name.text[0])
		return true;
	kt_terminate(name.text);
	text = kt_map_slot(&trace->texts, name.text, strlen(name.text));
	slot = kt_map_slot(&trace->texts_by_number, &key, sizeof(key));
	if (!text || !slot || !kt_reserve(trace->names, trace->name_room, trace->name_count + 1))
		return false;
	if (*slot != kt_map_key(text)) {
		*slot = (void *)kt_map_key(text);
		trace->names[trace->name_count++] = name;
	}
	return true;
}

bool kt_names_have_room(struct kt_chunks *chunks, size_t count)
{
	if (count > KT_MAX_TRACE_NAMES)
		kt_chunks_fault(chunks,
				"it has more than the limit of %s names; skipping the later ones",
				KT_COUNT(KT_MAX_TRACE_NAMES));
	return count <= KT_MAX_TRACE_NAMES;
}

bool kt_names_take(struct kt_trace *trace)
{
	const struct kt_name *names = trace->chunks.payload;
	size_t entries = kt_later(trace->texts.count, trace->texts_by_number.count);

	if (!kt_names_have_room(&trace->chunks, kt_later(trace->name_count, entries)))
		return true;
	for (size_t i = 0; i < trace->chunks.header.bytes / sizeof(*names); i++)
		if (!add_name(trace, names[i]))
			return false;
	return true;
}

void kt_names_sort(struct kt_trace *trace)
{
	if (trace->name_count)
		qsort(trace->names, trace->name_count, sizeof(*trace->names), compare_names);
}

const struct kt_name *kt_trace_names(const struct kt_trace *trace, size_t *count)
{
	*count = trace->name_count;
	return trace->names;
}

static const char *find_name(const struct kt_trace *trace, enum kt_name_space space, uint32_t id)
{
	uint64_t key = key_of(space, id);

	return kt_map_get(&trace->texts_by_number, &key, sizeof(key));
}

const char *kt_trace_text(const struct kt_trace *trace, uint32_t number)
{
	return find_name(trace, KT_NAME_TEXT, number);
}

const char *kt_trace_long_name(const struct kt_trace *trace, const struct kt_task *task)
{
	const char *name = find_name(trace, KT_NAME_THREAD, task->tid);

	/* The tid may have been another thread's too. */
	if (!name || !(task->flags & KT_TASK_KTHREAD) ||
	    strncmp(name, task->name, sizeof(task->name) - 1) != 0)
		return NULL;
	return name;
}

const char *kt_incident_text(const struct kt_machine *m, const struct kt_event *event,
			     char buffer[KT_INCIDENT_TEXT_BYTES])
{
	if (kt_event_is_xid(event)) {
		const struct kt_xid *xid = event->payload;

		snprintf(buffer, KT_INCIDENT_TEXT_BYTES, "Xid %u on %.*s: %.*s", xid->code,
			 (int)sizeof(xid->device), xid->device, (int)sizeof(xid->message),
			 xid->message);
	} else if (event->type == KT_POINT && event->id == KT_EV_OOM_KILL) {
		const struct kt_thread *victim = kt_machine_find(m, event->arg);
		bool named = victim && victim->named;

		snprintf(buffer, KT_INCIDENT_TEXT_BYTES, "OOM kill of %.*s%sthread %u",
			 KT_TASK_NAME_BYTES, named ? victim->task.name : "", named ? ", " : "",
			 event->arg);
	} else {
		return NULL;
	}
	for (char *c = buffer; *c; c++)
		if (*c < ' ' || *c > '~')
			*c = *c == '\n' ? ' ' : '?';
	return buffer;
}

static const char *ioctl_label(const struct kt_trace *trace, uint32_t id,
			       char buffer[KT_LABEL_BYTES])
{
	snprintf(buffer, KT_LABEL_BYTES, "%s %s",
		 kt_trace_text(trace, KT_IOCTL_DRIVER(id)) ?: "driver",
		 kt_trace_text(trace, KT_IOCTL_COMMAND(id)) ?: "(unnamed)");
	return buffer;
}

const char *kt_trace_label(const struct kt_trace *trace, enum kt_kind kind, uint32_t id,
			   char buffer[KT_LABEL_BYTES])
{
	const char *prefix = kinds[kind].numbered;
	const char *name;

	if (kind == KT_IOCTL && id != KT_NO_ID)
		return ioctl_label(trace, id, buffer);
	if (kind == KT_RECLAIM && id < ARRAY_SIZE(reclaims))
		return reclaims[id];
	/* A call's entry is always seen with its number, and that can be -1. */
	if (!prefix || (id == KT_NO_ID && kind != KT_CALL && kind != KT_COMPAT_CALL))
		return kinds[kind].plain;
	name = find_name(trace, kinds[kind].space, id);
	if (kind == KT_HANDLER)
		id &= KT_HANDLER_IRQ_MASK;
	if (!name)
		snprintf(buffer, KT_LABEL_BYTES, "%s%d", prefix, (int)id);
	else if (kind == KT_HANDLER)
		snprintf(buffer, KT_LABEL_BYTES, "%s%u %s", prefix, id, name);
	else if (kind == KT_SOFTIRQ)
		snprintf(buffer, KT_LABEL_BYTES, "%s%s", prefix, name);
	else
		return name;
	return buffer;
}

const char *kt_trace_cgroup_path(const struct kt_trace *trace, uint64_t id)
{
	uint32_t number = id;

	return id == 1 ? "/" : kt_map_get(&trace->texts_by_number, &number, sizeof(number));
}

const char *kt_trace_idle_state(const struct kt_trace *trace, uint32_t index)
{
	return find_name(trace, KT_NAME_IDLE_STATE, index);
}
