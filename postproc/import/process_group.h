/* SPDX-License-Identifier: BSD-3-Clause */
/* What PyTorch says of a collective, in the arguments of its kernel or of its operator. */
#ifndef KT_IMPORT_PROCESS_GROUP_H
#define KT_IMPORT_PROCESS_GROUP_H

#include "postproc/import/profile.h"
#include "postproc/import/scanner.h"

/* Starts as all zeros. */
struct kt_group_arguments {
	uint64_t name_hash;
	uint64_t ranks_hash;
	uint32_t listed; /* ranks, unless the list is abridged */
	uint32_t place; /* 1 + that of the profile's own rank in the list, or 0 */
	uint32_t size;
	uint32_t element_bytes;
	uint64_t after_sequence; /* 1 + the number, or 0 */
};

/* Reads the value of the key at hand, or else returns false and leaves it. */
bool kt_read_group_argument(struct kt_scanner *scanner, int32_t rank,
			    struct kt_group_arguments *args);

/* It has no name yet, and its communicator is 0 if the arguments name no group. */
struct kt_profile_collective kt_collective_of(const struct kt_group_arguments *args,
					      int64_t elements);

#endif
