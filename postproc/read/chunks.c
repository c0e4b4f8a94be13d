// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/read/chunks.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/message.h"
#include "base/progress.h"
#include "base/tempfile.h"
#include "codec/codec.h"
#include "format/crc32c.h"
#include "format/packet.h"
#include "postproc/import/import.h"

#define BUFFER_BYTES (2UL * KT_CHUNK_MAX_BYTES)
#define SMALL_READ_BYTES (16UL << 10)
#define MAX_NAMED_FAULTS 10

void kt_chunks_fault(struct kt_chunks *chunks, const char *format, ...)
{
	char text[sizeof(chunks->first_fault)];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (!chunks->faults++)
		memcpy(chunks->first_fault, text, sizeof(text));
	if (chunks->quiet)
		return;
	if (chunks->faults <= MAX_NAMED_FAULTS)
		kt_say("%s: %s", chunks->path, text);
	else if (chunks->faults == MAX_NAMED_FAULTS + 1)
		kt_say("%s: further damage is counted but not listed", chunks->path);
}

static size_t unread(const struct kt_chunks *chunks)
{
	return chunks->end - chunks->start;
}

/* After a large payload it reads no more than a header, so that little has to be moved up. */
static ssize_t read_more(struct kt_chunks *chunks, size_t lacking)
{
	size_t bytes = lacking < SMALL_READ_BYTES ? SMALL_READ_BYTES :
						    lacking + sizeof(chunks->header);
	uint64_t offset = chunks->offset + chunks->end;
	uint8_t *into = chunks->buffer + chunks->end;

	if (chunks->is_fork)
		return pread(chunks->fd, into, bytes, chunks->origin + (off_t)offset);
	kt_progress_show(chunks->path, offset, chunks->size);
	return read(chunks->fd, into, bytes);
}

/* Returns false if the file has fewer than @bytes left. */
static bool fill(struct kt_chunks *chunks, size_t bytes)
{
	if (unread(chunks) >= bytes)
		return true;
	memmove(chunks->buffer, chunks->buffer + chunks->start, unread(chunks));
	chunks->end -= chunks->start;
	chunks->start = 0;
	while (chunks->end < bytes && !chunks->at_end) {
		ssize_t got = read_more(chunks, bytes - chunks->end);

		if (got < 0 && errno == EINTR)
			continue;
		if (got < 0 && errno == EISDIR)
			kt_chunks_fault(
				chunks,
				"it is a folder; make one trace of a stream with 'kutrace cut FOLDER --from 0s -o FILE'");
		else if (got < 0)
			kt_chunks_fault(chunks, "cannot read at byte %" PRIu64 ": %s",
					chunks->offset + chunks->end, strerror(errno));
		if (got > 0)
			chunks->end += got;
		else
			chunks->at_end = true;
	}
	return chunks->end >= bytes;
}

static void consume(struct kt_chunks *chunks, size_t bytes)
{
	chunks->start += bytes;
	chunks->offset += bytes;
}

static bool parse_header(const uint8_t *bytes, struct kt_chunk_header *header)
{
	memcpy(header, bytes, sizeof(*header));
	return header->magic == KT_CHUNK_MAGIC && header->bytes <= KT_CHUNK_MAX_BYTES &&
	       header->header_crc ==
		       kt_crc32c(header, offsetof(struct kt_chunk_header, header_crc));
}

static bool holds_a_chunk(const struct kt_chunks *chunks)
{
	struct kt_chunk_header header;

	for (size_t at = 0; at + sizeof(header) <= chunks->end; at++)
		if (parse_header(chunks->buffer + at, &header))
			return true;
	return false;
}

static const char *guess_foreign(const struct kt_chunks *chunks)
{
	const char *bytes = (const char *)chunks->buffer;

	if (!chunks->end)
		return "it is empty";
	if (chunks->end < sizeof(struct kt_signature) && bytes[0] == KT_FILE_MAGIC[0])
		return "it is cut inside its signature";
	return "it lacks the signature";
}

static bool check_signature(struct kt_chunks *chunks)
{
	struct kt_signature signature = { 0 };

	if (chunks->end >= sizeof(signature))
		memcpy(&signature, chunks->buffer, sizeof(signature));
	if (memcmp(signature.magic, KT_FILE_MAGIC, sizeof(signature.magic)) != 0 ||
	    signature.crc != kt_crc32c(&signature, offsetof(struct kt_signature, crc))) {
		if (!holds_a_chunk(chunks)) {
			kt_say("%s is not a kutrace-ng trace: %s; give a file from 'kutrace_control stop' or 'kutrace record', or KUtrace's raw trace, span JSON or page",
			       chunks->path, guess_foreign(chunks));
			return false;
		}
		kt_chunks_fault(chunks, "the signature at byte 0 is damaged; reading on");
	} else if (signature.version != KT_FILE_VERSION) {
		kt_say("%s has format version %u, and this program reads version %d; upgrade kutrace",
		       chunks->path, signature.version, KT_FILE_VERSION);
		return false;
	}
	consume(chunks, sizeof(signature));
	return true;
}

