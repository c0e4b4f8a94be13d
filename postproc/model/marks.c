// SPDX-License-Identifier: BSD-3-Clause
/*
 * An end closes its own thread's interval, and otherwise the latest. But the window may open in
 * the middle of an interval, whose end must not close another thread's. So a handover counts only
 * once it is clear that the opener will not end the interval itself.
 */
#include "postproc/model/ledger.h"

/* One thread's use of one label. */
struct marker {
	struct kt_entry entry;
	const struct label *label;
	struct marker *successor; /* who offers to end the open interval */
	uint64_t offered_end;
	uint64_t stray_end; /* its first mark, if that is an end with no beginning; or 0 */
};

struct label {
	const char *text;
	struct marker *latest; /* to begin */
	bool has_ends;
};

static struct label *label_of(struct kt_intervals *ledger, const char *text, size_t len)
{
	void **slot = kt_ledger_label(ledger, text, len);

	if (slot && !*slot) {
		struct label *label = calloc(1, sizeof(*label));

		if (label)
			label->text = kt_map_key(slot);
		ledger->m->out_of_memory |= !label;
		*slot = label;
	}
	return slot ? *slot : NULL;
}

static void hand_over(struct kt_intervals *ledger, struct marker *opener)
{
	struct marker *successor = opener->successor;

	if (!successor)
		return;
	if (successor->stray_end == opener->offered_end)
		successor->stray_end = 0;
	opener->successor = NULL;
	opener->entry.interval.thread = (struct kt_thread *)successor->entry.key.thread;
	kt_ledger_end(ledger, &opener->entry.interval, opener->offered_end);
}

static void begin(struct kt_intervals *ledger, struct label *label, struct marker *marker,
		  uint64_t time, struct kt_thread *thread)
{
	struct kt_interval *interval = &marker->entry.interval;
	struct marker *previous;

	hand_over(ledger, marker);
	/* In a shell script, each mark comes from another process. */
	previous = interval->opener || !label->latest || !label->latest->entry.key.thread->dead ?
			   marker :
			   label->latest;
	if (previous->entry.interval.label && !previous->successor && ledger->sink->repeat) {
		struct kt_interval step = previous->entry.interval;

		step.end = kt_later(time, step.start);
		step.thread = thread;
		ledger->sink->repeat(ledger->sink, &step);
	}
	*interval = (struct kt_interval){
		.start = time,
		.label = label->text,
		.opener = thread,
		.thread = thread,
		.kind = KT_INTERVAL_MARKED,
	};
	label->latest = marker;
}

static void end(struct kt_intervals *ledger, struct label *label, struct marker *marker,
		uint64_t time)
{
	struct marker *latest = label->latest;

	label->has_ends = true;
	if (marker->entry.interval.label) {
		marker->successor = NULL;
		kt_ledger_end(ledger, &marker->entry.interval, time);
		return;
	}
	if (!marker->label)
		marker->stray_end = time;
	if (latest && latest->entry.interval.label && !latest->successor) {
		latest->successor = marker;
		latest->offered_end = time;
	}
}

void kt_marks_event(struct kt_intervals *ledger, const struct kt_event *event,
		    struct kt_thread *thread)
{
	const char *text = event->payload;
	bool ends = event->arg && text[0] == '/';
	struct label *label = label_of(ledger, text + ends, event->arg - ends);
	struct kt_entry_key key = { KT_INTERVAL_MARKED, (uintptr_t)label, thread };
	struct marker *marker = label ? kt_ledger_entry(ledger, key, sizeof(*marker)) : NULL;

	if (!marker)
		return;
	if (ends)
		end(ledger, label, marker, event->time);
	else
		begin(ledger, label, marker, event->time, thread);
	marker->label = label;
}

static void tell_of_lone(struct kt_intervals *ledger, const struct marker *marker,
			 struct kt_interval lone)
{
	lone.end = marker->stray_end;
	if (marker->entry.interval.label) {
		lone = marker->entry.interval;
		lone.end = lone.thread->dead ? lone.thread->since : ledger->info->end_ns;
		lone.flags = KT_INTERVAL_UNFINISHED;
	}
	if (lone.start < lone.end)
		ledger->sink->lone(ledger->sink, &lone);
}

/* Entries come in order of their first mark, so a stray end's handover has been settled. */
void kt_marks_finish(struct kt_intervals *ledger, struct kt_entry *entry)
{
	struct marker *marker = container_of(entry, struct marker, entry);
	struct kt_interval unbegun = {
		.start = ledger->info->begin_ns,
		.label = marker->label->text,
		.thread = (struct kt_thread *)entry->key.thread,
		.kind = KT_INTERVAL_MARKED,
		.flags = KT_INTERVAL_UNBEGUN,
	};

	hand_over(ledger, marker);
	/* Most marks are mere points, and some just happen to start with a slash. */
	if (!marker->label->has_ends || !marker->label->latest) {
		if (ledger->sink->lone)
			tell_of_lone(ledger, marker, unbegun);
		return;
	}
	if (marker->stray_end)
		kt_ledger_end(ledger, &unbegun, marker->stray_end);
	kt_ledger_cut_off(ledger, &entry->interval);
}
