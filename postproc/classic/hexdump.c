// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/classic/hexdump.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/array.h"
#include "base/message.h"
#include "format/file.h"
#include "postproc/classic/comments.h"
#include "postproc/classic/raw_internal.h"
#include "postproc/import/source.h"

#define LINE_WORDS 4
#define LINE_BYTES (8UL * LINE_WORDS)

struct dump {
	struct kt_source *source;
	FILE *out;
	bool show_zeros;
	bool skipping;
	uint64_t offset; /* of buffer[start] */
	size_t start;
	size_t end;
	unsigned char buffer[KT_RAW_BLOCK_BYTES];
};

/* Copies what comes next, padded with zeros, and returns how much of it there is. */
static size_t peek(struct dump *d, void *to, size_t bytes)
{
	size_t got = 1;

	if (d->end - d->start < bytes) {
		memmove(d->buffer, d->buffer + d->start, d->end - d->start);
		d->end -= d->start;
		d->start = 0;
		for (; got && d->end < bytes; d->end += got)
			got = kt_source_read(d->source, d->buffer + d->end,
					     sizeof(d->buffer) - d->end);
	}
	got = d->end - d->start < bytes ? d->end - d->start : bytes;
	memset(mempcpy(to, d->buffer + d->start, got), 0, bytes - got);
	return got;
}

static void put_line(struct dump *d, const uint64_t *words, size_t bytes)
{
	const unsigned char *text = (const unsigned char *)words;

	fprintf(d->out, "[%06" PRIx64 "]", d->offset);
	for (size_t i = 0; i < LINE_WORDS; i++) {
		if (8 * i < bytes)
			fprintf(d->out, " %016" PRIx64, words[i]);
		else
			fprintf(d->out, " %16s", "");
	}
	fputc(' ', d->out);
	for (size_t i = 0; i < bytes; i++) {
		if (i % 8 == 0)
			fputc(' ', d->out);
		fputc(text[i] >= ' ' && text[i] <= '~' ? text[i] : '.', d->out);
	}
	fputc('\n', d->out);
}

/* Returns false once there is no more to read, or to write to. */
static bool show(struct dump *d, uint64_t bytes)
{
	for (size_t got; bytes; bytes -= got) {
		uint64_t words[LINE_WORDS] = { 0 };
		bool skip;

		got = peek(d, words, bytes < LINE_BYTES ? bytes : LINE_BYTES);
		if (!got || ferror(d->out))
			return false;
		skip = !d->show_zeros && !(words[0] | words[1] | words[2] | words[3]);
		if (!skip)
			put_line(d, words, got);
		else if (!d->skipping)
			fputs("...\n", d->out);
		d->skipping = skip;
		d->start += got;
		d->offset += got;
	}
	return true;
}

/* This trusts little, since it is for files that nothing else will read. */
static void show_blocks(struct dump *d, const uint64_t *first)
{
	char date[KT_DATE_BYTES];
	uint64_t header[2];

	for (unsigned int number = 0; peek(d, header, sizeof(header)); number++) {
		unsigned int flags = header[KT_RAW_WORD_US] >> KT_RAW_TOP_SHIFT;
		uint64_t us = header[KT_RAW_WORD_US] & KT_RAW_TIME_MASK;

		fprintf(d->out, "block %u: cpu %u, flags %02x, %s\n", number,
			(unsigned int)(header[KT_RAW_WORD_TICKS] >> KT_RAW_TOP_SHIFT), flags,
			kt_format_date((int64_t)us, date));
		if (!show(d, KT_RAW_BLOCK_BYTES) || !peek(d, header, sizeof(header)))
			return;
		flags = first[KT_RAW_WORD_US] >> KT_RAW_TOP_SHIFT;
		us = header[KT_RAW_WORD_US] & KT_RAW_TIME_MASK;
		/* With only misses counted, the next block may stand where a side block should. */
		if (!(flags & KT_RAW_IPC) &&
		    (!(flags & KT_RAW_LLC) || (us + KT_MINUTE_US >= first[KT_RAW_WORD_START_US] &&
					       us <= first[KT_RAW_WORD_STOP_US] + KT_MINUTE_US)))
			continue;
		fprintf(d->out, "side block %u\n", number);
		if (!show(d, KT_RAW_SIDE_BYTES))
			return;
	}
}

static void show_chunks(struct dump *d)
{
	static const char *const types[] = {
		[KT_CHUNK_SESSION] = "session", [KT_CHUNK_NAMES] = "names",
		[KT_CHUNK_SLICE] = "slice",	[KT_CHUNK_THREADS] = "threads",
		[KT_CHUNK_BLOCK] = "block",	[KT_CHUNK_INDEX] = "index",
		[KT_CHUNK_END] = "end",		[KT_CHUNK_GPU] = "GPU markers",
		[KT_CHUNK_CLOCKS] = "clocks",	[KT_CHUNK_TRIGGER] = "trigger",
		[KT_CHUNK_CODE] = "code",	[KT_CHUNK_PROVENANCE] = "provenance",
	};
	struct kt_chunk_header header;

	fputs("signature of kutrace-ng\n", d->out);
	for (uint64_t bytes = sizeof(struct kt_signature); show(d, bytes);
	     bytes = sizeof(header) + header.bytes) {
		if (!peek(d, &header, sizeof(header)))
			return;
		if (header.magic != KT_CHUNK_MAGIC) {
			fputs("no chunk starts here\n", d->out);
			show(d, UINT64_MAX);
			return;
		}
		fprintf(d->out, "chunk of type %u (%s): slice %u, %u bytes%s\n", header.type,
			header.type < ARRAY_SIZE(types) && types[header.type] ? types[header.type] :
										"unknown",
			header.slice, header.bytes, header.encoding ? ", compressed" : "");
	}
}

static void show_file(struct dump *d)
{
	uint64_t first[KT_RAW_WORD_TASK];
	size_t got = peek(d, first, sizeof(first));

	if (!memcmp(first, KT_FILE_MAGIC, strlen(KT_FILE_MAGIC)))
		show_chunks(d);
	else if (kt_looks_raw(first, got))
		show_blocks(d, first);
	else
		show(d, UINT64_MAX);
}

int kt_hexdump(const char *path, int fd, bool show_zeros, FILE *out)
{
	struct dump d = { .out = out, .show_zeros = show_zeros };
	char head[KT_RAW_SNIFF_BYTES];
	ssize_t got = TEMP_FAILURE_RETRY(read(fd, head, sizeof(head)));
	bool failed;

	if (got < 0) {
		kt_say("cannot read %s: %s", path, strerror(errno));
		return KT_EXIT_FAILED;
	}
	d.source = kt_source_open(path, fd, head, (size_t)got);
	if (!d.source)
		return KT_EXIT_FAILED;
	show_file(&d);
	failed = kt_source_fault(d.source);
	if (failed)
		kt_say("%s: %s", path, kt_source_fault(d.source));
	else if (!d.offset)
		kt_say("%s is empty", path);
	kt_source_close(d.source);
	return failed ? KT_EXIT_FAILED : KT_EXIT_DONE;
}
