// SPDX-License-Identifier: BSD-3-Clause
/*
 * Usage: check BUILD RESULTS PYTHON FRAMEWORKS
 * Tries the shim on this machine's GPU, and keeps each trial's output and traces in RESULTS.
 */
#include <dlfcn.h>
#include <err.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/array.h"
#include "tests/gpu-check/trial.h"
#include "tests/gpu-check/workload.h"

#define WORKLOAD_S 60
#define PYTORCH_S 150
/* An event's time wanders by as much, beyond the bound that the clocks give. */
#define EVENT_WANDER_NS 30000

enum outcome {
	FAIL,
	PASS,
	SKIP,
	FIGURE
};

static unsigned outcomes[FIGURE + 1];

__attribute__((format(printf, 2, 3))) static void say(enum outcome outcome, const char *format, ...)
{
	static const char *const words[] = { "FAIL", "pass", "skip", "" };
	va_list arguments;

	outcomes[outcome]++;
	printf("%-6s", words[outcome]);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
}

static int line_length(const char *text)
{
	return strcspn(text, "\n");
}

static struct trial *try_route(const char *name, char *workload, char *route, enum mode mode,
			       char *const *settings)
{
	char program[PATH_MAX];

	snprintf(program, sizeof(program), "%s/tests/gpu-check/workload", build_folder);
	return run_trial(name, mode, settings, WORKLOAD_S,
			 (char *[]){ program, workload, route, NULL });
}

static struct trial *expect_success(struct trial *trial)
{
	if (trial->status || trial->damaged)
		say(FAIL, "status %d%s; see %s", trial->status,
		    trial->damaged ? ", and a damaged trace" : "", trial->folder);
	return trial;
}

static struct trial *try(char *workload, enum mode mode)
{
	return expect_success(try_route(workload, workload, "resolver", mode, NULL));
}

static bool is_possible(enum mode mode)
{
	return mode != CUPTI || cupti_path;
}

static double launches(const struct trial *trial, enum kt_gpu_kind kind)
{
	return launches_between(trial, kind, -INFINITY, INFINITY);
}

static uint64_t losses(const struct trial *trial)
{
	uint64_t count = 0;

	for (int loss = 0; loss < KT_GPU_LOSSES; loss++)
		count += trial->losses[loss];
	return count;
}

static void check_route(const struct trial *bare, char *route, enum mode mode)
{
	struct trial *trial = expect_success(try_route(route, "every-kind", route, mode, NULL));
	/* Setting up takes a memset, and fetching the result a copy. */
	bool counted = launches(trial, KT_GPU_KERNEL) == 3 * ROUNDS &&
		       launches(trial, KT_GPU_COPY) == ROUNDS + 1 &&
		       launches(trial, KT_GPU_MEMSET) == ROUNDS + 1 &&
		       launches(trial, KT_GPU_HOST_FUNCTION) == ROUNDS;
	bool same = !strcmp(trial->out, bare->out) && printed(trial, "result") == 3 * ROUNDS;

	say(counted && same && !losses(trial),
	    "%s, %s: %.0f of %d kernels, %.0f copies, %.0f memsets, %ju losses; results %s", route,
	    mode_names[mode], launches(trial, KT_GPU_KERNEL), 3 * ROUNDS,
	    launches(trial, KT_GPU_COPY), launches(trial, KT_GPU_MEMSET), (uintmax_t)losses(trial),
	    same ? "unchanged" : "differ");
	free_trial(trial);
}

static void check_routes(void)
{
	struct trial *bare = try("every-kind", BARE);

	check_route(bare, "dlsym", EVENTS);
	check_route(bare, "dlsym,per-thread", EVENTS);
	check_route(bare, "resolver", EVENTS);
	check_route(bare, "resolver,per-thread", EVENTS);
	check_route(bare, "old-resolver", EVENTS);
	if (is_possible(CUPTI))
		check_route(bare, "resolver", CUPTI);
	free_trial(bare);
}

static void measure_costs(void)
{
	double bare_ns = NAN;

	for (enum mode mode = BARE; mode < MODES && is_possible(mode); mode++) {
		struct trial *trial = try("cost", mode);
		double ns = printed(trial, "launch_ns");

		bare_ns = mode == BARE ? ns : bare_ns;
		say(FIGURE, "a launch, %-11s%8.0f ns (%+.0f); %ju markers lost", mode_names[mode],
		    ns, ns - bare_ns, (uintmax_t)trial->losses[KT_GPU_LOST_MARKERS]);
		free_trial(trial);
	}
}

