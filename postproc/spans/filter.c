// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/spans/filter.h"

#include "base/message.h"
#include "base/text.h"
#include "postproc/spans/reader.h"

void kt_filter_keep(struct kt_span_filter *filter, const struct kt_text_span *span)
{
	kt_spans_put(&filter->writer, span);
}

void kt_filter_out_of_memory(struct kt_span_filter *filter)
{
	if (!filter->failed)
		kt_say("out of memory");
	filter->failed = true;
}

bool kt_filter_may_add_sum(struct kt_span_filter *filter, size_t count)
{
	if (count < KT_MAX_SPAN_SUMS)
		return true;
	if (!filter->failed)
		kt_say("the rows have more than %s different names in all, which is the limit; "
		       "choose a shorter time with spantotrim",
		       KT_COUNT(KT_MAX_SPAN_SUMS));
	filter->failed = true;
	return false;
}

static int run(struct kt_span_filter *filter, struct kt_spans_reader *reader, FILE *out)
{
	const struct kt_text_span *span;
	const char *fault;
	uint64_t read = 0;

	for (; !filter->failed && (span = kt_spans_next(reader)); read++)
		filter->take(filter, span);
	if (filter->failed)
		return KT_EXIT_FAILED;
	fault = kt_spans_fault(reader);
	if (fault)
		kt_say(KT_STDIN_NAME ": %s%s", fault,
		       read ? "; using the spans that are whole" : "");
	if (!kt_spans_found(reader))
		return KT_EXIT_FAILED;
	if (filter->finish)
		filter->finish(filter, kt_spans_header(reader));
	if (filter->failed ||
	    !kt_spans_writer_finish(&filter->writer, kt_spans_header(reader), out))
		return KT_EXIT_FAILED;
	if (!fflush(out))
		kt_say("%s spans, from %s", KT_COUNT(filter->writer.count), KT_COUNT(read));
	return fault ? KT_EXIT_FAILED : KT_EXIT_DONE;
}

int kt_filter_spans(struct kt_span_filter *filter, int fd, FILE *out)
{
	struct kt_source *source = kt_source_start(KT_STDIN_NAME, fd);
	struct kt_spans_reader *reader = source ? kt_spans_open(KT_STDIN_NAME, source) : NULL;
	int status = KT_EXIT_FAILED;

	if (reader && kt_spans_writer_open(&filter->writer))
		status = run(filter, reader, out);
	kt_spans_writer_close(&filter->writer);
	kt_spans_close(reader);
	kt_source_close(source);
	return status;
}
