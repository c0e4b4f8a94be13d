// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/spans/document.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/message.h"
#include "base/tempfile.h"
#include "postproc/spans/filter.h"
#include "postproc/spans/reader.h"

static FILE *new_tempfile(void)
{
	FILE *file = kt_tempfile();

	if (!file)
		kt_say_tempfile_failed("create");
	return file;
}

static void count_spans(struct kt_span_document *document, struct kt_spans_reader *reader)
{
	const struct kt_text_span *span;
	int64_t latest_ns = INT64_MIN;

	while ((span = kt_spans_next(reader))) {
		document->spans++;
		if (span->start_ns < latest_ns && !document->first_out_of_order)
			document->first_out_of_order = document->spans;
		latest_ns = span->start_ns;
	}
	if (kt_spans_keep_file_order(kt_spans_header(reader)))
		document->first_out_of_order = 0;
}

static void keep_title(struct kt_span_document *document, const struct kt_spans_header *header)
{
	snprintf(document->title, sizeof(document->title), "%s",
		 kt_spans_text(header, "title") ?: "");
	for (char *slash = document->title; (slash = strchr(slash, '/'));)
		*slash = '_';
}

static bool write_whole_spans(struct kt_spans_reader *reader, FILE *out)
{
	const struct kt_text_span *span;
	struct kt_spans_writer writer;
	bool written;

	if (!kt_spans_writer_open(&writer))
		return false;
	while ((span = kt_spans_next(reader)))
		kt_spans_put(&writer, span);
	written = kt_spans_writer_finish(&writer, kt_spans_header(reader), out);
	kt_spans_writer_close(&writer);
	return written;
}

/* Replaces the copy with valid JSON. */
static bool mend(struct kt_span_document *document)
{
	struct kt_source *source = kt_source_start(document->name, fileno(document->json));
	struct kt_spans_reader *reader = source ? kt_spans_open(document->name, source) : NULL;
	FILE *mended = reader ? new_tempfile() : NULL;
	bool done = mended && write_whole_spans(reader, mended);

	kt_spans_close(reader);
	kt_source_close(source);
	fclose(document->json);
	document->json = mended;
	document->bytes = done ? ftello(mended) : 0;
	return done && kt_rewind_tempfile(mended);
}

static bool read_document(struct kt_span_document *document, struct kt_spans_reader *reader)
{
	const char *fault;

	document->was_in_page = kt_spans_in_page(reader);
	document->json = new_tempfile();
	if (!document->json)
		return false;
	kt_spans_copy_to(reader, document->json);
	count_spans(document, reader);
	keep_title(document, kt_spans_header(reader));
	document->bytes = ftello(document->json);
	fault = kt_spans_fault(reader);
	document->damaged = fault;
	if (fault)
		kt_say("%s: %s%s", document->name, fault,
		       document->spans ? "; using the spans that are whole" : "");
	return kt_spans_found(reader) && kt_rewind_tempfile(document->json) &&
	       (kt_spans_valid_json(reader) || mend(document));
}

bool kt_document_load(struct kt_span_document *document, const char *path)
{
	int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : STDIN_FILENO;
	struct kt_spans_reader *reader;
	struct kt_source *source;
	bool loaded;

	*document = (struct kt_span_document){ .name = path ?: KT_STDIN_NAME };
	if (fd < 0) {
		kt_say("cannot open %s: %s", path, strerror(errno));
		return false;
	}
	source = kt_source_start(document->name, fd);
	reader = source ? kt_spans_open(document->name, source) : NULL;
	loaded = reader && read_document(document, reader);
	kt_spans_close(reader);
	kt_source_close(source);
	if (path)
		close(fd);
	return loaded;
}

void kt_document_free(struct kt_span_document *document)
{
	if (document->json)
		fclose(document->json);
	document->json = NULL;
}
