/* SPDX-License-Identifier: BSD-3-Clause */
/* Collectives and groups. A group launches one kernel for each of its communicators. */
#include <err.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "base/array.h"
#include "tests/fake-cuda/nccl/inside.h"
#include "tests/fake-cuda/programs/routes.h"

#define LEAST_NS 20000
#define MAX_TASKS 64

enum pattern {
	ALL,
	FROM_ROOT,
	TO_ROOT,
	SEND,
	RECEIVE,
};

/* A collective, or with @job anything else. */
struct task {
	const char *function;
	enum pattern pattern;
	size_t count;
	int peer;
	ncclComm_t comm;
	CUstream stream;
	unsigned sequence;
	void (*job)(void *data);
	void *data;
};

struct group {
	unsigned depth;
	ncclResult_t error;
	int64_t connect_ns;
	size_t count;
	struct task tasks[MAX_TASKS];
};

struct launch {
	struct fake_meeting meeting;
	struct ncclComm comm; /* which may be gone by the end */
	size_t count;
	struct task tasks[MAX_TASKS];
	fake_cell *own[MAX_TASKS];
	fake_cell *needed[];
};

static __thread struct group group;

void fake_nccl_connect_for(int64_t ns)
{
	group.connect_ns = ns;
}

static void log_launch(struct fake_meeting *meeting, int64_t start_ns, int64_t end_ns)
{
	struct launch *launch = container_of(meeting, struct launch, meeting);
	const char *folder = getenv("FAKE_CUDA_TRUTH");
	static FILE *log;
	char path[PATH_MAX];

	if (folder && !log) {
		snprintf(path, sizeof(path), "%s/%d.nccl", folder, getpid());
		log = fopen(path, "ae");
	}
	for (const struct task *task = launch->tasks; log && task < launch->tasks + launch->count;
	     task++)
		fprintf(log, "%s %s %u %d %d %d %" PRId64 " %" PRId64 "\n", task->function,
			launch->comm.name, task->sequence, launch->comm.member,
			launch->comm.members, task->peer, start_ns, end_ns);
	if (log)
		fflush(log);
	free(launch);
}

static void add_transfer(struct launch *launch, struct task *task)
{
	struct fake_meeting *meeting = &launch->meeting;
	ncclComm_t comm = task->comm;
	bool sends = task->pattern == SEND;
	int from = sends ? comm->member : task->peer, to = sends ? task->peer : comm->member;
	fake_cell *ends;

	task->sequence = (sends ? comm->sent : comm->received)[task->peer]++;
	if (task->sequence >= MAX_TRANSFERS)
		errx(1, "fake NCCL: a pair has room for %d transfers", MAX_TRANSFERS);
	ends = comm->board->transfers[from][to][task->sequence];
	meeting->own[meeting->own_count++] = &ends[sends];
	meeting->needed[meeting->needed_count++] = &ends[!sends];
}

static void add_collective(struct launch *launch, struct task *task)
{
	struct fake_meeting *meeting = &launch->meeting;
	ncclComm_t comm = task->comm;
	fake_cell *round = comm_next_round(comm);

	task->sequence = comm->collectives++;
	meeting->own[meeting->own_count++] = &round[comm->member];
	for (int i = 0; i < comm->members; i++)
		if (task->pattern == ALL ||
		    task->peer == (task->pattern == FROM_ROOT ? i : comm->member))
			meeting->needed[meeting->needed_count++] = &round[i];
}

static void find_driver(void)
{
	if (!reach_driver("resolver", false))
		errx(1, "fake NCCL: there is no driver");
}

/* Returns the context that was current. */
static CUcontext enter_context(CUstream stream)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	CUcontext before = NULL, context;

	pthread_once(&once, find_driver);
	cu.cuCtxGetCurrent(&before);
	if (!cu.cuStreamGetCtx(stream, &context))
		cu.cuCtxSetCurrent(context);
	return before;
}

static CUresult launch_kernel(const struct task *first, struct fake_meeting *meeting,
			      int64_t duration_ns)
{
	CUlaunchConfig config = { 2, 1, 1, 512, 1, 1, .hStream = first->stream };
	void *counter = NULL, *arguments[] = { &duration_ns, &counter };
	static __thread CUmodule module;
	static __thread CUcontext loaded_in;
	CUcontext context = NULL;
	CUfunction function;
	char name[64];

	snprintf(name, sizeof(name), "ncclDevKernel_%s_Sum_f32_RING_LL",
		 first->pattern >= SEND ? "SendRecv" : first->function + strlen("nccl"));
	cu.cuCtxGetCurrent(&context);
	if ((context != loaded_in && cu.cuModuleLoadData(&module, "")) ||
	    cu.cuModuleGetFunction(&function, module, name))
		return CUDA_ERROR_INVALID_CONTEXT;
	loaded_in = context;
	fake_cuda_plan(&(struct fake_plan){ .meeting = meeting });
	return cu.cuLaunchKernelEx(&config, function, arguments, NULL);
}

