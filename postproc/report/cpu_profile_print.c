// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/report/cpu_profile.h"

#include "base/message.h"
#include "base/text.h"
#include "postproc/report/table.h"

#define TOP_ACTIVITIES 5

struct function {
	const struct kt_flame_name *name;
	uint64_t self_ns;
	uint64_t total_ns; /* with what it called */
	const struct kt_flame_line *seen_in; /* so that recursion counts once */
};

struct printer {
	struct kt_stack_report report;
	const struct kt_trace *trace;
	const struct kt_profile_thread **threads; /* busiest first */
	size_t thread_count;
	const struct kt_activity **activities; /* of one thread, likewise */
	size_t activity_count;
	size_t activity_room;
	struct function **functions; /* likewise */
	size_t function_count;
	size_t function_room;
	struct kt_map functions_by_name;
	uint64_t ns;
	uint64_t user_ns;
	uint64_t unknown_ns;
	uint64_t unsampled_ns;
	uint64_t samples;
};

static const struct kt_thread *thread_of(const struct kt_profile_thread *own)
{
	return own->activities->key.thread;
}

static uint64_t user_ns(const struct kt_profile_thread *own)
{
	return own->user ? own->user->ns : 0;
}

static int busiest_thread_first(const void *left, const void *right)
{
	const struct kt_profile_thread *a = *(const struct kt_profile_thread *const *)left;
	const struct kt_profile_thread *b = *(const struct kt_profile_thread *const *)right;

	return kt_order(b->ns, a->ns) ?: kt_order(!thread_of(a), !thread_of(b)) ?: kt_order(a, b);
}

static int longest_activity_first(const void *left, const void *right)
{
	const struct kt_activity *a = *(const struct kt_activity *const *)left;
	const struct kt_activity *b = *(const struct kt_activity *const *)right;

	return kt_order(b->ns, a->ns) ?: memcmp(&a->key, &b->key, sizeof(a->key));
}

static int busiest_function_first(const void *left, const void *right)
{
	const struct function *a = *(const struct function *const *)left;
	const struct function *b = *(const struct function *const *)right;

	return kt_order(b->self_ns, a->self_ns)		  ?:
		       kt_order(b->total_ns, a->total_ns) ?:
							    strcmp(a->name->text, b->name->text);
}

static bool gather_activities(struct printer *printer, const struct kt_profile_thread *own)
{
	printer->activity_count = 0;
	for (const struct kt_activity *each = own->activities; each; each = each->sibling) {
		if (!kt_reserve(printer->activities, printer->activity_room,
				printer->activity_count + 1))
			return false;
		printer->activities[printer->activity_count++] = each;
	}
	kt_sort(printer->activities, printer->activity_count, longest_activity_first);
	return true;
}

static struct function *function_of(struct printer *printer, const struct kt_flame_name *name)
{
	struct function *function = kt_map_obtain(&printer->functions_by_name, &name,
						  sizeof(void *), sizeof(*function));

	if (!function || function->name)
		return function;
	if (!kt_reserve(printer->functions, printer->function_room, printer->function_count + 1))
		return NULL;
	function->name = name;
	return printer->functions[printer->function_count++] = function;
}

static bool gather_functions(struct printer *printer)
{
	const struct kt_flame *flame = &printer->report.flame;

	for (size_t i = 0; i < flame->line_count; i++) {
		const struct kt_flame_line *line = &flame->lines[i];
		struct function *function = NULL;

		for (size_t at = 0; at < line->depth; at++) {
			if (!kt_is_function(line->names[at]))
				continue;
			function = function_of(printer, line->names[at]);
			if (!function)
				return false;
			function->total_ns += function->seen_in != line ? line->ns : 0;
			function->seen_in = line;
		}
		if (function)
			function->self_ns += line->ns;
	}
	kt_sort(printer->functions, printer->function_count, busiest_function_first);
	return true;
}

static void put_label(const struct kt_trace *trace, struct kt_frame frame, FILE *out)
{
	const char *label = KT_FRAME_LABEL(trace, frame);

	kt_put_printable(out, label, strlen(label));
}

