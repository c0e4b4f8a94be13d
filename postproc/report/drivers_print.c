// SPDX-License-Identifier: BSD-3-Clause
/* The drivers' report as text and as JSON, both from one list of columns. */
#include <inttypes.h>

#include "base/array.h"
#include "base/text.h"
#include "postproc/report/drivers_rows.h"
#include "postproc/report/table.h"

#define NAME_COLUMNS 36
#define ALWAYS 0

enum unit {
	PLAIN,
	COUNT,
	TIME
};

struct column {
	const char *key;
	const char *title; /* NULL if only the JSON has it */
	enum unit unit;
	size_t offset;
	size_t samples_offset; /* the figure is unknown while this one is 0, or is ALWAYS known */
};

#define AT(field) offsetof(struct kt_driver_row, field)

/* Each list ends in a column with no key. */
static const struct column ioctl_columns[] = {
	{ "count", "count", COUNT, AT(count), ALWAYS },
	{ "failed", "failed", COUNT, AT(failed), ALWAYS },
	{ "unfinished", "unfinished", COUNT, AT(unfinished), ALWAYS },
	{ "timed", NULL, COUNT, AT(elapsed.count), ALWAYS },
	{ "total_ns", "total", TIME, AT(elapsed.total_ns), AT(elapsed.count) },
	{ "cpu_ns", "on CPU", TIME, AT(cpu_ns), ALWAYS },
	{ "longest_ns", "longest", TIME, AT(elapsed.longest_ns), AT(elapsed.count) },
	{ 0 },
};

static const struct column interrupt_columns[] = {
	{ "irq", NULL, PLAIN, AT(number), ALWAYS },
	{ "count", "count", COUNT, AT(count), ALWAYS },
	{ "cpu_ns", "on CPU", TIME, AT(cpu_ns), ALWAYS },
	{ 0 },
};

static const struct column thread_columns[] = {
	{ "tid", "tid", PLAIN, AT(number), ALWAYS },
	{ "cpu_ns", "on CPU", TIME, AT(cpu_ns), ALWAYS },
	{ "runnable_ns", "runnable", TIME, AT(runnable_ns), ALWAYS },
	{ 0 },
};

static const struct column fence_columns[] = {
	{ "created", "created", COUNT, AT(count), ALWAYS },
	{ "emitted", NULL, COUNT, AT(emitted), ALWAYS },
	{ "signalled", "signalled", COUNT, AT(done), ALWAYS },
	{ "waits", "waits", COUNT, AT(waits), ALWAYS },
	{ "unfinished", "unfinished", COUNT, AT(unfinished), ALWAYS },
	{ "timed", NULL, COUNT, AT(elapsed.count), ALWAYS },
	{ "wait_ns", "waited", TIME, AT(elapsed.total_ns), AT(elapsed.count) },
	{ "longest_wait_ns", "longest", TIME, AT(elapsed.longest_ns), AT(elapsed.count) },
	{ 0 },
};

static const struct column job_columns[] = {
	{ "queued", "queued", COUNT, AT(count), ALWAYS },
	{ "held", NULL, COUNT, AT(held), ALWAYS },
	{ "started", NULL, COUNT, AT(started), ALWAYS },
	{ "done", "done", COUNT, AT(done), ALWAYS },
	{ "queue_timed", NULL, COUNT, AT(queued.count), ALWAYS },
	{ "queue_ns", "in queue", TIME, AT(queued.total_ns), AT(queued.count) },
	{ "longest_queue_ns", "longest", TIME, AT(queued.longest_ns), AT(queued.count) },
	{ "run_timed", NULL, COUNT, AT(elapsed.count), ALWAYS },
	{ "run_ns", "running", TIME, AT(elapsed.total_ns), AT(elapsed.count) },
	{ "longest_run_ns", "longest", TIME, AT(elapsed.longest_ns), AT(elapsed.count) },
	{ 0 },
};

static const struct table {
	const char *key;
	const char *title;
	const struct column *columns;
} tables[KT_DRIVER_TABLES] = {
	[KT_DRIVER_IOCTLS] = { "ioctls", "driver ioctl", ioctl_columns },
	[KT_DRIVER_REQUESTS] = { "requests", "by control command or class", ioctl_columns },
	[KT_DRIVER_INTERRUPTS] = { "interrupts", "GPU interrupt", interrupt_columns },
	[KT_DRIVER_THREADS] = { "threads", "driver thread", thread_columns },
	[KT_DRIVER_FENCES] = { "fences", "fences by driver and timeline", fence_columns },
	[KT_DRIVER_JOBS] = { "jobs", "jobs by DRM scheduler", job_columns },
};

