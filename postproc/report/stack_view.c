// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/report/stack_view.h"

#include <errno.h>

#include "base/message.h"
#include "base/outfile.h"
#include "base/text.h"
#include "postproc/report/table.h"

#define TOP_STACKS 10

static size_t frames_of(const struct kt_scope *scope, uint32_t stack,
			const struct kt_stack_frame **frames)
{
	return stack ? kt_stacks_frames(scope->stacks, stack, frames) : 0;
}

static bool is_shown(const struct kt_stack_view *view, const struct kt_stack_frame *frame)
{
	return frame->kernel ? !view->hide_kernel : !view->hide_user;
}

void kt_push_stack(struct kt_stack_report *report, const struct kt_thread *thread, uint32_t stack,
		   const struct kt_frame *doing, size_t doing_count)
{
	const struct kt_trace *trace = report->scope->trace;
	const struct kt_stack_view *view = report->view;
	const struct kt_stack_frame *frames = NULL;
	size_t left = frames_of(report->scope, stack, &frames), kernel_count;
	struct kt_flame *flame = &report->flame;

	kt_flame_push(flame, KT_FLAME_THREAD, KT_THREAD_NAME(trace, thread));
	for (; left && !frames[left - 1].kernel; left--)
		if (!view->hide_user)
			kt_flame_push(flame, KT_FLAME_USER, frames[left - 1].name);
	kernel_count = view->hide_kernel ? 0 : left;
	if (view->delimited && flame->depth > 1 && (kernel_count || doing_count))
		kt_flame_push(flame, KT_FLAME_DELIMITER, "-");
	for (size_t i = 0; kernel_count <= 1 && i < doing_count; i++)
		kt_flame_push(flame, KT_FLAME_ACTIVITY, KT_FRAME_LABEL(trace, doing[i]));
	while (kernel_count--)
		kt_flame_push(flame, KT_FLAME_KERNEL, frames[kernel_count].name);
}

void kt_json_stack(const struct kt_stack_report *report, uint32_t stack, struct kt_json *json)
{
	const struct kt_stack_frame *frames = NULL;
	size_t count = frames_of(report->scope, stack, &frames);

	if (!count) {
		kt_json_text(json, "stack", NULL);
		return;
	}
	kt_json_begin(json, "stack", '[');
	for (size_t i = 0; i < count; i++) {
		if (!is_shown(report->view, &frames[i]))
			continue;
		kt_json_begin(json, NULL, '{');
		kt_json_text(json, "name", frames[i].name);
		kt_json_text(json, "file", frames[i].file);
		kt_json_bool(json, "kernel", frames[i].kernel);
		kt_json_end(json, '}');
	}
	kt_json_end(json, ']');
}

static bool has_function(const struct kt_flame_line *line)
{
	for (size_t i = 0; i < line->depth; i++)
		if (kt_is_function(line->names[i]))
			return true;
	return false;
}

static void put_name(const struct kt_flame_name *name, FILE *out)
{
	kt_put_printable(out, name->text, strlen(name->text));
}

static void print_stack(const struct kt_flame *flame, const struct kt_flame_line *line, FILE *out)
{
	size_t depth = line->depth;

	fprintf(out, "\n%s, %.1f%%: ", KT_DURATION(line->ns),
		100 * (double)line->ns / (double)flame->total_ns);
	put_name(line->names[0], out);
	if (line->names[depth - 1]->kind >= KT_FLAME_BLOCKED) {
		fputc(' ', out);
		put_name(line->names[--depth], out);
	}
	while (--depth) {
		fputs("\n    ", out);
		put_name(line->names[depth], out);
	}
	fputc('\n', out);
}

void kt_print_top_stacks(struct kt_stack_report *report, FILE *out)
{
	struct kt_flame *flame = &report->flame;
	size_t count = 0;

	if (!kt_stacks_recorded(report->scope->stacks)) {
		fputs("\nThis trace has no stacks; 'kutrace record --stacks' adds them.\n", out);
		return;
	}
	kt_flame_sort_by_time(flame);
	for (size_t i = 0; i < flame->line_count; i++) {
		if (!has_function(&flame->lines[i]))
			continue;
		if (!count++)
			fputs("\nStacks with the most time, innermost frame first\n", out);
		if (report->view->all || count <= TOP_STACKS)
			print_stack(flame, &flame->lines[i], out);
	}
	if (!count)
		fputs("\nNone of this time has a stack.\n", out);
	else if (!report->view->all && count > TOP_STACKS)
		kt_put_rest(count - TOP_STACKS, out);
}

static bool print_svg(struct kt_stack_report *report, FILE *out)
{
	const struct kt_scope *scope = report->scope;
	char *subtitle = NULL;
	size_t len;
	FILE *stream = open_memstream(&subtitle, &len);
	bool done;

	if (!stream)
		return false;
	fprintf(stream, "%s in %s. ", KT_DURATION(report->flame.total_ns),
		kt_trace_info(scope->trace)->path);
	kt_print_selection(scope->selection, stream);
	done = !fclose(stream);
	if (done) {
		subtitle[len - 1] = '\0';
		done = kt_flame_print_svg(&report->flame, report->title, subtitle, out);
	}
	free(subtitle);
	return done;
}

static bool print(struct kt_stack_report *report, FILE *out)
{
	struct kt_json json = { .out = out };
	const char *note;

	if (report->view->format == KT_AS_TEXT) {
		kt_scope_print_heading(report->scope, out);
		return report->print_text(report, out);
	}
	if (report->view->format == KT_AS_JSON) {
		kt_scope_begin_json(report->scope, &json);
		kt_json_bool(&json, "has_stacks", kt_stacks_recorded(report->scope->stacks));
		if (!report->print_json(report, &json))
			return false;
		kt_scope_end_json(&json);
		return true;
	}
	/* The other two have no place for what limits the trace. */
	for (unsigned int i = 0; (note = kt_trace_note(report->scope->trace, i)); i++)
		kt_say("note: %s", note);
	if (report->view->format == KT_AS_SVG)
		return print_svg(report, out);
	kt_flame_print_folded(&report->flame, out);
	return true;
}

int kt_stack_report_write(struct kt_stack_report *report)
{
	const char *path = report->view->output ?: "-";
	struct kt_outfile out;
	int err = report->flame.out_of_memory ? -ENOMEM : kt_outfile_open(&out, path);

	if (!err)
		err = kt_outfile_end(&out, print(report, out.stream) ? 0 : -ENOMEM);
	kt_flame_free(&report->flame);
	if (err)
		return kt_say_cannot_write(path, err);
	return kt_trace_info(report->scope->trace)->faults ? KT_EXIT_FAILED : KT_EXIT_DONE;
}
