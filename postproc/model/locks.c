// SPDX-License-Identifier: BSD-3-Clause
/* Programs tell only of contended locks, so a hold is often first heard of from a waiter. */
#include <inttypes.h>
#include <stdio.h>

#include "postproc/model/ledger.h"

static const char *name_of(struct kt_intervals *ledger, const struct kt_lock *lock)
{
	char unnamed[KT_WORK_NAME_BYTES];
	void **slot;

	if (!lock->name[0])
		snprintf(unnamed, sizeof(unnamed), "lock 0x%" PRIx64, (uint64_t)lock->address);
	slot = kt_ledger_label(ledger, lock->name[0] ? lock->name : unnamed, KT_WORK_NAME_BYTES);
	return slot ? kt_map_key(slot) : "";
}

static struct kt_interval open_at(struct kt_intervals *ledger, const struct kt_event *event,
				  enum kt_interval_kind kind, struct kt_thread *thread)
{
	const struct kt_lock *lock = event->payload;

	return (struct kt_interval){
		.start = event->time,
		.id = lock->address,
		.label = name_of(ledger, lock),
		.opener = thread,
		.thread = thread,
		.kind = kind,
	};
}

static struct kt_entry_key hold_of(const struct kt_lock *lock, const struct kt_thread *thread)
{
	return (struct kt_entry_key){ KT_INTERVAL_LOCK_HELD, lock->address, thread };
}

/* The hold that a waiter tells of is kept shut, and counts only if its release is seen. */
static void hear_of_hold(struct kt_intervals *ledger, const struct kt_event *event,
			 const struct kt_thread *holder)
{
	struct kt_entry *hold =
		kt_ledger_entry(ledger, hold_of(event->payload, holder), sizeof(*hold));

	if (hold && !hold->interval.label && !hold->interval.start)
		hold->interval.start = event->time;
}

static void acquire(struct kt_intervals *ledger, const struct kt_event *event,
		    struct kt_thread *thread)
{
	struct kt_entry *hold =
		kt_ledger_entry(ledger, hold_of(event->payload, thread), sizeof(*hold));

	if (hold)
		hold->interval = open_at(ledger, event, KT_INTERVAL_LOCK_HELD, thread);
}

static void release(struct kt_intervals *ledger, const struct kt_event *event,
		    struct kt_thread *thread)
{
	struct kt_entry *hold = kt_ledger_find(ledger, hold_of(event->payload, thread));

	if (!hold)
		return;
	if (!hold->interval.label) {
		uint64_t since = hold->interval.start;

		hold->interval = open_at(ledger, event, KT_INTERVAL_LOCK_HELD, thread);
		hold->interval.start = since;
		hold->interval.flags = KT_INTERVAL_UNBEGUN;
	}
	kt_ledger_end(ledger, &hold->interval, event->time);
	kt_ledger_drop(ledger, hold);
}

void kt_locks_event(struct kt_intervals *ledger, const struct kt_event *event,
		    struct kt_thread *thread)
{
	struct kt_occupation *own = kt_per_thread(ledger->occupations, ledger->m, thread);
	const struct kt_lock *lock = event->payload;

	if (!own)
		return;
	if (event->arg == KT_LOCK_RELEASE) {
		release(ledger, event, thread);
		return;
	}
	kt_ledger_end(ledger, &own->lock_wait, event->time);
	if (event->arg == KT_LOCK_ACQUIRE) {
		acquire(ledger, event, thread);
	} else if (event->arg == KT_LOCK_WAIT) {
		own->lock_wait = open_at(ledger, event, KT_INTERVAL_LOCK_WAIT, thread);
		own->lock_wait.holder = kt_machine_find(ledger->m, lock->holder);
		if (own->lock_wait.holder)
			hear_of_hold(ledger, event, own->lock_wait.holder);
	}
}
