// SPDX-License-Identifier: BSD-3-Clause
#include "control/cli/preload.h"

#include <stdlib.h>
#include <string.h>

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
	char relative[NAME_MAX], place[PATH_MAX];

	snprintf(relative, sizeof(relative), "../lib/%s", name);
	return kt_sibling_path(relative, place) && realpath(place, path);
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