static bool print_thread(struct printer *printer, const struct kt_profile_thread *own, FILE *out)
{
	size_t most = printer->thread_count == 1 ? 3 * TOP_ACTIVITIES : TOP_ACTIVITIES;
	uint64_t rest_ns = own->ns;

	if (!gather_activities(printer, own))
		return false;
	kt_put_thread(printer->trace, thread_of(own), out);
	fprintf(out, ": %s, %.1f%% of a CPU\n", KT_DURATION(own->ns),
		100 * (double)own->ns / (double)(kt_scope_ns(printer->report.scope) ?: 1));
	for (size_t i = 0; i < printer->activity_count && (printer->report.view->all || i < most);
	     i++) {
		const struct kt_activity *activity = printer->activities[i];

		kt_put_duration_cell(activity->ns, out);
		kt_put_share_cell(activity->ns, own->ns, out);
		fputs("  ", out);
		put_label(printer->trace, activity->key.inner, out);
		if (activity->key.outer.kind != KT_USER) {
			fputs(", in ", out);
			put_label(printer->trace, activity->key.outer, out);
		}
		fputc('\n', out);
		rest_ns -= activity->ns;
	}
	kt_put_rest_of_time(rest_ns, own->ns, out);
	return true;
}

static void print_functions(const struct printer *printer, FILE *out)
{
	bool all = printer->report.view->all;
	bool has_callers = kt_stacks_recorded(printer->report.scope->stacks);

	fprintf(out,
		"\nFunctions, estimated from %s sample%s, without %s that none fell in\n %10s %8s",
		KT_COUNT(printer->samples), printer->samples == 1 ? "" : "s",
		KT_DURATION(printer->unsampled_ns), "own time", "share");
	if (has_callers)
		fprintf(out, " %10s %8s", "with calls", "share");
	fputs("  function\n", out);
	for (size_t i = 0; i < kt_rows_to_show(printer->function_count, all); i++) {
		const struct function *function = printer->functions[i];

		kt_put_duration_cell(function->self_ns, out);
		kt_put_share_cell(function->self_ns, printer->ns, out);
		if (has_callers) {
			kt_put_duration_cell(function->total_ns, out);
			kt_put_share_cell(function->total_ns, printer->ns, out);
		}
		fputs("  ", out);
		kt_put_printable(out, function->name->text, strlen(function->name->text));
		fputs(function->name->kind == KT_FLAME_KERNEL ? " [kernel]\n" : "\n", out);
	}
	kt_put_omitted(printer->function_count, all, out);
}

static bool print_text(struct kt_stack_report *report, FILE *out)
{
	struct printer *printer = container_of(report, struct printer, report);
	size_t count = printer->thread_count;

	fprintf(out, "\nOn a CPU in %s thread%s: %s user, %s kernel\n", KT_COUNT(count),
		count == 1 ? "" : "s", KT_DURATION(printer->user_ns),
		KT_DURATION(printer->ns - printer->user_ns));
	if (printer->unknown_ns)
		fprintf(out, "Who used another %s is unknown.\n", KT_DURATION(printer->unknown_ns));
	if (!count)
		return true;
	fprintf(out, "\n %10s %8s  %s\n", "time", "share", "in");
	for (size_t i = 0; i < kt_rows_to_show(count, report->view->all); i++)
		if (!print_thread(printer, printer->threads[i], out))
			return false;
	kt_put_omitted(count, report->view->all, out);
	if (!gather_functions(printer))
		return false;
	if (printer->function_count)
		print_functions(printer, out);
	kt_print_top_stacks(report, out);
	return true;
}

static void put_json_activity(const struct printer *printer, const struct kt_activity *activity,
			      struct kt_json *json)
{
	struct kt_frame outer = activity->key.outer;

	kt_json_new_line(json, 3);
	kt_json_begin(json, NULL, '{');
	kt_json_text(json, "name", KT_FRAME_LABEL(printer->trace, activity->key.inner));
	kt_json_text(json, "in",
		     outer.kind != KT_USER ? KT_FRAME_LABEL(printer->trace, outer) : NULL);
	kt_json_count(json, "ns", activity->ns);
	kt_json_begin(json, "stacks", '[');
	for (const struct kt_sampled *each = activity->stacks; each; each = each->sibling) {
		kt_json_begin(json, NULL, '{');
		kt_json_count(json, "ns", each->ns);
		kt_json_count(json, "samples", each->samples);
		kt_json_stack(&printer->report, each->stack, json);
		kt_json_end(json, '}');
	}
	kt_json_end(json, ']');
	kt_json_end(json, '}');
}

