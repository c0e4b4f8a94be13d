// SPDX-License-Identifier: BSD-3-Clause
/* Usage: count_parts TRACE. Prints how many parts a summary joins, and how many threads it has. */
#include <glob.h>

#include "postproc/report/summary.h"

static unsigned int added;
static size_t threads = 1;

static void add(struct kt_sink *sink, struct kt_sink *later)
{
	glob_t tasks;

	if (!glob("/proc/self/task/*", 0, NULL, &tasks))
		threads = tasks.gl_pathc;
	globfree(&tasks);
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
	printf("%u %zu\n", added, threads);
	kt_summary_free(&summary);
	kt_trace_close(trace);
	return !done;
}
