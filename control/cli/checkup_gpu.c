// SPDX-License-Identifier: BSD-3-Clause
/* A machine with no GPU has no fault, and one with half of CUDA has a warning. */
#include "control/cli/checkup.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "control/cli/gpu_run.h"
#include "control/cli/sibling.h"
#include "control/lib/host.h"

#define NVIDIA_MODULE "/sys/module/nvidia"
#define NVIDIA_VENDOR "0x10de"
#define DISPLAY_CLASS "0x03"

static bool has_nvidia_driver(void)
{
	return !access(NVIDIA_MODULE, F_OK) || !access("/proc/driver/nvidia", F_OK);
}

static bool attribute_begins(const char *device, const char *attribute, const char *prefix)
{
	char path[PATH_MAX], value[32] = "";

	snprintf(path, sizeof(path), "%s/%s", device, attribute);
	kt_read_field(path, "", value, sizeof(value));
	return !strncmp(value, prefix, strlen(prefix));
}

static bool has_nvidia_gpu(void)
{
	glob_t devices = { 0 };
	bool found = false;

	glob("/sys/bus/pci/devices/*", 0, NULL, &devices);
	for (size_t i = 0; i < devices.gl_pathc && !found; i++)
		found = attribute_begins(devices.gl_pathv[i], "vendor", NVIDIA_VENDOR) &&
			attribute_begins(devices.gl_pathv[i], "class", DISPLAY_CLASS);
	globfree(&devices);
	return found;
}

/* The first DRM device's driver, or the name of a device that has none, such as vgem. */
static const char *drm_driver(char path[PATH_MAX])
{
	glob_t links = { 0 };
	bool found;

	if (glob("/sys/class/drm/*/device/driver", 0, NULL, &links))
		glob("/sys/class/drm/*/device", 0, NULL, &links);
	found = links.gl_pathc && realpath(links.gl_pathv[0], path);
	globfree(&links);
	return found ? strrchr(path, '/') + 1 : NULL;
}

void kt_check_gpu_driver(struct kt_finding *finding)
{
	char path[PATH_MAX], version[64] = "unknown";
	const char *drm = drm_driver(path);

	if (has_nvidia_driver()) {
		kt_read_field(NVIDIA_MODULE "/version", "", version, sizeof(version));
		kt_find(finding, KT_VERDICT_OK, "NVIDIA's, version %s", version);
	} else if (has_nvidia_gpu()) {
		kt_find(finding, KT_VERDICT_WARNING,
			"there is an NVIDIA GPU, but not NVIDIA's driver, which CUDA needs");
		kt_fix(finding, "sudo modprobe nvidia");
	} else if (drm) {
		kt_find(finding, KT_VERDICT_OK, "DRM, through %s", drm);
	} else {
		kt_find(finding, KT_VERDICT_OK, "none is loaded");
	}
}

/* cuInit() is left alone, since it can load the kernel's driver. */
void kt_check_libcuda(struct kt_finding *finding)
{
	void *library = dlopen("libcuda.so.1", RTLD_LAZY);
	int (*get_version)(int *version) = library ? dlsym(library, "cuDriverGetVersion") : NULL;
	int version = 0;

	if (get_version && !get_version(&version) && version) {
		kt_find(finding, KT_VERDICT_OK, "libcuda.so.1 is for CUDA %d.%d", version / 1000,
			version % 1000 / 10);
	} else if (library || has_nvidia_driver()) {
		kt_find(finding, KT_VERDICT_WARNING, "libcuda.so.1 %s, so CUDA cannot run",
			library ? "does not tell its version" : "cannot be loaded");
		kt_fix(finding, "sudo apt install --reinstall libcuda1");
	} else {
		kt_find(finding, KT_VERDICT_OK, "none; only 'kutrace record --gpu' needs it");
	}
}

void kt_check_shim(struct kt_finding *finding)
{
	char path[PATH_MAX] = "";

	if (kt_gpu_find_shim(path)) {
		kt_find(finding, KT_VERDICT_OK, "%s", path);
		return;
	}
	kt_find(finding, KT_VERDICT_WARNING, KT_NO_SHIM);
	kt_fix(finding, "make");
	/* Outside a build folder, it must also be put in place. */
	if (kt_sibling_path("../obj", path))
		return;
	kt_sibling_path("../lib", path);
	kt_fix(finding, " && sudo install -D build/lib/" KT_SHIM " -t ");
	kt_fix_word(finding, path);
}
