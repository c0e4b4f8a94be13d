// SPDX-License-Identifier: BSD-3-Clause
/* Usage: count_parts TRACE. Prints how many parts of it a summary takes from other threads. */
#include "postproc/report/summary.h"

static unsigned int added;

static void add(struct kt_sink *sink, struct kt_sink *later)
{
	added++;
	kt_summary_part_ops.add(sink, later);
}

int main(int argc, char **argv)
{
	struct kt_trace *trace = argc == 2 ? kt_trace_open(argv[1]) : NULL;
	struct kt_part_ops ops = kt_summary_part_ops;
	struct kt_summary summary;
	bool done;

	if (!trace)
		return 2;
	ops.add = add;
	done = kt_summary_init(&summary, trace) &&
	       !kt_trace_play_in_parts(trace, &summary.sink, &ops);
	printf("%u\n", added);
	kt_summary_free(&summary);
	kt_trace_close(trace);
	return !done;
}