static void measure_clocks(void)
{
	struct trial *trial = try("clocks", BARE);
	double drift_ppm = printed(trial, "drift_ppm"),
	       error_ppm = printed(trial, "drift_error_ppm");

	say(FIGURE, "anchor brackets, idle: median %.0f ns, worst %.0f ns",
	    printed(trial, "idle_median_ns"), printed(trial, "idle_worst_ns"));
	say(FIGURE, "anchor brackets, busy: median %.0f ns, worst %.0f ns",
	    printed(trial, "busy_median_ns"), printed(trial, "busy_worst_ns"));
	say(fabs(drift_ppm) - error_ppm <= 200,
	    "the device's clock drifts by %.1f +- %.1f ppm; bounds allow for 200", drift_ppm,
	    error_ppm);
	free_trial(trial);
}

static double duration_ns(const struct kt_gpu_run *run)
{
	return run->end.ns - run->start.ns;
}

static double latency_ns(const struct kt_gpu_run *run)
{
	return run->start.ns - run->call.enter_ns;
}

static double bound_ns(const struct kt_gpu_run *run)
{
	return run->end.error_ns == KT_GPU_UNBOUNDED ? NAN : (double)run->end.error_ns;
}

static int compare(const void *a, const void *b)
{
	return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b);
}

/* Over the kernels that were timed singly. NAN unless most were. */
static double median(const struct trial *trial, double (*figure)(const struct kt_gpu_run *run))
{
	double values[ROUNDS + 1];
	size_t count = 0;

	for (size_t i = 0; i < trial->run_count && count < ARRAY_SIZE(values); i++)
		if (trial->runs[i].call.kind == KT_GPU_KERNEL &&
		    !(trial->runs[i].flags & KT_RUN_GROUP))
			values[count++] = figure(&trial->runs[i]);
	qsort(values, count, sizeof(values[0]), compare);
	return count > ROUNDS / 2 ? values[count / 2] : NAN;
}

static void check_times(char *workload)
{
	struct trial *events = try(workload, ALL_EVENTS), *cupti;
	double events_ns = median(events, duration_ns), bound = median(events, bound_ns);
	double allowed_ns = 2 * bound + EVENT_WANDER_NS;

	say(!events->violations && fabs(events_ns - TIMED_NS) <= allowed_ns,
	    "%s kernels of %d ns, by events: median %.0f ns, bound %.0f ns, latency %.0f ns, %ju violations",
	    workload, TIMED_NS, events_ns, bound, median(events, latency_ns),
	    (uintmax_t)events->violations);
	free_trial(events);
	if (!is_possible(CUPTI))
		return;
	cupti = try(workload, CUPTI);
	say(fabs(median(cupti, duration_ns) - events_ns) <= allowed_ns,
	    "%s kernels of %d ns, by CUPTI: median %.0f ns, latency %.0f ns, %ju violations",
	    workload, TIMED_NS, median(cupti, duration_ns), median(cupti, latency_ns),
	    (uintmax_t)cupti->violations);
	free_trial(cupti);
}

static void check_capture(enum mode mode)
{
	struct trial *trial = try("capture", mode);

	say(printed(trial, "result") == 1 + GRAPH_LAUNCHES * ROUNDS &&
		    launches(trial, KT_GPU_KERNEL) == 1 &&
		    launches(trial, KT_GPU_GRAPH) == GRAPH_LAUNCHES,
	    "capture with work in flight, %s: %.0f of %d graph launches", mode_names[mode],
	    launches(trial, KT_GPU_GRAPH), GRAPH_LAUNCHES);
	free_trial(trial);
}

static void check_hang(enum mode mode)
{
	struct trial *trial = expect_success(try_route("hang", "hang", "resolver", mode,
						       (char *[]){ "DEADLOCK_TIMEOUT=0.3", NULL }));
	const char *report = strstr(trial->err, "suspected hang");
	bool named = report && strstr(report, "spin");

	say(named && trial->hangs && printed(trial, "result") == 2,
	    "a kernel that spins for 2 s, %s: %s", mode_names[mode],
	    named ? "reported by name" : "not reported");
	free_trial(trial);
}

