// SPDX-License-Identifier: BSD-3-Clause
/* Span JSON and pages through the filters. The input is also the table of kernel symbols. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/message.h"
#include "postproc/spans/filter.h"
#include "postproc/spans/page.h"
#include "postproc/spans/reader.h"
#include "tests/fuzz/harness.h"

enum filter {
	TRIM_TO_LABEL,
	COARSEN,
	PROFILE_ROWS,
	PROFILE_GROUPS,
	NAME_SAMPLES,
	UNMAKE_PAGE,
	COPY,
	FILTERS
};

static int run(enum filter filter, int fd, const char *path, FILE *out)
{
	switch (filter) {
	case TRIM_TO_LABEL:
		return kt_trim_to_label(fd, "x", out);
	case COARSEN:
		return kt_coarsen_spans(fd, 1000, out);
	case PROFILE_ROWS:
		return kt_profile_spans(fd, KT_PROFILE_EACH_ROW, out);
	case PROFILE_GROUPS:
		return kt_profile_spans(fd, KT_PROFILE_ALL_GROUPS, out);
	case NAME_SAMPLES:
		return kt_name_kernel_samples(fd, path, out);
	case UNMAKE_PAGE:
		return kt_unmake_page(path, out);
	default:
		return kt_trim_to_times(fd, INT64_MIN, INT64_MAX, out);
	}
}

/* Whatever went in, what comes out is whole. */
static void expect_whole(int fd)
{
	struct kt_source *source = kt_source_start("output", fd);
	struct kt_spans_reader *reader = source ? kt_spans_open("output", source) : NULL;

	EXPECT(reader);
	while (kt_spans_next(reader))
		continue;
	EXPECT(!kt_spans_fault(reader) && kt_spans_valid_json(reader));
	kt_spans_close(reader);
	kt_source_close(source);
}

static int filter_all(int argc, char **argv)
{
	for (enum filter filter = 0; filter < FILTERS; filter++) {
		int fd = open(argv[1], O_RDONLY);
		FILE *out = fdopen(memfd_create("output", 0), "w");
		long bytes;

		EXPECT(fd >= 0 && out);
		run(filter, fd, argv[1], out);
		bytes = ftell(out);
		rewind(out);
		if (bytes)
			expect_whole(fileno(out));
		printf("%ld bytes\n", bytes);
		fclose(out);
		close(fd);
	}
	return KT_EXIT_DONE;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	FUZZ_RUN(filter_all, fuzz_file(data, bytes));
	return 0;
}
