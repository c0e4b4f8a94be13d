// SPDX-License-Identifier: BSD-3-Clause
/* spantoprof -group: averages of like-named rows, by how long they took and over all. */
#include "base/array.h"
#include "postproc/spans/sums.h"

#define THOUSAND 1000

/* Powers of two, as near as can be while each unit starts at 1. */
static const int steps[] = { 1, 2, 4, 8, 16, 32, 64, 125, 250, 500 };
static const char *const units[] = { "ns", "us", "ms", "s" };

static size_t bucket_of(const struct kt_sum_row *row)
{
	int64_t count = row->elapsed_ns;
	size_t unit = 0, step = 0;

	for (; count >= THOUSAND && unit + 1 < ARRAY_SIZE(units); unit++)
		count /= THOUSAND;
	while (step + 1 < ARRAY_SIZE(steps) && count >= steps[step + 1])
		step++;
	return unit * ARRAY_SIZE(steps) + step;
}

static bool are_alike(const struct kt_sum_row *a, const struct kt_sum_row *b)
{
	int bytes = kt_row_stem_bytes(a);

	return a->kind == b->kind && bytes == kt_row_stem_bytes(b) &&
	       !memcmp(a->label, b->label, bytes);
}

static void add_average(struct kt_sums *groups, struct kt_sum_row *const *rows, size_t count,
			const char *suffix)
{
	struct kt_sum_row *average = kt_sums_row(groups, rows[0]->kind, (int32_t)groups->count);

	if (!average)
		return;
	average->members = count;
	kt_sums_label(groups, average, "%s%.*s_%s", average->kind == KT_CPU_ROW ? "CPU" : "",
		      kt_row_stem_bytes(rows[0]), rows[0]->label, suffix);
	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0; j < rows[i]->count; j++)
			kt_sums_add(groups, average, rows[i]->sums[j]);
	}
}

/* Like-named rows are in order of their elapsed time. */
static void add_buckets(struct kt_sums *groups, struct kt_sum_row *const *rows, size_t count,
			size_t fewest)
{
	for (size_t first = 0, end = 0; first < count; first = end) {
		size_t bucket = bucket_of(rows[first]);
		char suffix[sizeof("-2147483648ns")];

		while (end < count && bucket_of(rows[end]) == bucket)
			end++;
		snprintf(suffix, sizeof(suffix), "%d%s", steps[bucket % ARRAY_SIZE(steps)],
			 units[bucket / ARRAY_SIZE(steps)]);
		if (end - first >= fewest)
			add_average(groups, rows + first, end - first, suffix);
	}
}

void kt_sums_group(const struct kt_sums *rows, bool keep_single, struct kt_sums *groups)
{
	size_t fewest = keep_single ? 1 : 2;

	for (size_t first = 0, end = 0; first < rows->count; first = end) {
		struct kt_sum_row *const *alike = rows->rows + first;

		while (end < rows->count && are_alike(*alike, rows->rows[end]))
			end++;
		if (end - first < fewest)
			continue;
		/* Every CPU takes as long as the trace. */
		if ((*alike)->kind != KT_CPU_ROW)
			add_buckets(groups, alike, end - first, fewest);
		add_average(groups, alike, end - first, "AVG");
	}
}
