/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * One file of a stream. It has its name from the start and grows a slice at a time, so that
 * a killed writer or a full disk leaves every earlier slice. All return 0 or a negative errno.
 */
#ifndef KT_COLLECT_REEL_H
#define KT_COLLECT_REEL_H

#include "base/outfile.h"
#include "control/collect/cutter.h"
#include "control/lib/glossary.h"
#include "control/lib/session.h"

/* An open file for a reel to go on with. All but the first two members are zero if it is empty. */
struct kt_leader {
	const char *path;
	int fd;
	uint64_t bytes; /* of its head and its whole slices */
	struct kt_basis basis;
	struct kt_index_entry *index;
	size_t slices;
};

struct kt_reel {
	struct kt_outfile out; /* its stream is NULL while no file is open */
	struct kt_chunk_writer writer;
	struct kt_basis basis;
	struct kt_clocks clocks; /* the latest in the file */
	size_t names;
	uint64_t cgroups; /* how far the module's table has been read */
	struct kt_glossary glossary;
	struct kt_index_entry *index;
	size_t slices;
	size_t index_room;
	bool has_name;
	bool is_sealed; /* an ending follows writer.offset */
};

/* @status gives the clocks, and its begin_ticks the origin. */
int kt_reel_open(struct kt_reel *reel, const char *path, const struct kt_status *status,
		 struct kt_encoder *encoder);

/* The same, for a job's file that is there. @leader stays the caller's. */
int kt_reel_adopt(struct kt_reel *reel, const struct kt_leader *leader,
		  const struct kt_status *status, struct kt_encoder *encoder);

/* Adds a slice of the cutter's pieces, with any new names. A failure leaves the file as it was. */
int kt_reel_add(struct kt_reel *reel, const struct kutrace_session *session,
		struct kt_slice_chunk slice, const struct kt_thread_record *threads,
		const struct kt_cutter *cutter, struct kt_namer *namer);

/* Adds one chunk of packets, likewise. The file must have a slice. */
int kt_reel_add_packets(struct kt_reel *reel, const void *packets, size_t bytes);

/* Makes the file whole until the next addition, which takes the ending's place. */
int kt_reel_seal(struct kt_reel *reel);

/* Measures the rates of the file's basis again, up to @now. This writes to every slice. */
int kt_reel_recalibrate(struct kt_reel *reel, const struct kt_clocks *now);

int kt_reel_close(struct kt_reel *reel);

#endif
