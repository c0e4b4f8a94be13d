// SPDX-License-Identifier: BSD-3-Clause
#include "control/lib/diagnosis.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "control/lib/install.h"
#include "control/lib/mark_device.h"
#include "control/lib/versions.h"

#define MODULE_FOLDER "/sys/module/" KT_MODULE_NAME
#define CONFIDENTIALITY "lockdown=confidentiality"

void kt_find(struct kt_finding *finding, enum kt_verdict verdict, const char *format, ...)
{
	va_list args;

	finding->verdict = verdict;
	va_start(args, format);
	vsnprintf(finding->text, sizeof(finding->text), format, args);
	va_end(args);
}

void kt_fix(struct kt_finding *finding, const char *format, ...)
{
	size_t used = strlen(finding->fix);
	va_list args;

	va_start(args, format);
	vsnprintf(finding->fix + used, sizeof(finding->fix) - used, format, args);
	va_end(args);
}

void kt_fix_word(struct kt_finding *finding, const char *word)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+-./";
	const char *quote = word[strspn(word, plain)] ? "'" : "";

	kt_fix(finding, "%s", quote);
	for (; *word; word++)
		kt_fix(finding, *word == '\'' ? "'\\%c'" : "%c", *word);
	kt_fix(finding, "%s", quote);
}

void kt_fix_at_boot(struct kt_finding *finding, const char *removed, const char *added)
{
	if (!access("/usr/sbin/grubby", F_OK)) {
		kt_fix(finding, "sudo grubby --update-kernel=ALL%s%s%s%s",
		       *removed ? " --remove-args=" : "", removed, *added ? " --args=" : "", added);
	} else {
		if (*removed)
			kt_fix(finding, "sudo sed -i 's/%s/%s/'", removed, added);
		else
			kt_fix(finding, "sudo sed -i '/^GRUB_CMDLINE_LINUX=/s/\"$/ %s\"/'", added);
		kt_fix(finding, " /etc/default/grub && sudo update-grub");
	}
	kt_fix(finding, " # and reboot");
}

enum kt_answer kt_file_holds(const char *path, const char *text)
{
	enum kt_answer answer = KT_CANNOT_TELL;
	FILE *file = fopen(path, "re");
	char *line = NULL;
	size_t room = 0;
	ssize_t len;

	if (!file)
		return answer;
	while (answer != KT_YES && (len = getline(&line, &room, file)) > 0)
		answer = memmem(line, len, text, strlen(text)) ? KT_YES : KT_NO;
	free(line);
	fclose(file);
	return answer;
}

bool kt_module_is_loaded(void)
{
	return !access(MODULE_FOLDER, F_OK);
}

bool kt_module_uses_tracepoints(void)
{
	return !access(MODULE_FOLDER "/parameters/tracepoints", F_OK);
}

void kt_examine_lockdown(struct kt_finding *finding)
{
	enum kt_answer forbids = kt_file_holds(KT_LOCKDOWN_FILE, "[confidentiality]");

	if (forbids == KT_YES) {
		kt_find(finding, KT_VERDICT_FAULT,
			"the kernel is in confidentiality lockdown, which forbids tracing until it boots with lockdown=integrity or none");
		if (kt_file_holds("/proc/cmdline", CONFIDENTIALITY) == KT_YES)
			kt_fix_at_boot(finding, CONFIDENTIALITY, "lockdown=integrity");
		else
			kt_fix(finding,
			       "sudo reboot # with whatever raised the lockdown turned off");
	} else if (kt_file_holds(KT_LOCKDOWN_FILE, "[integrity]") == KT_YES) {
		kt_find(finding, KT_VERDICT_OK, "integrity, which allows tracing");
	} else if (forbids == KT_NO || !access("/sys/kernel/security/lsm", F_OK)) {
		kt_find(finding, KT_VERDICT_OK, "none");
	} else {
		kt_find(finding, KT_VERDICT_UNKNOWN, KT_LOCKDOWN_FILE " cannot be read");
		kt_fix(finding, "sudo mount -t securityfs none /sys/kernel/security");
	}
}

void kt_find_no_permission(struct kt_finding *finding, const char *device)
{
	kt_find(finding, KT_VERDICT_FAULT,
		"no permission to open %s; run as root (sudo), or with CAP_PERFMON and access to that file",
		device);
}

/* The mark device answers any user. */
static void examine_versions(struct kt_finding *finding, const char *device)
{
	int fd = open(KT_MARK_DEVICE, O_RDWR | O_CLOEXEC);
	struct kt_version module;

	if (fd < 0)
		fd = open(device, O_RDWR | O_CLOEXEC);
	if (fd < 0) {
		kt_find(finding, KT_VERDICT_UNKNOWN,
			"loaded, but neither device can be opened to ask its version");
		return;
	}
	module = kt_ask_version(fd);
	close(fd);
	kt_examine_versions(finding, &module);
}

static void examine_loaded(struct kt_finding *finding, const char *device)
{
	if (access(device, F_OK)) {
		kt_find(finding, KT_VERDICT_FAULT,
			"the module is loaded, but %s is missing; in a container, pass the device in",
			device);
		kt_fix(finding, "sudo mknod -m %s %s c $(tr : ' ' </sys/class/misc%s/dev)",
		       strstr(device, KT_MARK_DEVICE_NAME) ? "666" : "600", device,
		       strrchr(device, '/'));
	} else {
		examine_versions(finding, device);
	}
}

void kt_examine_module(struct kt_finding *finding, const char *device, const char *built)
{
	if (kt_module_is_loaded())
		examine_loaded(finding, device);
	else
		kt_examine_unloaded_module(finding, built);
}
