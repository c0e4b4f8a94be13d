// SPDX-License-Identifier: BSD-3-Clause
#include "control/collect/reel.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio_ext.h>
#include <unistd.h>

#include "base/array.h"
#include "control/lib/cgroups.h"
#include "control/lib/writer.h"
#include "format/gpu.h"

/* A greater change of rate means that a clock stood still, as in a suspend. */
#define MOST_RATE_CHANGE 0.01

static int flush(struct kt_reel *reel)
{
	if (!reel->writer.err && fflush(reel->out.stream))
		reel->writer.err = -errno;
	return reel->writer.err;
}

static int write_head(struct kt_reel *reel, const struct kt_status *status)
{
	reel->basis = kt_basis_of(status);
	reel->clocks = reel->basis.origin;
	return kt_write_head(status, true, &reel->writer) ?: flush(reel);
}

int kt_reel_open(struct kt_reel *reel, const char *path, const struct kt_status *status,
		 struct kt_encoder *encoder)
{
	int err;

	*reel = (struct kt_reel){ 0 };
	err = kt_outfile_open(&reel->out, path);
	if (err)
		return err;
	reel->writer = (struct kt_chunk_writer){ .out = reel->out.stream, .encoder = encoder };
	err = write_head(reel, status);
	/* This leaves no error behind, so that a later try can succeed. */
	if (err)
		kt_reel_close(reel);
	return err;
}

static int cut_back(struct kt_reel *reel, uint64_t offset)
{
	reel->is_sealed = false;
	if (ftruncate(fileno(reel->out.stream), (off_t)offset) ||
	    fseeko(reel->out.stream, (off_t)offset, SEEK_SET))
		return -errno;
	return 0;
}

static int unseal(struct kt_reel *reel)
{
	return reel->is_sealed ? cut_back(reel, reel->writer.offset) : 0;
}

static int take_slices(struct kt_reel *reel, const struct kt_leader *leader)
{
	if (!kt_reserve(reel->index, reel->index_room, leader->slices))
		return -ENOMEM;
	memcpy(reel->index, leader->index, leader->slices * sizeof(*reel->index));
	reel->slices = leader->slices;
	reel->basis = leader->basis;
	reel->writer.offset = leader->bytes;
	return cut_back(reel, leader->bytes);
}

int kt_reel_adopt(struct kt_reel *reel, const struct kt_leader *leader,
		  const struct kt_status *status, struct kt_encoder *encoder)
{
	int fd = fcntl(leader->fd, F_DUPFD_CLOEXEC, 0), err;
	struct kt_status opening = *status;

	opening.flags |= KT_SESSION_JOB;
	*reel = (struct kt_reel){ .has_name = true };
	reel->out.stream = fd < 0 ? NULL : fdopen(fd, "w");
	if (!reel->out.stream)
		return -errno;
	reel->out.path = strdup(leader->path);
	reel->writer = (struct kt_chunk_writer){ .out = reel->out.stream, .encoder = encoder };
	if (!reel->out.path)
		err = -ENOMEM;
	else
		err = leader->slices ? take_slices(reel, leader) : write_head(reel, &opening);
	if (err)
		kt_reel_close(reel);
	return err;
}

/* The header borrows the place before the piece's words, which spares copying those. */
static void write_piece(struct kt_chunk_writer *writer, const struct kt_piece *piece)
{
	struct kt_block_header kept;
	void *place;

	if (!piece->words) {
		kt_write_chunk(writer, KT_CHUNK_BLOCK, &piece->header, sizeof(piece->header));
		return;
	}
	place = (char *)piece->words - sizeof(kept);
	memcpy(&kept, place, sizeof(kept));
	memcpy(place, &piece->header, sizeof(kept));
	kt_write_chunk(writer, KT_CHUNK_BLOCK, place, kt_block_bytes(&piece->header));
	memcpy(place, &kept, sizeof(kept));
}

/* A pipe cannot go back, and stays failed. */
static void undo(struct kt_reel *reel, const struct kt_reel *before)
{
	FILE *stream = reel->out.stream;

	kt_glossary_clear(&reel->glossary);
	__fpurge(stream);
	clearerr(stream);
	if (!reel->out.path || cut_back(reel, before->writer.offset))
		return;
	reel->writer = before->writer;
	reel->names = before->names;
	reel->cgroups = before->cgroups;
	reel->clocks = before->clocks;
}

static int write_glossary(struct kt_reel *reel, const struct kt_cutter *cutter)
{
	for (size_t i = 0; i < cutter->piece_count; i++)
		kt_glossary_scan(&reel->glossary, cutter->pieces[i].words,
				 cutter->pieces[i].header.words);
	return kt_glossary_write(&reel->glossary, &reel->writer);
}

static void set_namer(struct kt_glossary *glossary, struct kt_namer *namer)
{
	if (glossary->namer && !namer)
		glossary->namer->rest(glossary->namer);
	glossary->namer = namer;
}

