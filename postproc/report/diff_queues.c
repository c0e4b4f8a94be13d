// SPDX-License-Identifier: BSD-3-Clause
/* How each queue changed. Unlike the rest of a diff, these are totals, and every queue is listed. */
#include "postproc/report/diff.h"

#include "base/text.h"
#include "postproc/report/table.h"

static int64_t growth_of(const struct kt_queue_change *queue)
{
	return (int64_t)(queue->total_ns[KT_BAD] - queue->total_ns[KT_GOOD]);
}

static uint64_t size_of_change(const struct kt_queue_change *queue)
{
	return kt_later(queue->total_ns[KT_BAD], queue->total_ns[KT_GOOD]) -
	       kt_earlier(queue->total_ns[KT_BAD], queue->total_ns[KT_GOOD]);
}

/* It needs some time in the good trace. */
static double ratio_of(const struct kt_queue_change *queue)
{
	return (double)queue->total_ns[KT_BAD] / (double)queue->total_ns[KT_GOOD];
}

static int most_growth_first(const void *left, const void *right)
{
	const struct kt_queue_change *a = left, *b = right;

	return kt_order(growth_of(b), growth_of(a)) ?: strcmp(a->name, b->name);
}

static struct kt_queue_change *queue_named(struct kt_diff *diff, const char *name)
{
	for (size_t i = 0; i < diff->queue_count; i++)
		if (!strcmp(diff->queues[i].name, name))
			return &diff->queues[i];
	diff->queues[diff->queue_count].name = name;
	return &diff->queues[diff->queue_count++];
}

void kt_diff_compare_queues(struct kt_diff *diff)
{
	size_t most = 1;

	if (diff->classes_off & kt_latency_words[KT_OF_QUEUES].classes)
		return;
	for (int side = 0; side < KT_SIDES; side++) {
		if (!kt_latency_was_recorded(&diff->sides[side].latency, KT_OF_QUEUES))
			return;
		most += diff->sides[side].latency.groups[KT_OF_QUEUES].count;
	}
	diff->queues = calloc(most, sizeof(*diff->queues));
	diff->queue_count = 0;
	if (!diff->queues) {
		diff->out_of_memory = true;
		return;
	}
	for (int side = 0; side < KT_SIDES; side++) {
		const struct kt_latency_group *group =
			&diff->sides[side].latency.groups[KT_OF_QUEUES];

		for (size_t i = 0; i < group->count; i++) {
			const struct kt_latency_row *row = group->rows[i];
			struct kt_queue_change *queue = queue_named(diff, row->name);

			queue->total_ns[side] = row->times.total_ns;
			queue->stays[side] = row->times.count;
			queue->partial[side] = row->partial;
		}
	}
	kt_sort(diff->queues, diff->queue_count, most_growth_first);
}

static const char *format_ratio(const struct kt_queue_change *queue, char buffer[KT_NUMBER_BYTES])
{
	if (!queue->total_ns[KT_GOOD])
		return queue->total_ns[KT_BAD] ? "new" : "-";
	snprintf(buffer, KT_NUMBER_BYTES, ratio_of(queue) < 100 ? "%#.3gx" : "%.0fx",
		 ratio_of(queue));
	return buffer;
}

#define RATIO(queue) format_ratio(queue, (char[KT_NUMBER_BYTES]){ 0 })

static void print_row(const struct kt_queue_change *queue, FILE *out)
{
	const char *size = KT_DURATION(size_of_change(queue));

	fprintf(out, " %*s%s %8s", 11 - (int)strlen(size), growth_of(queue) < 0 ? "-" : "+", size,
		RATIO(queue));
	for (int side = 0; side < KT_SIDES; side++)
		kt_put_duration_cell(queue->total_ns[side], out);
	for (int side = 0; side < KT_SIDES; side++)
		fprintf(out, " %10s", KT_COUNT(queue->stays[side]));
	fputs("  ", out);
	kt_put_printable(out, queue->name, strlen(queue->name));
	fputc('\n', out);
}

static void print_leader(const char *title, const struct kt_queue_change *queue, FILE *out)
{
	fprintf(out, "%s: ", title);
	kt_put_printable(out, queue->name, strlen(queue->name));
	fprintf(out, ", from %s to %s (%s).\n", KT_DURATION(queue->total_ns[KT_GOOD]),
		KT_DURATION(queue->total_ns[KT_BAD]), RATIO(queue));
}

size_t kt_diff_print_queues(const struct kt_diff *diff, bool all, FILE *out)
{
	const struct kt_queue_change *steepest = NULL;
	uint64_t partial = 0;
	size_t changed = 0;

	if (!diff->queue_count)
		return 0;
	fputs("\nTime that requests spent in each queue, in the whole of each trace\n"
	      "      change    ratio       good        bad stays good        bad  queue\n",
	      out);
	for (size_t i = 0; i < diff->queue_count; i++) {
		const struct kt_queue_change *queue = &diff->queues[i];

		if (i < kt_rows_to_show(diff->queue_count, all))
			print_row(queue, out);
		if (growth_of(queue) > 0 && queue->total_ns[KT_GOOD] &&
		    (!steepest || ratio_of(queue) > ratio_of(steepest)))
			steepest = queue;
		partial += queue->partial[KT_GOOD] + queue->partial[KT_BAD];
		changed += size_of_change(queue) >
			   queue->total_ns[KT_GOOD] / 100 * KT_LEAST_CHANGE_PERCENT;
	}
	kt_put_omitted(diff->queue_count, all, out);
	if (growth_of(diff->queues) > 0)
		print_leader("Grew most", diff->queues, out);
	if (steepest)
		print_leader("Grew by the largest factor", steepest, out);
	if (partial)
		fprintf(out, "Left out: %s %s that an end of a trace cut off.\n", KT_COUNT(partial),
			partial == 1 ? "stay" : "stays");
	return changed;
}

void kt_diff_put_queues(const struct kt_diff *diff, struct kt_json *json)
{
	kt_json_begin_section(json, "queues", '[');
	for (size_t i = 0; i < diff->queue_count; i++) {
		const struct kt_queue_change *queue = &diff->queues[i];

		kt_json_begin_row(json);
		kt_json_text(json, "name", queue->name);
		kt_json_known(json, "change_ns", growth_of(queue), true);
		kt_json_key(json, "ratio");
		if (queue->total_ns[KT_GOOD])
			fprintf(json->out, "%.9g", ratio_of(queue));
		else
			fputs("null", json->out);
		kt_json_count(json, "good_ns", queue->total_ns[KT_GOOD]);
		kt_json_count(json, "bad_ns", queue->total_ns[KT_BAD]);
		kt_json_count(json, "good_count", queue->stays[KT_GOOD]);
		kt_json_count(json, "bad_count", queue->stays[KT_BAD]);
		kt_json_count(json, "good_partial", queue->partial[KT_GOOD]);
		kt_json_count(json, "bad_partial", queue->partial[KT_BAD]);
		kt_json_end(json, '}');
	}
	kt_json_end(json, ']');
}
