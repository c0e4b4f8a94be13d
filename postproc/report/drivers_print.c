// SPDX-License-Identifier: BSD-3-Clause
/* The drivers' report as text and as JSON, both from one list of columns. */
#include <inttypes.h>

#include "base/array.h"
#include "base/text.h"
#include "postproc/report/drivers_rows.h"

#define TOP_ROWS 10
#define NAME_COLUMNS 36
#define MAX_COLUMNS 10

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
	size_t samples_offset; /* the figure is unknown while this one is 0; 0 if it never is */
};

#define AT(field) offsetof(struct kt_driver_row, field)
#define FIGURE(key, title, unit, field)        \
	{                                      \
		key, title, unit, AT(field), 0 \
	}
#define DURATION(key, title, of, field)                      \
	{                                                    \
		key, title, TIME, AT(of.field), AT(of.count) \
	}

#define IOCTL_COLUMNS                                                                      \
	FIGURE("count", "count", COUNT, count), FIGURE("failed", "failed", COUNT, failed), \
		FIGURE("unfinished", "unfinished", COUNT, unfinished),                     \
		FIGURE("timed", NULL, COUNT, elapsed.count),                               \
		DURATION("total_ns", "total", elapsed, total_ns),                          \
		FIGURE("cpu_ns", "on CPU", TIME, cpu_ns),                                  \
		DURATION("longest_ns", "longest", elapsed, longest_ns)

static const struct table {
	const char *key;
	const char *title;
	struct column columns[MAX_COLUMNS + 1];
} tables[KT_DRIVER_TABLES] = {
	[KT_DRIVER_IOCTLS] = { "ioctls", "driver ioctl", { IOCTL_COLUMNS } },
	[KT_DRIVER_REQUESTS] = { "requests", "by control command or class", { IOCTL_COLUMNS } },
	[KT_DRIVER_INTERRUPTS] = { "interrupts",
				   "GPU interrupt",
				   {
					   FIGURE("irq", NULL, PLAIN, number),
					   FIGURE("count", "count", COUNT, count),
					   FIGURE("cpu_ns", "on CPU", TIME, cpu_ns),
				   } },
	[KT_DRIVER_THREADS] = { "threads",
				"driver thread",
				{
					FIGURE("tid", "tid", PLAIN, number),
					FIGURE("cpu_ns", "on CPU", TIME, cpu_ns),
					FIGURE("runnable_ns", "runnable", TIME, runnable_ns),
				} },
	[KT_DRIVER_FENCES] = { "fences",
			       "fences by driver and timeline",
			       {
				       FIGURE("created", "created", COUNT, count),
				       FIGURE("emitted", NULL, COUNT, emitted),
				       FIGURE("signalled", "signalled", COUNT, done),
				       FIGURE("waits", "waits", COUNT, waits),
				       FIGURE("unfinished", "unfinished", COUNT, unfinished),
				       FIGURE("timed", NULL, COUNT, elapsed.count),
				       DURATION("wait_ns", "waited", elapsed, total_ns),
				       DURATION("longest_wait_ns", "longest", elapsed, longest_ns),
			       } },
	[KT_DRIVER_JOBS] = { "jobs",
			     "jobs by DRM scheduler",
			     {
				     FIGURE("queued", "queued", COUNT, count),
				     FIGURE("held", NULL, COUNT, held),
				     FIGURE("started", NULL, COUNT, started),
				     FIGURE("done", "done", COUNT, done),
				     FIGURE("queue_timed", NULL, COUNT, queued.count),
				     DURATION("queue_ns", "in queue", queued, total_ns),
				     DURATION("longest_queue_ns", "longest", queued, longest_ns),
				     FIGURE("run_timed", NULL, COUNT, elapsed.count),
				     DURATION("run_ns", "running", elapsed, total_ns),
				     DURATION("longest_run_ns", "longest", elapsed, longest_ns),
			     } },
};

static uint64_t figure_at(const struct kt_driver_row *row, size_t offset)
{
	return *(const uint64_t *)((const char *)row + offset);
}

static bool is_known(const struct kt_driver_row *row, const struct column *column)
{
	return !column->samples_offset || figure_at(row, column->samples_offset);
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
	size_t shown = all || rows->count < TOP_ROWS ? rows->count : TOP_ROWS;
	const struct column *column;

	fprintf(out, "\n%-*s", NAME_COLUMNS, table->title);
	for (column = table->columns; column->key; column++)
		if (column->title)
			fprintf(out, " %10s", column->title);
	fputc('\n', out);
	for (size_t i = 0; i < shown; i++) {
		const struct kt_driver_row *row = rows->rows[i];
		int used = kt_put_printable(out, row->name, strlen(row->name));

		fprintf(out, "%*s", used < NAME_COLUMNS ? NAME_COLUMNS - used : 0, "");
		for (column = table->columns; column->key; column++)
			if (column->title)
				put_cell(row, column, out);
		fputc('\n', out);
	}
	if (shown < rows->count)
		fprintf(out, "... and %s more; --all lists them\n", KT_COUNT(rows->count - shown));
}

#define WITH_LENGTH(text) text, strnlen(text, sizeof(text))

static void put_xids(const struct kt_driver_report *report, bool all, FILE *out)
{
	size_t shown = all || report->listed_xids < TOP_ROWS ? report->listed_xids : TOP_ROWS;

	fprintf(out, "\n%10s %5s  GPU and error\n", "at", "Xid");
	for (size_t i = 0; i < shown; i++) {
		const struct kt_xid *xid = &report->xids[i].xid;

		fprintf(out, "%10s %5u  ", KT_DURATION(report->xids[i].time_ns), xid->code);
		kt_put_printable(out, WITH_LENGTH(xid->device));
		fputs(": ", out);
		kt_put_printable(out, WITH_LENGTH(xid->message));
		fputc('\n', out);
	}
	if (shown < report->xid_count)
		fprintf(out, "... and %s more; %s\n", KT_COUNT(report->xid_count - shown),
			shown < report->listed_xids ? "--all lists them" :
						      "the timeline has them all");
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
