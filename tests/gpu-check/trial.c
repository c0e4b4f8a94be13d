// SPDX-License-Identifier: BSD-3-Clause
#include <err.h>
#include <fcntl.h>
#include <glob.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"
#include "tests/gpu-check/trial.h"

#define WHOLE_CHECK_S 500

const char *const mode_names[MODES] = {
	"bare", "idle", "markers", "events", "all-events", "cupti"
};
const char *build_folder, *results_folder, *cupti_path;

struct reader {
	struct kt_gpu_sink sink;
	struct trial *trial;
	int64_t raw_ns;
};

static const char *join(char path[PATH_MAX], const char *folder, const char *name)
{
	if (snprintf(path, PATH_MAX, "%s/%s", folder, name) >= PATH_MAX)
		errx(1, "%s: the path is too long", folder);
	return path;
}

#define JOIN(folder, name) join((char[PATH_MAX]){ 0 }, folder, name)

static void set_mode(enum mode mode, const char *folder)
{
	static const char *const inherited[] = {
		"CUDA_INJECTION64_PATH", "KUTRACE_GPU_DIR",  "KUTRACE_GPU_BUDGET",
		"DEADLOCK_TIMEOUT",	 "FUNC_NAME_FILTER", "KERNEL_ITER_BEGIN",
		"LOG_TO_STDOUT",	 "TOOL_VERBOSE",
	};

	for (size_t i = 0; i < ARRAY_SIZE(inherited); i++)
		unsetenv(inherited[i]);
	if (mode != BARE)
		setenv(mode == CUPTI ? "CUDA_INJECTION64_PATH" : "LD_PRELOAD",
		       JOIN(build_folder, "lib/libkutrace_cuda.so"), true);
	if (mode > IDLE)
		setenv("KUTRACE_GPU_DIR", folder, true);
	if (mode == MARKERS || mode == ALL_EVENTS)
		setenv("KUTRACE_GPU_BUDGET", mode == MARKERS ? "0" : "100", true);
	if (mode == CUPTI)
		setenv("KUTRACE_CUPTI", cupti_path, true);
}

static void redirect(int fd, const char *path)
{
	int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);

	if (file < 0 || dup2(file, fd) < 0)
		err(1, "%s", path);
}

static char *read_text(const char *path)
{
	FILE *file = fopen(path, "re");
	char *text = NULL;
	size_t room = 0;

	if (!file)
		err(1, "%s", path);
	if (getdelim(&text, &room, '\0', file) < 0) {
		free(text);
		text = strdup("");
	}
	fclose(file);
	return text;
}

static void take_call(struct kt_gpu_sink *sink, const struct kt_gpu_call *call)
{
	struct reader *reader = container_of(sink, struct reader, sink);
	struct trial *trial = reader->trial;

	if (!kt_reserve(trial->calls, trial->call_room, trial->call_count + 1))
		err(1, "%s", trial->folder);
	trial->calls[trial->call_count] = *call;
	trial->calls[trial->call_count++].enter_ns += reader->raw_ns;
}

static void take_run(struct kt_gpu_sink *sink, const struct kt_gpu_run *run)
{
	struct trial *trial = container_of(sink, struct reader, sink)->trial;

	if (!kt_reserve(trial->runs, trial->run_room, trial->run_count + 1))
		err(1, "%s", trial->folder);
	trial->runs[trial->run_count++] = *run;
}

static void take_collective(struct kt_gpu_sink *sink, const struct kt_gpu_collective *collective)
{
	struct trial *trial = container_of(sink, struct reader, sink)->trial;

	if (!kt_reserve(trial->collectives, trial->collective_room, trial->collective_count + 1))
		err(1, "%s", trial->folder);
	trial->collectives[trial->collective_count++] = *collective;
}