static void check_fork_and_exit(enum mode mode)
{
	struct trial *bare = try_route(mode == CUPTI ? "fork-again" : "fork", "fork-and-exit",
				       "resolver", BARE, NULL);
	struct trial *trial = try("fork-and-exit", mode);

	say(!strcmp(trial->out, bare->out) && launches(trial, KT_GPU_KERNEL) == 2,
	    "fork, and exit during work, %s: %.0f of 2 kernels; the child's status is %.0f",
	    mode_names[mode], launches(trial, KT_GPU_KERNEL), printed(trial, "child_status"));
	free_trial(bare);
	free_trial(trial);
}

static void check_overlap(void)
{
	struct trial *bare = try("overlap", BARE), *traced = try("overlap", ALL_EVENTS);
	double serial_ns = printed(bare, "serial_ns"), bare_ns = printed(bare, "overlapped_ns");
	double traced_ns = printed(traced, "overlapped_ns");

	if (isnan(serial_ns))
		say(SKIP, "dependent launches: they need compute capability 9.0");
	else if (bare_ns > 0.8 * serial_ns)
		say(SKIP, "dependent launches: they do not overlap here even without the shim");
	else
		say(traced_ns < (bare_ns + serial_ns) / 2,
		    "dependent launches: %.1f ms traced, %.1f ms bare, %.1f ms in series",
		    traced_ns / 1e6, bare_ns / 1e6, serial_ns / 1e6);
	free_trial(bare);
	free_trial(traced);
}

static void check_nccl(void)
{
	struct trial *bare = try_route("nccl", "nccl", "resolver", BARE, NULL), *traced;
	size_t numbered = 0, timed = 0;

	if (bare->status) {
		say(SKIP, "NCCL: fails without the shim: %.*s", line_length(bare->err), bare->err);
		free_trial(bare);
		return;
	}
	traced = try("nccl", EVENTS);
	for (size_t i = 0; i < traced->collective_count; i++) {
		const struct kt_gpu_collective *part = &traced->collectives[i];

		numbered += part->communicator && part->members == 1 && part->sequence == i / 2;
		timed += part->timed;
	}
	/* The first launch may wait for the device, to load the code, and so be timed too late. */
	say(traced->collective_count == numbered && numbered == 2UL * EXCHANGES &&
		    timed >= numbered - 2 && printed(traced, "copied") == printed(bare, "copied"),
	    "NCCL, one rank: %zu of %d sends and receives, %zu numbered, %zu timed",
	    traced->collective_count, 2 * EXCHANGES, numbered, timed);
	free_trial(bare);
	free_trial(traced);
}

static unsigned occurrences(const char *text, const char *part)
{
	unsigned count = 0;

	for (; (text = strstr(text, part)); text++)
		count++;
	return count;
}

static void save_logs(void)
{
	char preload[PATH_MAX];
	struct trial *trial;

	trial = expect_success(try_route("resolver-requests", "describe", "resolver", EVENTS,
					 (char *[]){ "TOOL_VERBOSE=1", NULL }));
	say(!!strstr(trial->err, "cuLaunchKernel"), "resolver requests are in %s/stderr",
	    trial->folder);
	free_trial(trial);

	snprintf(preload, sizeof(preload), "LD_PRELOAD=%s/tests/gpu-check/ioctl_log.so",
		 build_folder);
	trial = expect_success(
		try_route("ioctls", "cost", "resolver", BARE, (char *[]){ preload, NULL }));
	if (*trial->err)
		say(FIGURE, "%u ioctls for %.0f launches are in %s/stderr",
		    occurrences(trial->err, "ioctl /"), printed(trial, "launches"), trial->folder);
	else
		say(SKIP, "ioctl log: this driver made none through the C library");
	free_trial(trial);
}

static const char *case_text(const struct trial *trial, const char *name, const char *figure)
{
	char key[64];

	snprintf(key, sizeof(key), "%s.%s", name, figure);
	return printed_text(trial, key);
}

static double case_figure(const struct trial *trial, const char *name, const char *figure)
{
	return strtod(case_text(trial, name, figure) ?: "nan", NULL);
}

