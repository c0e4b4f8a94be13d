// SPDX-License-Identifier: GPL-2.0-only
#include <linux/tracepoint.h>

#include "cgroups.h"
#include "cpus.h"
#include "hooks.h"
#include "memory.h"
#include "ranks.h"
#include "recorder.h"
#include "sources.h"
#include "waits.h"

u32 kt_classes_off __read_mostly;

static int set(u32 entries, u32 exits)
{
	struct kt_sources on = { entries, exits };

	return kt_hooks_set(on)		 ?:
		       kt_probes_set(on) ?:
					   kt_gpu_probes_set(entries & KT_CLASS_FENCES);
}

int kt_sources_attach(u32 classes_off)
{
	int err;

	kt_classes_off = classes_off;
	kt_waits_reset();
	kt_ranks_reset();
	err = kt_cgroups_create() ?: set(~classes_off, ~classes_off);
	if (err)
		return err;
	kt_hooks_enable();
	/* The probes follow what changes from here on. */
	kt_cgroups_list();
	kt_ranks_list();
	kt_cpus_start();
	kt_memory_start();
	return 0;
}

/* The hooks stay set behind their key, which spares the next start their patching. */
void kt_sources_detach(void)
{
	kt_hooks_disable();
	kt_gpu_probes_set(false);
	kt_probes_set((struct kt_sources){});
	kt_wait_for_handlers();
}

/* Exits come first and go last, so that no interrupt is left open. */
int kt_sources_change(u32 classes_off)
{
	u32 before = ~kt_classes_off, after = ~classes_off;
	int err = set(before & after, before | after);

	kt_wait_for_handlers();
	err = err ?: set(after, after);
	if (err) {
		after &= before;
		set(after, after);
	}
	if (after & ~before & KT_CLASS_IDLE)
		kt_cpus_start();
	WRITE_ONCE(kt_classes_off, ~after);
	scoped_guard(irqsave)
		kt_record_slow(KT_EV_CLASSES, ~after);
	kt_cpus_announce();
	return err;
}
