// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/report/diff.h"

#include "base/text.h"
#include "format/classes.h"
#include "postproc/report/table.h"

#define TOP_CHANGES 10
#define NAME_COLUMNS 17

static const char *const side_names[KT_SIDES] = { "good", "bad" };

static uint64_t whole(double amount)
{
	amount = (amount < 0 ? -amount : amount) + 0.5;
	return amount < (double)INT64_MAX ? (uint64_t)amount : INT64_MAX;
}

static void put_text(const char *text, FILE *out)
{
	kt_put_printable(out, text, strlen(text));
}

static void put_signed(double change, const char *size, FILE *out)
{
	fprintf(out, " %*s%s", 11 - (int)strlen(size), change < 0 ? "-" : "+", size);
}

static void print_time(const struct kt_change *change, FILE *out)
{
	put_signed(change->change, KT_DURATION(whole(change->change)), out);
	kt_put_duration_cell(whole(change->amounts[KT_GOOD]), out);
	kt_put_duration_cell(whole(change->amounts[KT_BAD]), out);
	fputs("  ", out);
	kt_put_padded(change->who, strlen(change->who), NAME_COLUMNS - 1, out);
	fputc(' ', out);
	put_text(change->blocked ? "blocked" : change->what, out);
	fputs(*change->where ? " in " : "", out);
	kt_put_latency_name(change->group, change->where, false, out);
	if (change->blocked)
		fprintf(out, " (%s)", change->what);
	else if (!strcmp(change->where, "user"))
		fputs(" mode", out);
	if (change->by) {
		fputs(change->blocked ? ", woken mostly by " : ", the CPU held mostly by ", out);
		put_text(change->by, out);
	}
	fputc('\n', out);
}

static void put_subject(const struct kt_change *change, FILE *out)
{
	fprintf(out, "  %s ", kt_latency_words[change->group].one);
	kt_put_latency_name(change->group, change->what, false, out);
	fputc('\n', out);
}

static void print_latency(const struct kt_change *change, FILE *out)
{
	put_signed(change->change, KT_DURATION(whole(change->change)), out);
	for (int side = 0; side < KT_SIDES; side++)
		kt_put_duration_cell(kt_percentile(change->times[side], 500), out);
	for (int side = 0; side < KT_SIDES; side++)
		kt_put_duration_cell(kt_percentile(change->times[side], 990), out);
	for (int side = 0; side < KT_SIDES; side++)
		kt_put_duration_cell(change->times[side]->max_ns, out);
	put_subject(change, out);
}

static const char *format_rate(double rate, char buffer[KT_NUMBER_BYTES])
{
	rate = rate < 0 ? -rate : rate;
	if (rate >= 100 || rate == 0)
		return kt_format_count(whole(rate), buffer);
	snprintf(buffer, KT_NUMBER_BYTES, "%#.3g", rate);
	return buffer;
}

static void print_rate(const struct kt_change *change, FILE *out)
{
	char text[KT_NUMBER_BYTES];

	put_signed(change->change, format_rate(change->change, text), out);
	for (int side = 0; side < KT_SIDES; side++)
		fprintf(out, " %10s", format_rate(change->amounts[side], text));
	put_subject(change, out);
}

#define AMOUNTS "      change       good        bad  "

static const struct table {
	enum kt_change_kind kind;
	int sign; /* of the changes that it has, or 0 for both */
	void (*print)(const struct kt_change *change, FILE *out);
	const char *heading;
} tables[] = {
	{ KT_CHANGE_TIME, 1, print_time,
	  "More time in each second\n" AMOUNTS "threads named    went to" },
	{ KT_CHANGE_TIME, -1, print_time,
	  "Less time in each second\n" AMOUNTS "threads named    went to" },
	{ KT_CHANGE_LATENCY, 0, print_latency,
	  "Slower or faster, by what the change in the mean costs in each second\n"
	  "        cost   p50 good        bad   p99 good        bad worst good        bad  of" },
	{ KT_CHANGE_FUNCTION, 0, print_time,
	  "Functions' own time in each second, estimated from samples\n" AMOUNTS
	  "threads named    function" },
	{ KT_CHANGE_RATE, 0, print_rate, "How many in each second\n" AMOUNTS "of" },
};

/* Returns how many changes it has. */
static size_t print_table(const struct kt_diff *diff, const struct table *table, bool all,
			  FILE *out)
{
	const struct kt_changes *list = &diff->changes[table->kind];
	size_t count = 0;

	for (size_t i = 0; i < list->count; i++) {
		if (list->items[i]->change * table->sign < 0)
			continue;
		if (!count++)
			fprintf(out, "\n%s\n", table->heading);
		if (all || count <= TOP_CHANGES)
			table->print(list->items[i], out);
	}
	if (!all && count > TOP_CHANGES)
		kt_put_rest(count - TOP_CHANGES, out);
	return count;
}

