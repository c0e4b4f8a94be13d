// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/classic/vocabulary.h"

#include "base/array.h"
#include "base/base40.h"

#define VECTORS 0x100

/* Events that are not one entry of the trace's tables. */
static const struct {
	uint32_t event;
	const char *name;
} pseudo_events[] = {
	{ KT_CL_RECLAIM, "-reclaim-" },
	{ KT_CL_COMPACTION, "-compaction-" },
	{ KT_CL_OFFLINE, KT_OFFLINE_NAME },
	{ KT_CL_LOST, KT_LOST_NAME },
	{ KT_CL_SWAPIN, "-swapin-" },
	{ KT_CL_OTHER_TRAP, "-trap-" },
	{ KT_CL_OTHER_IRQ, "-irq-" },
	{ KT_CL_HANDLER, "-handler-" },
	{ KT_EV_SOFTIRQ, "BH" },
	{ KT_CL_OTHER_CALL, "-kernel-" },
	{ KT_CL_EXIT_WORK, "-exit_work-" },
	{ KT_EV_SCHED, KT_SCHED_NAME },
};

uint32_t kt_vocabulary_event(enum kt_kind kind, uint32_t id)
{
	switch (kind) {
	case KT_CALL:
		return id < KT_CALL_NUMBERS ? KT_EV_CALL + id : KT_CL_OTHER_CALL;
	case KT_COMPAT_CALL:
		return id < KT_CALL_NUMBERS ? KT_EV_COMPAT_CALL + id : KT_CL_OTHER_CALL;
	case KT_TRAP:
		return id < KT_CL_RECLAIM - KT_EV_TRAP ? KT_EV_TRAP + id : KT_CL_OTHER_TRAP;
	case KT_IRQ:
		if (id >= VECTORS || KT_EV_IRQ + id == KT_CL_HANDLER)
			return KT_CL_OTHER_IRQ;
		return KT_EV_IRQ + KT_IRQ_SLOT(id);
	case KT_SWAPIN:
		return KT_CL_SWAPIN;
	case KT_RECLAIM:
		return KT_CL_RECLAIM;
	case KT_COMPACTION:
		return KT_CL_COMPACTION;
	case KT_HANDLER:
		return KT_CL_HANDLER;
	case KT_SOFTIRQ:
		return KT_EV_SOFTIRQ;
	case KT_SCHED:
		return KT_EV_SCHED;
	case KT_EXIT_WORK:
		return KT_CL_EXIT_WORK;
	default:
		return KT_CL_OTHER_CALL;
	}
}

/* Frames that share one of these events still have names of their own. */
static bool is_shared(uint32_t event)
{
	return event == KT_CL_OTHER_CALL || event == KT_CL_OTHER_TRAP || event == KT_CL_OTHER_IRQ ||
	       event == KT_CL_HANDLER || event == KT_EV_SOFTIRQ;
}

static void look_up(const struct kt_trace *trace, enum kt_kind kind, uint32_t id,
		    struct kt_clean_name *name)
{
	char buffer[KT_LABEL_BYTES];

	if (kind == KT_SOFTIRQ && id < KT_SOFTIRQ_KINDS)
		*name = kt_softirq_names[id];
	else
		kt_name_set(name, kt_trace_label(trace, kind, id, buffer));
}

void kt_vocabulary_entry(struct kt_vocabulary *vocabulary, enum kt_kind kind, uint32_t id,
			 struct kt_line *line)
{
	struct kt_clean_name *name;

	line->event = kt_vocabulary_event(kind, id);
	name = &vocabulary->names[line->event];
	if (is_shared(line->event) && kind != KT_KERNEL) {
		look_up(vocabulary->trace, kind, id, &line->name);
		return;
	}
	if (!name->len)
		look_up(vocabulary->trace, kind, id, name);
	line->name = *name;
}

void kt_vocabulary_load(struct kt_vocabulary *vocabulary)
{
	static const enum kt_kind kinds[] = {
		[KT_NAME_CALL] = KT_CALL,
		[KT_NAME_COMPAT_CALL] = KT_COMPAT_CALL,
		[KT_NAME_TRAP] = KT_TRAP,
		[KT_NAME_VECTOR] = KT_IRQ,
	};
	size_t count;
	const struct kt_name *names = kt_trace_names(vocabulary->trace, &count);
	struct kt_line line;

	for (size_t i = 0; i < ARRAY_SIZE(pseudo_events); i++)
		kt_name_set(&vocabulary->names[pseudo_events[i].event], pseudo_events[i].name);
	for (size_t i = 0; i < count; i++) {
		if (names[i].space < ARRAY_SIZE(kinds))
			kt_vocabulary_entry(vocabulary, kinds[names[i].space], names[i].number,
					    &line);
	}
}

void kt_vocabulary_mark(const char *text, size_t len, struct kt_line *line)
{
	size_t prefix_len;

	line->event = KT_CL_MARK_A;
	kt_name_set(&line->name, "mark_a=");
	prefix_len = line->name.len;
	kt_name_append(&line->name, text, len, KT_NAME_LIMIT_BYTES);
	line->arg = kt_to_base40(line->name.text + prefix_len, line->name.len - prefix_len);
}
