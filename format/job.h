/* SPDX-License-Identifier: BSD-3-Clause */
/* What the ranks of a distributed job record. These travel in the packets of format/gpu.h. */
#ifndef KT_FORMAT_JOB_H
#define KT_FORMAT_JOB_H

#include <stdbool.h>
#include <string.h>

#include "format/gpu.h"

/* Who needs whose arrival before it can finish. */
enum kt_collective_kind {
	KT_COLLECTIVE_ALL, /* each needs every other: allreduce, allgather, barrier */
	KT_COLLECTIVE_FROM_ROOT, /* each needs @peer: broadcast, scatter */
	KT_COLLECTIVE_TO_ROOT, /* @peer needs every other: reduce, gather */
	KT_COLLECTIVE_SEND, /* these two have a sequence for each ordered pair of members */
	KT_COLLECTIVE_RECEIVE,
	KT_COLLECTIVE_LOOSE, /* no member surely needs another: a scan, or no data at all */
	KT_COLLECTIVE_KINDS,
};

#define KT_COLLECTIVE_UNFINISHED 1U /* still inside at @return_ns; a later record replaces this */
#define KT_COLLECTIVE_QUEUED 2U /* the call only queued it; it runs as the work of @call */
#define KT_COLLECTIVE_FAILED 4U

#define KT_COLLECTIVE_NO_PEER UINT32_MAX
#define KT_COLLECTIVE_NO_SEQUENCE UINT64_MAX /* only their order tells such collectives apart */

/* One member's part in a collective. head.name names the function. */
struct kt_collective_record {
	struct kt_gpu_head head;
	uint64_t communicator; /* the same for all members, and for no other; 0 if unknown */
	uint64_t sequence; /* from 0 at the communicator's making, traced or not */
	uint64_t enter_ns;
	uint64_t return_ns;
	uint64_t call; /* the id of the launch that carries it, or 0 */
	uint64_t bytes; /* 0 if unknown */
	uint32_t tid;
	uint32_t member; /* the caller's number in the communicator */
	uint32_t members;
	uint32_t peer; /* the root, or the other end, as a member */
};

/* By its name, mangled or not. */
static inline bool kt_is_nccl_kernel(const char *name)
{
	return !strncmp(name, "nccl", strlen("nccl")) || strstr(name, "ncclDevKernel") ||
	       strstr(name, "ncclKernel") || (strstr(name, "ncclSym") && strstr(name, "DevKernel"));
}

/* SplitMix64's finaliser. */
static inline uint64_t kt_scramble(uint64_t x)
{
	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
	x = (x ^ x >> 27) * 0x94d049bb133111eb;
	return x ^ x >> 31;
}

/* For communicators. Hosts with different releases must agree, so it cannot change. Never 0. */
static inline uint64_t kt_mix_ids(uint64_t id, uint64_t more)
{
	return kt_scramble(kt_scramble(id) + more + 1) ?: 1;
}

#define KT_MEMBER_ENDED 1U /* the rank's command has exited, with @status */

/* The packet's rank belongs to a job. "kutrace record --job" sends it, around each command. */
struct kt_member_record {
	struct kt_gpu_head head; /* name: the launcher's name for the job, or 0 */
	uint64_t job; /* the same on every host; 0 if unknown */
	uint32_t ranks; /* in the whole job; 0 if unknown */
	uint32_t command_pid; /* in the packet's pid namespace */
	uint32_t status; /* as a shell gives it */
	uint32_t reserved;
};

_Static_assert(sizeof(struct kt_collective_record) == 72, "stored layout");
_Static_assert(sizeof(struct kt_member_record) == 32, "stored layout");

#endif
