// SPDX-License-Identifier: BSD-3-Clause
/* Names for what spans do, from the file's own table where it has one. */
#include "postproc/read/internal.h"

#include <stdio.h>
#include <stdlib.h>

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
	[KT_USER] = { .plain = "user" },
	[KT_IDLE] = { .plain = "idle" },
	[KT_OFFLINE] = { .plain = "offline" },
	[KT_RUNNABLE] = { .plain = "runnable" },
	[KT_BLOCKED] = { .plain = "blocked" },
	[KT_UNKNOWN] = { .plain = "unknown" },
};

static int compare_names(const void *left, const void *right)
{
	const struct kt_name *a = left, *b = right;

	if (a->space != b->space)
		return a->space < b->space ? -1 : 1;
	return a->number < b->number ? -1 : a->number > b->number;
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
	struct kt_name key = { .space = space, .number = id };
	const struct kt_name *name = NULL;

	if (trace->name_count)
		name = bsearch(&key, trace->names, trace->name_count, sizeof(key), compare_names);
	return name && name->text[0] ? name->text : NULL;
}

const char *kt_trace_label(const struct kt_trace *trace, enum kt_kind kind, uint32_t id,
			   char buffer[KT_LABEL_BYTES])
{
	const char *prefix = kinds[kind].numbered;
	const char *name;

	/* A call's entry is always seen with its number, and that can be -1. */
	if (!prefix || (id == KT_NO_ID && kind != KT_CALL && kind != KT_COMPAT_CALL))
		return kinds[kind].plain;
	name = find_name(trace, kinds[kind].space, id);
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
