// SPDX-License-Identifier: BSD-3-Clause
/*
 * Usage: workload CASE ROUTE[,per-thread]
 * What gpu-check runs, on a real driver or the fake one. Prints lines of "KEY VALUE".
 */
#include <dlfcn.h>
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "tests/fake-cuda/fake.h"
#include "tests/fake-cuda/nccl/nccl.h"
#include "tests/fake-cuda/programs/routes.h"
#include "tests/gpu-check/workload.h"

#define MS 1000000LL
/* Work that is queued behind this much is all submitted before any of it runs. */
#define GATE_NS (150 * MS)

#define EMBED(name, path)          \
	extern const char(name)[]; \
	__asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection")

EMBED(spin_ptx, "tests/gpu-check/spin.ptx");
EMBED(dependent_ptx, "tests/gpu-check/dependent.ptx");

#define CALL(function, ...) \
	must_succeed(cu.function ? cu.function(__VA_ARGS__) : CUDA_ERROR_NOT_FOUND, #function)

static CUfunction spin;
static CUstream stream;
static CUdeviceptr counter;

static void must_succeed(CUresult result, const char *function)
{
	if (result)
		errx(1, "%s gave error %d", function, result);
}

static void print(const char *key, double value)
{
	printf("%s %.3f\n", key, value);
}

static void launch(CUstream on, int64_t ns)
{
	void *arguments[] = { &ns, &counter };

	CALL(cuLaunchKernel, spin, 1, 1, 1, 1, 1, 1, 0, on, arguments, NULL);
}

static CUevent new_event(void)
{
	CUevent event = NULL;

	CALL(cuEventCreate, &event, 0);
	return event;
}

static double elapsed_ns(CUevent from, CUevent to)
{
	float ms;

	CALL(cuEventElapsedTime, &ms, from, to);
	return ms * 1e6;
}

static void print_result(void)
{
	uint64_t runs;

	CALL(cuCtxSynchronize);
	CALL(cuMemcpyDtoH_v2, &runs, counter, sizeof(runs));
	print("result", runs);
}

static void do_nothing(void *data)
{
}

static void every_kind(void)
{
	int64_t ns = 20000;
	void *arguments[] = { &ns, &counter };
	CUlaunchConfig config = { 1, 1, 1, 1, 1, 1, 0, stream, NULL, 0 };
	CUdeviceptr memory;
	static char host[4096];

	CALL(cuMemAlloc_v2, &memory, sizeof(host));
	for (int i = 0; i < ROUNDS; i++) {
		launch(NULL, ns);
		CALL(cuLaunchKernelEx, &config, spin, arguments, NULL);
		CALL(cuLaunchCooperativeKernel, spin, 1, 1, 1, 1, 1, 1, 0, stream, arguments);
		CALL(cuMemcpyHtoDAsync_v2, memory, host, sizeof(host), stream);
		CALL(cuMemsetD8Async, memory, 1, sizeof(host), stream);
		CALL(cuLaunchHostFunc, stream, do_nothing, NULL);
	}
	print("error", cu.cuLaunchKernel(spin, 1, 1, 1, 4096, 1, 1, 0, stream, arguments, NULL));
	print_result();
}

/* In batches that fit in the driver's queue, so that no launch waits for the device. */
static void cost(void)
{
	const int batches = 200, batch = 256;
	int64_t total_ns = 0;

	for (int i = -batches / 10; i < batches; i++) {
		int64_t start_ns = fake_now_ns();

		for (int j = 0; j < batch; j++)
			launch(stream, 0);
		total_ns += i < 0 ? 0 : fake_now_ns() - start_ns;
		CALL(cuStreamSynchronize, stream);
	}
	print("launch_ns", (double)total_ns / batches / batch);
	print("launches", (batches + batches * 0.1) * batch);
}

/* The event happened within half of @width_ns of @middle_ns. */
struct bracket {
	CUevent event;
	int64_t middle_ns;
	int64_t width_ns;
};

static struct bracket take_bracket(CUstream on)
{
	CUevent event = new_event();
	int64_t before_ns = fake_now_ns(), width_ns;
	CUresult result;

	CALL(cuEventRecord, event, on);
	while ((result = cu.cuEventQuery(event)) == CUDA_ERROR_NOT_READY)
		;
	width_ns = fake_now_ns() - before_ns;
	must_succeed(result, "cuEventQuery");
	return (struct bracket){ event, before_ns + width_ns / 2, width_ns };
}

static int compare_widths(const void *left, const void *right)
{
	const struct bracket *a = left, *b = right;

	return (a->width_ns > b->width_ns) - (a->width_ns < b->width_ns);
}

/* Takes many, prints their widths unless @state is NULL, and returns the narrowest. */
static struct bracket take_brackets(CUstream on, const char *state)
{
	struct bracket brackets[101];

	for (size_t i = 0; i < ARRAY_SIZE(brackets); i++)
		brackets[i] = take_bracket(on);
	qsort(brackets, ARRAY_SIZE(brackets), sizeof(brackets[0]), compare_widths);
	if (state)
		printf("%s_median_ns %" PRId64 "\n%s_worst_ns %" PRId64 "\n", state,
		       brackets[50].width_ns, state, brackets[100].width_ns);
	return brackets[0];
}

static void clocks(void)
{
	struct bracket first, last;
	CUstream quiet;
	double span_ns;

	CALL(cuStreamCreate, &quiet, CU_STREAM_NON_BLOCKING);
	first = take_brackets(quiet, "idle");
	for (int i = 0; i < 500; i++)
		launch(stream, MS);
	take_brackets(quiet, "busy");
	CALL(cuCtxSynchronize);
	fake_wait_until(first.middle_ns + 1000 * MS);
	last = take_brackets(quiet, NULL);
	span_ns = last.middle_ns - first.middle_ns;
	print("drift_ppm", (elapsed_ns(first.event, last.event) / span_ns - 1) * 1e6);
	print("drift_error_ppm", (first.width_ns + last.width_ns) / 2.0 / span_ns * 1e6);
}

static void queued(void)
{
	launch(stream, GATE_NS);
	for (int i = 0; i < ROUNDS; i++)
		launch(stream, TIMED_NS);
	print_result();
}

static void sparse(void)
{
	for (int i = 0; i < ROUNDS; i++) {
		launch(stream, TIMED_NS);
		CALL(cuStreamSynchronize, stream);
		usleep(3000);
	}
	print_result();
}

/* Earlier work is in flight for as long as the capture lasts, so the shim is polling. */
static void capture(void)
{
	CUgraphExec exec;
	CUstream other;
	CUgraph graph;

	CALL(cuStreamCreate, &other, CU_STREAM_NON_BLOCKING);
	launch(other, 400 * MS);
	CALL(cuStreamBeginCapture_v2, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
	for (int i = 0; i < ROUNDS; i++) {
		launch(stream, 1000);
		usleep(3000);
	}
	CALL(cuStreamEndCapture, stream, &graph);
	CALL(cuGraphInstantiateWithFlags, &exec, graph, 0);
	for (int i = 0; i < GRAPH_LAUNCHES; i++)
		CALL(cuGraphLaunch, exec, stream);
	print_result();
}

static double chain_ns(CUfunction function, unsigned overlap)
{
	CUlaunchAttribute attribute = {
		.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
		.value.programmaticStreamSerializationAllowed = 1,
	};
	CUlaunchConfig config = { 1, 1, 1, 1, 1, 1, 0, stream, &attribute, overlap };
	CUevent from = new_event(), to = new_event();
	int64_t ns = MS;
	void *arguments[] = { &ns, &counter };

	launch(stream, GATE_NS);
	CALL(cuEventRecord, from, stream);
	for (int i = 0; i < 40; i++)
		CALL(cuLaunchKernelEx, &config, function, arguments, NULL);
	CALL(cuEventRecord, to, stream);
	CALL(cuStreamSynchronize, stream);
	return elapsed_ns(from, to);
}

static void overlap(void)
{
	CUfunction function;
	CUmodule module;

	if (cu.cuModuleLoadData(&module, dependent_ptx))
		return;
	CALL(cuModuleGetFunction, &function, module, "dependent");
	/* The first launch may wait for the device, to load the code. */
	chain_ns(function, 0);
	print("serial_ns", chain_ns(function, 0));
	print("overlapped_ns", chain_ns(function, 1));
}

static void hang(void)
{
	launch(stream, 1000);
	CALL(cuStreamSynchronize, stream);
	launch(stream, 2000 * MS);
	print_result();
}

static void fork_and_exit(void)
{
	int status;
	pid_t child;

	launch(stream, 100 * MS);
	child = fork();
	if (!child)
		exit(0);
	if (child < 0 || waitpid(child, &status, 0) < 0)
		err(1, "fork");
	print("child_status", status);
	print_result();
	launch(stream, 500 * MS);
}

#define NCCL_CALL(library, function, ...)                                                       \
	must_succeed((CUresult)((__typeof__(&function))dlsym(library, #function))(__VA_ARGS__), \
		     #function)

static void *address_of(CUdeviceptr memory)
{
	void *address;

	memcpy(&address, &memory, sizeof(address));
	return address;
}

/* With one rank, only a send to itself makes NCCL launch a kernel. */
static void nccl(void)
{
	void *library = dlopen("libnccl.so.2", RTLD_NOW);
	CUdeviceptr buffer;
	ncclComm_t comm;
	uint64_t copied;

	if (!library) {
		fprintf(stderr, "%s\n", dlerror());
		exit(NO_GPU);
	}
	CALL(cuMemAlloc_v2, &buffer, sizeof(copied));
	CALL(cuMemsetD8_v2, buffer, 0, sizeof(copied));
	NCCL_CALL(library, ncclCommInitAll, &comm, 1, NULL);
	for (int i = 0; i < EXCHANGES; i++) {
		launch(stream, i ? MS : GATE_NS);
		NCCL_CALL(library, ncclGroupStart, );
		NCCL_CALL(library, ncclSend, address_of(counter), sizeof(copied), ncclInt8, 0, comm,
			  stream);
		NCCL_CALL(library, ncclRecv, address_of(buffer), sizeof(copied), ncclInt8, 0, comm,
			  stream);
		NCCL_CALL(library, ncclGroupEnd, );
	}
	print_result();
	CALL(cuMemcpyDtoH_v2, &copied, buffer, sizeof(copied));
	print("copied", copied);
	NCCL_CALL(library, ncclCommDestroy, comm);
}

static void set_up(const char *route, bool per_thread)
{
	CUresult result = reach_driver(route, per_thread) ? cu.cuInit(0) : CUDA_ERROR_NOT_FOUND;
	CUcontext context;
	CUmodule module;
	CUdevice device;

	if (result == CUDA_ERROR_NOT_FOUND)
		fputs("there is no libcuda.so.1\n", stderr);
	else if (result)
		fprintf(stderr, "cuInit gave error %d\n", result);
	if (result)
		exit(NO_GPU);
	CALL(cuDeviceGet, &device, 0);
	CALL(cuDevicePrimaryCtxRetain, &context, device);
	CALL(cuCtxSetCurrent, context);
	CALL(cuModuleLoadData, &module, spin_ptx);
	CALL(cuModuleGetFunction, &spin, module, "spin");
	CALL(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
	CALL(cuMemAlloc_v2, &counter, sizeof(uint64_t));
	CALL(cuMemsetD8_v2, counter, 0, sizeof(uint64_t));
	CALL(cuCtxSynchronize);
}

static void describe(void)
{
	char model[128];
	int version;

	CALL(cuDeviceGetName, model, sizeof(model), 0);
	CALL(cuDriverGetVersion, &version);
	printf("model %s\n", model);
	print("version", version);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		{ "describe", describe }, { "every-kind", every_kind },
		{ "cost", cost },	  { "clocks", clocks },
		{ "queued", queued },	  { "sparse", sparse },
		{ "capture", capture },	  { "overlap", overlap },
		{ "hang", hang },	  { "fork-and-exit", fork_and_exit },
		{ "nccl", nccl },
	};

	setlinebuf(stdout);
	for (size_t i = 0; argc == 3 && i < ARRAY_SIZE(cases); i++) {
		if (!strcmp(argv[1], cases[i].name)) {
			const char *route = strsep(&argv[2], ",");

			set_up(route, argv[2]);
			cases[i].run();
			return 0;
		}
	}
	errx(2, "usage: workload CASE ROUTE[,per-thread]");
}
