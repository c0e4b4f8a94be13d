// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/html/findings.h"

#include <inttypes.h>

#include "base/text.h"
#include "postproc/html/category.h"
#include "postproc/why/why.h"

/* So that a short sort of interval is not crowded out by a long one. */
#define MOST_OF_A_NAME 10
#define MOST_CAUSES 100
#define MOST_STEPS 16384

/* Of the whole intervals with one name. */
struct tally {
	uint64_t count;
	uint64_t ns;
};

struct name {
	const char *label;
	uint64_t kind;
};

static const char trigger_label[] = "Trigger";

static uint64_t length_of(const struct kt_interval *interval)
{
	return interval->end - interval->start;
}

static void tally(struct kt_findings *findings, const struct kt_interval *interval)
{
	struct name name = { interval->label, interval->kind };
	void **slot = kt_map_slot(&findings->tallies, &name, sizeof(name));
	struct tally *sums;

	if (slot && !*slot)
		*slot = calloc(1, sizeof(*sums));
	sums = slot ? *slot : NULL;
	if (!sums) {
		findings->out_of_memory = true;
		return;
	}
	sums->count++;
	sums->ns += length_of(interval);
}

static struct kt_interval *shorter(struct kt_interval *so_far, struct kt_interval *other)
{
	return so_far && length_of(so_far) <= length_of(other) ? so_far : other;
}

/* The one whose place @interval would take, or NULL if there is room. */
static struct kt_interval *rival_of(struct kt_findings *findings,
				    const struct kt_interval *interval)
{
	struct kt_interval *shortest = NULL, *shortest_alike = NULL;
	size_t alike = 0;

	for (size_t i = 0; i < findings->count; i++) {
		struct kt_interval *kept = &findings->slowest[i];

		shortest = shorter(shortest, kept);
		if (kept->label == interval->label && kept->kind == interval->kind) {
			shortest_alike = shorter(shortest_alike, kept);
			alike++;
		}
	}
	if (alike >= MOST_OF_A_NAME)
		return shortest_alike;
	return findings->count == KT_MOST_FINDINGS ? shortest : NULL;
}

void kt_findings_consider(struct kt_findings *findings, const struct kt_interval *interval)
{
	struct kt_interval *rival;

	if (interval->kind != KT_INTERVAL_MARKED && interval->kind != KT_INTERVAL_REQUEST)
		return;
	if (interval->end <= interval->start)
		return;
	if (!interval->flags)
		tally(findings, interval);
	rival = rival_of(findings, interval);
	if (!rival)
		findings->slowest[findings->count++] = *interval;
	else if (length_of(rival) < length_of(interval))
		*rival = *interval;
}

void kt_findings_add_trigger(struct kt_findings *findings, const struct kt_trace_info *info,
			     struct kt_thread *thread)
{
	bool unbegun = info->trigger->begin_ns < (int64_t)info->begin_ns;
	bool unfinished = info->trigger->end_ns > (int64_t)info->end_ns;
	int64_t start = unbegun ? (int64_t)info->begin_ns : info->trigger->begin_ns;
	int64_t end = unfinished ? (int64_t)info->end_ns : info->trigger->end_ns;

	if (start >= end)
		return;
	findings->slowest[findings->count++] = (struct kt_interval){
		.start = start,
		.end = end,
		.label = trigger_label,
		.opener = thread,
		.thread = thread,
		.kind = KT_INTERVAL_MARKED,
		.flags = unbegun * KT_INTERVAL_UNBEGUN | unfinished * KT_INTERVAL_UNFINISHED,
	};
}

