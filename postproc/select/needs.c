// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/select/needs.h"

#include "base/message.h"
#include "format/classes.h"

bool kt_needs_kernel_events(const struct kt_trace *trace, const char *what)
{
	const struct kt_trace_info *info = kt_trace_info(trace);

	if (!info->cpus)
		kt_say("%s needs kernel events, and %s has only the GPU's side; try 'kutrace gpu', or join it with a kernel trace of the same time by 'kutrace merge'",
		       what, info->path);
	return info->cpus;
}

bool kt_needs_classes(const struct kt_trace *trace, uint32_t classes, const char *what)
{
	const struct kt_trace_info *info = kt_trace_info(trace);
	uint32_t off = classes & ~info->classes_on;
	bool many = off & (off - 1);

	if (!kt_needs_kernel_events(trace, what))
		return false;
	if (off && kt_is_classic(info))
		kt_say("%s needs the event class%s '%s', which this file of KUtrace's lacks: %s",
		       what, many ? "es" : "", KT_CLASSES(off), info->path);
	else if (off)
		kt_say("%s needs the event class%s '%s', which %s off in %s; turn %s on with 'kutrace events --on', and record again",
		       what, many ? "es" : "", KT_CLASSES(off), many ? "were" : "was", info->path,
		       many ? "them" : "it");
	return !off;
}
