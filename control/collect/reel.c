// SPDX-License-Identifier: BSD-3-Clause
#include "control/collect/reel.h"

#include <errno.h>
#include <stdio_ext.h>
#include <unistd.h>

#include "base/array.h"
#include "control/lib/cgroups.h"
#include "control/lib/cgroups.h"
#include "control/lib/writer.h"

static int flush(struct kt_reel *reel)
{
	if (!reel->writer.err && fflush(reel->out.stream))
		reel->writer.err = -errno;
	return reel->writer.err;
}

int kt_reel_open(struct kt_reel *reel, const char *path, const struct kt_status *status,
		 struct kt_encoder *encoder)
{
	int err;

	*reel = (struct kt_reel){ .basis = kt_basis_of(status) };
	reel->clocks = reel->basis.origin;
	err = kt_outfile_open(&reel->out, path);
	if (err)
		return err;
	reel->writer = (struct kt_chunk_writer){ .out = reel->out.stream, .encoder = encoder };
	err = kt_write_head(status, true, &reel->writer) ?: flush(reel);
	/* This leaves no error behind, so that a later try can succeed. */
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
	if (!reel->out.path || ftruncate(fileno(stream), (off_t)before->writer.offset) ||
	    fseeko(stream, (off_t)before->writer.offset, SEEK_SET))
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
	err = write_slice(reel, session, &slice, threads, cutter);
	if (!err && !reel->slices)
		err = kt_outfile_publish(&reel->out);
	if (err)
		undo(reel, &before);
	else
		reel->slices++;
	return err;
}

int kt_reel_close(struct kt_reel *reel)
{
	const struct kt_reel before = *reel;
	int err = 0;

	if (reel->slices) {
		kt_write_ending(&reel->writer, reel->index, reel->slices);
		err = flush(reel);
	}
	if (err)
		undo(reel, &before);
	kt_outfile_abort(&reel->out);
	kt_glossary_clear(&reel->glossary);
	free(reel->index);
	*reel = (struct kt_reel){ 0 };
	return err;
}
