// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/model/ledger.h"

struct request {
	struct kt_entry entry;
	struct kt_interval queued;
	uint32_t depth; /* a server may begin and end the id that its client has open */
};

static const char *name_of(struct kt_intervals *ledger, const char *name)
{
	void **slot = kt_ledger_label(ledger, name, KT_WORK_NAME_BYTES);

	return slot ? kt_map_key(slot) : "";
}

static struct kt_interval part_of(const struct request *request, enum kt_interval_kind kind,
				  const char *label, uint64_t time, struct kt_thread *thread)
{
	return (struct kt_interval){
		.start = time,
		.id = request->entry.key.id,
		.label = label,
		.opener = thread,
		.thread = thread,
		.kind = kind,
	};
}

static struct request *find_or_open(struct kt_intervals *ledger, const struct kt_event *event,
				    struct kt_thread *thread)
{
	const struct kt_request *told = event->payload;
	struct kt_entry_key key = { KT_INTERVAL_REQUEST, told->id, NULL };
	struct request *request = kt_ledger_entry(ledger, key, sizeof(*request));
	bool begins = event->arg == KT_REQUEST_BEGIN;
	struct kt_interval *whole;

	if (!request)
		return NULL;
	whole = &request->entry.interval;
	if (!whole->label) {
		*whole = part_of(request, KT_INTERVAL_REQUEST,
				 name_of(ledger, begins ? told->name : ""), event->time, thread);
		whole->flags = begins ? 0 : KT_INTERVAL_UNBEGUN;
		request->depth = !begins;
	}
	whole->thread = thread;
	request->depth += begins;
	return request;
}

void kt_requests_event(struct kt_intervals *ledger, const struct kt_event *event,
		       struct kt_thread *thread)
{
	struct kt_occupation *own = kt_per_thread(ledger->occupations, ledger->m, thread);
	const struct kt_request *told = event->payload;
	bool leaves = event->arg == KT_REQUEST_END || event->arg == KT_REQUEST_ENQUEUE;
	struct request *request;

	if (!own || event->arg > KT_REQUEST_DEQUEUE)
		return;
	if (!leaves || own->work.id == told->id)
		kt_ledger_end(ledger, &own->work, event->time);
	request = told->id ? find_or_open(ledger, event, thread) : NULL;
	if (!request)
		return;
	request->queued.thread = thread;
	kt_ledger_end(ledger, &request->queued, event->time);

	if (!leaves) {
		own->work = part_of(request, KT_INTERVAL_WORK, request->entry.interval.label,
				    event->time, thread);
	} else if (event->arg == KT_REQUEST_ENQUEUE) {
		request->queued = part_of(request, KT_INTERVAL_QUEUED, name_of(ledger, told->name),
					  event->time, thread);
	} else if (!--request->depth) {
		kt_ledger_end(ledger, &request->entry.interval, event->time);
		kt_ledger_drop(ledger, &request->entry);
	}
}

void kt_requests_finish(struct kt_intervals *ledger, struct kt_entry *entry)
{
	kt_ledger_cut_off(ledger, &container_of(entry, struct request, entry)->queued);
	kt_ledger_cut_off(ledger, &entry->interval);
}