/* Short steps of a long path become one, which goes by the longest of them. */
static uint64_t put_path(struct kt_tiles *tiles, const struct kt_answer *answer, uint64_t begin_ns)
{
	enum {
		TIMES,
		CAUSES,
		COLUMNS
	};
	const struct kt_interval *interval = &answer->interval;
	uint64_t least_ns = answer->step_count > MOST_STEPS ? length_of(interval) / MOST_STEPS : 0;
	struct kt_extent extent = { .start_ns = interval->start - begin_ns };
	struct kt_column columns[COLUMNS] = { [TIMES].is_times = true };
	const struct kt_step *lead = NULL;
	uint64_t start = interval->start, tile;

	for (size_t i = 0; i < answer->step_count; i++) {
		const struct kt_step *step = &answer->steps[i];
		const struct kt_thread *thread;

		if (!lead || step->end - step->start > lead->end - lead->start)
			lead = step;
		if (step->end - start < least_ns && i + 1 < answer->step_count)
			continue;
		thread = answer->shares[lead->share].thread;
		kt_column_put(&columns[TIMES], step->end - start);
		kt_column_put(&columns[CAUSES], lead->share);
		kt_column_put(&columns[CAUSES], kt_who_is(thread));
		extent.count++;
		start = step->end;
		lead = NULL;
	}
	tile = kt_tiles_put(tiles, &extent, columns, COLUMNS);
	kt_columns_free(columns, COLUMNS);
	return tile;
}

static void put_thread(FILE *out, const struct kt_thread *thread)
{
	if (kt_who_is(thread))
		fprintf(out, ",\"thread\":%u", thread->index);
}

static void put_causes(FILE *out, const struct kt_answer *answer)
{
	fputs(",\"causes\":[", out);
	for (size_t i = 0; i < answer->share_count && i < MOST_CAUSES; i++) {
		const struct kt_share *share = &answer->shares[i];

		fprintf(out, "%s{\"cause\":\"%s\",\"category\":%u,\"ns\":%" PRIu64, i ? ",\n" : "",
			kt_cause_name(share->cause), kt_category_of_cause(share->cause), share->ns);
		put_thread(out, share->thread);
		fputs(",\"sentence\":", out);
		kt_put_json_string(out, share->sentence, strlen(share->sentence));
		fputc('}', out);
	}
	fputc(']', out);
}

static void put_identity(FILE *out, const struct kt_findings *findings,
			 const struct kt_interval *interval)
{
	struct name name = { interval->label, interval->kind };
	const struct tally *sums = kt_map_get(&findings->tallies, &name, sizeof(name));
	const char *label = interval->label ?: "";

	if (interval->kind == KT_INTERVAL_REQUEST)
		fprintf(out, "\"kind\":\"request\",\"id\":\"%" PRIu64 "\"", interval->id);
	else
		fprintf(out, "\"kind\":\"%s\"", label == trigger_label ? "trigger" : "marked");
	fputs(",\"name\":", out);
	kt_put_json_string(out, label, strlen(label));
	put_thread(out, interval->thread);
	if (sums)
		fprintf(out, ",\"alike\":{\"count\":%" PRIu64 ",\"meanNs\":%" PRIu64 "}",
			sums->count, sums->ns / sums->count);
}

static int longest_first(const void *a, const void *b)
{
	const struct kt_interval *x = a, *y = b;

	return kt_order(length_of(y), length_of(x)) ?: kt_order(x->start, y->start);
}

int kt_findings_put(FILE *out, struct kt_findings *findings, struct kt_trace *trace,
		    struct kt_tiles *tiles)
{
	uint64_t begin_ns = kt_trace_info(trace)->begin_ns;
	struct kt_answer *answers;

	tiles->out_of_memory |= findings->out_of_memory;
	if (!findings->count) {
		fputs("[]", out);
		return 0;
	}
	qsort(findings->slowest, findings->count, sizeof(*findings->slowest), longest_first);
	answers = kt_why(trace, findings->slowest, findings->count);
	if (!answers)
		return -1;
	for (size_t i = 0; i < findings->count; i++) {
		const struct kt_interval *interval = &findings->slowest[i];

		fputs(i ? ",\n{" : "[{", out);
		put_identity(out, findings, interval);
		fprintf(out, ",\"startNs\":%" PRIu64 ",\"endNs\":%" PRIu64 ",\"cutOff\":%s",
			interval->start - begin_ns, interval->end - begin_ns,
			interval->flags ? "true" : "false");
		fprintf(out, ",\"pathTile\":%" PRIu64 ",\"coarse\":%s",
			put_path(tiles, &answers[i], begin_ns),
			answers[i].step_count > MOST_STEPS ? "true" : "false");
		put_causes(out, &answers[i]);
		fputc('}', out);
	}
	fputc(']', out);
	kt_answers_free(answers, findings->count);
	return 0;
}

void kt_findings_free(struct kt_findings *findings)
{
	kt_map_clear(&findings->tallies, free);
}