static void read_trace(struct trial *trial, const char *path)
{
	struct reader reader = {
		{ .call = take_call, .run = take_run, .collective = take_collective }, trial, 0
	};
	struct kt_trace *trace = kt_trace_open(path);
	struct kt_gpu *gpu = trace ? kt_gpu_new(trace) : NULL;
	bool played = gpu && !kt_trace_play(trace, &(struct kt_sink){ 0 });

	if (played) {
		reader.raw_ns = kt_trace_info(trace)->raw_ns;
		played = !kt_gpu_play(gpu, &reader.sink) && !kt_trace_info(trace)->faults;
		trial->hangs += gpu->hangs.count;
		trial->violations += gpu->violations;
		for (int loss = 0; loss < KT_GPU_LOSSES; loss++)
			trial->losses[loss] += gpu->losses[loss];
	}
	trial->damaged |= !played;
	kt_gpu_free(gpu);
	kt_trace_close(trace);
}

static int wait_for(pid_t child, unsigned limit_s)
{
	static time_t last_deadline;
	time_t deadline = time(NULL) + limit_s;
	int status = 0;

	last_deadline = last_deadline ?: time(NULL) + WHOLE_CHECK_S;
	while (!waitpid(child, &status, WNOHANG)) {
		/* One that is stuck in the driver may never be reaped. */
		if (time(NULL) > deadline || time(NULL) > last_deadline) {
			kill(child, SIGKILL);
			return 128 + SIGKILL;
		}
		usleep(10000);
	}
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

struct trial *run_trial(const char *name, enum mode mode, char *const *settings, unsigned limit_s,
			char *const *command)
{
	struct trial *trial = calloc(1, sizeof(*trial));
	glob_t traces;
	pid_t child;

	if (!trial)
		err(1, "%s", name);
	snprintf(trial->folder, sizeof(trial->folder), "%s/%s.%s", results_folder, name,
		 mode_names[mode]);
	if (mkdir(trial->folder, 0755))
		err(1, "%s", trial->folder);
	child = fork();
	if (child < 0)
		err(1, "fork");
	if (!child) {
		redirect(STDOUT_FILENO, JOIN(trial->folder, "stdout"));
		redirect(STDERR_FILENO, JOIN(trial->folder, "stderr"));
		set_mode(mode, trial->folder);
		for (; settings && *settings; settings++)
			putenv(*settings);
		execvp(command[0], command);
		err(127, "%s", command[0]);
	}
	trial->status = wait_for(child, limit_s);
	trial->out = read_text(JOIN(trial->folder, "stdout"));
	trial->err = read_text(JOIN(trial->folder, "stderr"));
	if (!glob(JOIN(trial->folder, "gpu-*.trace"), 0, NULL, &traces))
		for (size_t i = 0; i < traces.gl_pathc; i++)
			read_trace(trial, traces.gl_pathv[i]);
	globfree(&traces);
	return trial;
}

void free_trial(struct trial *trial)
{
	free(trial->out);
	free(trial->err);
	free(trial->calls);
	free(trial->runs);
	free(trial->collectives);
	free(trial);
}

const char *printed_text(const struct trial *trial, const char *key)
{
	size_t bytes = strlen(key);

	for (const char *at = trial->out; (at = strstr(at, key)); at += bytes)
		if ((at == trial->out || at[-1] == '\n') && at[bytes] == ' ')
			return at + bytes + 1;
	return NULL;
}

double printed(const struct trial *trial, const char *key)
{
	const char *text = printed_text(trial, key);

	return text ? strtod(text, NULL) : NAN;
}

double launches_between(const struct trial *trial, enum kt_gpu_kind kind, double from_ns,
			double to_ns)
{
	size_t count = 0;

	for (size_t i = 0; i < trial->call_count; i++) {
		const struct kt_gpu_call *call = &trial->calls[i];

		count += call->kind == kind && !call->result &&
			 !(call->flags & KT_GPU_CALL_CAPTURED) &&
			 (double)call->enter_ns >= from_ns && (double)call->enter_ns <= to_ns;
	}
	return count;
}