static int write_slice(struct kt_reel *reel, const struct kutrace_session *session,
		       const struct kt_slice_chunk *slice, const struct kt_thread_record *threads,
		       const struct kt_cutter *cutter)
{
	const struct kt_clocks *now = &session->status.stop;
	struct kt_chunk_writer *writer = &reel->writer;
	int err = kt_write_names(session->fd, session->status.session, &reel->names, writer) ?:
			  kt_write_cgroups(session->fd, session->status.session, &reel->cgroups,
					   writer);

	err = err ?: write_glossary(reel, cutter);
	if (slice->threads || kt_wall_step_ns(&reel->clocks, now)) {
		reel->clocks = *now;
		kt_write_chunk(writer, KT_CHUNK_CLOCKS, now, sizeof(*now));
	}
	reel->index[reel->slices] =
		(struct kt_index_entry){ writer->offset, slice->begin, slice->end };
	writer->slice = reel->slices + 1;
	kt_write_chunk(writer, KT_CHUNK_SLICE, slice, sizeof(*slice));
	kt_write_array(writer, KT_CHUNK_THREADS, threads, slice->threads, sizeof(*threads));
	for (size_t i = 0; i < cutter->piece_count; i++)
		write_piece(writer, &cutter->pieces[i]);
	writer->slice = 0;
	return err ?: flush(reel);
}

/* The file gets its name with its first slice, since it cannot be read without one. */
int kt_reel_add(struct kt_reel *reel, const struct kutrace_session *session,
		struct kt_slice_chunk slice, const struct kt_thread_record *threads,
		const struct kt_cutter *cutter, struct kt_namer *namer)
{
	const struct kt_reel before = *reel;
	int err;

	if (!kt_reserve(reel->index, reel->index_room, reel->slices + 1))
		return -ENOMEM;
	reel->glossary.fd = session->fd;
	reel->glossary.session = session->status.session;
	set_namer(&reel->glossary, namer);
	slice.basis = reel->basis;
	slice.blocks = cutter->piece_count;
	err = unseal(reel) ?: write_slice(reel, session, &slice, threads, cutter);
	if (!err && !reel->has_name)
		err = kt_outfile_publish(&reel->out);
	if (err) {
		undo(reel, &before);
		return err;
	}
	reel->has_name = true;
	reel->slices++;
	return 0;
}

int kt_reel_add_packets(struct kt_reel *reel, const void *packets, size_t bytes)
{
	const struct kt_reel before = *reel;
	int err = unseal(reel);

	if (err)
		return err;
	/* A lone packet gains little from compression, and so a writer can read it back. */
	if (((const struct kt_gpu_packet *)packets)->bytes == bytes)
		reel->writer.encoder = NULL;
	kt_write_chunk(&reel->writer, KT_CHUNK_GPU, packets, bytes);
	reel->writer.encoder = before.writer.encoder;
	err = flush(reel);
	if (err)
		undo(reel, &before);
	return err;
}

int kt_reel_seal(struct kt_reel *reel)
{
	const struct kt_reel before = *reel;
	int err;

	if (!reel->slices || reel->is_sealed)
		return 0;
	kt_write_ending(&reel->writer, reel->index, reel->slices);
	err = flush(reel);
	if (err) {
		undo(reel, &before);
		return err;
	}
	reel->writer.offset = before.writer.offset;
	reel->is_sealed = true;
	return 0;
}

/* The session's chunk and each slice's begin with the basis. */
static int replace_basis(struct kt_reel *reel, uint64_t offset)
{
	struct {
		struct kt_chunk_header header;
		union {
			struct kt_basis basis;
			struct kt_session_chunk largest;
		};
	} chunk;
	int fd = fileno(reel->out.stream);
	ssize_t bytes = pread(fd, &chunk, sizeof(chunk), (off_t)offset);

	if (bytes < (ssize_t)sizeof(chunk.header) ||
	    (size_t)bytes < sizeof(chunk.header) + chunk.header.bytes)
		return -EIO;
	chunk.basis = reel->basis;
	chunk.header = kt_chunk_header(chunk.header.type, chunk.header.slice, &chunk.largest,
				       chunk.header.bytes);
	bytes = sizeof(chunk.header) + sizeof(chunk.basis);
	return pwrite(fd, &chunk, bytes, (off_t)offset) == bytes ? 0 : -EIO;
}

int kt_reel_recalibrate(struct kt_reel *reel, const struct kt_clocks *now)
{
	const struct kt_clocks *origin = &reel->basis.origin;
	uint64_t ticks = now->ticks - origin->ticks;
	double tick_raw_ns = (double)(now->raw_ns - origin->raw_ns) / (double)ticks;
	double change = tick_raw_ns / reel->basis.tick_raw_ns - 1;
	int err;

	if (!ticks || change > MOST_RATE_CHANGE || change < -MOST_RATE_CHANGE)
		return 0;
	reel->basis.tick_raw_ns = tick_raw_ns;
	reel->basis.tick_ns_q32 =
		((unsigned __int128)(now->monotonic_ns - origin->monotonic_ns) << 32) / ticks;
	err = replace_basis(reel, sizeof(struct kt_signature));
	for (size_t i = 0; !err && i < reel->slices; i++)
		err = replace_basis(reel, reel->index[i].offset);
	return err;
}

int kt_reel_close(struct kt_reel *reel)
{
	int err = kt_reel_seal(reel);

	kt_outfile_abort(&reel->out);
	kt_glossary_clear(&reel->glossary);
	free(reel->index);
	*reel = (struct kt_reel){ 0 };
	return err;
}
