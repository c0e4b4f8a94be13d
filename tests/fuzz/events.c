// SPDX-License-Identifier: BSD-3-Clause
/* KUtrace's event text through eventtospan. */
#include <fcntl.h>
#include <unistd.h>

#include "postproc/classic/filters.h"
#include "tests/fuzz/harness.h"

static int eventtospan(int argc, char **argv)
{
	int fd = open(argv[1], O_RDONLY), status;

	EXPECT(fd >= 0);
	status = kt_events_to_spans(fd, "", stdout);
	close(fd);
	return status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	FUZZ_RUN(eventtospan, fuzz_file(data, bytes));
	return 0;
}
