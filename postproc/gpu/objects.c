// SPDX-License-Identifier: BSD-3-Clause
/* Finds the model's objects by the numbers that markers give them. */
#include "base/demangle.h"
#include "format/packet.h"
#include "postproc/gpu/model.h"

#define INITIAL_PID_NS 0xeffffffcU
#define CLOCK_SLACK_NS 10000000

enum key_type {
	PROCESS,
	DEVICE,
	DEVICE_RECORD,
	STREAM,
	THREAD,
	HANG,
	NAME,
	WORK,
};

struct key {
	uint32_t type;
	uint32_t owner;
	uint64_t first;
	uint64_t second;
};

struct device_record {
	struct kt_gpu_device_record sent;
	struct kt_gpu_device *device;
};

struct name {
	const char *text; /* interned, once it has been asked for */
	struct kt_gpu_work *work; /* the latest asked for */
	uint32_t bytes;
	char sent[];
};

/* The object for @key in @map. If *@is_new, it has just been made, of @bytes zeroes. */
static void *obtain(struct kt_model *model, struct kt_map *map, struct key key, size_t bytes,
		    bool *is_new)
{
	void **slot = kt_map_slot(map, &key, sizeof(key));

	*is_new = slot && !*slot && (*slot = calloc(1, bytes));
	if (slot && *slot)
		return *slot;
	model->out_of_memory = true;
	return NULL;
}

/* Evaluates to the object's index. */
#define enlist(model, list, object)                                                  \
	(kt_reserve((model)->public.list.items, (model)->public.list.room,           \
		    (model)->public.list.count + 1) ?                                \
		 ((model)->public.list.items[(model)->public.list.count] = (object), \
		  (model)->public.list.count++) :                                    \
		 ((model)->out_of_memory = true, 0))

/* The kernel vouches for the sender, so that no process can speak for another. */
struct kt_model_process *kt_model_sender(struct kt_model *model, const struct kt_gpu_packet *packet,
					 const struct kt_thread *thread)
{
	uint32_t pid = thread && thread->named ? thread->task.pid : 0;
	struct key key = { PROCESS, pid, packet->instance, 0 };
	struct kt_model_process *process;
	bool is_new;

	process = obtain(model, &model->objects, key, sizeof(*process), &is_new);
	if (is_new) {
		*process = (struct kt_model_process){
			.public.index = enlist(model, processes, &process->public),
			.public.pid = pid				       ?:
					      packet->pid_ns == INITIAL_PID_NS ? packet->ns_pid :
										 0,
			.public.ns_pid = packet->ns_pid,
			.public.rank = packet->rank < 0 ? KT_GPU_NO_RANK : packet->rank,
			.public.local_rank = packet->local_rank < 0 ? KT_GPU_NO_RANK :
								      packet->local_rank,
			.pid_ns = packet->pid_ns,
			.through_kernel = thread,
		};
		memcpy(process->public.name, packet->name, sizeof(packet->name));
	}
	return model->out_of_memory ? NULL : process;
}

static struct device_record *device_record(struct kt_model *model, uint32_t process,
					   uint32_t number)
{
	struct key key = { DEVICE_RECORD, process, number, 0 };
	bool is_new;

	return obtain(model, &model->owned, key, sizeof(struct device_record), &is_new);
}

void kt_model_describe_device(struct kt_model *model, uint32_t process,
			      const struct kt_gpu_device_record *record)
{
	struct device_record *known = device_record(model, process, record->device);

	if (known)
		known->sent = *record;
}

static bool is_number_taken(const struct kt_gpu *gpu, uint32_t number)
{
	for (size_t i = 0; i < gpu->devices.count; i++)
		if (gpu->devices.items[i]->number == number)
			return true;
	return false;
}

/* Where each rank sees only its own device, they all call it 0. */
static uint32_t free_number(const struct kt_model *model, uint32_t process, uint16_t own)
{
	int32_t local_rank = model->public.processes.items[process]->local_rank;
	uint32_t number = own == KT_GPU_NO_DEVICE ? 0 : own;

	if (is_number_taken(&model->public, number) && local_rank != KT_GPU_NO_RANK)
		number = local_rank;
	while (is_number_taken(&model->public, number))
		number++;
	return number;
}

struct kt_gpu_device *kt_model_device(struct kt_model *model, uint32_t process, uint16_t number)
{
	struct device_record *known = device_record(model, process, number);
	struct key key = { .type = DEVICE };
	struct kt_gpu_device *device;
	bool is_new;

	if (!known || known->device)
		return known ? known->device : NULL;
	memcpy(&key.first, known->sent.uuid, sizeof(key.first));
	memcpy(&key.second, known->sent.uuid + sizeof(key.first), sizeof(key.second));
	if (!key.first && !key.second)
		key = (struct key){ DEVICE, process + 1, number, 0 };
	device = obtain(model, &model->objects, key, sizeof(*device), &is_new);
	if (is_new) {
		device->number = free_number(model, process, number);
		device->index = enlist(model, devices, device);
		memcpy(device->model, known->sent.model, sizeof(known->sent.model));
		memcpy(device->uuid, known->sent.uuid, sizeof(device->uuid));
	}
	known->device = model->out_of_memory ? NULL : device;
	return known->device;
}

