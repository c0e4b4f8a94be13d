// SPDX-License-Identifier: BSD-3-Clause
#include "control/lib/install.h"

#include <limits.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#define DKMS_FOLDER "/var/lib/dkms/kutrace-ng"
#define DKMS_CERTIFICATE "/var/lib/dkms/mok.pub"
#define PACKAGED_TOOLS "/usr/share/doc/kutrace-ng/copyright"
#define MODPROBE "sudo modprobe " KT_MODULE_NAME
#define NOT_LOADED "the module is not loaded"

static bool exists(const char *path)
{
	return !access(path, F_OK);
}

static const char *in_modules_folder(const char *name, char path[PATH_MAX])
{
	struct utsname system = { 0 };

	uname(&system);
	snprintf(path, PATH_MAX, "/lib/modules/%s/%s", system.release, name);
	return path;
}

static bool fits_this_kernel(const char *module)
{
	struct utsname system = { 0 };
	char magic[sizeof(system.release) + sizeof("vermagic= ")];

	uname(&system);
	snprintf(magic, sizeof(magic), "vermagic=%s ", system.release);
	return module && kt_file_holds(module, magic) == KT_YES;
}

static bool is_installed(void)
{
	char path[PATH_MAX];

	return kt_file_holds(in_modules_folder("modules.dep", path), "/" KT_MODULE_FILE) == KT_YES;
}

bool kt_kernel_wants_signature(void)
{
	return kt_file_holds("/sys/module/module/parameters/sig_enforce", "Y") == KT_YES ||
	       kt_file_holds(KT_LOCKDOWN_FILE, "[none]") == KT_NO;
}

void kt_fix_signature(struct kt_finding *finding, const char *built)
{
	if (fits_this_kernel(built) || !exists(DKMS_FOLDER))
		kt_fix(finding,
		       "make module SIGN_KEY=mok.key SIGN_CERT=mok.der # a key that the kernel trusts");
	else if (exists("/sys/firmware/efi"))
		kt_fix(finding, "sudo mokutil --import " DKMS_CERTIFICATE
				" # reboot, and choose Enroll MOK");
	else
		kt_fix(finding, "make kernel-deb SIGN_CERT=" DKMS_CERTIFICATE
				" # with no EFI, only a kernel built with DKMS's key trusts it");
	kt_fix(finding, "; see Secure Boot in docs/install.md");
}

static void advise_build(struct kt_finding *finding, const char *built)
{
	char path[PATH_MAX];
	bool has_headers = exists(in_modules_folder("build", path));

	kt_find(finding, KT_VERDICT_FAULT, NOT_LOADED "%s%s",
		built ? ", and was built for another kernel" : "",
		has_headers ? "" : "; building it needs this kernel's headers, which are missing");
	if (!has_headers && exists("/etc/debian_version"))
		kt_fix(finding, "sudo apt install linux-headers-$(uname -r) && ");
	else if (!has_headers && exists("/etc/redhat-release"))
		kt_fix(finding, "sudo dnf install kernel-devel-$(uname -r) && ");

	if (exists(DKMS_FOLDER))
		kt_fix(finding, "sudo dkms autoinstall && " MODPROBE);
	else if (exists(PACKAGED_TOOLS))
		kt_fix(finding, "sudo apt install kutrace-ng-dkms && " MODPROBE);
	else
		kt_fix(finding, "make module && sudo insmod build/module/" KT_MODULE_FILE);
}

void kt_examine_unloaded_module(struct kt_finding *finding, const char *built)
{
	if (fits_this_kernel(built)) {
		kt_find(finding, KT_VERDICT_FAULT, NOT_LOADED ", but is built");
		kt_fix(finding, "sudo insmod ");
		kt_fix_word(finding, built);
	} else if (!is_installed()) {
		advise_build(finding, built);
	} else if (kt_kernel_wants_signature()) {
		kt_find(finding, KT_VERDICT_FAULT,
			NOT_LOADED
			", but is installed; this kernel refuses it unless it trusts its signature");
		kt_fix(finding, MODPROBE " || ");
		kt_fix_signature(finding, NULL);
	} else {
		kt_find(finding, KT_VERDICT_FAULT, NOT_LOADED ", but is installed");
		kt_fix(finding, MODPROBE);
	}
}
