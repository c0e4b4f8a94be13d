/* SPDX-License-Identifier: BSD-3-Clause */
/* Who is in a trace: the kernel's threads, and after them those that only GPU markers tell of. */
#ifndef KT_SELECT_ROSTER_H
#define KT_SELECT_ROSTER_H

#include "postproc/gpu/gpu.h"

struct kt_member {
	struct kt_task task; /* an id that is unknown is 0 */
	uint64_t first_ns; /* its life in the window; empty if it has none */
	uint64_t last_ns;
	uint64_t cpu_ns;
	uint32_t process; /* the place of its process's first member */
	uint32_t leader; /* in that member: the place of the one that names the process */
	int32_t rank; /* in that member too; may be KT_NO_RANK */
	bool chosen;
};

/* Set @trace, and zero the rest. A kernel thread's place in @members is its index. */
struct kt_roster {
	const struct kt_trace *trace;
	struct kt_member *members;
	size_t count;
	size_t room;
	uint32_t *gpu_threads; /* by the GPU model's indexes: places in @members */
	size_t gpu_thread_count;
	uint32_t *gpu_processes;
	size_t gpu_process_count;
	bool out_of_memory;
};

void kt_roster_span(struct kt_roster *roster, const struct kt_span *span);

/* After the play. @gpu has been played too, or is NULL. Returns false if memory ran out. */
bool kt_roster_finish(struct kt_roster *roster, const struct kt_gpu *gpu);
void kt_roster_free(struct kt_roster *roster);

static inline struct kt_member *kt_leader_of(const struct kt_roster *roster,
					     const struct kt_member *member)
{
	return &roster->members[roster->members[member->process].leader];
}

static inline int32_t kt_rank_of(const struct kt_roster *roster, const struct kt_member *member)
{
	return roster->members[member->process].rank;
}

#endif
