// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/report/gpu_launcher.h"

void kt_launcher_pass(struct kt_launcher *launcher, int64_t time)
{
	launcher->now = kt_max_ns(launcher->now, time);
	while (launcher->gap_count && launcher->gaps[0]->when.end <= time) {
		launcher->gaps++;
		launcher->gap_count--;
	}
}

void kt_launcher_charge(struct kt_launcher *launcher, struct kt_gpu_stretch when,
			const struct kt_gpu_cause *cause)
{
	when.start = kt_max_ns(when.start, launcher->now);
	for (size_t i = 0; i < launcher->gap_count && launcher->gaps[i]->when.start < when.end;
	     i++) {
		struct kt_gap *gap = launcher->gaps[i];
		uint64_t ns = kt_length_ns(kt_overlap(when, kt_gap_before_launch(gap)));

		if (!kt_gap_charge(gap, cause, ns))
			launcher->report->out_of_memory = true;
	}
	kt_launcher_pass(launcher, when.end);
}

/* Moves to the first call that returns after @time. Of nested calls, that is the outermost. */
static void seek_call(struct kt_launcher *launcher, int64_t time)
{
	struct kt_host_interval *call = &launcher->call;

	while (call->thread != launcher->thread || call->when.end <= time)
		if (!kt_tape_read(&launcher->calls, call))
			*call = (struct kt_host_interval){ .when = { INT64_MAX, INT64_MAX },
							   .thread = launcher->thread };
}

static struct kt_gpu_cause inside_call(struct kt_gpu_cause cause, const char *api)
{
	/* With nothing more to say of it, the time is the call's own. */
	if (cause.kind == KT_GPU_CAUSE_COMPUTING || cause.kind == KT_GPU_CAUSE_UNKNOWN) {
		cause.kind = KT_GPU_CAUSE_CUDA_CALL;
		snprintf(cause.by, sizeof(cause.by), "%s", api);
	} else {
		cause.api = api;
	}
	return cause;
}

void kt_launcher_charge_by_call(struct kt_launcher *launcher, struct kt_gpu_stretch when,
				const struct kt_gpu_cause *cause)
{
	const struct kt_host_interval *call = &launcher->call;

	while (when.start < when.end && kt_launcher_cares(launcher, when)) {
		struct kt_gpu_stretch part = when;
		struct kt_gpu_cause told = *cause;

		part.start = kt_max_ns(part.start, launcher->gaps[0]->when.start);
		seek_call(launcher, part.start);
		if (part.start < call->when.start) {
			part.end = kt_min_ns(part.end, call->when.start);
		} else {
			part.end = kt_min_ns(part.end, call->when.end);
			told = inside_call(told, call->text);
		}
		kt_launcher_charge(launcher, part, &told);
		when.start = part.end;
	}
}
