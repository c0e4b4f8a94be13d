// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/report/offcpu.h"

#include "base/message.h"
#include "base/text.h"
#include "postproc/report/table.h"

#define TOP_WAITS 5
#define REASON_COLUMNS 11
#define PLACE_COLUMNS 18

struct printer {
	struct kt_stack_report report;
	const struct kt_offcpu *offcpu;
	const struct kt_trace *trace;
	const struct kt_offcpu_thread **threads; /* that have any time */
	size_t thread_count;
	struct kt_offcpu_row *rows; /* of one thread */
	size_t row_count;
	size_t row_room;
	uint64_t blocked_ns;
	uint64_t runnable_ns;
	uint64_t unknown_ns;
};

static uint64_t off_ns(const struct kt_offcpu_thread *own)
{
	return own->blocked_ns + own->runnable_ns;
}

static int longest_first(const void *left, const void *right)
{
	const struct kt_offcpu_thread *a = *(const struct kt_offcpu_thread *const *)left;
	const struct kt_offcpu_thread *b = *(const struct kt_offcpu_thread *const *)right;

	return kt_order(off_ns(b), off_ns(a)) ?: kt_order(a, b);
}

/* Most of a machine's threads sleep all the time, and would otherwise fill the top. */
static int dullness(const struct kt_offcpu_thread *own)
{
	return 2 * !own->ran + !!(own->thread->task.flags & KT_TASK_KTHREAD);
}

static int liveliest_first(const void *left, const void *right)
{
	const struct kt_offcpu_thread *a = *(const struct kt_offcpu_thread *const *)left;
	const struct kt_offcpu_thread *b = *(const struct kt_offcpu_thread *const *)right;

	if (dullness(a) != dullness(b))
		return dullness(a) - dullness(b);
	return kt_order(b->absences, a->absences) ?: longest_first(left, right);
}

static int by_key(const void *left, const void *right)
{
	const struct kt_offcpu_key *a = left, *b = right;
	size_t rest = offsetof(struct kt_offcpu_key, place);

	if (a->by != b->by)
		return kt_order(a->by ? a->by->index + 1 : 0, b->by ? b->by->index + 1 : 0);
	return memcmp((const char *)a + rest, (const char *)b + rest, sizeof(*a) - rest);
}

static int by_time(const void *left, const void *right)
{
	const struct kt_offcpu_row *a = left, *b = right;

	return kt_order(b->ns, a->ns) ?: by_key(a, b);
}

/* Puts a thread's rows in @printer, largest first. */
static bool gather_rows(struct printer *printer, const struct kt_offcpu_thread *own, bool by_stack)
{
	size_t count = 0;

	for (const struct kt_offcpu_row *row = own->rows; row; row = row->sibling) {
		if (!kt_reserve(printer->rows, printer->row_room, count + 1))
			return false;
		printer->rows[count] = *row;
		printer->rows[count++].key.stack = by_stack ? row->key.stack : 0;
	}
	kt_sort(printer->rows, count, by_key);
	printer->row_count = 0;
	for (size_t i = 0; i < count; i++) {
		const struct kt_offcpu_row *row = &printer->rows[i];
		struct kt_offcpu_row *kept = &printer->rows[printer->row_count - !!i];

		if (!i || by_key(kept, row)) {
			printer->rows[printer->row_count++] = *row;
			continue;
		}
		kept->ns += row->ns;
		kept->count += row->count;
		kept->longest_ns = kt_later(kept->longest_ns, row->longest_ns);
	}
	kt_sort(printer->rows, printer->row_count, by_time);
	return true;
}

