// SPDX-License-Identifier: BSD-3-Clause
/*
 * KUtrace's files, through their import. Whatever they hold, the trace that it makes must add up.
 * After a first byte of 'R', the input is the beginnings of a raw file's blocks.
 */
#include "postproc/classic/raw.h"
#include "postproc/cli/command.h"
#include "postproc/read/trace.h"
#include "tests/fuzz/harness.h"

#include <string.h>

#define HEAD_BYTES 1024UL
#define FLAGS_OFFSET 15

static char *raw_file(const uint8_t *data, size_t bytes)
{
	static uint8_t file[8 * (KT_RAW_BLOCK_BYTES + KT_RAW_SIDE_BYTES)];
	size_t end = 0;

	for (; bytes >= HEAD_BYTES && end + KT_RAW_BLOCK_BYTES + KT_RAW_SIDE_BYTES <= sizeof(file);
	     data += HEAD_BYTES, bytes -= HEAD_BYTES) {
		memset(file + end, 0, KT_RAW_BLOCK_BYTES + KT_RAW_SIDE_BYTES);
		memcpy(file + end, data, HEAD_BYTES);
		end += KT_RAW_BLOCK_BYTES;
		if (data[FLAGS_OFFSET] & (KT_RAW_IPC | KT_RAW_LLC)) {
			memcpy(file + end, data, HEAD_BYTES);
			end += KT_RAW_SIDE_BYTES;
		}
	}
	return fuzz_file(file, end);
}

static void expect_sound(const char *path)
{
	struct kt_trace *trace = kt_trace_open(path);

	if (trace && kt_is_classic(kt_trace_info(trace)) && kt_trace_info(trace)->provenance &&
	    !kt_trace_play(trace, NULL)) {
		const struct kt_anomalies *found = &kt_trace_machine(trace)->anomalies;

		EXPECT(!found->backward_times && !found->unmatched_leaves &&
		       !found->missing_leaves && !found->double_runs);
	}
	kt_trace_close(trace);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	char *path = bytes && *data == 'R' ? raw_file(data + 1, bytes - 1) : fuzz_file(data, bytes);

	expect_sound(path);
	if (bytes % 4 == 0)
		FUZZ_RUN(kt_cmd_diff, path, path);
	else
		FUZZ_RUN(kt_cmd_summary, "--json", path);
	return 0;
}