static bool has_buffers(struct kt_chunks *chunks)
{
	chunks->buffer = chunks->buffer ?: malloc(BUFFER_BYTES);
	chunks->copy = chunks->copy ?: malloc(KT_CHUNK_MAX_BYTES);
	return chunks->buffer && chunks->copy;
}

/* Reads the head of the file, from chunks->origin. */
static bool begin(struct kt_chunks *chunks)
{
	struct stat file;

	if (!has_buffers(chunks)) {
		kt_say("out of memory");
		return false;
	}
	if (chunks->origin >= 0 && !fstat(chunks->fd, &file) && file.st_size > chunks->origin)
		chunks->size = file.st_size - chunks->origin;
	chunks->start = 0;
	chunks->end = 0;
	chunks->offset = 0;
	chunks->at_end = false;
	fill(chunks, KT_CHUNK_MAX_BYTES);
	return !chunks->faults;
}

static bool copy_rest(struct kt_chunks *chunks, FILE *out)
{
	while (fill(chunks, 1)) {
		fwrite(chunks->buffer + chunks->start, 1, unread(chunks), out);
		consume(chunks, unread(chunks));
	}
	return !chunks->faults;
}

/* Goes on from a temporary copy of the input. */
static bool stand_in(struct kt_chunks *chunks)
{
	FILE *file = kt_tempfile();
	bool made;

	if (!file) {
		kt_say_tempfile_failed("create");
		return false;
	}
	made = copy_rest(chunks, file) && kt_tempfile_stand_in(file, chunks->fd);
	fclose(file);
	chunks->origin = 0;
	return made && begin(chunks);
}

static bool open_imported(struct kt_chunks *chunks)
{
	struct kt_import import = { chunks->path, chunks->buffer, chunks->end, .fd = chunks->fd };

	chunks->origin = 0;
	chunks->imported = true;
	if (!kt_import(&import) || !begin(chunks))
		return false;
	chunks->quiet = import.faults_named;
	if (import.fault[0])
		kt_chunks_fault(chunks, "%s", import.fault);
	chunks->quiet = false;
	return check_signature(chunks);
}

bool kt_chunks_open(struct kt_chunks *chunks, const char *path, bool replayable)
{
	bool piped = !strcmp(path, "-");

	*chunks = (struct kt_chunks){ .path = piped ? "standard input" : path };
	chunks->fd = piped ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	if (chunks->fd < 0) {
		kt_say("cannot open %s: %s%s", path, strerror(errno),
		       errno == EACCES ?
			       "; a trace is private to whoever recorded it, so use sudo or chown" :
			       "");
		return false;
	}
	chunks->origin = lseek(chunks->fd, 0, SEEK_CUR);
	if (!begin(chunks))
		return false;
	if (kt_looks_importable(chunks->buffer, chunks->end) && !holds_a_chunk(chunks))
		return open_imported(chunks);
	if (replayable && chunks->origin < 0 && !stand_in(chunks))
		return false;
	return check_signature(chunks);
}

bool kt_chunks_reopen(struct kt_chunks *chunks, const struct kt_chunks *earlier)
{
	*chunks = (struct kt_chunks){ earlier->path, dup(earlier->fd), earlier->origin,
				      .imported = earlier->imported, .quiet = true };
	if (chunks->fd >= 0 && lseek(chunks->fd, chunks->origin, SEEK_SET) >= 0 && begin(chunks))
		return check_signature(chunks);
	kt_say("cannot read %s a second time: %s", chunks->path, strerror(errno));
	return false;
}

bool kt_chunks_fork(struct kt_chunks *fork, const struct kt_chunks *chunks)
{
	*fork = (struct kt_chunks){ chunks->path, dup(chunks->fd), chunks->origin, .is_fork = true,
				    .quiet = true };
	return fork->fd >= 0 && has_buffers(fork);
}

void kt_chunks_close(struct kt_chunks *chunks)
{
	if (!chunks->is_fork)
		kt_progress_hide();
	if (chunks->fd >= 0)
		close(chunks->fd);
	free(chunks->buffer);
	free(chunks->copy);
	kt_expander_free(chunks->expander);
}

static const char *type_name(unsigned int type)
{
	static const char *const names[] = {
		[KT_CHUNK_SESSION] = "session", [KT_CHUNK_NAMES] = "names",
		[KT_CHUNK_SLICE] = "slice",	[KT_CHUNK_THREADS] = "threads",
		[KT_CHUNK_BLOCK] = "block",	[KT_CHUNK_INDEX] = "index",
		[KT_CHUNK_END] = "end",		[KT_CHUNK_GPU] = "gpu",
	};

	return type && type <= KT_CHUNK_GPU ? names[type] : "unknown";
}

/* Only the magic's first byte is sought, as the rest of it may be yet to be read. */
static size_t bytes_to_next_magic(const struct kt_chunks *chunks)
{
	const uint8_t *here = chunks->buffer + chunks->start;
	const uint8_t *next = memchr(here + 1, (uint8_t)KT_CHUNK_MAGIC, unread(chunks) - 1);

	return next ? (size_t)(next - here) : unread(chunks);
}

