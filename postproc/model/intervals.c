// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/model/ledger.h"

struct kt_intervals *kt_intervals_new(struct kt_trace *trace, struct kt_interval_sink *sink)
{
	struct kt_intervals *ledger = calloc(1, sizeof(*ledger));

	if (!ledger)
		return NULL;
	ledger->m = kt_trace_machine(trace);
	ledger->info = kt_trace_info(trace);
	ledger->sink = sink;
	TAILQ_INIT(&ledger->entries);
	return ledger;
}

void kt_intervals_free(struct kt_intervals *ledger)
{
	if (!ledger)
		return;
	kt_map_clear(&ledger->by_key, free);
	kt_map_clear(&ledger->labels, free);
	free(ledger->occupations.items);
	free(ledger);
}

void **kt_ledger_label(struct kt_intervals *ledger, const char *text, size_t most_bytes)
{
	void **slot = kt_map_slot(&ledger->labels, text, strnlen(text, most_bytes));

	ledger->m->out_of_memory |= !slot;
	return slot;
}

void *kt_ledger_entry(struct kt_intervals *ledger, struct kt_entry_key key, size_t bytes)
{
	void **slot = kt_map_slot(&ledger->by_key, &key, sizeof(key));
	struct kt_entry *entry;

	if (slot && *slot)
		return *slot;
	entry = slot ? calloc(1, bytes) : NULL;
	if (!entry) {
		ledger->m->out_of_memory = true;
		return NULL;
	}
	entry->key = key;
	TAILQ_INSERT_TAIL(&ledger->entries, entry, link);
	*slot = entry;
	return entry;
}

void *kt_ledger_find(const struct kt_intervals *ledger, struct kt_entry_key key)
{
	return kt_map_get(&ledger->by_key, &key, sizeof(key));
}

void kt_ledger_drop(struct kt_intervals *ledger, struct kt_entry *entry)
{
	TAILQ_REMOVE(&ledger->entries, entry, link);
	kt_map_remove(&ledger->by_key, &entry->key, sizeof(entry->key));
	free(entry);
}

void kt_ledger_end(struct kt_intervals *ledger, struct kt_interval *interval, uint64_t time)
{
	if (!interval->label)
		return;
	interval->end = kt_later(time, interval->start);
	ledger->sink->interval(ledger->sink, interval);
	interval->label = NULL;
}

void kt_ledger_cut_off(struct kt_intervals *ledger, struct kt_interval *interval)
{
	interval->flags |= KT_INTERVAL_UNFINISHED;
	kt_ledger_end(ledger, interval, ledger->info->end_ns);
}

void kt_intervals_event(struct kt_intervals *ledger, const struct kt_event *event,
			struct kt_thread *thread)
{
	if ((event->type != KT_MARK && event->type != KT_POINT) || !thread || !thread->task.tid)
		return;
	if (event->type == KT_MARK)
		kt_marks_event(ledger, event, thread);
	else if (event->id == KT_EV_REQUEST)
		kt_requests_event(ledger, event, thread);
	else if (event->id == KT_EV_LOCK)
		kt_locks_event(ledger, event, thread);
}

/* What one thread does ends with that thread. */
static void finish_own(struct kt_intervals *ledger, struct kt_interval *interval)
{
	if (interval->label && interval->thread->dead)
		kt_ledger_end(ledger, interval, interval->thread->since);
	kt_ledger_cut_off(ledger, interval);
}

void kt_intervals_finish(struct kt_intervals *ledger)
{
	for (size_t i = 0; i < ledger->occupations.room; i++) {
		finish_own(ledger, &ledger->occupations.items[i].work);
		finish_own(ledger, &ledger->occupations.items[i].lock_wait);
	}
	for (struct kt_entry *entry = TAILQ_FIRST(&ledger->entries); entry;
	     entry = TAILQ_NEXT(entry, link)) {
		if (entry->key.kind == KT_INTERVAL_MARKED)
			kt_marks_finish(ledger, entry);
		else if (entry->key.kind == KT_INTERVAL_REQUEST)
			kt_requests_finish(ledger, entry);
		else
			finish_own(ledger, &entry->interval);
	}
}
