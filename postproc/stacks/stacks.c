// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/stacks/stacks.h"

#include <stdlib.h>

struct kt_stacks {
	struct kt_trace *trace;
};

struct kt_stacks *kt_stacks_new(struct kt_trace *trace)
{
	struct kt_stacks *stacks = calloc(1, sizeof(*stacks));

	if (stacks)
		stacks->trace = trace;
	return stacks;
}

void kt_stacks_free(struct kt_stacks *stacks)
{
	free(stacks);
}

uint32_t kt_stacks_event(struct kt_stacks *stacks, const struct kt_event *event,
			 struct kt_thread *thread)
{
	return (void)stacks, (void)event, (void)thread, 0;
}

uint32_t kt_stacks_of_wait(const struct kt_stacks *stacks, const struct kt_thread *thread)
{
	return (void)stacks, (void)thread, 0;
}

uint32_t kt_stacks_count(const struct kt_stacks *stacks)
{
	return (void)stacks, 0;
}

size_t kt_stacks_frames(struct kt_stacks *stacks, uint32_t id, const struct kt_stack_frame **frames)
{
	*frames = NULL;
	return (void)stacks, (void)id, 0;
}

uint64_t kt_stacks_sample_ns(const struct kt_stacks *stacks)
{
	return (void)stacks, 0;
}

bool kt_stacks_recorded(const struct kt_stacks *stacks)
{
	return (void)stacks, false;
}