static void put_by(const struct kt_trace *trace, const struct kt_offcpu_key *key, FILE *out)
{
	const char *place = KT_FRAME_LABEL(trace, key->waker_place);

	if (key->by) {
		fputs(key->state == KT_BLOCKED ? "woken by " : "CPU held by ", out);
		kt_put_thread(trace, key->by, out);
	} else if (key->waker != KT_WAKER_NONE) {
		fputs(key->waker == KT_WAKER_TIMER ? "woken by a timer" : "woken by an interrupt",
		      out);
	} else if (!key->unfinished) {
		fputs(key->state == KT_BLOCKED	       ? "waker unknown" :
		      key->cause == KT_CAUSE_THROTTLED ? "its cgroup's quota" :
							 "CPU idle or unknown",
		      out);
	}
	if (key->waker != KT_WAKER_TIMER && kt_is_place(key->waker_place)) {
		fputs(key->by ? ", in " : ": ", out);
		kt_put_printable(out, place, strlen(place));
	}
	if (key->unfinished)
		fputs(key->by ? "; unfinished" : "unfinished at the trace's end", out);
}

static void print_row(const struct kt_trace *trace, const struct kt_offcpu_row *row,
		      uint64_t whole_ns, FILE *out)
{
	const char *place = KT_FRAME_LABEL(trace, row->key.place);

	kt_put_duration_cell(row->ns, out);
	kt_put_share_cell(row->ns, whole_ns, out);
	fprintf(out, " %9s", KT_COUNT(row->count));
	kt_put_duration_cell(row->longest_ns, out);
	fprintf(out, "  %-*s", REASON_COLUMNS, kt_cause_name(row->key.cause));
	kt_put_padded(place, strlen(place), PLACE_COLUMNS - 1, out);
	fputc(' ', out);
	put_by(trace, &row->key, out);
	fputc('\n', out);
}

static void put_times(uint64_t blocked_ns, uint64_t runnable_ns, uint64_t unknown_ns, FILE *out)
{
	fprintf(out, "%s blocked, %s runnable", KT_DURATION(blocked_ns), KT_DURATION(runnable_ns));
	if (unknown_ns)
		fprintf(out, ", and %s unknown", KT_DURATION(unknown_ns));
	fputc('\n', out);
}

static bool print_thread(struct printer *printer, const struct kt_offcpu_thread *own, FILE *out)
{
	bool all = printer->report.view->all;
	size_t most = printer->thread_count == 1 ? 3 * TOP_WAITS : TOP_WAITS;
	uint64_t rest_ns = 0;

	if (!gather_rows(printer, own, false))
		return false;
	kt_put_thread(printer->trace, own->thread, out);
	fputs(": ", out);
	put_times(own->blocked_ns, own->runnable_ns, own->unknown_ns, out);
	for (size_t i = 0; i < printer->row_count; i++) {
		const struct kt_offcpu_row *row = &printer->rows[i];

		if (all || i < most || (row->key.unfinished && row->key.state == KT_BLOCKED))
			print_row(printer->trace, row, off_ns(own), out);
		else
			rest_ns += row->ns;
	}
	kt_put_rest_of_time(rest_ns, off_ns(own), out);
	return true;
}

/* Goes by the first threads, and by those as lively. */
static void print_reasons(const struct printer *printer, FILE *out)
{
	static const char *const counted[] = { "user threads that ran", "kernel threads that ran",
					       "user threads", "kernel threads" };
	int level = dullness(printer->threads[0]);
	uint64_t ns[KT_CAUSES] = { 0 }, whole_ns = 0;
	size_t count = 0;

	for (; count < printer->thread_count && dullness(printer->threads[count]) == level;
	     count++) {
		const struct kt_offcpu_thread *own = printer->threads[count];

		for (const struct kt_offcpu_row *row = own->rows; row; row = row->sibling)
			ns[row->key.cause] += row->ns;
		whole_ns += off_ns(own);
	}
	if (!whole_ns)
		return;
	fprintf(out, "\n %10s %8s  reason", "time", "share");
	if (count < printer->thread_count)
		fprintf(out, ", in the %s (%s)", counted[level], KT_COUNT(count));
	fputc('\n', out);
	for (;;) {
		enum kt_cause most = 0;

		for (enum kt_cause cause = 0; cause < KT_CAUSES; cause++)
			most = ns[cause] > ns[most] ? cause : most;
		if (!ns[most])
			return;
		kt_put_duration_cell(ns[most], out);
		kt_put_share_cell(ns[most], whole_ns, out);
		fprintf(out, "  %s\n", kt_cause_name(most));
		ns[most] = 0;
	}
}

