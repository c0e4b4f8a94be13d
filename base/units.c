// SPDX-License-Identifier: BSD-3-Clause
#include "base/units.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

#define MOST 0x1p62

struct unit {
	const char *name;
	uint64_t scale;
};

static bool parse(const char *text, const struct unit *unit, uint64_t *value)
{
	size_t digits = strspn(text, "0123456789.");
	char *rest;
	double number = strtod(text, &rest);

	if (!digits || rest != text + digits)
		return false;
	rest += strspn(rest, " ");
	while (unit->name && strcasecmp(rest, unit->name) != 0)
		unit++;
	if (!unit->name && (*rest || number > 0))
		return false;
	number = number * (double)unit->scale + 0.5;
	if (number < MOST)
		*value = (uint64_t)number;
	return number < MOST;
}

/* clang-format off */
#define BINARY(letter, shift) \
	{ letter, 1ULL << (shift) }, { letter "B", 1ULL << (shift) }, { letter "iB", 1ULL << (shift) }
/* clang-format on */

bool kt_parse_size(const char *text, uint64_t *bytes)
{
	static const struct unit units[] = {
		{ "", 1 },	 { "B", 1 },	  BINARY("K", 10), BINARY("M", 20),
		BINARY("G", 30), BINARY("T", 40), { 0 },
	};

	return parse(text, units, bytes);
}

bool kt_parse_duration(const char *text, uint64_t *ns)
{
	static const struct unit units[] = {
		{ "ns", 1 },
		{ "us", KT_US },
		{ "ms", KT_MS },
		{ "s", KT_SECOND },
		{ "m", 60 * KT_SECOND },
		{ "min", 60 * KT_SECOND },
		{ "h", 3600 * KT_SECOND },
		{ "d", 86400 * KT_SECOND },
		{ 0 },
	};

	return parse(text, units, ns);
}
