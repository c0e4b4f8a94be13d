// SPDX-License-Identifier: BSD-3-Clause
/* The table of latencies, and what --of picks from it. */
#include "postproc/report/latency.h"

#include <fnmatch.h>

#include "base/message.h"
#include "base/text.h"
#include "postproc/select/needs.h"

#define OTHERS "(other names)"
#define MOST_LISTED 20

const struct kt_latency_words kt_latency_words[KT_LATENCY_KINDS] = {
	[KT_OF_MARKS] = { "marks", "Marked intervals", "mark", KT_CLASS_MARKS, false },
	[KT_OF_PERIODS] = { "periods", "From a mark to the next like it", "period of",
			    KT_CLASS_MARKS, true },
	[KT_OF_REQUESTS] = { "requests", "Requests", "request", KT_CLASS_MARKS, true },
	[KT_OF_QUEUES] = { "queues", "Requests in queues", "queue", KT_CLASS_MARKS, true },
	[KT_OF_LOCKS] = { "locks", "Waits for locks", "wait for", KT_CLASS_MARKS, true },
	[KT_OF_HOLDS] = { "holds", "Holds on locks", "hold on", KT_CLASS_MARKS, true },
	[KT_OF_CALLS] = { "calls", "System calls, with their waits", "call", KT_CLASS_SYSCALLS,
			  true },
	[KT_OF_IOCTLS] = { "ioctls", "GPU drivers' ioctls", "ioctl", KT_CLASS_SYSCALLS, true },
	[KT_OF_FAULTS] = { "faults", "Faults and memory stalls", "fault", KT_CLASS_FAULTS, true },
	[KT_OF_INTERRUPTS] = { "interrupts", "Interrupts", "interrupt", KT_CLASS_INTERRUPTS, true },
	[KT_OF_RUNQUEUE] = { "runqueue", "Waits for a CPU, by thread name", "run-queue wait of", 0,
			     true },
	[KT_OF_GPU_CALLS] = { "gpu_calls", "CUDA calls", "CUDA call", 0, false },
	[KT_OF_GPU_WORK] = { "gpu_work", "Work on GPUs", "GPU work", 0, false },
};

static bool fits(const char *pattern, const char *name)
{
	return !strcmp(pattern, name) || !fnmatch(pattern, name, 0);
}

static bool is_named(const struct kt_latency_filter *filter, const char *name)
{
	for (size_t i = 0; i < filter->name_count; i++)
		if (fits(filter->names[i], name))
			return true;
	return false;
}

static struct kt_latency_row *add_row(struct kt_latency_group *group, const char *name, bool named)
{
	void **slot = kt_map_slot(&group->by_name, name, strlen(name));
	struct kt_latency_row *row;

	if (!slot || *slot || !kt_reserve(group->rows, group->room, group->count + 1))
		return slot ? *slot : NULL;
	row = *slot = calloc(1, sizeof(*row));
	if (!row)
		return NULL;
	row->name = kt_map_key(slot);
	row->named = named;
	group->named_count += named;
	return group->rows[group->count++] = row;
}

struct kt_latency_row *kt_latency_row(struct kt_latencies *latency, enum kt_latency_kind kind,
				      const char *name)
{
	struct kt_latency_group *group = &latency->groups[kind];
	struct kt_latency_row *row = kt_map_get(&group->by_name, name, strlen(name));
	bool named, full;

	if (row)
		return row;
	named = is_named(latency->filter, name);
	full = (named ? group->named_count : group->count) >= KT_MAX_LATENCY_ROWS;
	group->overflowed |= full;
	row = add_row(group, full ? OTHERS : name, named && !full);
	latency->scope->m->out_of_memory |= !row;
	return row;
}

void kt_latencies_count(struct kt_latencies *latency, struct kt_latency_row *row,
			const struct kt_case *one, bool partial)
{
	size_t place;

	if (!row)
		return;
	if (partial) {
		if (!row->partial++ || one->ns > row->longest_partial.ns)
			row->longest_partial = *one;
		return;
	}
	place = row->times.count < KT_WORST ? row->times.count : KT_WORST;
	latency->scope->m->out_of_memory |= !kt_distribution_add(&row->times, one->ns);
	for (; place && row->worst[place - 1].ns < one->ns; place--)
		if (place < KT_WORST)
			row->worst[place] = row->worst[place - 1];
	if (place < KT_WORST)
		row->worst[place] = *one;
}