static bool print_text(struct kt_stack_report *report, FILE *out)
{
	struct printer *printer = container_of(report, struct printer, report);
	size_t count = printer->thread_count;

	fprintf(out, "\nOff the CPU in %s thread%s: ", KT_COUNT(count), count == 1 ? "" : "s");
	put_times(printer->blocked_ns, printer->runnable_ns, printer->unknown_ns, out);
	if (!count)
		return true;
	print_reasons(printer, out);
	if (count > 1)
		fputs("\nBy thread, with those that waited most often first", out);
	fprintf(out, "\n %10s %8s %9s %10s  %-*s%-*s%s\n", "time", "share", "waits", "longest",
		REASON_COLUMNS, "reason", PLACE_COLUMNS, "in", "by");
	for (size_t i = 0; i < kt_rows_to_show(count, report->view->all); i++)
		if (!print_thread(printer, printer->threads[i], out))
			return false;
	kt_put_omitted(count, report->view->all, out);
	kt_print_top_stacks(report, out);
	return true;
}

static void put_json_place(struct kt_json *json, const struct kt_trace *trace,
			   struct kt_frame frame)
{
	kt_json_text(json, "in", kt_is_place(frame) ? KT_FRAME_LABEL(trace, frame) : NULL);
}

static void put_json_by(struct kt_json *json, const struct kt_trace *trace,
			const struct kt_offcpu_key *key)
{
	static const char *const wakers[] = {
		[KT_WAKER_THREAD] = "thread",
		[KT_WAKER_INTERRUPT] = "interrupt",
		[KT_WAKER_TIMER] = "timer",
	};

	if (key->waker != KT_WAKER_NONE) {
		kt_json_begin(json, "waker", '{');
		kt_json_text(json, "kind", wakers[key->waker]);
		put_json_place(json, trace, key->waker_place);
		if (key->by)
			kt_json_thread(json, trace, key->by);
		kt_json_end(json, '}');
	} else {
		kt_json_text(json, "waker", NULL);
	}
	if (key->state == KT_RUNNABLE && key->by) {
		kt_json_begin(json, "holder", '{');
		kt_json_thread(json, trace, key->by);
		kt_json_end(json, '}');
	} else {
		kt_json_text(json, "holder", NULL);
	}
}

static void put_json_row(const struct printer *printer, const struct kt_offcpu_row *row,
			 struct kt_json *json)
{
	kt_json_new_line(json, 3);
	kt_json_begin(json, NULL, '{');
	kt_json_text(json, "state", row->key.state == KT_BLOCKED ? "blocked" : "runnable");
	kt_json_text(json, "kind", kt_cause_name(row->key.cause));
	put_json_place(json, printer->trace, row->key.place);
	kt_json_count(json, "ns", row->ns);
	kt_json_count(json, "count", row->count);
	kt_json_count(json, "longest_ns", row->longest_ns);
	kt_json_bool(json, "unfinished", row->key.unfinished);
	put_json_by(json, printer->trace, &row->key);
	kt_json_stack(&printer->report, row->key.stack, json);
	kt_json_end(json, '}');
}

static bool print_json(struct kt_stack_report *report, struct kt_json *json)
{
	struct printer *printer = container_of(report, struct printer, report);

	kt_json_count(json, "blocked_ns", printer->blocked_ns);
	kt_json_count(json, "runnable_ns", printer->runnable_ns);
	kt_json_count(json, "unknown_ns", printer->unknown_ns);
	kt_sort(printer->threads, printer->thread_count, longest_first);
	kt_json_begin_section(json, "threads", '[');
	for (size_t i = 0; i < printer->thread_count; i++) {
		const struct kt_offcpu_thread *own = printer->threads[i];

		if (!gather_rows(printer, own, true))
			return false;
		kt_json_begin_row(json);
		kt_json_thread(json, printer->trace, own->thread);
		kt_json_count(json, "blocked_ns", own->blocked_ns);
		kt_json_count(json, "runnable_ns", own->runnable_ns);
		kt_json_count(json, "unknown_ns", own->unknown_ns);
		kt_json_begin(json, "waits", '[');
		for (size_t at = 0; at < printer->row_count; at++)
			put_json_row(printer, &printer->rows[at], json);
		kt_json_end(json, ']');
		kt_json_end(json, '}');
	}
	kt_json_end(json, ']');
	return true;
}

