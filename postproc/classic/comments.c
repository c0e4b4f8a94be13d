// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/classic/comments.h"

#include <time.h>

#include "postproc/classic/numbers.h"

#define SECOND_US 1000000

const char *kt_format_date(int64_t unix_us, char date[KT_DATE_BYTES])
{
	unsigned int us = (unsigned int)(unix_us % SECOND_US + SECOND_US) % SECOND_US;
	time_t second = unix_us / SECOND_US - (unix_us % SECOND_US < 0);
	struct tm local;
	size_t len = 0;

	if (localtime_r(&second, &local))
		len = strftime(date, sizeof("YYYY-MM-DD_hh:mm:ss"), "%Y-%m-%d_%H:%M:%S", &local);
	snprintf(date + len, sizeof(".uuuuuu"), ".%06u", us);
	return date;
}

void kt_comment_version(FILE *out)
{
	fprintf(out, "# ## VERSION: %d\n", KT_CLASSIC_VERSION);
}

void kt_comment_block(FILE *out, int64_t unix_us, uint32_t cpu, uint32_t flags, uint32_t block)
{
	char date[KT_DATE_BYTES];

	fprintf(out, "# [1] %s cpu %02x flags %02x block %u\n", kt_format_date(unix_us, date), cpu,
		flags, block);
	fputs("# TS DUR EVENT CPU  PID RPC  ARG RETVAL IPC NAME (t and dur multiples of 10ns)\n",
	      out);
}

void kt_comment_totals(FILE *out, uint32_t flags, uint64_t first, uint64_t last)
{
	uint64_t whole_minutes = first - first % (60 * KT_UNITS_PER_SECOND);

	first -= whole_minutes;
	last -= whole_minutes;
	fprintf(out, "# ## FLAGS: %u\n", flags);
	fprintf(out, "# ## TIMES: %llu.%08llu %llu.%08llu\n", first / KT_UNITS_PER_SECOND,
		first % KT_UNITS_PER_SECOND, last / KT_UNITS_PER_SECOND,
		last % KT_UNITS_PER_SECOND);
}
