// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/job/inquiry.h"

#include <stdarg.h>

#include "base/map.h"

void *kt_job_calloc(struct kt_inquiry *inquiry, size_t count, size_t bytes)
{
	void *items = calloc(count + 1, bytes);

	inquiry->out_of_memory |= !items;
	return items;
}

char *kt_job_format(struct kt_inquiry *inquiry, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	inquiry->out_of_memory |= !text;
	return text;
}

void kt_job_keep_note(struct kt_inquiry *inquiry, char *text)
{
	if (text && kt_append(inquiry->job->notes, text))
		return;
	inquiry->out_of_memory = true;
	free(text);
}

void kt_job_keep_problem(struct kt_inquiry *inquiry, enum kt_job_problem_kind kind,
			 const char *path, char *text)
{
	struct kt_job_problem problem = { kind, path ? kt_job_format(inquiry, "%s", path) : NULL,
					  text };

	if (text && kt_append(inquiry->job->problems, problem))
		return;
	inquiry->out_of_memory = true;
	free(problem.path);
	free(text);
}

uint32_t kt_job_intern(struct kt_inquiry *inquiry, struct kt_map *map, const void *key,
		       size_t bytes)
{
	void **slot = kt_map_slot(map, key, bytes);

	inquiry->out_of_memory |= !slot;
	if (slot && !*slot)
		kt_map_set_number(slot, map->count);
	return slot ? (uintptr_t)*slot - 1 : 0;
}

int kt_compare_leaves(const void *left, const void *right)
{
	const struct kt_part *a = *(struct kt_part *const *)left,
			     *b = *(struct kt_part *const *)right;

	return kt_order(a->leave_ns, b->leave_ns) ?: kt_order(a->rank, b->rank) ?: kt_order(a, b);
}
