// SPDX-License-Identifier: BSD-3-Clause
#include "control/cli/checkup.h"

#include <errno.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "control/cli/sibling.h"
#include "control/daemon/cgroup.h"
#include "control/lib/host.h"
#include "control/lib/install.h"
#include "control/lib/session.h"

#define CLOCK_SOURCES "/sys/devices/system/clocksource/clocksource0/available_clocksource"
#define SECURE_BOOT "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
#define EFI_ATTRIBUTE_BYTES 4

/* CAP_SYS_ADMIN, and CAP_PERFMON, which older headers lack. */
#define TRACING_CAPABILITIES (1ULL << 21 | 1ULL << 38)

/* Where "make module" puts it, or NULL. */
static const char *built_module(char path[PATH_MAX])
{
	char place[PATH_MAX];

	return kt_sibling_path("../module/" KT_MODULE_FILE, place) ? realpath(place, path) : NULL;
}

void kt_check_module(struct kt_finding *finding)
{
	char path[PATH_MAX];

	kt_examine_module(finding, KT_DEVICE, built_module(path));
}

/* Capabilities count only in the initial user namespace, which maps every uid. */
static bool is_capable(void)
{
	char mask[32] = "";

	kt_read_field("/proc/self/status", "CapEff", mask, sizeof(mask));
	return strtoull(mask, NULL, 16) & TRACING_CAPABILITIES &&
	       kt_file_holds("/proc/self/uid_map", " 4294967295") != KT_NO;
}

void kt_check_permissions(struct kt_finding *finding)
{
	struct kutrace_session *session = kutrace_session_open();
	int err = session || errno == EPROTO ? 0 : errno;
	struct kt_finding lockdown = { 0 };
	char self[PATH_MAX];

	kutrace_session_close(session);
	kt_examine_lockdown(&lockdown);
	if (!err) {
		kt_find(finding, KT_VERDICT_OK, "this user can open " KT_DEVICE);
	} else if (is_capable() && err != EACCES &&
		   (err != EPERM || lockdown.verdict == KT_VERDICT_FAULT)) {
		kt_find(finding, KT_VERDICT_OK, "this user is privileged enough to trace");
	} else {
		kt_find_no_permission(finding, KT_DEVICE);
		kt_fix(finding, "sudo ");
		kt_fix_word(finding, realpath("/proc/self/exe", self) ?: "kutrace");
		kt_fix(finding, " doctor");
	}
}

#ifdef __aarch64__
/* The architecture promises one steady counter for all CPUs. */
void kt_check_clock(struct kt_finding *finding)
{
	enum kt_answer offered = kt_file_holds(CLOCK_SOURCES, "arch_sys_counter");

	if (offered == KT_YES)
		kt_find(finding, KT_VERDICT_OK, "the CPUs share the architected counter");
	else
		kt_find(finding, KT_VERDICT_UNKNOWN,
			"the kernel does not list the architected counter among its clocks");
}
#else
/* The kernel stops offering a counter that it does not trust. */
void kt_check_clock(struct kt_finding *finding)
{
	static const char distrust[] = "tsc=unstable";
	enum kt_answer trusted = kt_file_holds(CLOCK_SOURCES, "tsc");

	if (trusted == KT_CANNOT_TELL) {
		kt_find(finding, KT_VERDICT_UNKNOWN, "the kernel does not list its clocks");
	} else if (trusted == KT_YES) {
		kt_find(finding, KT_VERDICT_OK, "the kernel trusts the CPUs' counters (TSC)");
	} else {
		kt_find(finding, KT_VERDICT_WARNING,
			"the kernel does not trust the CPUs' counters (TSC), so times come from its own clock, which costs more");
		if (kt_file_holds("/proc/cmdline", distrust) == KT_YES) {
			kt_fix_at_boot(finding, distrust, "");
		} else {
			kt_fix_at_boot(finding, "", "tsc=reliable");
			kt_fix(finding, ", but only if the counters are known to be in step");
		}
	}
}
#endif

static const char *secure_boot_state(void)
{
	unsigned char variable[EFI_ATTRIBUTE_BYTES + 1];
	FILE *file = fopen(SECURE_BOOT, "re");
	bool is_known = file && fread(variable, sizeof(variable), 1, file);

	if (file)
		fclose(file);
	if (is_known)
		return variable[EFI_ATTRIBUTE_BYTES] ? "on" : "off";
	return access("/sys/firmware/efi", F_OK) ? "off (no EFI)" : "not reported by the firmware";
}

/* Secure Boot matters only by making the kernel ask for signatures, as lockdown does. */
void kt_check_secure_boot(struct kt_finding *finding)
{
	const char *state = secure_boot_state();
	char path[PATH_MAX];
	const char *built = built_module(path);

	if (!kt_kernel_wants_signature()) {
		kt_find(finding, KT_VERDICT_OK, "%s; modules need no signature", state);
	} else if (kt_module_is_loaded()) {
		kt_find(finding, KT_VERDICT_OK,
			"%s; modules need a signature, and ours is already loaded", state);
	} else if (built && kt_file_holds(built, "~Module signature appended~") == KT_YES) {
		kt_find(finding, KT_VERDICT_OK, "%s; modules need a signature, and ours has one",
			state);
	} else {
		kt_find(finding, KT_VERDICT_WARNING,
			"%s; the module must be signed with a key that the kernel trusts", state);
		kt_fix_signature(finding, built);
	}
}

void kt_check_pressure(struct kt_finding *finding)
{
	if (kt_file_holds("/proc/pressure/cpu", "some") == KT_YES) {
		kt_find(finding, KT_VERDICT_OK, "the kernel reports pressure");
		return;
	}
	kt_find(finding, KT_VERDICT_WARNING,
		"triggers on pressure need a kernel with CONFIG_PSI, and that turned on");
	kt_fix_at_boot(finding, "", "psi=1");
}

void kt_check_cgroups(struct kt_finding *finding)
{
	struct statfs mounted = { 0 };
	char path[PATH_MAX];

	if (!access(kt_cgroup_file("/", "cgroup.controllers", path), F_OK)) {
		kt_find(finding, KT_VERDICT_OK, "version 2 is mounted");
		return;
	}
	statfs(KT_CGROUP_ROOT, &mounted);
	kt_find(finding, KT_VERDICT_WARNING,
		"triggers that name a cgroup need version 2 at " KT_CGROUP_ROOT);
	/* Version 1 has a tmpfs there, with a folder for each controller. */
	if (mounted.f_type == TMPFS_MAGIC)
		kt_fix_at_boot(finding, "", "systemd.unified_cgroup_hierarchy=1");
	else
		kt_fix(finding, "sudo mount -t cgroup2 none " KT_CGROUP_ROOT);
}
