// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/job/labels.h"

#include <ctype.h>
#include <fnmatch.h>
#include <strings.h>

#define MOST_DIGITS 15

static const char *after(const char *text, const char *prefix)
{
	return strncasecmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

bool kt_is_step_label(const char *label, const char *pattern, int64_t *number)
{
	const char *end = label + strlen(label), *digits = end;
	const char *rest = after(label, pattern ?: "step");

	while (digits > label && end - digits < MOST_DIGITS && isdigit((unsigned char)digits[-1]))
		digits--;
	*number = digits < end ? strtoll(digits, NULL, 10) : KT_JOB_UNKNOWN;
	if (!rest && !pattern)
		rest = after(label, "ProfilerStep");
	if (rest && (!*rest || rest + strspn(rest, " #_-:=") == digits))
		return true;
	return pattern && !fnmatch(pattern, label, 0);
}

bool kt_is_gloo_label(const char *label)
{
	return after(label, "gloo:");
}

enum kt_collective_kind kt_kind_of_collective(const char *name)
{
	/* The first match counts. */
	static const struct {
		const char *pattern;
		enum kt_collective_kind kind;
	} kinds[] = {
		{ "*all*reduce*", KT_COLLECTIVE_ALL },
		{ "*all*gather*", KT_COLLECTIVE_ALL },
		{ "*reduce*scatter*", KT_COLLECTIVE_ALL },
		{ "*all*to*all*", KT_COLLECTIVE_LOOSE },
		{ "*send*", KT_COLLECTIVE_SEND },
		{ "*recv*", KT_COLLECTIVE_RECEIVE },
		{ "*broadcast*", KT_COLLECTIVE_FROM_ROOT },
		{ "*scatter*", KT_COLLECTIVE_FROM_ROOT },
		{ "*reduce*", KT_COLLECTIVE_TO_ROOT },
		{ "*gather*", KT_COLLECTIVE_TO_ROOT },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!fnmatch(kinds[i].pattern, name, FNM_CASEFOLD))
			return kinds[i].kind;
	return KT_COLLECTIVE_ALL;
}
