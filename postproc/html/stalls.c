// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/html/stalls.h"

#include <inttypes.h>

#define ON_CPU_NS 50000
#define WAIT_NS 1000000
#define FEW 12
#define RARE_ONE_IN 1000

/* Anything shorter is ordinary, however rare. Other categories have no stalls. */
static const uint64_t least_ns[KT_CATEGORIES] = {
	[KT_CATEGORY_FAULT] = ON_CPU_NS,   [KT_CATEGORY_MEMORY_STALL] = ON_CPU_NS,
	[KT_CATEGORY_SCHED] = ON_CPU_NS,   [KT_CATEGORY_SOFTIRQ] = ON_CPU_NS,
	[KT_CATEGORY_IRQ] = ON_CPU_NS,	   [KT_CATEGORY_STEAL] = ON_CPU_NS,
	[KT_CATEGORY_RUNNABLE] = WAIT_NS,  [KT_CATEGORY_THROTTLED] = WAIT_NS,
	[KT_CATEGORY_DISK_WAIT] = WAIT_NS,
};

void kt_stalls_init(struct kt_stalls *stalls)
{
	for (int i = 0; i < KT_CATEGORIES; i++) {
		stalls->bar_ns[i] = least_ns[i] ? least_ns[i] / 2 : UINT64_MAX;
		stalls->spans[i] = 0;
		stalls->longest[i].count = 0;
	}
}

void kt_stalls_keep(struct kt_stalls *stalls, enum kt_category category, struct kt_stall stall)
{
	struct kt_longest *longest = &stalls->longest[category];
	size_t at = longest->count < KT_MOST_STALLS ? longest->count++ : KT_MOST_STALLS - 1;

	for (; at && longest->items[at - 1].ns < stall.ns; at--)
		longest->items[at] = longest->items[at - 1];
	longest->items[at] = stall;
	if (longest->count == KT_MOST_STALLS)
		stalls->bar_ns[category] = longest->items[KT_MOST_STALLS - 1].ns;
}

static void put_stall(FILE *out, const struct kt_stall *stall)
{
	fprintf(out, "{\"startNs\":%" PRIu64 ",\"endNs\":%" PRIu64 ",\"label\":%u", stall->start_ns,
		stall->start_ns + stall->ns, stall->label);
	if (stall->cpu != KT_NO_CPU)
		fprintf(out, ",\"cpu\":%d", stall->cpu);
	if (stall->who)
		fprintf(out, ",\"thread\":%u", stall->who - 1);
	fputc('}', out);
}

/* A span is rare if few of its category, or one in a thousand, are even half as long. */
static uint64_t longest_ordinary_ns(const struct kt_stalls *stalls, enum kt_category category)
{
	const struct kt_longest *longest = &stalls->longest[category];
	uint64_t rank = kt_later(FEW, stalls->spans[category] / RARE_ONE_IN);

	return 2 * (rank < longest->count ? longest->items[rank].ns : stalls->bar_ns[category]);
}

void kt_stalls_put(FILE *out, const struct kt_stalls *stalls)
{
	const char *comma = "";

	fputc('[', out);
	for (int category = 0; category < KT_CATEGORIES; category++) {
		const struct kt_longest *longest = &stalls->longest[category];

		for (size_t i = 0; i < longest->count; i++) {
			if (longest->items[i].ns <= longest_ordinary_ns(stalls, category))
				break;
			fputs(comma, out);
			put_stall(out, &longest->items[i]);
			comma = ",\n";
		}
	}
	fputc(']', out);
}
