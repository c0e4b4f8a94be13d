// SPDX-License-Identifier: BSD-3-Clause
/* One table as CSV (RFC 4180), in which no text can become a spreadsheet's formula. */
#include "base/message.h"
#include "base/text.h"
#include "postproc/export/digits.h"
#include "postproc/export/tables.h"

struct csv {
	struct kt_row_sink sink;
	FILE *out;
	bool has_rows;
};

static bool is_among(const char *character, size_t bytes, const char *characters)
{
	return memmem(characters, strlen(characters), character, bytes);
}

/* Some spreadsheets take the full-width forms too. With the apostrophe, the guard can be undone. */
static bool needs_guard(const char *character, size_t bytes)
{
	return is_among(character, bytes, "=+-@'\uff1d\uff0b\uff0d\uff20");
}

/* A spreadsheet may drop these from the start of a cell. */
static bool is_padding(const char *character, size_t bytes)
{
	return is_among(character, bytes, " \"\u00a0\u3000\ufeff");
}

/* Where the decimal sign is a comma, spreadsheets split at semicolons, and ignore our quotes. */
static void put_quoted(FILE *out, const char *text, size_t len)
{
	bool may_start_cell = true;
	size_t bytes;

	putc_unlocked('"', out);
	for (; len; text += bytes, len -= bytes) {
		size_t valid = kt_utf8_length(text, len);

		bytes = valid ?: 1;
		if (may_start_cell && valid && needs_guard(text, bytes))
			putc_unlocked('\'', out);
		if (*text == '"')
			putc_unlocked('"', out);
		kt_put_printable(out, text, bytes);
		may_start_cell = *text == ';' ||
				 (may_start_cell && valid && is_padding(text, bytes));
	}
	putc_unlocked('"', out);
}

static bool is_plain(const char *text, size_t len)
{
	if (*text < 'A' || *text > 'z')
		return false;
	for (size_t i = 1; i < len; i++)
		if (text[i] < ' ' || text[i] > '~' || text[i] == '"' || text[i] == ',' ||
		    text[i] == ';')
			return false;
	return true;
}

static void put_row(struct kt_row_sink *sink, const struct kt_table_schema *table,
		    const struct kt_cell *cells)
{
	struct csv *csv = container_of(sink, struct csv, sink);

	csv->has_rows = true;
	for (size_t i = 0; i < table->column_count; i++) {
		const struct kt_cell *cell = &cells[i];

		if (i)
			putc_unlocked(',', csv->out);
		if (cell->number == KT_NO_VALUE)
			continue;
		if (!table->columns[i].is_text)
			kt_write_integer(csv->out, cell->number);
		else if (is_plain(cell->text, cell->number))
			fwrite_unlocked(cell->text, 1, cell->number, csv->out);
		else
			put_quoted(csv->out, cell->text, cell->number);
	}
	fputs_unlocked("\r\n", csv->out);
}

static void say_why_empty(const struct kt_export *export, const struct kt_table_schema *table)
{
	const struct kt_trace_info *info = kt_trace_info(export->survey);
	const struct kt_selection *selection = export->selection;

	kt_say("%s has no %s%s%s", info->path, table->name,
	       selection->has_time || selection->has_threads ? " in what is selected" : "",
	       info->cpus ? "" : "; it has only a GPU's side, so try --table gpu_runs");
}

bool kt_export_csv(const struct kt_export *export)
{
	const struct kt_table_schema *table = kt_tables[__builtin_ctz(export->tables)];
	struct csv csv = { .sink.row = put_row, .out = export->out };

	for (size_t i = 0; i < table->column_count; i++)
		fprintf(csv.out, "%s%s", i ? "," : "", table->columns[i].name);
	fputs("\r\n", csv.out);
	if (!kt_tables_play(export, &csv.sink))
		return false;
	if (!csv.has_rows)
		say_why_empty(export, table);
	return true;
}