/* Skips to the next sound header. Anything before it is a fault, unless already @reported. */
static bool find_header(struct kt_chunks *chunks, bool reported)
{
	uint64_t from = chunks->offset;
	bool found = false;

	while (fill(chunks, sizeof(chunks->header))) {
		found = parse_header(chunks->buffer + chunks->start, &chunks->header);
		if (found)
			break;
		consume(chunks, bytes_to_next_magic(chunks));
	}
	if (!found)
		consume(chunks, unread(chunks));
	if (chunks->offset > from && !reported)
		kt_chunks_fault(chunks, "bytes %" PRIu64 " to %" PRIu64 " are %s; skipping them",
				from, chunks->offset - 1, found ? "damaged" : "cut or damaged");
	return found;
}

static const char *expand(struct kt_chunks *chunks, struct kt_payload stored)
{
	const char *fault;

	chunks->expander = chunks->expander ?: kt_expander_new();
	if (!chunks->expander)
		return "cannot be expanded for lack of memory";
	fault = kt_expand(chunks->expander, &stored, chunks->payload);
	if (fault)
		return fault;
	chunks->header.bytes = stored.bytes;
	return NULL;
}

static const char *take_payload(struct kt_chunks *chunks)
{
	const struct kt_chunk_header *header = &chunks->header;
	struct kt_payload stored = { NULL, header->bytes, header->encoding };

	if (!fill(chunks, stored.bytes))
		return "is cut short";
	stored.data = chunks->buffer + chunks->start;
	if (kt_crc32c(stored.data, stored.bytes) != header->payload_crc)
		return "is damaged (wrong checksum)";
	consume(chunks, stored.bytes);
	chunks->payload = chunks->copy;
	if (stored.encoding != KT_ENCODING_PLAIN)
		return expand(chunks, stored);
	if ((uintptr_t)stored.data % sizeof(uint64_t))
		memcpy(chunks->copy, stored.data, stored.bytes);
	else
		chunks->payload = chunks->buffer + chunks->start - stored.bytes;
	return NULL;
}

bool kt_chunks_next(struct kt_chunks *chunks)
{
	const char *fault = NULL;

	/* Bytes may be missing from a bad payload, so the search goes on inside it. */
	while (find_header(chunks, fault)) {
		chunks->chunk_offset = chunks->offset;
		consume(chunks, sizeof(chunks->header));
		fault = take_payload(chunks);
		if (!fault)
			return true;
		kt_chunks_fault(chunks, "the %s chunk at byte %" PRIu64 " %s; skipping it",
				type_name(chunks->header.type), chunks->chunk_offset, fault);
	}
	return false;
}

void kt_chunks_seek(struct kt_chunks *chunks, uint64_t offset)
{
	if (offset - chunks->offset <= unread(chunks)) {
		consume(chunks, offset - chunks->offset);
		return;
	}
	chunks->start = chunks->end;
	chunks->offset = offset;
	chunks->at_end = !chunks->is_fork &&
			 lseek(chunks->fd, chunks->origin + (off_t)offset, SEEK_SET) < 0;
}

static bool peek_header(const struct kt_chunks *chunks, uint64_t offset,
			struct kt_chunk_header *header)
{
	uint8_t bytes[sizeof(*header)];

	return pread(chunks->fd, bytes, sizeof(bytes), chunks->origin + (off_t)offset) ==
		       sizeof(bytes) &&
	       parse_header(bytes, header);
}

bool kt_chunks_skim(struct kt_chunks *chunks, uint32_t unwanted)
{
	struct kt_chunk_header header;
	uint64_t offset = chunks->offset, sound = offset;

	while (peek_header(chunks, offset, &header)) {
		sound = offset;
		if (header.type >= 32 || !(unwanted & 1U << header.type))
			break;
		chunks->skipped_compressed |= header.encoding != KT_ENCODING_PLAIN;
		offset += sizeof(header) + header.bytes;
	}
	/* A chunk with no sound header after it may be short of bytes, so it is read. */
	kt_chunks_seek(chunks, sound);
	return kt_chunks_next(chunks);
}

void kt_chunks_fault_no_end(struct kt_chunks *chunks)
{
	kt_chunks_fault(chunks, "the file is cut: it stops at byte %" PRIu64 " with no end chunk",
			chunks->offset);
}

struct kt_gpu_packet *kt_chunks_packet(struct kt_chunks *chunks, size_t *at)
{
	struct kt_gpu_packet *packet = (void *)((char *)chunks->payload + *at);

	if (*at >= chunks->header.bytes)
		return NULL;
	if (!kt_packet_at(packet, chunks->header.bytes - *at)) {
		kt_chunks_fault(chunks,
				"the gpu chunk at byte %" PRIu64
				" has a packet of a wrong length; skipping the rest of it",
				chunks->chunk_offset);
		return NULL;
	}
	*at += packet->bytes;
	return packet;
}