static uint64_t figure_at(const struct kt_driver_row *row, size_t offset)
{
	return *(const uint64_t *)((const char *)row + offset);
}

static bool is_known(const struct kt_driver_row *row, const struct column *column)
{
	return column->samples_offset == ALWAYS || figure_at(row, column->samples_offset);
}

static void put_cell(const struct kt_driver_row *row, const struct column *column, FILE *out)
{
	uint64_t value = figure_at(row, column->offset);

	if (!is_known(row, column))
		fprintf(out, " %10s", "-");
	else if (column->unit == PLAIN)
		fprintf(out, " %10" PRIu64, value);
	else
		fprintf(out, " %10s", column->unit == TIME ? KT_DURATION(value) : KT_COUNT(value));
}

static void put_table(const struct table *table, const struct kt_driver_rows *rows, bool all,
		      FILE *out)
{
	size_t shown = kt_rows_to_show(rows->count, all);
	const struct column *column;

	fprintf(out, "\n%-*s", NAME_COLUMNS, table->title);
	for (column = table->columns; column->key; column++)
		if (column->title)
			fprintf(out, " %10s", column->title);
	fputc('\n', out);
	for (size_t i = 0; i < shown; i++) {
		const struct kt_driver_row *row = rows->rows[i];

		kt_put_padded(row->name, strlen(row->name), NAME_COLUMNS, out);
		for (column = table->columns; column->key; column++)
			if (column->title)
				put_cell(row, column, out);
		fputc('\n', out);
	}
	kt_put_omitted(rows->count, all, out);
}

#define WITH_LENGTH(text) text, strnlen(text, sizeof(text))

static void put_xids(const struct kt_driver_report *report, bool all, FILE *out)
{
	size_t shown = kt_rows_to_show(report->listed_xids, all);

	fprintf(out, "\n%10s %5s  GPU and error\n", "at", "Xid");
	for (size_t i = 0; i < shown; i++) {
		const struct kt_xid *xid = &report->xids[i].xid;

		fprintf(out, "%10s %5u  ", KT_DURATION(report->xids[i].time_ns), xid->code);
		kt_put_printable(out, WITH_LENGTH(xid->device));
		fputs(": ", out);
		kt_put_printable(out, WITH_LENGTH(xid->message));
		fputc('\n', out);
	}
	kt_put_omitted(report->listed_xids, all, out);
	if (report->listed_xids < report->xid_count)
		fprintf(out, "%s later ones are on the timeline alone\n",
			KT_COUNT(report->xid_count - report->listed_xids));
}

bool kt_drivers_print_text(struct kt_drivers *drivers, bool all, FILE *out)
{
	const struct kt_driver_report *report = kt_drivers_report(drivers);

	if (!report)
		return false;
	if (report->xid_count)
		put_xids(report, all, out);
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		if (report->tables[i].count)
			put_table(&tables[i], &report->tables[i], all, out);
	return true;
}

static void put_json_row(const struct table *table, const struct kt_driver_row *row, FILE *out)
{
	fputs("\n   {\"name\": ", out);
	kt_put_json_string(out, row->name, strlen(row->name));
	for (const struct column *column = table->columns; column->key; column++) {
		fprintf(out, ", \"%s\": ", column->key);
		if (is_known(row, column))
			fprintf(out, "%" PRIu64, figure_at(row, column->offset));
		else
			fputs("null", out);
	}
	fputc('}', out);
}

static void put_json_xid(const struct kt_driver_xid *error, FILE *out)
{
	fprintf(out, "\n   {\"time_ns\": %" PRIu64 ", \"code\": %u, \"device\": ", error->time_ns,
		error->xid.code);
	kt_put_json_string(out, WITH_LENGTH(error->xid.device));
	fputs(", \"message\": ", out);
	kt_put_json_string(out, WITH_LENGTH(error->xid.message));
	fputc('}', out);
}

bool kt_drivers_print_json(struct kt_drivers *drivers, FILE *out)
{
	const struct kt_driver_report *report = kt_drivers_report(drivers);

	if (!report)
		return false;
	fprintf(out, "{\"xid_count\": %" PRIu64 ", \"xids\": [", report->xid_count);
	for (size_t i = 0; i < report->listed_xids; i++) {
		fputs(i ? "," : "", out);
		put_json_xid(&report->xids[i], out);
	}
	for (size_t t = 0; t < ARRAY_SIZE(tables); t++) {
		fprintf(out, "],\n  \"%s\": [", tables[t].key);
		for (size_t i = 0; i < report->tables[t].count; i++) {
			fputs(i ? "," : "", out);
			put_json_row(&tables[t], report->tables[t].rows[i], out);
		}
	}
	fputs("]}", out);
	return true;
}
