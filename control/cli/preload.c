// SPDX-License-Identifier: BSD-3-Clause
#include "control/cli/preload.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/message.h"
#include "control/cli/sibling.h"

static bool prepend(const char *variable, const char *item)
{
	const char *rest = getenv(variable) ?: "";
	char *list;
	int err;

	if (asprintf(&list, "%s%s%s", item, *rest ? ":" : "", rest) < 0)
		return false;
	err = setenv(variable, list, 1);
	free(list);
	return !err;
}

static bool add_to_environment(const char *name, const char *path)
{
	char folder[PATH_MAX];

	/* AddressSanitizer ends a program in which another library comes before its own. */
	if (!prepend("ASAN_OPTIONS", "verify_asan_link_order=0"))
		return false;
	/* The loader splits LD_PRELOAD at blanks, but not its search path. */
	if (!strchr(path, ' '))
		return prepend("LD_PRELOAD", path);
	snprintf(folder, sizeof(folder), "%.*s", (int)(strrchr(path, '/') - path), path);
	return prepend("LD_LIBRARY_PATH", folder) && prepend("LD_PRELOAD", name);
}

bool kt_find_library(const char *name, char path[PATH_MAX])
{
	/* Where the build puts it, and where "make install" does. */
	static const char *const folders[] = { "../lib", "../lib/kutrace" };
	char relative[NAME_MAX], place[PATH_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		snprintf(relative, sizeof(relative), "%s/%s", folders[i], name);
		if (kt_sibling_path(relative, place))
			return realpath(place, path);
	}
	return false;
}

bool kt_preload(const char *name, char path[PATH_MAX])
{
	if (!kt_find_library(name, path))
		kt_say(KT_NO_LIBRARY("%s"), name);
	else if (strchr(path, ':'))
		kt_say("the loader cannot take a path with a colon, such as %s; move kutrace",
		       path);
	else if (!add_to_environment(name, path))
		kt_say("out of memory");
	else
		return true;
	return false;
}
