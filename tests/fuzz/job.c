// SPDX-License-Identifier: BSD-3-Clause
/* The digests of a job's files, one after the other as workers send them, through its analysis. */
#include "postproc/job/inquiry.h"
#include "tests/fuzz/harness.h"

static bool read_digests(struct kt_inquiry *inquiry, const uint8_t *data, size_t bytes)
{
	struct kt_wire wire = { (uint8_t *)data, bytes, .reading = true };

	while (!wire.failed && wire.at < bytes) {
		struct kt_job_input input = {
			.path = kt_job_format(inquiry, "job/%zu", inquiry->inputs.count),
			.absolute_path = kt_job_format(inquiry, "/dev/null"),
		};

		kt_wire_number(&wire, 0); /* the version */
		kt_digest_wire(&wire, &input.digest);
		EXPECT(kt_append(inquiry->inputs, input));
	}
	return !wire.failed;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	struct kt_inquiry inquiry = { .options = &(struct kt_stragglers_options){ 0 } };
	struct kt_stragglers *job = kt_inquire(&inquiry, read_digests(&inquiry, data, bytes));

	if (job) {
		kt_stragglers_print_text(job, true, stdout);
		kt_stragglers_print_json(job, stdout);
	}
	kt_stragglers_free(job);
	return 0;
}
