// SPDX-License-Identifier: BSD-3-Clause
/* The PyTorch profiler's JSON, plain or gzipped, through the importer and the reports on it. */
#include "postproc/cli/command.h"
#include "tests/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	char *path = fuzz_file(data, bytes);

	FUZZ_RUN(kt_cmd_gpu, "--runs", "--json", path);
	FUZZ_RUN(kt_cmd_latency, bytes & 1 ? "--rank=3" : "--json", path);
	return 0;
}