/* Takes from @whole the collectives of @comm. A captured launch meets nobody. */
static ncclResult_t launch_for(struct group *whole, ncclComm_t comm)
{
	struct launch *launch =
		allocate(sizeof(*launch) + sizeof(fake_cell *) * whole->count * comm->members);
	CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
	int64_t duration_ns = LEAST_NS;
	CUresult result = CUDA_SUCCESS;
	CUcontext before;

	launch->meeting = (struct fake_meeting){ launch->own, 0, launch->needed, 0, log_launch };
	launch->comm = *comm;
	for (struct task *task = whole->tasks; task < whole->tasks + whole->count; task++) {
		if (task->comm != comm || !task->function)
			continue;
		(task->pattern >= SEND ? add_transfer : add_collective)(launch, task);
		if (task->count)
			launch->tasks[launch->count++] = *task;
		duration_ns += (int64_t)task->count;
		task->function = NULL;
	}
	before = enter_context(launch->tasks->stream);
	cu.cuStreamIsCapturing(launch->tasks->stream, &capture);
	if (launch->count && !capture) {
		result = launch_kernel(launch->tasks, &launch->meeting, duration_ns);
	} else {
		if (launch->count)
			result = launch_kernel(launch->tasks, NULL, duration_ns);
		free(launch);
	}
	cu.cuCtxSetCurrent(before);
	return result ? ncclUnhandledCudaError : ncclSuccess;
}

static ncclResult_t run_tasks(struct group *whole)
{
	ncclResult_t result = ncclSuccess;

	fake_wait_until(fake_now_ns() + whole->connect_ns);
	for (struct task *task = whole->tasks; !result && task < whole->tasks + whole->count;
	     task++) {
		if (task->job)
			task->job(task->data);
		else if (task->function)
			result = launch_for(whole, task->comm);
	}
	return result;
}

static void set_states(const struct group *whole, ncclResult_t state)
{
	for (size_t i = 0; i < whole->count; i++)
		whole->tasks[i].comm->state = state;
}

static void *run_apart(void *whole)
{
	set_states(whole, run_tasks(whole));
	free(whole);
	return NULL;
}

static ncclResult_t start_apart(const struct group *whole)
{
	pthread_t thread;

	set_states(whole, ncclInProgress);
	if (pthread_create(&thread, NULL, run_apart,
			   memcpy(allocate(sizeof(*whole)), whole, sizeof(*whole))))
		errx(1, "fake NCCL: cannot start a thread");
	pthread_detach(thread);
	return ncclInProgress;
}

DEFINE(ncclGroupStart, void)
{
	group.depth++;
	return ncclSuccess;
}

DEFINE(ncclGroupEnd, void)
{
	ncclResult_t result = group.error;

	if (!group.depth)
		return ncclInvalidUsage;
	if (--group.depth)
		return ncclSuccess;
	if (!result && group.count)
		result = group.tasks->comm->blocks ? run_tasks(&group) : start_apart(&group);
	group = (struct group){ 0 };
	return result;
}

DEFINE(ncclGroupSimulateEnd, ncclSimInfo_t *estimate)
{
	if (group.depth == 1)
		group.count = 0;
	return pncclGroupEnd();
}

static ncclResult_t add_task(struct task task, ncclResult_t error)
{
	if (group.count == MAX_TASKS)
		errx(1, "fake NCCL: a group has room for %d calls", MAX_TASKS);
	pncclGroupStart();
	if (error)
		group.error = error;
	else
		group.tasks[group.count++] = task;
	return pncclGroupEnd() ?: error;
}

ncclResult_t group_run(ncclComm_t comm, void (*job)(void *data), void *data)
{
	return add_task((struct task){ .comm = comm, .job = job, .data = data }, ncclSuccess);
}

static ncclResult_t enqueue(struct task task, ncclDataType_t type)
{
	bool is_valid = task.comm && type < ncclNumTypes;

	if (task.comm)
		comm_check(task.comm);
	if (is_valid && task.pattern != ALL)
		is_valid = task.peer >= 0 && task.peer < task.comm->members;
	return add_task(task, is_valid ? ncclSuccess : ncclInvalidArgument);
}

#define COLLECTIVE(name, pattern_, peer_, ...)                                                  \
	DEFINE(name, __VA_ARGS__, ncclComm_t comm, CUstream stream)                             \
	{                                                                                       \
		return enqueue(                                                                 \
			(struct task){ #name, pattern_, count, peer_, comm, .stream = stream }, \
			type);                                                                  \
	}
#define BUFFERS const void *from, void *to, size_t count, ncclDataType_t type

COLLECTIVE(ncclAllReduce, ALL, -1, BUFFERS, ncclRedOp_t op)
COLLECTIVE(ncclReduceScatter, ALL, -1, BUFFERS, ncclRedOp_t op)
COLLECTIVE(ncclAllGather, ALL, -1, BUFFERS)
COLLECTIVE(ncclAlltoAll, ALL, -1, BUFFERS)
COLLECTIVE(ncclBroadcast, FROM_ROOT, root, BUFFERS, int root)
COLLECTIVE(ncclScatter, FROM_ROOT, root, BUFFERS, int root)
COLLECTIVE(ncclReduce, TO_ROOT, root, BUFFERS, ncclRedOp_t op, int root)
COLLECTIVE(ncclGather, TO_ROOT, root, BUFFERS, int root)
COLLECTIVE(ncclSend, SEND, peer, const void *from, size_t count, ncclDataType_t type, int peer)
COLLECTIVE(ncclRecv, RECEIVE, peer, void *to, size_t count, ncclDataType_t type, int peer)

/* NCCL's own goes through the exported name too. */
DEFINE(ncclBcast, void *buffer, size_t count, ncclDataType_t type, int root, ncclComm_t comm,
       CUstream stream)
{
	return ncclBroadcast(buffer, buffer, count, type, root, comm, stream);
}
