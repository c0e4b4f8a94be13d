// SPDX-License-Identifier: BSD-3-Clause
/* The PyTorch profiler's JSON, plain or gzipped, through the importer and the GPU report. */
#include "postproc/cli/command.h"
#include "tests/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	FUZZ_RUN(kt_cmd_gpu, "--runs", "--json", fuzz_file(data, bytes));
	return 0;
}
