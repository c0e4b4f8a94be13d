// SPDX-License-Identifier: GPL-2.0-only
#include <linux/interrupt.h>
#include <linux/slab.h>

#include "arch.h"
#include "lexicon.h"
#include "names.h"

static const char *const softirqs[] = {
	[HI_SOFTIRQ] = "hi",	       [TIMER_SOFTIRQ] = "timer", [NET_TX_SOFTIRQ] = "net_tx",
	[NET_RX_SOFTIRQ] = "net_rx",   [BLOCK_SOFTIRQ] = "block", [IRQ_POLL_SOFTIRQ] = "irq_poll",
	[TASKLET_SOFTIRQ] = "tasklet", [SCHED_SOFTIRQ] = "sched", [HRTIMER_SOFTIRQ] = "hrtimer",
	[RCU_SOFTIRQ] = "rcu",
};

static struct kt_name_table table_of(enum kt_name_space space)
{
	if (space == KT_NAME_SOFTIRQ)
		return (struct kt_name_table){ softirqs, ARRAY_SIZE(softirqs) };
	return kt_arch_names[space];
}

static struct kt_name *names; /* the fixed ones, and then the lexicon's */
static size_t name_count;

int kt_names_create(void)
{
	size_t room = KT_LEXICON_NAMES;

	for (u32 space = 0; space <= KT_NAME_SOFTIRQ; space++)
		room += table_of(space).count;
	names = kvcalloc(room, sizeof(*names), GFP_KERNEL);
	if (!names)
		return -ENOMEM;
	for (u32 space = 0; space <= KT_NAME_SOFTIRQ; space++) {
		struct kt_name_table table = table_of(space);

		for (u32 number = 0; number < table.count; number++) {
			if (!table.texts[number])
				continue;
			names[name_count].space = space;
			names[name_count].number = number;
			strscpy(names[name_count].text, table.texts[number],
				sizeof(names[name_count].text));
			name_count++;
		}
	}
	return 0;
}

void kt_names_destroy(void)
{
	kvfree(names);
}

void kt_names_reset(void)
{
	kt_lexicon_reset(names + name_count);
}

const struct kt_name *kt_names(void)
{
	return names;
}

size_t kt_names_count(void)
{
	return name_count + kt_lexicon_count();
}
