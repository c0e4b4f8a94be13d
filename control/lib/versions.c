// SPDX-License-Identifier: BSD-3-Clause
#include "control/lib/versions.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/array.h"
#include "module/uapi/kutrace_version.h"

#define RELEASE_BYTES sizeof(((struct kt_version *)NULL)->release)
#define TOOLS_PACKAGE "kutrace-ng"
#define MODULE_PACKAGE "kutrace-ng-dkms"
#define UNLOAD "sudo rmmod " KT_MODULE_NAME
#define UNLOAD_FIRST \
	" # save any trace and stop the daemon first; if the module stays in use, reboot"

struct kt_version kt_ask_version(int fd)
{
	struct kt_version version = { 0 };

	if (ioctl(fd, KT_IOC_VERSION, &version))
		return (struct kt_version){ 0 };
	kt_terminate(version.release);
	return version;
}

static bool is_too_old(const struct kt_version *module)
{
	return module->interface < KT_OLDEST_MODULE;
}

bool kt_versions_fit(const struct kt_version *module)
{
	return !is_too_old(module) && module->oldest_program <= KT_INTERFACE;
}

static const char *release_of(const struct kt_version *module)
{
	return *module->release ? module->release : "of an unknown release";
}

/* That of the module which modprobe would load. */
static bool find_installed_release(char release[RELEASE_BYTES])
{
	struct utsname system = { 0 };
	char path[PATH_MAX], line[256];
	bool found = false;
	FILE *aliases;

	uname(&system);
	snprintf(path, sizeof(path), "/lib/modules/%s/modules.alias", system.release);
	aliases = fopen(path, "re");
	if (!aliases)
		return false;
	while (!found && fgets(line, sizeof(line), aliases))
		found = sscanf(line, "alias " KT_RELEASE_ALIAS "%31s", release) == 1;
	fclose(aliases);
	return found;
}

static bool has_newer_installed(const struct kt_version *module, char release[RELEASE_BYTES])
{
	return find_installed_release(release) && strverscmp(release, module->release) > 0;
}

/* Only a package has this file, and images that drop the other documents keep it. */
static bool is_from_packages(void)
{
	return !access("/usr/share/doc/" TOOLS_PACKAGE "/copyright", F_OK);
}

static void fix_by_reloading(struct kt_finding *finding)
{
	kt_fix(finding, UNLOAD " && sudo modprobe " KT_MODULE_NAME UNLOAD_FIRST);
}

static void find_old_module(struct kt_finding *finding, const struct kt_version *module,
			    const char *flaw)
{
	char installed[RELEASE_BYTES];

	if (has_newer_installed(module, installed)) {
		kt_find(finding, KT_VERDICT_FAULT,
			"the loaded module (%s) is %s (" KT_RELEASE
			"); a newer one (%s) is installed, so load that",
			release_of(module), flaw, installed);
		fix_by_reloading(finding);
		return;
	}
	kt_find(finding, KT_VERDICT_FAULT,
		"the loaded module (%s) is %s (" KT_RELEASE "); upgrade the module",
		release_of(module), flaw);
	if (is_from_packages()) {
		kt_fix(finding, "sudo apt install " MODULE_PACKAGE " && ");
		fix_by_reloading(finding);
	} else {
		kt_fix(finding, "make module && " UNLOAD
				" && sudo insmod build/module/" KT_MODULE_FILE UNLOAD_FIRST);
	}
}

static void find_old_program(struct kt_finding *finding, const struct kt_version *module)
{
	kt_find(finding, KT_VERDICT_FAULT,
		"this program (" KT_RELEASE
		") is too old for the loaded module (%s); upgrade the tools and libkutrace",
		module->release);
	if (is_from_packages())
		kt_fix(finding, "sudo apt install " TOOLS_PACKAGE " libkutrace1");
	else
		kt_fix(finding, "make && sudo make install # in the source of release %s",
		       module->release);
}

void kt_examine_versions(struct kt_finding *finding, const struct kt_version *module)
{
	char installed[RELEASE_BYTES];

	if (is_too_old(module)) {
		find_old_module(finding, module, "too old for this program");
	} else if (!kt_versions_fit(module)) {
		find_old_program(finding, module);
	} else if (has_newer_installed(module, installed)) {
		kt_find(finding, KT_VERDICT_WARNING,
			"the loaded module (%s) works with this program, but a newer one (%s) is installed",
			module->release, installed);
		fix_by_reloading(finding);
	} else if (!strcmp(module->release, KT_RELEASE)) {
		kt_find(finding, KT_VERDICT_OK, "loaded, and of this program's version (%s)",
			module->release);
	} else {
		kt_find(finding, KT_VERDICT_OK,
			"loaded, and its version (%s) works with this program's (" KT_RELEASE ")",
			module->release);
	}
}

void kt_find_lack(struct kt_finding *finding, const struct kt_version *module, const char *action)
{
	char flaw[128];

	snprintf(flaw, sizeof(flaw), "too old to %s for this program", action);
	find_old_module(finding, module, flaw);
}
