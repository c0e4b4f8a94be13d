// SPDX-License-Identifier: GPL-2.0-only
#include <linux/smp.h>
#include <linux/swap.h>
/* This one needs those before it. */
#include <linux/compaction.h>

/* Private to mm/, though its tracepoints take it. */
struct compact_control;

#include <trace/events/compaction.h>
#include <trace/events/vmscan.h>

#include "memory.h"

DEFINE_PER_CPU(unsigned long, kt_major_faults);
pid_t kt_unreported_majors[KT_UNREPORTED_SLOTS] __read_mostly;

static void take_count(void *unused)
{
	raw_cpu_write(kt_major_faults, current->maj_flt);
}

void kt_memory_start(void)
{
	on_each_cpu(take_count, NULL, true);
	memset(kt_unreported_majors, 0, sizeof(kt_unreported_majors));
}

static void on_mm_vmscan_direct_reclaim_begin(void *data, KT_RECLAIM_BEGIN_PROTO)
{
	kt_record_anywhere(KT_EV_RECLAIM_ENTER, KT_RECLAIM_DIRECT);
}

static void on_mm_vmscan_direct_reclaim_end(void *data, KT_RECLAIM_END_PROTO)
{
	kt_record_anywhere(KT_EV_RECLAIM_EXIT, 0);
}

static void on_mm_vmscan_node_reclaim_begin(void *data, int node, int order, gfp_t flags)
{
	kt_record_anywhere(KT_EV_RECLAIM_ENTER, KT_RECLAIM_NODE);
}

static void on_mm_vmscan_node_reclaim_end(void *data, KT_RECLAIM_END_PROTO)
{
	kt_record_anywhere(KT_EV_RECLAIM_EXIT, 0);
}

#ifdef CONFIG_MEMCG
static void on_mm_vmscan_memcg_reclaim_begin(void *data, KT_RECLAIM_BEGIN_PROTO)
{
	kt_record_anywhere(KT_EV_RECLAIM_ENTER, KT_RECLAIM_CGROUP);
}

static void on_mm_vmscan_memcg_reclaim_end(void *data, KT_RECLAIM_END_PROTO)
{
	kt_record_anywhere(KT_EV_RECLAIM_EXIT, 0);
}
#endif

#ifdef CONFIG_COMPACTION
static void on_mm_compaction_begin(void *data, struct compact_control *control,
				   unsigned long first_page, unsigned long end_page, bool sync)
{
	kt_record_anywhere(KT_EV_COMPACTION_ENTER, 0);
}

static void on_mm_compaction_end(void *data, struct compact_control *control,
				 unsigned long first_page, unsigned long end_page, bool sync,
				 int status)
{
	kt_record_anywhere(KT_EV_COMPACTION_EXIT, 0);
}
#endif

struct class_probe kt_memory_probes[] = {
	{ PROBE(mm_vmscan_direct_reclaim_begin), KT_CLASS_FAULTS },
	{ PROBE(mm_vmscan_direct_reclaim_end), KT_CLASS_FAULTS, .is_exit = true },
	{ PROBE(mm_vmscan_node_reclaim_begin), KT_CLASS_FAULTS },
	{ PROBE(mm_vmscan_node_reclaim_end), KT_CLASS_FAULTS, .is_exit = true },
#ifdef CONFIG_MEMCG
	{ PROBE(mm_vmscan_memcg_reclaim_begin), KT_CLASS_FAULTS },
	{ PROBE(mm_vmscan_memcg_reclaim_end), KT_CLASS_FAULTS, .is_exit = true },
#endif
#ifdef CONFIG_COMPACTION
	{ PROBE(mm_compaction_begin), KT_CLASS_FAULTS },
	{ PROBE(mm_compaction_end), KT_CLASS_FAULTS, .is_exit = true },
#endif
	{},
};
