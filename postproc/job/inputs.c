// SPDX-License-Identifier: BSD-3-Clause
/* Lists a job's folder, and has each file digested. */
#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/message.h"
#include "format/file.h"
#include "postproc/job/inquiry.h"

#define HEAD_BYTES 4096

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

static int compare_names(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*a)->d_name, (*b)->d_name);
}

/* A link that leads nowhere is kept, so that it is named. To open a pipe could take for ever. */
static void add_input(struct kt_inquiry *inquiry, const char *directory, const char *absolute,
		      const char *name)
{
	size_t len = strlen(directory);
	struct kt_job_input input = {
		.path = kt_job_format(inquiry, "%s%s%s", directory,
				      directory[len - 1] == '/' ? "" : "/", name),
		.absolute_path = kt_job_format(inquiry, "%s/%s", absolute, name),
	};
	struct stat status;

	if (!inquiry->out_of_memory && (stat(input.path, &status) || S_ISREG(status.st_mode))) {
		if (kt_append(inquiry->inputs, input))
			return;
		inquiry->out_of_memory = true;
	}
	free(input.path);
	free(input.absolute_path);
}

static bool list(struct kt_inquiry *inquiry, const char *directory)
{
	char *absolute = realpath(directory, NULL);
	struct dirent **entries = NULL;
	int count = absolute ? scandir(absolute, &entries, is_visible, compare_names) : -1;

	if (count < 0)
		kt_say("cannot list %s: %s; give the folder that holds the job's traces", directory,
		       strerror(errno));
	for (int i = 0; i < count; i++) {
		add_input(inquiry, directory, absolute, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	free(absolute);
	if (count >= 0 && !inquiry->inputs.count && !inquiry->out_of_memory)
		kt_say("%s holds no files; record into it with \"kutrace record --job\"",
		       directory);
	return inquiry->inputs.count && !inquiry->out_of_memory;
}

/* Of a file that could not be read. Other JSON, such as a job's settings, is no damaged profile. */
static bool is_stray(const char *path)
{
	const char *ending = path + kt_trace_stem_length(path);
	FILE *file = fopen(path, "re");
	char head[HEAD_BYTES + 1] = "";

	if (file) {
		head[fread(head, 1, HEAD_BYTES, file)] = '\0';
		fclose(file);
	}
	if (!strncmp(head, KT_FILE_MAGIC, strlen(KT_FILE_MAGIC)) ||
	    strstr(head, "\"traceEvents\"") || strstr(head, "\"schemaVersion\"") ||
	    strstr(head, "\"distributedInfo\""))
		return false;
	return !*ending || (!strcmp(ending, ".json") && *head == '{' && strchr(head, ':'));
}

bool kt_read_inputs(struct kt_inquiry *inquiry, const char *directory)
{
	struct kt_job_task *tasks;
	size_t count;
	bool done;

	if (!list(inquiry, directory))
		return false;
	count = inquiry->inputs.count;
	tasks = kt_job_calloc(inquiry, count, sizeof(*tasks));
	for (size_t i = 0; tasks && i < count; i++) {
		kt_ask_digest(&tasks[i], inquiry->inputs.items[i].absolute_path,
			      inquiry->options->step);
		inquiry->out_of_memory |= tasks[i].request.failed;
	}
	done = tasks && !inquiry->out_of_memory && kt_job_tasks_run(&inquiry->helper, tasks, count);
	for (size_t i = 0; done && i < count; i++)
		done = kt_take_digest(&tasks[i], &inquiry->inputs.items[i].digest);
	kt_each(input, inquiry->inputs)
		input->is_stray = !input->digest.is_readable && is_stray(input->path);
	kt_job_tasks_free(tasks, count);
	return done;
}
