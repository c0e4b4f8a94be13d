// SPDX-License-Identifier: BSD-3-Clause
#include "control/daemon/snapshots.h"

#include <string.h>

#include "base/message.h"
#include "base/text.h"
#include "control/daemon/log.h"
#include "control/daemon/reason.h"
#include "control/daemon/saver.h"

static bool is_in_cooldown(const struct kt_daemon *daemon, const struct kt_trigger *trigger)
{
	return trigger->record.fired_ns &&
	       daemon->now_ns - trigger->record.fired_ns < trigger->config->cooldown_ns;
}

static void begin_cooldown(const struct kt_daemon *daemon, struct kt_trigger *trigger)
{
	trigger->record.fired_ns = daemon->now_ns;
	trigger->record.said_cooldown = false;
}

static bool has_worked_since(const struct kt_daemon *daemon, uint64_t ns)
{
	for (int i = 0; i < KT_SAVERS; i++)
		if (daemon->savers[i].child.pid)
			return true;
	return ns <= daemon->worked_ns;
}

/* Saving takes CPU time, memory and I/O, and itself waits for them. It throttles nobody else. */
static bool can_come_of_saving(const struct kt_trigger_config *config, const struct kt_task *task)
{
	if (config->kind == KT_RULE_OOM_KILL)
		return !strncmp(task->name, "kutrace", sizeof(task->name));
	if (config->kind == KT_RULE_THROTTLE)
		return !config->cgroup[0];
	return config->kind == KT_RULE_RUN_QUEUE || config->kind == KT_TRIGGER_PRESSURE;
}

static void begin_pending(struct kt_daemon *daemon, struct kt_trigger *trigger,
			  const struct kt_trigger_chunk *chunk)
{
	daemon->pending = (struct kt_pending){
		.chunk = *chunk,
		.ring = daemon->ring.id,
		.opened_blocks = daemon->ring.earlier_opened_blocks,
		.begin_ns = chunk->begin_ns,
		.due_ns = chunk->end_ns + daemon->config.snapshots.after_ns,
	};
	memcpy(daemon->pending.name, trigger->config->name, sizeof(daemon->pending.name));
	begin_cooldown(daemon, trigger);
	kt_log("%s", chunk->text);
}

/* A lasting condition would otherwise get one snapshot for each trigger that sees it. */
static void join_pending(struct kt_daemon *daemon, struct kt_trigger *trigger,
			 const struct kt_trigger_chunk *chunk)
{
	if (is_in_cooldown(daemon, trigger))
		return;
	begin_cooldown(daemon, trigger);
	kt_log("%s It joins the snapshot of '%s'.", chunk->text, daemon->pending.name);
	if (chunk->begin_ns < daemon->pending.begin_ns)
		daemon->pending.begin_ns = chunk->begin_ns;
}

void kt_snapshots_take_hit(struct kt_daemon *daemon, struct kt_trigger *trigger,
			   const struct kt_alert *alert)
{
	const struct kt_trigger_config *config = trigger->config;
	struct kt_trigger_chunk chunk = kt_reason(config, alert);
	struct kt_trigger_record *record = &trigger->record;

	record->hits += alert->hits;
	if (!daemon->ring.id || (daemon->is_ending && !daemon->pending.name[0])) {
		record->suppressed[KT_NO_TRACE] += alert->hits;
		if (config->kind == KT_TRIGGER_SIGNAL)
			kt_say("SIGUSR1 came while there is no ring to save");
	} else if (daemon->pending.name[0]) {
		record->suppressed[KT_JOINED] += alert->hits;
		join_pending(daemon, trigger, &chunk);
	} else if (is_in_cooldown(daemon, trigger)) {
		record->suppressed[KT_IN_COOLDOWN] += alert->hits;
		if (!record->said_cooldown)
			kt_say("trigger '%s' was hit within its cooldown of %s, so nothing is saved",
			       config->name, KT_DURATION(config->cooldown_ns));
		record->said_cooldown = true;
	} else if (can_come_of_saving(config, &alert->task) &&
		   has_worked_since(daemon, chunk.begin_ns)) {
		record->suppressed[KT_OWN_WORK] += alert->hits;
	} else {
		record->suppressed[KT_JOINED] += alert->hits - 1;
		begin_pending(daemon, trigger, &chunk);
	}
}

/* Blocks tell of a sudden burst sooner than the length of the history does. */
static bool is_in_danger(const struct kt_daemon *daemon)
{
	const struct kt_status *status = &daemon->ring.seen;
	const struct kt_pending *pending = &daemon->pending;
	uint64_t history_ns = kt_status_history_ns(status);

	if (status->used_blocks <= status->blocks / 4 * 3)
		return false;
	return status->opened_blocks - pending->opened_blocks >= status->blocks / 2 ||
	       daemon->now_ns >= pending->chunk.begin_ns + history_ns / 4 * 3;
}

static bool is_overwritten(const struct kt_daemon *daemon)
{
	const struct kt_status *status = &daemon->ring.seen;

	return (status->flags & KT_SESSION_WRAPPED) &&
	       daemon->pending.chunk.end_ns + kt_status_history_ns(status) <
		       status->stop.monotonic_ns;
}

static void give_up(struct kt_daemon *daemon, const char *why)
{
	kt_say("the snapshot of trigger '%s' is lost: %s", daemon->pending.name, why);
	daemon->failures[KT_FAILED_SNAPSHOT]++;
	daemon->pending.name[0] = '\0';
}

static void save_if_due(struct kt_daemon *daemon, struct kt_saver *saver)
{
	struct kt_pending *pending = &daemon->pending;

	if (pending->ring != daemon->ring.id) {
		give_up(daemon, "the ring was stopped first");
	} else if (!saver) {
		if (is_overwritten(daemon) || daemon->now_ns > pending->due_ns + KT_STUCK_NS)
			give_up(daemon, "earlier ones are still being saved; check the disk");
	} else if (daemon->now_ns >= pending->due_ns || daemon->is_ending || is_in_danger(daemon)) {
		memcpy(saver->name, pending->name, sizeof(saver->name));
		if (!kt_child_start(daemon, &saver->child, "saving a snapshot", kt_save_pending, 0))
			give_up(daemon, "nobody can save it");
		pending->name[0] = '\0';
	}
}

static void count_outcome(struct kt_daemon *daemon, const char *name, int outcome)
{
	if (outcome != KT_SAVED && outcome != KT_SAVED_WITHOUT_PAGE) {
		daemon->failures[KT_FAILED_SNAPSHOT]++;
		return;
	}
	daemon->failures[KT_FAILED_PAGE] += outcome == KT_SAVED_WITHOUT_PAGE;
	kt_for_each_trigger(trigger, daemon)
		trigger->record.snapshots += !strcmp(trigger->config->name, name);
}

bool kt_snapshots_poll(struct kt_daemon *daemon)
{
	struct kt_saver *idle = NULL;
	bool is_busy = daemon->pending.name[0];
	int outcome;

	for (struct kt_saver *saver = daemon->savers; saver < daemon->savers + KT_SAVERS; saver++) {
		if (kt_child_reap(daemon, &saver->child, &outcome)) {
			count_outcome(daemon, saver->name, outcome);
			daemon->worked_ns = kt_read_clock(CLOCK_MONOTONIC);
			daemon->report_ns = 0;
		}
		if (saver->child.pid)
			is_busy = true;
		else
			idle = saver;
	}
	if (daemon->pending.name[0])
		save_if_due(daemon, idle);
	return is_busy;
}
