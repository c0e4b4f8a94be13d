// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/edit/moment.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/units.h"
#include "base/usage.h"

#define SECOND_NS ((int64_t)KT_SECOND)
#define DAY_NS (86400 * SECOND_NS)
#define FIRST_YEAR 1970
#define LAST_YEAR 2115 /* no trace's clock reaches further */

/* Each of these moves *@text past what it takes. */
static bool take(const char **text, const char *any_of)
{
	bool found = **text && strchr(any_of, **text);

	*text += found;
	return found;
}

static bool take_number(const char **text, int digits, int most, int *number)
{
	for (*number = 0; digits && isdigit((unsigned char)**text); digits--)
		*number = *number * 10 + *(*text)++ - '0';
	return !digits && *number <= most;
}

static bool take_date(const char **text, struct tm *date)
{
	int year, month, day;
	bool sound = take_number(text, 4, LAST_YEAR, &year);

	take(text, "-");
	sound &= take_number(text, 2, 12, &month);
	take(text, "-");
	sound &= take_number(text, 2, 31, &day);
	*date = (struct tm){ .tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day };
	timegm(date);
	return sound && year >= FIRST_YEAR && date->tm_mon == month - 1 && take(text, "Tt ");
}

static bool take_time(const char **text, int64_t *ns)
{
	int hour, minute, second = 0;
	bool sound = take_number(text, **text && (*text)[1] == ':' ? 1 : 2, 23, &hour);
	bool has_seconds;

	take(text, ":");
	sound &= take_number(text, 2, 59, &minute);
	has_seconds = take(text, ":") || isdigit((unsigned char)**text);
	sound &= !has_seconds || take_number(text, 2, 60, &second);
	*ns = ((hour * 60 + minute) * 60 + second) * SECOND_NS;
	if (has_seconds && take(text, ".,"))
		for (int64_t unit = SECOND_NS / 10; isdigit((unsigned char)**text); unit /= 10)
			*ns += unit * (*(*text)++ - '0');
	return sound;
}

static bool take_zone(const char **text, struct kt_moment *moment)
{
	int sign = **text == '-' ? -1 : 1, hours, minutes = 0;

	moment->has_zone = **text;
	if (!**text || take(text, "Zz"))
		return true;
	if (!take(text, "+-") || !take_number(text, 2, 23, &hours))
		return false;
	if ((take(text, ":") || **text) && !take_number(text, 2, 59, &minutes))
		return false;
	moment->zone_s = sign * (hours * 60 + minutes) * 60;
	return true;
}

static int64_t on_date(const struct kt_moment *time_of_day, const struct tm *date)
{
	int seconds = (int)(time_of_day->ns / SECOND_NS);
	struct tm tm = { seconds % 60, seconds / 60 % 60, seconds / 3600, date->tm_mday,
			 date->tm_mon, date->tm_year,	  .tm_isdst = -1 };
	time_t unix_s = time_of_day->has_zone ? timegm(&tm) - time_of_day->zone_s : mktime(&tm);

	return unix_s * SECOND_NS + time_of_day->ns % SECOND_NS;
}

static bool parse(const char *text, struct kt_moment *moment)
{
	const char *rest = text;
	struct tm date;
	bool dated;
	uint64_t ns;

	if (kt_parse_duration(text + (*text == '-' || *text == '+'), &ns)) {
		*moment = (struct kt_moment){ *text == '-' ? KT_MOMENT_FROM_END :
							     KT_MOMENT_FROM_START,
					      .ns = (int64_t)ns };
		return true;
	}
	dated = take_date(&rest, &date);
	rest = dated ? rest : text;
	*moment = (struct kt_moment){ .kind = dated ? KT_MOMENT_WALL : KT_MOMENT_OF_DAY };
	/* A bare number is a duration that lacks its unit. */
	if ((!dated && !strchr(text, ':')) || !take_time(&rest, &moment->ns) ||
	    !take_zone(&rest, moment) || *rest)
		return false;
	if (dated)
		moment->ns = on_date(moment, &date);
	return true;
}

bool kt_usage_moment(const char *help, const char *option, const char *text,
		     struct kt_moment *moment)
{
	if (parse(text, moment))
		return true;
	kt_usage_error(
		help,
		"%s takes a time such as 1.5s, -200ms, 03:14:15.9 or 2026-01-31T03:14:15Z, not '%s'",
		option, text);
	return false;
}

bool kt_moment_pick_day(struct kt_moment *moment, int64_t begin_wall_ns, int64_t end_wall_ns)
{
	int64_t best_ns = 0, least_ns = INT64_MAX;

	/* A zone can be a day away from UTC. */
	for (int64_t day = begin_wall_ns / DAY_NS - 2; day <= end_wall_ns / DAY_NS + 2; day++) {
		time_t midnight = day * (DAY_NS / SECOND_NS);
		int64_t ns, apart_ns;
		struct tm date;

		ns = on_date(moment, gmtime_r(&midnight, &date));
		apart_ns = ns < begin_wall_ns ? begin_wall_ns - ns :
			   ns > end_wall_ns   ? ns - end_wall_ns :
						0;
		if (!apart_ns && !least_ns)
			return false;
		if (apart_ns < least_ns) {
			least_ns = apart_ns;
			best_ns = ns;
		}
	}
	*moment = (struct kt_moment){ KT_MOMENT_WALL, .ns = best_ns };
	return true;
}

const char *kt_format_wall(int64_t wall_ns, char buffer[KT_WALL_BYTES])
{
	time_t seconds = wall_ns / SECOND_NS;
	struct tm local;
	size_t len = strftime(buffer, KT_WALL_BYTES, "%FT%T", localtime_r(&seconds, &local));

	len += snprintf(buffer + len, KT_WALL_BYTES - len, ".%06d",
			(int)(wall_ns % SECOND_NS / 1000));
	strftime(buffer + len, KT_WALL_BYTES - len, "%z", &local);
	return buffer;
}
