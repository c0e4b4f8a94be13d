/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Where threads used CPU time. The spans give the exact time of each activity, such as user mode
 * or one call, and the samples that fell in an activity share that time equally.
 */
#ifndef KT_REPORT_CPU_PROFILE_H
#define KT_REPORT_CPU_PROFILE_H

#include "postproc/model/per_thread.h"
#include "postproc/report/stack_view.h"

struct kt_activity_key {
	const struct kt_thread *thread; /* NULL for the interrupts of idle CPUs */
	struct kt_frame outer; /* the call or trap that @inner is part of, or KT_USER */
	struct kt_frame inner;
};

struct kt_sampled {
	uint32_t stack;
	uint64_t samples;
	uint64_t ns; /* after the play */
	struct kt_sampled *sibling;
};

struct kt_activity {
	struct kt_activity_key key;
	uint64_t ns;
	uint64_t samples;
	struct kt_sampled *stacks;
	struct kt_activity *sibling; /* of the same thread */
};

struct kt_profile_thread {
	struct kt_activity *activities;
	struct kt_activity *user; /* among them */
	uint64_t ns; /* after the play */
};

struct kt_cpu_profile {
	struct kt_scope *scope;
	struct kt_map activities;
	struct kt_map sampled;
	KT_PER_THREAD(struct kt_profile_thread) threads;
	struct kt_profile_thread idle;
	uint64_t unknown_ns; /* of CPUs, in the selected time */
};

void kt_cpu_profile_init(struct kt_cpu_profile *profile, struct kt_scope *scope);
void kt_cpu_profile_free(struct kt_cpu_profile *profile);

/* @span is on a CPU. */
void kt_cpu_profile_span(struct kt_cpu_profile *profile, const struct kt_span *span);
void kt_cpu_profile_sample(struct kt_cpu_profile *profile, const struct kt_event *event,
			   const struct kt_thread *thread, uint32_t stack);
void kt_cpu_profile_finish(struct kt_cpu_profile *profile);

/* Returns the exit status. */
int kt_cpu_profile_write(const struct kt_cpu_profile *profile, const struct kt_stack_view *view);

#endif
