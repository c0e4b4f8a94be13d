// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/spans/writer.h"

#include "base/tempfile.h"
#include "base/text.h"
#include "postproc/classic/put.h"

#define NUMBERS_BYTES 256
#define LONGEST_ESCAPE sizeof("\\u0000")

bool kt_spans_writer_open(struct kt_spans_writer *writer)
{
	*writer = (struct kt_spans_writer){ .lines = kt_tempfile() };
	if (!writer->lines)
		kt_say_tempfile_failed("create");
	return writer->lines;
}

void kt_spans_writer_close(struct kt_spans_writer *writer)
{
	if (writer->lines)
		fclose(writer->lines);
	writer->lines = NULL;
}

static char *put_seconds(char *next, int64_t ns)
{
	uint64_t size = ns < 0 ? -ns : ns;
	uint32_t fraction = size % KT_SPAN_NS_PER_SECOND;

	if (ns < 0)
		*next++ = '-';
	next = kt_put_unsigned(next, size / KT_SPAN_NS_PER_SECOND);
	*next++ = '.';
	next = kt_put_eight_digits(next, fraction / KT_UNIT_NS);
	if (fraction % KT_UNIT_NS)
		*next++ = (char)('0' + fraction % KT_UNIT_NS);
	return next;
}

const char *kt_format_seconds(int64_t ns, char buffer[KT_SECONDS_BYTES])
{
	*put_seconds(buffer, ns) = '\0';
	return buffer;
}

static char *put_field(char *next, int64_t value)
{
	next = kt_put_literal(next, ", ");
	if (value < 0)
		*next++ = '-';
	return kt_put_unsigned(next, value < 0 ? -value : value);
}

/* Only what JSON demands is escaped, so that a line of KUtrace's comes out as it went in. */
static char *put_name(char *next, const char *name, size_t bytes)
{
	for (size_t i = 0; i < bytes; i++) {
		unsigned char byte = name[i];

		if (byte == '"' || byte == '\\')
			*next++ = '\\';
		if (byte < ' ')
			next += snprintf(next, LONGEST_ESCAPE, "\\u%04x", byte);
		else
			*next++ = (char)byte;
	}
	return next;
}

void kt_spans_put(struct kt_spans_writer *writer, const struct kt_text_span *span)
{
	char line[NUMBERS_BYTES + KT_MAX_SPAN_NAME_BYTES * LONGEST_ESCAPE];
	char *next = line;

	/* The padding makes the order of the bytes the order of the times. */
	*next++ = '[';
	if (span->start_ns < 100 * KT_SPAN_NS_PER_SECOND)
		*next++ = ' ';
	if (span->start_ns < 10 * KT_SPAN_NS_PER_SECOND && span->start_ns >= 0)
		*next++ = ' ';
	next = put_seconds(next, span->start_ns);
	next = put_seconds(kt_put_literal(next, ", "), span->duration_ns);
	next = put_field(put_field(put_field(next, span->cpu), span->pid), span->rpc);
	next = put_field(put_field(put_field(next, span->event), span->arg), span->retval);
	if (!span->lacks_ipc)
		next = put_field(next, span->ipc);
	next = put_name(kt_put_literal(next, ", \""), span->name, span->name_bytes);
	next = kt_put_literal(next, "\"],\n");
	fwrite_unlocked(line, 1, next - line, writer->lines);
	writer->count++;
}

bool kt_rewind_tempfile(FILE *file)
{
	if (!fflush(file) && !ferror(file) && !fseek(file, 0, SEEK_SET))
		return true;
	kt_say_tempfile_failed("write");
	return false;
}

bool kt_copy_tempfile(FILE *file, FILE *out)
{
	char buffer[1 << 16];
	size_t got;

	if (!kt_rewind_tempfile(file))
		return false;
	while (!ferror(out) && (got = fread(buffer, 1, sizeof(buffer), file)))
		fwrite(buffer, 1, got, out);
	if (ferror(file))
		kt_say_tempfile_failed("read");
	return !ferror(file);
}

bool kt_spans_writer_finish(struct kt_spans_writer *writer, const struct kt_spans_header *header,
			    FILE *out)
{
	if (!kt_rewind_tempfile(writer->lines))
		return false;
	fputs("  {\n", out);
	for (size_t i = 0; i < header->count; i++) {
		const struct kt_spans_member *member = &header->members[i];

		fputc(' ', out);
		kt_put_json_string(out, member->key, strlen(member->key));
		fprintf(out, " : %s,\n", member->json);
	}
	fputs("\"events\" : [\n", out);
	if (!kt_copy_tempfile(writer->lines, out))
		return false;
	fprintf(out, "[%d.0, 0.0, 0, 0, 0, 0, 0, 0, 0, \"\"]\n]}\n", KT_LIMIT_SECONDS);
	return true;
}
