// SPDX-License-Identifier: BSD-3-Clause
#include "control/cli/gpu_run.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/message.h"
#include "base/outfile.h"
#include "base/tempfile.h"
#include "control/cli/sibling.h"
#include "control/lib/gpu_file.h"
#include "control/lib/host.h"

bool kt_gpu_find_shim(char path[PATH_MAX])
{
	return kt_find_library(KT_SHIM, path);
}

bool kt_gpu_load_shim(enum kt_gpu_mode mode)
{
	static const char injection[] = "CUDA_INJECTION64_PATH";
	char shim[PATH_MAX];
	const char *other = getenv(injection);

	if (mode == KT_GPU_CUPTI && other && *other && !strstr(other, KT_SHIM)) {
		kt_say("%s already names %s, and CUDA loads only one; unset it, or use plain --gpu",
		       injection, other);
		return false;
	}
	unsetenv(KT_GPU_DIR_VARIABLE);
	/* Preloaded too, the shim falls back on events where CUPTI is missing or taken. */
	if (!kt_preload(KT_SHIM, shim))
		return false;
	if (mode != KT_GPU_CUPTI || !setenv(injection, shim, 1))
		return true;
	kt_say("out of memory");
	return false;
}

/* Our own file has no markers. It makes the trace begin now, and be there whatever happens. */
static int furnish(const char *folder)
{
	struct kt_gpu_file file;
	int err = kt_gpu_file_create(&file, folder, 0);

	if (!err)
		close(file.fd);
	free(file.path);
	return err ?: setenv(KT_GPU_DIR_VARIABLE, folder, 1) ? ENOMEM : 0;
}

char *kt_gpu_folder_make(const char *output)
{
	char pattern[PATH_MAX], *folder = NULL;
	int err;

	if (kt_is_stream(output))
		snprintf(pattern, sizeof(pattern), "%s/kutrace-gpu-XXXXXX", kt_temp_directory());
	else
		snprintf(pattern, sizeof(pattern), "%s.gpu-XXXXXX", output);
	if (mkdtemp(pattern))
		folder = realpath(pattern, NULL);
	err = folder ? furnish(folder) : errno;
	if (!err)
		return folder;
	kt_say("cannot make the folder %s: %s; choose another place with -o", pattern,
	       strerror(err));
	rmdir(pattern);
	free(folder);
	return NULL;
}

size_t kt_gpu_folder_remove(const char *folder)
{
	DIR *dir = opendir(folder);
	const struct dirent *entry;
	size_t count = 0;

	while (dir && (entry = readdir(dir)))
		count += !unlinkat(dirfd(dir), entry->d_name, 0);
	if (dir)
		closedir(dir);
	rmdir(folder);
	return count;
}

int kt_gpu_folder_merge(const char *folder, const char *output)
{
	const char *const words[] = { "kutrace", "merge", "-o", output, "--", folder, NULL };

	/* Standard output is the command's, unless the trace is to go there. */
	if (!kt_run_kutrace(words, kt_is_stdout(output) ? stdout : stderr)) {
		kt_say("each process's markers are kept in %s; 'kutrace merge' takes that folder",
		       folder);
		return KT_EXIT_FAILED;
	}
	if (kt_gpu_folder_remove(folder) == 1)
		kt_say("the trace is empty: no process called the CUDA driver with the shim loaded");
	return KT_EXIT_DONE;
}
