// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/report/table.h"

#include "base/text.h"

#define TOP_ROWS 15

void kt_put_duration_cell(uint64_t ns, FILE *out)
{
	fprintf(out, " %10s", ns ? KT_DURATION(ns) : "-");
}

void kt_put_share_cell(uint64_t part, uint64_t whole, FILE *out)
{
	if (part)
		fprintf(out, " %7.1f%%", (double)part / ((double)whole / 100));
	else
		fprintf(out, " %8s", "-");
}

void kt_put_padded(const char *text, size_t len, int columns, FILE *out)
{
	int used = kt_put_printable(out, text, len);

	fprintf(out, "%*s", used < columns ? columns - used : 0, "");
}

size_t kt_rows_to_show(size_t count, bool all)
{
	return all || count <= TOP_ROWS ? count : TOP_ROWS;
}

void kt_put_omitted(size_t count, bool all, FILE *out)
{
	if (kt_rows_to_show(count, all) < count)
		kt_put_rest(count - TOP_ROWS, out);
}

void kt_put_rest(size_t omitted, FILE *out)
{
	fprintf(out, "... and %s more; --all lists them\n", KT_COUNT(omitted));
}

void kt_put_rest_of_time(uint64_t ns, uint64_t whole_ns, FILE *out)
{
	if (!ns)
		return;
	kt_put_duration_cell(ns, out);
	kt_put_share_cell(ns, whole_ns, out);
	fputs("  (the rest)\n", out);
}
