// SPDX-License-Identifier: BSD-3-Clause
#include <limits.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "control/cli/checkup.h"
#include "format/unseen.h"

/* A function symbol, so that every x86 kernel with kallsyms lists it, to every user. */
#define PATCH_SYMBOL "__SCT__kutrace_syscall_enter"

static enum kt_answer has_patch(const char *release)
{
	char config[PATH_MAX];
	enum kt_answer answer;

	if (kt_module_is_loaded())
		return kt_module_uses_tracepoints() ? KT_NO : KT_YES;
	snprintf(config, sizeof(config), "/boot/config-%s", release);
	answer = kt_file_holds(config, "CONFIG_KUTRACE=y");
#ifdef __x86_64__
	if (answer == KT_CANNOT_TELL)
		answer = kt_file_holds("/proc/kallsyms", PATCH_SYMBOL);
#endif
	return answer;
}

void kt_check_patch(struct kt_finding *finding)
{
	struct utsname system = { 0 };

	uname(&system);
	switch (has_patch(system.release)) {
	case KT_YES:
		kt_find(finding, KT_VERDICT_OK, "this kernel (%s) has the kutrace patch",
			system.release);
		break;
	case KT_NO:
		kt_find(finding, KT_VERDICT_WARNING,
			"this kernel (%s) lacks the kutrace patch, so the module records from tracepoints, which cannot see %s",
			system.release, KT_UNSEEN_LIST());
		kt_fix(finding,
		       "make kernel-deb # then install and boot that kernel; see docs/install.md");
		break;
	default:
		kt_find(finding, KT_VERDICT_UNKNOWN,
			"until the module is loaded, there is no telling whether this kernel (%s) has the kutrace patch; tracing works without it, but sees less",
			system.release);
	}
}
