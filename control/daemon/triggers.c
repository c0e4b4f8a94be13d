// SPDX-License-Identifier: BSD-3-Clause
#include "control/daemon/triggers.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/message.h"
#include "control/daemon/cgroup.h"
#include "control/daemon/snapshots.h"
#include "control/lib/diagnosis.h"
#include "format/unseen.h"

#define LOOKUP_NS (250 * KT_MS)
#define NO_SUCH_CGROUP UINT64_MAX

static bool is_rule(const struct kt_trigger_config *config)
{
	return config->kind < KT_RULE_KINDS;
}

static uint64_t look_up(const struct kt_trigger_config *config)
{
	return config->cgroup[0] ? kt_cgroup_id(config->cgroup) ?: NO_SUCH_CGROUP : 0;
}

/* Rules are in the order of their triggers. */
static bool arm(struct kutrace_session *session, const struct kt_config *config,
		const uint64_t *cgroups)
{
	struct kt_rule rules[KT_MAX_RULES];
	size_t count = 0;

	for (size_t i = 0; i < config->trigger_count; i++) {
		const struct kt_trigger_config *trigger = &config->triggers[i];

		if (!is_rule(trigger))
			continue;
		rules[count] = (struct kt_rule){ .kind = trigger->kind,
						 .threshold_ns = trigger->threshold_ns,
						 .cgroup = cgroups[i] };
		memcpy(rules[count++].label, trigger->label, sizeof(trigger->label));
	}
	if (!kt_session_arm(session, rules, count))
		return true;
	kt_say("%s", kutrace_error());
	return false;
}

/* The earliest hit is the likeliest cause of the others, so it names the snapshot. */
static void take_alerts(struct kt_daemon *daemon)
{
	struct kt_trigger *owners[KT_MAX_RULES];
	struct kt_alert alerts[KT_MAX_RULES];
	size_t count = 0;

	kt_for_each_trigger(trigger, daemon)
		if (is_rule(trigger->config))
			owners[count++] = trigger;
	if (!count || kt_session_take_alerts(daemon->session, alerts, count))
		return;
	for (;;) {
		struct kt_alert *first = NULL;

		for (size_t i = 0; i < count; i++)
			if (alerts[i].hits && (!first || alerts[i].end_ns < first->end_ns))
				first = &alerts[i];
		if (!first)
			return;
		kt_snapshots_take_hit(daemon, owners[first - alerts], first);
		first->hits = 0;
	}
}

static void close_pressure(struct kt_trigger *trigger)
{
	if (trigger->pressure_fd >= 0)
		close(trigger->pressure_fd);
	trigger->pressure_fd = -1;
}

static const char *pressure_remedy(int err)
{
	if (err == ENOENT || err == EOPNOTSUPP)
		return "boot a kernel that has CONFIG_PSI, with psi=1";
	if (err == EINVAL)
		return "make its window a multiple of 2s, or give the daemon CAP_SYS_RESOURCE";
	return "let the daemon write to that file";
}

static void open_pressure(struct kt_daemon *daemon, struct kt_trigger *trigger)
{
	const struct kt_trigger_config *config = trigger->config;
	char path[PATH_MAX], file[32], request[64];
	int len, err = 0;

	snprintf(file, sizeof(file), "%s.pressure", config->resource);
	if (config->cgroup[0])
		kt_cgroup_file(config->cgroup, file, path);
	else
		snprintf(path, sizeof(path), "/proc/pressure/%s", config->resource);
	len = snprintf(request, sizeof(request), "%s %" PRIu64 " %" PRIu64, config->stalled,
		       (uint64_t)(config->threshold_ns / KT_US),
		       (uint64_t)(config->window_ns / KT_US));
	trigger->pressure_fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	if (trigger->pressure_fd < 0 || write(trigger->pressure_fd, request, len + 1) < 0) {
		err = errno;
		close_pressure(trigger);
	}
	if (err && err != trigger->error) {
		kt_say("trigger '%s' cannot use %s: %s; %s", config->name, path, strerror(err),
		       pressure_remedy(err));
		daemon->failures[KT_FAILED_TRIGGER]++;
	}
	trigger->error = err;
}