static int most_time_first(const void *left, const void *right)
{
	const struct kt_latency_row *a = *(const struct kt_latency_row *const *)left;
	const struct kt_latency_row *b = *(const struct kt_latency_row *const *)right;

	return kt_order(b->times.total_ns, a->times.total_ns) ?: strcmp(a->name, b->name);
}

void kt_latencies_sort(struct kt_latencies *latency)
{
	for (int kind = 0; kind < KT_LATENCY_KINDS; kind++) {
		struct kt_latency_group *group = &latency->groups[kind];

		kt_sort(group->rows, group->count, most_time_first);
		for (size_t i = 0; i < group->count; i++)
			kt_distribution_finish(&group->rows[i]->times);
		if (group->overflowed)
			kt_trace_add_note(
				latency->scope->trace,
				"The %s have more than the limit of %s names, so the later ones share the row '" OTHERS
				"'; 'kutrace latency --of NAME' shows any of them.",
				kt_latency_words[kind].key, KT_COUNT(KT_MAX_LATENCY_ROWS));
	}
}

bool kt_latency_was_recorded(const struct kt_latencies *latency, enum kt_latency_kind kind)
{
	const struct kt_trace_info *info = kt_trace_info(latency->scope->trace);

	if (latency->groups[kind].count)
		return true;
	if (!info->cpus)
		return !kt_latency_words[kind].needs_kernel;
	return !(kt_latency_words[kind].classes & ~info->classes_on);
}

bool kt_latency_is_asked(const struct kt_latencies *latency, enum kt_latency_kind kind,
			 const struct kt_latency_row *row)
{
	const struct kt_latency_filter *filter = latency->filter;

	return (!filter->kinds && !filter->name_count) || filter->kinds & 1U << kind ||
	       (row && row->named);
}

static bool has_name(const struct kt_latencies *latency, const char *pattern)
{
	for (int kind = 0; kind < KT_LATENCY_KINDS; kind++)
		for (size_t i = 0; i < latency->groups[kind].count; i++)
			if (fits(pattern, latency->groups[kind].rows[i]->name))
				return true;
	return false;
}

static void list_names(const struct kt_latencies *latency)
{
	for (int kind = 0; kind < KT_LATENCY_KINDS; kind++) {
		const struct kt_latency_group *group = &latency->groups[kind];

		if (!group->count && kt_latency_was_recorded(latency, kind))
			continue;
		fprintf(stderr, "  %s: %s", kt_latency_words[kind].key,
			group->count ? "" : "not recorded");
		for (size_t i = 0; i < group->count && i < MOST_LISTED; i++) {
			fputs(i ? ", " : "", stderr);
			kt_put_printable(stderr, group->rows[i]->name,
					 strnlen(group->rows[i]->name, KT_LABEL_BYTES));
		}
		fputs(group->count > MOST_LISTED ? ", ...\n" : "\n", stderr);
	}
}

bool kt_latencies_have_all_asked(const struct kt_latencies *latency)
{
	const struct kt_latency_filter *filter = latency->filter;
	char what[KT_LABEL_BYTES];

	for (int kind = 0; kind < KT_LATENCY_KINDS; kind++) {
		snprintf(what, sizeof(what), "--of %s", kt_latency_words[kind].key);
		if (filter->kinds & 1U << kind && !kt_latency_was_recorded(latency, kind))
			return kt_needs_classes(latency->scope->trace,
						kt_latency_words[kind].classes, what);
	}
	for (size_t i = 0; i < filter->name_count; i++) {
		if (has_name(latency, filter->names[i]))
			continue;
		kt_say("--of %s matches nothing that is selected; there are:", filter->names[i]);
		list_names(latency);
		return false;
	}
	return true;
}
