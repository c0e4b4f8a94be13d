// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/report/gpu_use.h"

static enum kt_use_level level_of(const struct kt_gpu_run *run)
{
	if (run->flags & KT_RUN_NO_END)
		return KT_USE_UNKNOWN;
	if (run->flags & KT_RUN_GROUP)
		return KT_USE_GROUPED;
	if (run->flags & (KT_RUN_START_ESTIMATED | KT_RUN_END_ESTIMATED))
		return KT_USE_ESTIMATED;
	return KT_USE_MEASURED;
}

/* Every run so far started by @counted_ns, so each level covers from there to its latest end. */
static void count_up_to(struct kt_use *use, struct kt_gpu_stretch window, int64_t time)
{
	use->counted_ns = kt_max_ns(use->counted_ns, window.start);
	for (int level = 0; level < KT_USE_LEVELS; level++) {
		int64_t end = level == KT_USE_IDLE ? time : kt_min_ns(use->until_ns[level], time);

		if (end > use->counted_ns) {
			use->ns[level] += end - use->counted_ns;
			use->counted_ns = end;
		}
	}
}

static int64_t confine(int64_t time, struct kt_gpu_stretch within)
{
	return kt_max_ns(within.start, kt_min_ns(time, within.end));
}

struct kt_gpu_stretch kt_use_add(struct kt_use *use, const struct kt_gpu_run *run,
				 struct kt_gpu_stretch window)
{
	int64_t start = confine(run->start.ns, window);
	int64_t end = confine(run->end.ns, (struct kt_gpu_stretch){ start, window.end });
	struct kt_gpu_stretch gap = { use->runs ? use->last_ns : start, start };
	int64_t *until_ns = &use->until_ns[level_of(run)];

	if (!use->runs)
		use->first_ns = start;
	use->runs += run->launches;
	count_up_to(use, window, start);
	*until_ns = kt_max_ns(*until_ns, end);
	if (end >= use->last_ns) {
		use->last_ns = end;
		use->last_estimated = run->flags & KT_RUN_END_ESTIMATED;
	}
	return gap;
}

void kt_use_finish(struct kt_use *use, struct kt_gpu_stretch window)
{
	count_up_to(use, window, window.end);
	use->ns[KT_USE_IDLE] -= use->unseen_ns;
	use->ns[KT_USE_UNKNOWN] += use->unseen_ns;
}