static void put_json_functions(const struct printer *printer, struct kt_json *json)
{
	kt_json_begin_section(json, "functions", '[');
	for (size_t i = 0; i < printer->function_count; i++) {
		const struct function *function = printer->functions[i];

		kt_json_begin_row(json);
		kt_json_text(json, "name", function->name->text);
		kt_json_bool(json, "kernel", function->name->kind == KT_FLAME_KERNEL);
		kt_json_count(json, "self_ns", function->self_ns);
		kt_json_known(json, "total_ns", (int64_t)function->total_ns,
			      kt_stacks_recorded(printer->report.scope->stacks));
		kt_json_end(json, '}');
	}
	kt_json_end(json, ']');
}

static bool print_json(struct kt_stack_report *report, struct kt_json *json)
{
	struct printer *printer = container_of(report, struct printer, report);

	if (!gather_functions(printer))
		return false;
	kt_json_count(json, "user_ns", printer->user_ns);
	kt_json_count(json, "kernel_ns", printer->ns - printer->user_ns);
	kt_json_count(json, "unknown_ns", printer->unknown_ns);
	kt_json_count(json, "samples", printer->samples);
	kt_json_count(json, "unsampled_ns", printer->unsampled_ns);
	put_json_functions(printer, json);
	kt_json_begin_section(json, "threads", '[');
	for (size_t i = 0; i < printer->thread_count; i++) {
		const struct kt_profile_thread *own = printer->threads[i];

		if (!gather_activities(printer, own))
			return false;
		kt_json_begin_row(json);
		kt_json_thread(json, printer->trace, thread_of(own));
		kt_json_count(json, "user_ns", user_ns(own));
		kt_json_count(json, "kernel_ns", own->ns - user_ns(own));
		kt_json_begin(json, "activities", '[');
		for (size_t at = 0; at < printer->activity_count; at++)
			put_json_activity(printer, printer->activities[at], json);
		kt_json_end(json, ']');
		kt_json_end(json, '}');
	}
	kt_json_end(json, ']');
	return true;
}

static void add_to_flame(struct kt_stack_report *report, const struct kt_activity *activity,
			 uint32_t stack, uint64_t ns)
{
	const struct kt_activity_key *key = &activity->key;
	const struct kt_frame doing[] = { key->outer, key->inner };
	size_t first = key->outer.kind == KT_USER;

	/* A function says more than "user" does. */
	if (stack && (key->inner.kind == KT_USER || key->inner.kind == KT_KERNEL))
		first = ARRAY_SIZE(doing);
	kt_push_stack(report, key->thread, stack, doing + first, ARRAY_SIZE(doing) - first);
	kt_flame_add(&report->flame, ns);
}

static void take_thread(struct printer *printer, const struct kt_profile_thread *own)
{
	if (!own->ns)
		return;
	printer->threads[printer->thread_count++] = own;
	printer->ns += own->ns;
	printer->user_ns += user_ns(own);
	for (const struct kt_activity *activity = own->activities; activity;
	     activity = activity->sibling) {
		printer->samples += activity->samples;
		for (const struct kt_sampled *each = activity->stacks; each; each = each->sibling)
			add_to_flame(&printer->report, activity, each->stack, each->ns);
		if (activity->stacks)
			continue;
		add_to_flame(&printer->report, activity, 0, activity->ns);
		printer->unsampled_ns += activity->ns;
	}
}

int kt_cpu_profile_write(const struct kt_cpu_profile *profile, const struct kt_stack_view *view)
{
	struct printer printer = {
		.report = { profile->scope, view, "Time on a CPU", .print_text = print_text,
			    .print_json = print_json },
		.trace = profile->scope->trace,
		.unknown_ns = profile->unknown_ns,
		.threads = calloc(profile->threads.room + 1, sizeof(void *)),
	};
	int status;

	if (!printer.threads) {
		kt_say("out of memory");
		return KT_EXIT_FAILED;
	}
	for (size_t i = 0; i <= profile->threads.room; i++)
		take_thread(&printer, i < profile->threads.room ? &profile->threads.items[i] :
								  &profile->idle);
	kt_sort(printer.threads, printer.thread_count, busiest_thread_first);
	status = kt_stack_report_write(&printer.report);
	if (!printer.ns)
		kt_say("no selected thread is known to have run in that time; try 'kutrace offcpu'");
	kt_map_clear(&printer.functions_by_name, free);
	free(printer.functions);
	free(printer.activities);
	free(printer.threads);
	return status;
}
