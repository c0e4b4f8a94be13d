// SPDX-License-Identifier: BSD-3-Clause
/* Puts the selectors of time on a trace's axis. */
#include "postproc/select/stretch.h"

#include "base/clock.h"
#include "base/message.h"
#include "base/text.h"

#define DEFAULT_AROUND_NS KT_SECOND

static int64_t within_reach(uint64_t ns)
{
	return ns < KT_FARTHEST_NS ? (int64_t)ns : KT_FARTHEST_NS;
}

/* Leaves *@ns as it is for a moment that is not set. */
static bool place(const struct kt_trace_info *info, struct kt_moment moment, int64_t *ns)
{
	int64_t begin_ns = (int64_t)info->begin_ns, end_ns = (int64_t)info->end_ns;

	if (moment.kind == KT_MOMENT_OF_DAY &&
	    !kt_moment_pick_day(&moment, info->wall_ns + begin_ns, info->wall_ns + end_ns)) {
		kt_say("the trace has that time of day more than once; add the date, as in %s",
		       KT_WALL(info->wall_ns + begin_ns));
		return false;
	}
	if (moment.kind == KT_MOMENT_WALL)
		*ns = moment.ns - info->wall_ns;
	else if (moment.kind == KT_MOMENT_FROM_START)
		*ns = begin_ns + within_reach(moment.ns);
	else if (moment.kind == KT_MOMENT_FROM_END)
		*ns = end_ns - within_reach(moment.ns);
	return true;
}

static bool refuse(const struct kt_trace_info *info, const char *why)
{
	kt_say("%s; %s lasts %s, from %s to %s", why, info->path,
	       KT_DURATION(info->end_ns - info->begin_ns),
	       KT_WALL(info->wall_ns + (int64_t)info->begin_ns),
	       KT_WALL(info->wall_ns + (int64_t)info->end_ns));
	return false;
}

bool kt_place_stretch(struct kt_selection *selection, const struct kt_selectors *selectors,
		      const struct kt_trace_info *info)
{
	int64_t begin_ns = (int64_t)info->begin_ns, end_ns = (int64_t)info->end_ns;
	int64_t around_ns = within_reach(selectors->around_ns ?: DEFAULT_AROUND_NS);
	int64_t from_ns = begin_ns, to_ns = end_ns, at_ns = 0;

	if (selectors->around_ns && !selectors->at.kind)
		return refuse(info, "--around needs a time, from --at");
	if (!place(info, selectors->from, &from_ns) || !place(info, selectors->to, &to_ns) ||
	    !place(info, selectors->at, &at_ns))
		return false;
	if (selectors->from.kind && selectors->to.kind && from_ns >= to_ns)
		return refuse(info, "--from is not before --to");
	if (selectors->at.kind) {
		from_ns = kt_max_ns(at_ns, -around_ns) - around_ns;
		to_ns = kt_min_ns(at_ns, end_ns) + around_ns;
	}
	from_ns = kt_max_ns(from_ns, begin_ns);
	to_ns = kt_min_ns(to_ns, end_ns);
	if (from_ns >= to_ns)
		return refuse(info, selectors->at.kind ? "the time of --at is not in the trace" :
							 "that range holds none of the trace");
	selection->from_ns = from_ns;
	selection->to_ns = to_ns;
	selection->has_at = selectors->at.kind;
	selection->at_ns = kt_min_ns(kt_max_ns(at_ns, from_ns), to_ns - 1);
	return true;
}