static void settle(struct kt_daemon *daemon, struct kt_trigger *trigger, uint64_t cgroup)
{
	const struct kt_trigger_config *config = trigger->config;
	bool is_missing = cgroup == NO_SUCH_CGROUP, is_new = cgroup != trigger->cgroup;

	if (is_new) {
		close_pressure(trigger);
		trigger->cgroup = cgroup;
		trigger->error = is_missing ? ENOENT : 0;
	}
	if (config->kind == KT_TRIGGER_PRESSURE && !is_missing && trigger->pressure_fd < 0)
		open_pressure(daemon, trigger);
	if (is_new)
		kt_say("trigger '%s' %s the cgroup %s", config->name,
		       is_missing ? "waits for" : "watches", config->cgroup);
}

static struct kt_trigger_record record_of(struct kt_daemon *daemon, const char *name)
{
	kt_for_each_trigger(trigger, daemon)
		if (!strcmp(trigger->config->name, name))
			return trigger->record;
	return (struct kt_trigger_record){ 0 };
}

/* It is no error, so that one file can serve machines of both kinds. */
static void warn_if_blind(struct kt_daemon *daemon, const struct kt_trigger_config *config)
{
	if (config->kind != KT_RULE_THROTTLE || !kt_module_uses_tracepoints())
		return;
	kt_say("trigger '%s' will never fire: on a kernel without the kutrace patch, %s %s; use 'kind = run-queue', or boot the patched kernel",
	       config->name, kt_unseen[KT_UNSEEN_THROTTLING].what,
	       kt_unseen[KT_UNSEEN_THROTTLING].effect);
	daemon->failures[KT_FAILED_TRIGGER]++;
}

bool kt_triggers_configure(struct kt_daemon *daemon, const struct kt_config *config)
{
	struct kt_trigger_record records[KT_MAX_TRIGGERS];
	uint64_t cgroups[KT_MAX_TRIGGERS] = { 0 };
	size_t count = config->trigger_count;

	for (size_t i = 0; i < count; i++)
		cgroups[i] = look_up(&config->triggers[i]);
	take_alerts(daemon);
	if (!arm(daemon->session, config, cgroups))
		return false;
	for (size_t i = 0; i < count; i++)
		records[i] = record_of(daemon, config->triggers[i].name);
	kt_for_each_trigger(trigger, daemon)
		close_pressure(trigger);
	daemon->config = *config;
	for (size_t i = 0; i < count; i++) {
		daemon->triggers[i] = (struct kt_trigger){ &daemon->config.triggers[i], records[i],
							   .pressure_fd = -1 };
		settle(daemon, &daemon->triggers[i], cgroups[i]);
		warn_if_blind(daemon, daemon->triggers[i].config);
	}
	return true;
}

void kt_triggers_poll(struct kt_daemon *daemon)
{
	size_t count = daemon->config.trigger_count;
	bool is_due = daemon->now_ns >= daemon->lookup_ns, has_changed = false;
	uint64_t cgroups[KT_MAX_TRIGGERS] = { 0 };

	for (size_t i = 0; is_due && i < count; i++) {
		cgroups[i] = look_up(daemon->triggers[i].config);
		has_changed |= cgroups[i] != daemon->triggers[i].cgroup;
	}
	/* Arming drops the alerts that wait, so they are taken just before. */
	take_alerts(daemon);
	if (!is_due)
		return;
	daemon->lookup_ns = daemon->now_ns + LOOKUP_NS;
	if (has_changed && !arm(daemon->session, &daemon->config, cgroups)) {
		daemon->failures[KT_FAILED_TRIGGER]++;
		return;
	}
	for (size_t i = 0; i < count; i++)
		settle(daemon, &daemon->triggers[i], cgroups[i]);
}

void kt_triggers_take_pressure(struct kt_daemon *daemon, struct kt_trigger *trigger, int events)
{
	uint64_t window_ns = trigger->config->window_ns;
	struct kt_alert alert = { 1, daemon->now_ns, .duration_ns = window_ns };

	/* Its cgroup is gone. */
	if (events & POLLERR)
		close_pressure(trigger);
	else if (events & POLLPRI)
		kt_snapshots_take_hit(daemon, trigger, &alert);
}

void kt_triggers_take_signal(struct kt_daemon *daemon, uint32_t sender)
{
	struct kt_alert alert = { 1, daemon->now_ns, .task = { .tid = sender, .pid = sender } };
	bool is_wanted = false;

	kt_for_each_trigger(trigger, daemon) {
		if (trigger->config->kind != KT_TRIGGER_SIGNAL)
			continue;
		kt_snapshots_take_hit(daemon, trigger, &alert);
		is_wanted = true;
	}
	if (!is_wanted)
		kt_say("SIGUSR1 does nothing; for a snapshot, add a trigger with 'kind = signal'");
}