static bool has_one_kernel_side(const struct kt_diff *diff)
{
	return !diff->sides[KT_GOOD].scope.m->cpu_count != !diff->sides[KT_BAD].scope.m->cpu_count;
}

/* Between two of KUtrace's files, nobody misses what it never records. */
static uint32_t classes_to_name(const struct kt_diff *diff)
{
	for (int side = 0; side < KT_SIDES; side++)
		if (!kt_is_classic(kt_trace_info(diff->sides[side].scope.trace)))
			return diff->classes_off;
	return diff->classes_off & ~KT_CLASS_FENCES;
}

void kt_diff_print_text(const struct kt_diff *diff, bool all, FILE *out)
{
	size_t count = 0;

	for (int side = 0; side < KT_SIDES; side++) {
		fputs(side == KT_GOOD ? "Good, " : "\nBad, ", out);
		kt_scope_print_heading(&diff->sides[side].scope, out);
	}
	if (classes_to_name(diff))
		fprintf(out, "\nNot compared, since not always recorded in both: %s.\n",
			KT_CLASSES(classes_to_name(diff)));
	if (has_one_kernel_side(diff))
		fputs("\nOnly one has kernel events, so only the GPU's side is compared.\n", out);
	count += kt_diff_print_queues(diff, all, out);
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		count += print_table(diff, &tables[i], all, out);
	if (!count)
		fprintf(out, "\nNothing that can be compared changed by more than %d%%.\n",
			KT_LEAST_CHANGE_PERCENT);
}

static void put_amount(struct kt_json *json, const char *key, double amount, bool is_time)
{
	kt_json_key(json, key);
	fprintf(json->out, is_time ? "%.0f" : "%.9g", amount);
}

static void put_times(const struct kt_distribution *times, const char *key, struct kt_json *json)
{
	kt_json_begin(json, key, '{');
	kt_json_count(json, "count", times->count);
	kt_json_count(json, "mean_ns", times->total_ns / times->count);
	kt_json_count(json, "p50_ns", kt_percentile(times, 500));
	kt_json_count(json, "p99_ns", kt_percentile(times, 990));
	kt_json_count(json, "max_ns", times->max_ns);
	kt_json_end(json, '}');
}

static void put_change(enum kt_change_kind kind, const struct kt_change *change,
		       struct kt_json *json)
{
	bool is_time = kind != KT_CHANGE_RATE;

	kt_json_begin_row(json);
	kt_json_text(json, kind <= KT_CHANGE_FUNCTION ? "thread" : "of", change->who);
	kt_json_text(json, kind == KT_CHANGE_TIME ? "kind" : "name", change->what);
	if (kind == KT_CHANGE_TIME) {
		kt_json_text(json, "in", change->where);
		kt_json_text(json, "by", change->by);
	}
	put_amount(json, is_time ? "change_ns_per_s" : "change_per_s", change->change, is_time);
	if (kind == KT_CHANGE_LATENCY) {
		for (int side = 0; side < KT_SIDES; side++)
			put_times(change->times[side], side_names[side], json);
	} else {
		put_amount(json, is_time ? "good_ns_per_s" : "good_per_s", change->amounts[KT_GOOD],
			   is_time);
		put_amount(json, is_time ? "bad_ns_per_s" : "bad_per_s", change->amounts[KT_BAD],
			   is_time);
	}
	kt_json_end(json, '}');
}

void kt_diff_print_json(const struct kt_diff *diff, FILE *out)
{
	static const char *const keys[KT_CHANGE_KINDS] = { "changes", "functions", "latencies",
							   "rates" };
	struct kt_json json = { out, true };

	kt_json_begin(&json, NULL, '{');
	for (int side = 0; side < KT_SIDES; side++) {
		kt_json_key(&json, side_names[side]);
		kt_scope_begin_json(&diff->sides[side].scope, &json);
		kt_json_end(&json, '}');
	}
	for (int kind = 0; kind < KT_CHANGE_KINDS; kind++) {
		kt_json_begin_section(&json, keys[kind], '[');
		for (size_t i = 0; i < diff->changes[kind].count; i++)
			put_change(kind, diff->changes[kind].items[i], &json);
		kt_json_end(&json, ']');
	}
	kt_diff_put_queues(diff, &json);
	kt_scope_end_json(&json);
}