static void add_to_flame(struct kt_stack_report *report, const struct kt_offcpu_row *row)
{
	const struct kt_offcpu_key *key = &row->key;
	bool blocked = key->state == KT_BLOCKED;
	char reason[KT_LABEL_BYTES];

	snprintf(reason, sizeof(reason), "[%s%s%s]", blocked ? "blocked: " : "",
		 kt_cause_name(key->cause), key->unfinished ? ", unfinished" : "");
	kt_push_stack(report, key->thread, key->stack, &key->place, kt_is_place(key->place));
	kt_flame_push(&report->flame, blocked ? KT_FLAME_BLOCKED : KT_FLAME_RUNNABLE, reason);
	kt_flame_add(&report->flame, row->ns);
}

static void take_thread(struct printer *printer, const struct kt_offcpu_thread *own)
{
	if (!own->rows && !own->unknown_ns)
		return;
	printer->threads[printer->thread_count++] = own;
	printer->blocked_ns += own->blocked_ns;
	printer->runnable_ns += own->runnable_ns;
	printer->unknown_ns += own->unknown_ns;
}

/* The text's few stacks would otherwise be those of kernel threads with nothing to do. */
static void fill_flame(struct printer *printer)
{
	const struct kt_stack_view *view = printer->report.view;
	bool liveliest_only = view->format == KT_AS_TEXT && !view->all;

	for (size_t i = 0; i < printer->thread_count; i++) {
		const struct kt_offcpu_thread *own = printer->threads[i];

		if (liveliest_only && dullness(own) != dullness(printer->threads[0]))
			return;
		for (const struct kt_offcpu_row *row = own->rows; row; row = row->sibling)
			add_to_flame(&printer->report, row);
	}
}

static void say_why_empty(const struct printer *printer)
{
	const struct kt_offcpu *offcpu = printer->offcpu;

	if (offcpu->refused)
		kt_say("no wait is within -m and -M: the %s that there are last from %s to %s",
		       KT_COUNT(offcpu->refused), KT_DURATION(offcpu->shortest_refused_ns),
		       KT_DURATION(offcpu->longest_refused_ns));
	else if (printer->unknown_ns)
		kt_say("no wait is known, since the events that would tell are missing");
	else if (offcpu->filter.hide_user || offcpu->filter.hide_kernel)
		kt_say("no %s thread among those selected was off the CPU in that time",
		       offcpu->filter.hide_user ? "kernel" : "user");
	else
		kt_say("no selected thread was off the CPU in that time; try 'kutrace profile'");
}

int kt_offcpu_write(const struct kt_offcpu *offcpu, const struct kt_stack_view *view)
{
	struct printer printer = {
		.report = { offcpu->scope, view, "Time off the CPU", .print_text = print_text,
			    .print_json = print_json },
		.offcpu = offcpu,
		.trace = offcpu->scope->trace,
		.threads = calloc(offcpu->threads.room + 1, sizeof(void *)),
	};
	int status;

	if (!printer.threads) {
		kt_say("out of memory");
		return KT_EXIT_FAILED;
	}
	for (size_t i = 0; i < offcpu->threads.room; i++)
		take_thread(&printer, &offcpu->threads.items[i]);
	kt_sort(printer.threads, printer.thread_count, liveliest_first);
	fill_flame(&printer);
	status = kt_stack_report_write(&printer.report);
	if (!printer.blocked_ns && !printer.runnable_ns)
		say_why_empty(&printer);
	free(printer.threads);
	free(printer.rows);
	return status;
}
