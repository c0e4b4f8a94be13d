// SPDX-License-Identifier: BSD-3-Clause
#include "control/cli/sibling.h"

#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/message.h"

bool kt_sibling_path(const char *relative, char path[PATH_MAX])
{
	size_t bytes = strlen(relative) + 1;
	ssize_t len = readlink("/proc/self/exe", path, PATH_MAX - bytes);
	char *slash = len > 0 ? memrchr(path, '/', len) : NULL;

	if (slash)
		memcpy(slash + 1, relative, bytes);
	return slash && !access(path, F_OK);
}

bool kt_run_kutrace(const char *const *words, FILE *its_stdout)
{
	posix_spawn_file_actions_t actions;
	char path[PATH_MAX];
	int status, err;
	pid_t child;

	fflush(its_stdout);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, fileno(its_stdout), STDOUT_FILENO);
	err = posix_spawnp(&child, kt_sibling_path("kutrace", path) ? path : "kutrace", &actions,
			   NULL, (char *const *)words, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (err)
		kt_say("cannot run kutrace: %s", strerror(err));
	return !err && waitpid(child, &status, 0) == child && !status;
}