struct kt_gpu_stream *kt_model_stream(struct kt_model *model, uint32_t process, uint16_t device,
				      uint32_t id)
{
	struct kt_model_process *owner = kt_model_process(model, process);
	struct key key = { STREAM, process, device, id };
	struct kt_model_stream *stream;
	bool is_new;

	if (id == KT_GPU_NO_STREAM)
		return NULL;
	stream = obtain(model, &model->objects, key, sizeof(*stream), &is_new);
	if (is_new) {
		stream->public = (struct kt_gpu_stream){ enlist(model, streams, &stream->public),
							 id, &owner->public,
							 kt_model_device(model, process, device) };
		stream->last_end.ns = INT64_MIN;
		stream->sibling = owner->streams;
		owner->streams = stream;
	}
	return model->out_of_memory ? NULL : &stream->public;
}

static bool could_be(const struct kt_thread *thread, const struct kt_model_process *process,
		     uint32_t ns_tid)
{
	const struct kt_task *task = &thread->task;

	if (!thread->named || task->ns_tid != ns_tid || task->ns_pid != process->public.ns_pid)
		return false;
	if (process->public.pid)
		return task->pid == process->public.pid;
	return !process->pid_ns || task->pid_ns == process->pid_ns;
}

/* Ids and even namespaces' inodes are reused, so the match is the last one born by then. */
static struct kt_thread *find_kernel_side(const struct kt_model *model,
					  const struct kt_model_process *process, uint32_t ns_tid,
					  int64_t alive_ns)
{
	const struct kt_machine *machine = kt_trace_machine(model->trace);
	uint64_t then = kt_trace_info(model->trace)->monotonic_ns + alive_ns;
	struct kt_thread *best = NULL;

	for (size_t i = 0; i < machine->thread_count; i++) {
		struct kt_thread *thread = machine->threads[i];
		uint64_t born = thread->task.start_ns;

		if (!could_be(thread, process, ns_tid) || born > then + CLOCK_SLACK_NS)
			continue;
		/* With no namespace to go by, the same ids in two of them settle nothing. */
		if (best && best->task.pid_ns != thread->task.pid_ns)
			return NULL;
		if (!best ||
		    (born <= then ? born > best->task.start_ns || best->task.start_ns > then :
				    born < best->task.start_ns))
			best = thread;
	}
	return best;
}

struct kt_gpu_thread *kt_model_thread(struct kt_model *model, uint32_t process, uint32_t ns_tid,
				      int64_t alive_ns)
{
	struct kt_model_process *owner = kt_model_process(model, process);
	struct key key = { THREAD, process, ns_tid, 0 };
	struct kt_gpu_thread *thread;
	bool is_new;

	thread = obtain(model, &model->objects, key, sizeof(*thread), &is_new);
	if (is_new) {
		*thread =
			(struct kt_gpu_thread){ enlist(model, threads, thread), ns_tid,
						&owner->public,
						find_kernel_side(model, owner, ns_tid, alive_ns) };
		if (thread->thread)
			owner->public.pid = thread->thread->task.pid;
	}
	return model->out_of_memory ? NULL : thread;
}

struct kt_gpu_hang *kt_model_hang(struct kt_model *model, struct kt_gpu_stream *stream,
				  int64_t since_ns)
{
	struct key key = { HANG, stream->index, since_ns, 0 };
	struct kt_gpu_hang *hang;
	bool is_new;

	hang = obtain(model, &model->objects, key, sizeof(*hang), &is_new);
	if (is_new)
		(void)enlist(model, hangs, hang);
	return hang;
}

static struct name *name_of(struct kt_model *model, uint32_t process, uint32_t id, uint32_t bytes)
{
	struct key key = { NAME, process, id, 0 };
	struct name *name;
	bool is_new;

	name = obtain(model, &model->owned, key, sizeof(*name) + bytes + 1, &is_new);
	if (is_new) {
		name->bytes = bytes;
		memset(name->sent, '?', bytes);
	}
	return name;
}

void kt_model_add_name(struct kt_model *model, uint32_t process,
		       const struct kt_gpu_name_record *record)
{
	struct name *name = name_of(model, process, record->head.name, record->total_bytes);

	if (name && name->bytes == record->total_bytes)
		memcpy(name->sent + record->offset, record->text, kt_piece_bytes(record));
}

static const char *intern(struct kt_model *model, struct name *name)
{
	char *demangled = kt_demangle(name->sent);
	const char *text = demangled ?: name->bytes ? name->sent : "(name lost)";
	void **slot = kt_map_slot(&model->texts, text, strlen(text));

	free(demangled);
	model->unnamed += !name->bytes;
	model->out_of_memory |= !slot;
	return slot ? kt_map_key(slot) : NULL;
}

static struct name *resolved_name(struct kt_model *model, uint32_t process, uint32_t id)
{
	struct name *name = id ? name_of(model, process, id, 0) : NULL;

	if (name && !name->text)
		name->text = intern(model, name);
	return name && name->text ? name : NULL;
}

const char *kt_model_text(struct kt_model *model, uint32_t process, uint32_t id)
{
	const struct name *name = resolved_name(model, process, id);

	return name ? name->text : NULL;
}

struct kt_gpu_work *kt_model_work(struct kt_model *model, uint32_t process, uint32_t id,
				  enum kt_gpu_kind kind)
{
	struct name *name = resolved_name(model, process, id);
	struct kt_gpu_work *work;
	bool is_new;

	if (!name || (name->work && name->work->kind == kind))
		return name ? name->work : NULL;
	work = obtain(model, &model->objects, (struct key){ WORK, kind, (uintptr_t)name->text, 0 },
		      sizeof(*work), &is_new);
	if (is_new)
		*work = (struct kt_gpu_work){ .index = enlist(model, works, work),
					      .kind = kind,
					      .name = name->text };
	name->work = model->out_of_memory ? NULL : work;
	return name->work;
}
