/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Another profiler's record of one process, between its reader and the .trace file.
 * Its events wait in $TMPDIR, because the rank and the clock's base may come after them.
 */
#ifndef KT_IMPORT_PROFILE_H
#define KT_IMPORT_PROFILE_H

#include <stdbool.h>
#include <stdio.h>

#include "base/map.h"
#include "format/file.h"
#include "format/job.h"

#define KT_NO_TIME INT64_MIN

enum kt_profile_type {
	KT_PROFILE_CALL = 1, /* its name is the function's */
	KT_PROFILE_RUN,
	KT_PROFILE_MARK,
	KT_PROFILE_SYNC, /* says which stream and device a call waited for */
	KT_PROFILE_OPERATOR, /* of the framework; it may say which collective a kernel is */
};

/* As in struct kt_collective_record. */
struct kt_profile_collective {
	uint64_t communicator; /* 0 if this is none */
	uint64_t sequence;
	uint64_t bytes;
	uint32_t member;
	uint32_t members;
	uint32_t name;
};

struct kt_profile_event {
	uint64_t correlation; /* ties a run or a sync to its call; 0 if there is none */
	int64_t start_ns; /* after the base; these two may be KT_NO_TIME */
	int64_t duration_ns;
	uint32_t name; /* these two are from kt_profile_name(), or 0 */
	uint32_t remark;
	uint32_t tid;
	uint32_t stream;
	uint16_t device;
	uint8_t type;
	uint8_t kind; /* of a run: enum kt_gpu_kind */
	union kt_gpu_detail detail;
	uint64_t external_id; /* ties a run to its operator; 0 if there is none */
};

struct kt_profile_name {
	uint32_t id;
	uint32_t bytes;
	const char *text;
	struct kt_gpu_head call; /* what a call of this name is; zero until there is one */
};

struct kt_profile {
	/* The reader sets these. */
	struct kt_gpu_packet process; /* ns_pid, rank and name */
	struct kt_session_chunk session; /* host */
	int64_t base_ns;
	uint32_t world_size; /* or 0 */

	uint64_t activities; /* calls and runs that have a time */
	uint64_t name_bytes;
	bool out_of_memory;

	FILE *spool;
	struct kt_map names_by_text;
	struct kt_profile_name **names; /* by id, less 1 */
	size_t name_room;
	struct kt_map models; /* of devices, by number */
	struct kt_map collectives; /* by the external id of their runs */
	int64_t first_ns; /* these two leave out the events that start at 0 */
	int64_t last_ns;
	uint64_t digest;
};

/* Returns false, having said why. Clear the profile either way. */
bool kt_profile_init(struct kt_profile *profile);
void kt_profile_clear(struct kt_profile *profile);

/* From then on it takes no more, and is not to be written. */
bool kt_profile_has_too_many_names(const struct kt_profile *profile);

/* The id of a text; 0 for an empty one. */
uint32_t kt_profile_name(struct kt_profile *profile, const char *text, size_t bytes);
void kt_profile_set_model(struct kt_profile *profile, uint16_t device, uint32_t name);
void kt_profile_add(struct kt_profile *profile, struct kt_profile_event event);

/* What is told of one external id adds up. */
void kt_profile_add_collective(struct kt_profile *profile, uint64_t external_id,
			       struct kt_profile_collective collective);

/* Writes the whole .trace file. Returns false, having said why. */
bool kt_profile_write(struct kt_profile *profile, FILE *out);

/* One step of a hash. */
uint64_t kt_profile_mix(uint64_t hash, uint64_t word);

/* Folds @bytes, a multiple of 8, into the digest that tells this profile from others. */
void kt_profile_digest(struct kt_profile *profile, const void *data, size_t bytes);

#endif
