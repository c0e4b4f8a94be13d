// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/select/selectors.h"

#include <ctype.h>

#include "base/array.h"
#include "base/usage.h"

#define HOST_PREFIX "host:"

const char *kt_selector_name(enum kt_selector selector)
{
	static const struct option options[] = { KT_SELECTOR_OPTIONS };
	const struct option *option = options;

	while (option->val != (int)selector)
		option++;
	return option->name;
}

static bool add_term(struct kt_selectors *selectors, const char *help, struct kt_term term)
{
	if (selectors->term_count == KT_MAX_TERMS) {
		kt_usage_error(help, "the selectors may have at most %d values", KT_MAX_TERMS);
		return false;
	}
	selectors->terms[selectors->term_count++] = term;
	return true;
}

/* Moves *@text past the number. */
static bool take_number(const char **text, struct kt_term *term)
{
	bool is_id = term->selector != KT_SELECT_RANK;
	unsigned long number;
	char *end;

	term->host_only = is_id && !strncmp(*text, HOST_PREFIX, strlen(HOST_PREFIX));
	*text += term->host_only ? strlen(HOST_PREFIX) : 0;
	if (!isdigit((unsigned char)**text))
		return false;
	number = strtoul(*text, &end, 10);
	term->number = number;
	*text = end;
	return number <= INT32_MAX && (number || !is_id);
}

/* Blanks part them too, as in the output of pidof and pgrep. */
static bool take_numbers(struct kt_selectors *selectors, const char *help, int option,
			 const char *list)
{
	static const char between[] = ", \t\n";
	const char *rest = list + strspn(list, between);
	struct kt_term term = { .selector = option };

	do {
		if (!take_number(&rest, &term) || (*rest && !strchr(between, *rest))) {
			kt_usage_error(help, "--%s takes %s, not '%s'", kt_selector_name(option),
				       option == KT_SELECT_RANK ?
					       "numbers such as 0 or 0,3" :
					       "ids above 0, such as 17, 17,20 or host:17",
				       list);
			return false;
		}
		if (!add_term(selectors, help, term))
			return false;
		rest += strspn(rest, between);
	} while (*rest);
	return true;
}

static bool take_text(struct kt_selectors *selectors, const char *help, int option,
		      const char *text)
{
	/* Kubernetes gives ids as containerd://ID. */
	if (option == KT_SELECT_CONTAINER && strstr(text, "://"))
		text = strstr(text, "://") + strlen("://");
	if (*text)
		return add_term(selectors, help, (struct kt_term){ option, .text = text });
	kt_usage_error(help, "--%s needs a value that is not empty", kt_selector_name(option));
	return false;
}

static bool take_time(struct kt_selectors *selectors, const char *help, int option,
		      const char *text)
{
	bool taken;

	if (option == KT_SELECT_FROM)
		taken = kt_usage_moment(help, "--from", text, &selectors->from);
	else if (option == KT_SELECT_TO)
		taken = kt_usage_moment(help, "--to", text, &selectors->to);
	else if (option == KT_SELECT_AT)
		taken = kt_usage_moment(help, "--at", text, &selectors->at);
	else
		taken = kt_usage_duration(help, "--around", text, &selectors->around_ns);
	if (taken && (selectors->at.kind || selectors->around_ns) &&
	    (selectors->from.kind || selectors->to.kind)) {
		kt_usage_error(help, "choose the time by --at and --around, or by --from and --to");
		return false;
	}
	return taken;
}

bool kt_selectors_take(struct kt_selectors *selectors, const char *help, int option,
		       const char *value)
{
	switch (option) {
	case KT_SELECT_PID:
	case KT_SELECT_TID:
	case KT_SELECT_RANK:
		return take_numbers(selectors, help, option, value);
	case KT_SELECT_NAME:
	case KT_SELECT_CGROUP:
	case KT_SELECT_CONTAINER:
		return take_text(selectors, help, option, value);
	default:
		return take_time(selectors, help, option, value);
	}
}