static void compare_with_profiler(const char *name, const struct trial *profiled,
				  const struct trial *traced)
{
	const char *error = case_text(profiled, name, "error");
	double from_ns = case_figure(traced, name, "begin_ns"),
	       to_ns = case_figure(traced, name, "end_ns");
	double kernels = launches_between(traced, KT_GPU_KERNEL, from_ns, to_ns);
	double graphs = launches_between(traced, KT_GPU_GRAPH, from_ns, to_ns);
	double their_kernels = case_figure(profiled, name, "kernels"),
	       their_graphs = case_figure(profiled, name, "graphs");
	bool same = case_figure(traced, name, "result") == case_figure(profiled, name, "result");

	if (error)
		say(SKIP, "PyTorch, %s: fails without the shim: %.*s", name, line_length(error),
		    error);
	else if (same && !their_kernels && !their_graphs)
		say(SKIP, "PyTorch, %s: torch.profiler saw no launch, and the shim %.0f", name,
		    kernels + graphs);
	else
		say(same && kernels == their_kernels && graphs == their_graphs,
		    "PyTorch, %s: %.0f kernels and %.0f graphs, to torch.profiler's %.0f and %.0f; results %s",
		    name, kernels, graphs, their_kernels, their_graphs,
		    same ? "unchanged" : "differ");
}

static void check_pytorch(char *python, char *script)
{
	static const char *const cases[] = {
		"eager", "cublas", "cudnn", "triton", "graphs", "nccl"
	};
	struct trial *profiled = run_trial("pytorch", BARE, NULL, PYTORCH_S,
					   (char *[]){ python, script, "profile", NULL });
	struct trial *traced;

	if (profiled->status == NO_GPU || profiled->status == 127) {
		say(SKIP, "PyTorch: %.*s; GPU_PYTHON names another Python",
		    line_length(profiled->err), profiled->err);
		free_trial(profiled);
		return;
	}
	expect_success(profiled);
	traced = expect_success(run_trial("pytorch", EVENTS, (char *[]){ "TOOL_VERBOSE=1", NULL },
					  PYTORCH_S, (char *[]){ python, script, NULL }));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		compare_with_profiler(cases[i], profiled, traced);
	say(FIGURE, "PyTorch's resolver requests are in %s/stderr", traced->folder);
	free_trial(profiled);
	free_trial(traced);
}

/* A CUPTI that is newer than the driver cannot start. */
static const char *find_cupti(int major)
{
	static const char *const folders[] = { "", "/usr/local/cuda/lib64/",
					       "/usr/local/cuda/extras/CUPTI/lib64/" };
	static char path[PATH_MAX];

	for (; major >= 12; major--) {
		for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
			snprintf(path, sizeof(path), "%slibcupti.so.%d", folders[i], major);
			if (dlopen(path, RTLD_LAZY))
				return path;
		}
	}
	return NULL;
}

/* Returns the driver's version, or 0 having said why there is nothing to check. */
static int find_gpu(void)
{
	struct trial *trial = try_route("describe", "describe", "dlsym", BARE, NULL);
	const char *model = printed_text(trial, "model");
	int version = trial->status ? 0 : (int)printed(trial, "version");

	if (trial->status == NO_GPU)
		say(SKIP, "no GPU to check: %.*s", line_length(trial->err), trial->err);
	else if (!expect_success(trial)->status)
		say(version < 12000 ? SKIP : FIGURE, "%.*s, CUDA %d.%d%s", line_length(model),
		    model, version / 1000, version % 1000 / 10,
		    version < 12000 ? ": the check needs 12.0" : "");
	free_trial(trial);
	return version < 12000 ? 0 : version;
}

static void check_all(int version, char *python, char *script)
{
	static const enum mode timing_modes[] = { ALL_EVENTS, CUPTI };

	cupti_path = getenv("KUTRACE_CUPTI") ?: find_cupti(version / 1000);
	if (!cupti_path)
		say(SKIP, "CUPTI: there is no libcupti; KUTRACE_CUPTI=PATH names one");
	check_routes();
	measure_costs();
	measure_clocks();
	check_times("queued");
	check_times("sparse");
	for (size_t i = 0; i < ARRAY_SIZE(timing_modes) && is_possible(timing_modes[i]); i++) {
		check_capture(timing_modes[i]);
		check_hang(timing_modes[i]);
		check_fork_and_exit(timing_modes[i]);
	}
	check_overlap();
	check_nccl();
	save_logs();
	check_pytorch(python, script);
}

int main(int argc, char **argv)
{
	int version;

	if (argc != 5)
		errx(2, "usage: check BUILD RESULTS PYTHON FRAMEWORKS");
	build_folder = argv[1];
	results_folder = argv[2];
	setlinebuf(stdout);
	version = find_gpu();
	if (version)
		check_all(version, argv[3], argv[4]);
	printf("%u passed, %u failed, %u skipped\n", outcomes[PASS], outcomes[FAIL],
	       outcomes[SKIP]);
	return outcomes[FAIL] != 0;
}
