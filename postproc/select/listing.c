// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/select/listing.h"

#include "base/message.h"
#include "base/text.h"
#include "postproc/select/task_name.h"

#define MOST_LINES 50
#define SHORT_ID_DIGITS 12

struct line {
	const struct kt_member *member;
	size_t threads;
	uint64_t first_ns;
	uint64_t last_ns;
	uint64_t cpu_ns;
};

struct kt_census_row {
	size_t threads;
	char text[];
};

static void put_rest(size_t count)
{
	if (count > MOST_LINES)
		fprintf(kt_messages(), "  ... and %s more\n", KT_COUNT(count - MOST_LINES));
}

void kt_put_member(const struct kt_roster *roster, const struct kt_member *member, bool as_process,
		   FILE *out)
{
	const struct kt_task *task = &(as_process ? kt_leader_of(roster, member) : member)->task;
	const char *name = KT_TASK_NAME(roster->trace, task);

	kt_put_printable(out, name, strlen(name));
	fprintf(out, " (%u)",
		as_process ? task->pid	  ?:
			     task->ns_pid ?:
					    task->tid :
		task->tid  ?:
			     task->ns_tid);
}

static void put_whereabouts(const struct kt_roster *roster, const struct kt_task *task)
{
	const char *path = kt_trace_cgroup_path(roster->trace, task->cgroup) ?: "/";
	struct kt_piece container = kt_container_of(path, "");

	if (container.len) {
		fprintf(kt_messages(), ", container %.*s", SHORT_ID_DIGITS, container.text);
	} else if (strcmp(path, "/") != 0) {
		fputs(", cgroup ", kt_messages());
		kt_put_printable(kt_messages(), path, strlen(path));
	}
}

static void put_line(const struct kt_roster *roster, const struct line *line, bool by_process)
{
	const struct kt_trace_info *info = kt_trace_info(roster->trace);
	const struct kt_task *task = &line->member->task;
	uint32_t id = by_process ? task->pid : task->tid;
	uint32_t inner_id = by_process ? task->ns_pid : task->ns_tid;

	fputs("  ", kt_messages());
	kt_put_member(roster, line->member, by_process, kt_messages());
	if (task->flags & KT_TASK_KTHREAD)
		fputs(", a kernel thread", kt_messages());
	else if (by_process)
		fprintf(kt_messages(), ", %s thread%s", KT_COUNT(line->threads),
			line->threads == 1 ? "" : "s");
	else if (task->pid && task->pid != task->tid)
		fprintf(kt_messages(), ", of process %u", task->pid);
	if (id && inner_id && inner_id != id)
		fprintf(kt_messages(), ", %s %u in its namespace", by_process ? "pid" : "tid",
			inner_id);
	put_whereabouts(roster, task);
	if (kt_rank_of(roster, line->member) != KT_NO_RANK)
		fprintf(kt_messages(), ", rank %d", kt_rank_of(roster, line->member));
	if (line->first_ns > info->begin_ns)
		fprintf(kt_messages(), ", from %s", KT_OFFSET(line->first_ns - info->begin_ns));
	if (line->last_ns < info->end_ns)
		fprintf(kt_messages(), ", until %s", KT_OFFSET(line->last_ns - info->begin_ns));
	if (line->cpu_ns)
		fprintf(kt_messages(), ", ran for %s", KT_DURATION(line->cpu_ns));
	fputc('\n', kt_messages());
}

static int likeliest_first(const void *left, const void *right)
{
	const struct line *a = left, *b = right;

	return kt_order(a->member->task.flags & KT_TASK_KTHREAD, b->member->task.flags & KT_TASK_KTHREAD) ?:
		       kt_order(b->cpu_ns, a->cpu_ns) ?:
							kt_order(a->member, b->member);
}

void kt_list_members(const struct kt_listing *listing, bool by_process)
{
	const struct kt_roster *roster = listing->roster;
	struct line *lines = calloc(roster->count + 1, sizeof(*lines));
	size_t count = 0;

	if (!lines)
		return;
	for (size_t i = 0; i < roster->count; i++) {
		const struct kt_member *member = &roster->members[i];
		struct line *line = &lines[by_process ? member->process : i];

		if (!listing->has(listing, member))
			continue;
		line->member = by_process ? kt_leader_of(roster, member) : member;
		if (!line->threads++ || member->first_ns < line->first_ns)
			line->first_ns = member->first_ns;
		line->last_ns = kt_later(line->last_ns, member->last_ns);
		line->cpu_ns += member->cpu_ns;
	}
	for (size_t i = 0; i < roster->count; i++)
		if (lines[i].member)
			lines[count++] = lines[i];
	qsort(lines, count, sizeof(*lines), likeliest_first);
	for (size_t i = 0; i < count && i < MOST_LINES; i++)
		put_line(roster, &lines[i], by_process);
	put_rest(count);
	free(lines);
}

/* If memory runs out, the list is merely shorter. */
void kt_census_add(struct kt_census *census, struct kt_piece text)
{
	struct kt_census_row *row;

	if (!text.len || !kt_reserve(census->rows, census->room, census->count + 1))
		return;
	row = kt_map_obtain(&census->by_text, text.text, text.len, sizeof(*row) + text.len + 1);
	if (!row || row->threads++)
		return;
	memcpy(row->text, text.text, text.len);
	census->rows[census->count++] = row;
}

void kt_census_list(struct kt_census *census)
{
	for (size_t i = 0; i < census->count && i < MOST_LINES; i++) {
		const struct kt_census_row *row = census->rows[i];

		fputs("  ", kt_messages());
		kt_put_printable(kt_messages(), row->text, strlen(row->text));
		fprintf(kt_messages(), ", %s thread%s\n", KT_COUNT(row->threads),
			row->threads == 1 ? "" : "s");
	}
	put_rest(census->count);
}

void kt_census_free(struct kt_census *census)
{
	free(census->rows);
	kt_map_clear(&census->by_text, free);
}
