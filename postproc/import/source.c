// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/import/source.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef KT_HAVE_ZLIB
#include <zlib.h>
#endif

#include "base/message.h"
#include "base/progress.h"
#include "postproc/limits.h"

struct kt_source {
	const char *path;
	int fd;
	uint64_t size; /* 0 for a pipe, whose writer is the one to show progress */
	const char *head;
	size_t head_bytes;
	uint64_t offset; /* of the next byte to come from the file */
	char magic[2]; /* the head, if kt_source_start() read it */
	bool gzipped;
	bool ended;
	char fault[120];
	size_t peeked_bytes;
	size_t peeked_given;
	char peeked[KT_SOURCE_PEEK_BYTES];
#ifdef KT_HAVE_ZLIB
	z_stream stream;
	bool between_members;
	uint64_t unpacked_bytes;
	unsigned char packed[1 << 16];
#endif
};

bool kt_looks_gzipped(const void *head, size_t bytes)
{
	return bytes >= 2 && memcmp(head, "\x1f\x8b", 2) == 0;
}

static void fail(struct kt_source *source, const char *what, uint64_t offset, const char *why)
{
	if (!source->fault[0])
		snprintf(source->fault, sizeof(source->fault), "%s at byte %" PRIu64 " (%s)", what,
			 offset, why);
	source->ended = true;
}

static size_t read_file(struct kt_source *source, void *buffer, size_t room)
{
	ssize_t got = source->head_bytes < room ? source->head_bytes : room;

	if (got) {
		memcpy(buffer, source->head, got);
		source->head += got;
		source->head_bytes -= got;
	} else {
		got = TEMP_FAILURE_RETRY(read(source->fd, buffer, room));
	}
	if (got < 0) {
		fail(source, "the file cannot be read", source->offset, strerror(errno));
		return 0;
	}
	source->ended = !got;
	source->offset += got;
	if (source->ended)
		kt_progress_hide();
	else if (source->size)
		kt_progress_show(source->path, source->offset, source->size);
	return got;
}

#ifdef KT_HAVE_ZLIB

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

static bool start_unpacking(struct kt_source *source, const char *path)
{
	if (inflateInit2(&source->stream, GZIP_WINDOW_BITS) == Z_OK)
		return true;
	kt_say("%s: out of memory", path);
	return false;
}

static void stop_unpacking(struct kt_source *source)
{
	inflateEnd(&source->stream);
}

static void inflate_some(struct kt_source *source)
{
	z_stream *stream = &source->stream;
	int status = inflate(stream, Z_NO_FLUSH);

	source->between_members = status == Z_STREAM_END;
	if (source->between_members)
		inflateReset(stream);
	else if (status != Z_OK)
		fail(source, "the gzip stream is damaged", source->offset - stream->avail_in,
		     stream->msg ? stream->msg : zError(status));
}

static size_t unpack(struct kt_source *source, void *buffer, size_t room)
{
	z_stream *stream = &source->stream;

	stream->next_out = buffer;
	stream->avail_out = room;
	while (stream->avail_out && !source->ended) {
		if (!stream->avail_in) {
			stream->next_in = source->packed;
			stream->avail_in =
				read_file(source, source->packed, sizeof(source->packed));
			if (!stream->avail_in && !source->between_members)
				fail(source, "the gzip stream is cut", source->offset,
				     "its end is missing");
		} else if (source->between_members && !*stream->next_in) {
			/* Like gzip, take zeros after a member for padding. */
			stream->next_in++;
			stream->avail_in--;
		} else {
			inflate_some(source);
		}
	}
	source->unpacked_bytes += room - stream->avail_out;
	if (kt_expands_too_far(source->unpacked_bytes, source->offset))
		fail(source, "the gzip stream expands past the limit", source->offset,
		     "if it is truly a trace, gunzip it first");
	return room - stream->avail_out;
}

#else

static bool start_unpacking(struct kt_source *source __attribute__((unused)), const char *path)
{
	kt_say("%s is gzipped, and this build lacks zlib; gunzip it first, or install zlib "
	       "(Debian: apt install zlib1g-dev) and run make again",
	       path);
	return false;
}

#define stop_unpacking(source) ((void)0)
#define unpack(source, buffer, room) 0

#endif

struct kt_source *kt_source_open(const char *path, int fd, const void *head, size_t head_bytes)
{
	struct kt_source *source = calloc(1, sizeof(*source));
	struct stat file;

	if (!source) {
		kt_say("%s: out of memory", path);
		return NULL;
	}
	source->path = path;
	source->fd = fd;
	source->size = fstat(fd, &file) || !S_ISREG(file.st_mode) ? 0 : file.st_size;
	source->head = head;
	source->head_bytes = head_bytes;
	source->gzipped = kt_looks_gzipped(head, head_bytes);
	if (source->gzipped && !start_unpacking(source, path)) {
		free(source);
		return NULL;
	}
	return source;
}

struct kt_source *kt_source_start(const char *path, int fd)
{
	struct kt_source *source = kt_source_open(path, fd, "", 0);
	size_t bytes = 0;

	if (!source)
		return NULL;
	while (bytes < sizeof(source->magic) && !source->ended)
		bytes += read_file(source, source->magic + bytes, sizeof(source->magic) - bytes);
	source->head = source->magic;
	source->head_bytes = bytes;
	source->offset = 0;
	source->ended = source->ended && !bytes;
	source->gzipped = kt_looks_gzipped(source->magic, bytes);
	if (source->gzipped && !start_unpacking(source, path)) {
		free(source);
		return NULL;
	}
	return source;
}

void kt_source_close(struct kt_source *source)
{
	if (source && source->gzipped)
		stop_unpacking(source);
	free(source);
}

static size_t read_unpacked(struct kt_source *source, void *buffer, size_t room)
{
	if (source->ended)
		return 0;
	return source->gzipped ? unpack(source, buffer, room) : read_file(source, buffer, room);
}

const void *kt_source_peek(struct kt_source *source, size_t *bytes)
{
	while (source->peeked_bytes < sizeof(source->peeked) && !source->ended)
		source->peeked_bytes +=
			read_unpacked(source, source->peeked + source->peeked_bytes,
				      sizeof(source->peeked) - source->peeked_bytes);
	*bytes = source->peeked_bytes;
	return source->peeked;
}

size_t kt_source_read(struct kt_source *source, void *buffer, size_t room)
{
	size_t left = source->peeked_bytes - source->peeked_given;

	if (!left)
		return read_unpacked(source, buffer, room);
	if (left > room)
		left = room;
	memcpy(buffer, source->peeked + source->peeked_given, left);
	source->peeked_given += left;
	return left;
}

const char *kt_source_fault(const struct kt_source *source)
{
	return source->fault[0] ? source->fault : NULL;
}
