// SPDX-License-Identifier: BSD-3-Clause
/* Usage: armed COMMAND...  Runs it with a rule of every kind armed, and fails if one fires. */
#include <err.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "control/lib/session.h"

int main(int argc, char **argv)
{
	struct kutrace_session *session = kutrace_session_open();
	struct kt_alert alerts[KT_RULE_KINDS];
	struct kt_rule rules[KT_RULE_KINDS];
	int status;
	pid_t child;

	if (argc < 2)
		errx(2, "usage: armed COMMAND...");
	for (uint32_t kind = 0; kind < KT_RULE_KINDS; kind++)
		rules[kind] = (struct kt_rule){ kind, .threshold_ns = KT_SECOND };
	if (!session || kt_session_arm(session, rules, KT_RULE_KINDS))
		errx(1, "%s", kutrace_error());
	if (posix_spawnp(&child, argv[1], NULL, NULL, argv + 1, environ) || wait(&status) < 0)
		errx(1, "cannot run %s", argv[1]);
	if (kt_session_take_alerts(session, alerts, KT_RULE_KINDS))
		errx(1, "%s", kutrace_error());
	for (uint32_t kind = 0; kind < KT_RULE_KINDS; kind++)
		if (alerts[kind].hits)
			errx(1, "the rule of kind %u fired, so this measured the wrong thing",
			     kind);
	return !!status;
}
