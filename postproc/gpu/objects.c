// SPDX-License-Identifier: BSD-3-Clause
/* Finds the model's objects by the numbers that markers give them. */
#include "base/demangle.h"
#include "base/text.h"
#include "format/packet.h"
#include "postproc/gpu/model.h"
#include "postproc/limits.h"

#define INITIAL_PID_NS 0xeffffffcU
#define CLOCK_SLACK_NS 10000000

enum key_type {
	PROCESS,
	SENDER,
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

static const struct {
	uint64_t most;
	const char *what;
} limits[KT_MODEL_LIMITS] = {
	[KT_LIMIT_PROCESSES] = { KT_MAX_GPU_PROCESSES, "processes" },
	[KT_LIMIT_DEVICES] = { KT_MAX_GPU_DEVICES, "devices" },
	[KT_LIMIT_STREAMS] = { KT_MAX_GPU_STREAMS, "streams" },
	[KT_LIMIT_THREADS] = { KT_MAX_GPU_THREADS, "threads" },
	[KT_LIMIT_HANGS] = { KT_MAX_GPU_HANGS, "hangs" },
	[KT_LIMIT_NAMES] = { KT_MAX_GPU_NAMES, "names" },
	[KT_LIMIT_NAME_MIB] = { KT_MAX_GPU_NAME_MIB, "MiB of names" },
};

void kt_model_note_limits(const struct kt_model *model)
{
	for (int i = 0; i < KT_MODEL_LIMITS; i++)
		if (model->past_limit[i])
			kt_trace_add_note(
				model->trace,
				"The GPU markers have more than the limit of %s %s, and the later ones are left out.",
				KT_COUNT(limits[i].most), limits[i].what);
	if (model->demangler.gave_up)
		kt_trace_add_note(
			model->trace,
			"A C++ name is past the limit of %s or %d ms, or no process could be started to demangle it, so it and the later ones are left mangled.",
			KT_SIZE(KT_MAX_DEMANGLED_BYTES), KT_MAX_DEMANGLING_MS);
}

static bool has_room(struct kt_model *model, enum kt_model_limit limit, uint64_t used)
{
	model->past_limit[limit] |= used >= limits[limit].most;
	return used < limits[limit].most;
}

/* Whether the object for @key may be obtained from @map, with @used of its kind there. */
static bool admits(struct kt_model *model, const struct kt_map *map, struct key key,
		   enum kt_model_limit limit, uint64_t used)
{
	return used < limits[limit].most || kt_map_get(map, &key, sizeof(key)) ||
	       has_room(model, limit, used);
}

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

/* A cut moves packets from around its window out of the kernel's blocks, and so loses their pid. */
static uint32_t pid_in_excerpt(struct kt_model *model, uint64_t instance, uint32_t pid)
{
	bool is_new;
	uint32_t *known = obtain(model, &model->owned, (struct key){ SENDER, 0, instance, 0 },
				 sizeof(*known), &is_new);

	if (is_new)
		*known = pid;
	return known ? *known : 0;
}

/* The kernel vouches for the sender, so that no process can speak for another. */
struct kt_model_process *kt_model_sender(struct kt_model *model, const struct kt_gpu_packet *packet,
					 const struct kt_thread *thread)
{
	uint32_t pid = thread && thread->named ? thread->task.pid : 0;
	struct key key = { PROCESS, pid, packet->instance, 0 };
	struct kt_model_process *process;
	bool is_new;

	if (kt_trace_info(model->trace)->session_flags & KT_SESSION_EXCERPT) {
		uint32_t first_pid = pid_in_excerpt(model, packet->instance, pid);

		key.owner = thread ? pid : first_pid;
	}
	if (!admits(model, &model->objects, key, KT_LIMIT_PROCESSES, model->public.processes.count))
		return NULL;
	process = obtain(model, &model->objects, key, sizeof(*process), &is_new);
	if (is_new) {
		*process = (struct kt_model_process){
			.public.index = enlist(model, processes, &process->public),
			.public.pid = !thread && packet->pid_ns == INITIAL_PID_NS ? packet->ns_pid :
										    pid,
			.public.ns_pid = packet->ns_pid,
			.public.rank = kt_known_rank(packet->rank),
			.public.local_rank = kt_known_rank(packet->local_rank),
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

	/* It is little more than a name. */
	if (!admits(model, &model->owned, key, KT_LIMIT_NAMES, model->owned.count))
		return NULL;
	return obtain(model, &model->owned, key, sizeof(struct device_record), &is_new);
}

void kt_model_describe_device(struct kt_model *model, uint32_t process,
			      const struct kt_gpu_device_record *record)
{
	struct device_record *known = device_record(model, process, record->device);

	if (known)
		known->sent = *record;
}

static bool is_number_taken(const struct kt_model *model, uint32_t number)
{
	return kt_map_get(&model->device_numbers, &number, sizeof(number));
}

/* Where each rank sees only its own device, they all call it 0. */
static uint32_t take_number(struct kt_model *model, uint32_t process, uint16_t own)
{
	int32_t local_rank = model->public.processes.items[process]->local_rank;
	uint32_t number = own == KT_GPU_NO_DEVICE ? 0 : own;
	void **slot;

	if (is_number_taken(model, number) && local_rank != KT_GPU_NO_RANK)
		number = local_rank;
	while (is_number_taken(model, number))
		number++;
	slot = kt_map_slot(&model->device_numbers, &number, sizeof(number));
	if (slot)
		*slot = model;
	model->out_of_memory |= !slot;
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
	if (!admits(model, &model->objects, key, KT_LIMIT_DEVICES, model->public.devices.count))
		return NULL;
	device = obtain(model, &model->objects, key, sizeof(*device), &is_new);
	if (is_new) {
		device->number = take_number(model, process, number);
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
	stream = kt_map_get(&model->objects, &key, sizeof(key));
	if (stream)
		return &stream->public;
	if (!has_room(model, KT_LIMIT_STREAMS, model->public.streams.count) ||
	    !kt_model_device(model, process, device))
		return NULL;
	stream = obtain(model, &model->objects, key, sizeof(*stream), &is_new);
	if (is_new) {
		stream->public = (struct kt_gpu_stream){ enlist(model, streams, &stream->public),
							 id, &owner->public,
							 kt_model_device(model, process, device) };
		stream->last_end.ns = INT64_MIN;
		stream->sibling = owner->streams;
		owner->streams = stream;
		owner->stream_count++;
	}
	return model->out_of_memory ? NULL : &stream->public;
}

static bool could_be(const struct kt_thread *thread, const struct kt_model_process *process,
		     uint32_t ns_tid)
{
	const struct kt_task *task = &thread->task;

	if (!thread->named || task->ns_tid != ns_tid || task->ns_pid != process->public.ns_pid)
		return false;
	if (process->public.pid || process->through_kernel)
		return task->pid == process->public.pid;
	return !process->pid_ns || task->pid_ns == process->pid_ns;
}

/* Ids and even namespaces' inodes are reused, so the match is the last one born by then. */
static struct kt_thread *find_kernel_side(struct kt_model *model,
					  const struct kt_model_process *process, uint32_t ns_tid,
					  int64_t alive_ns)
{
	const struct kt_machine *machine = kt_trace_machine(model->trace);
	uint64_t then = kt_trace_info(model->trace)->monotonic_ns + alive_ns;
	struct kt_thread *best = NULL;

	if (machine->thread_count && !kt_trace_may_visit(model->trace, machine->thread_count)) {
		model->unsearched++;
		return NULL;
	}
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

	if (!admits(model, &model->objects, key, KT_LIMIT_THREADS, model->public.threads.count))
		return NULL;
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

	if (!admits(model, &model->objects, key, KT_LIMIT_HANGS, model->public.hangs.count))
		return NULL;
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

	if (!admits(model, &model->owned, key, KT_LIMIT_NAMES, model->owned.count) ||
	    !admits(model, &model->owned, key, KT_LIMIT_NAME_MIB, model->name_bytes >> 20))
		return NULL;
	name = obtain(model, &model->owned, key, sizeof(*name) + bytes + 1, &is_new);
	if (is_new) {
		name->bytes = bytes;
		model->name_bytes += bytes;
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
	bool has_space = kt_is_mangled(name->sent) &&
			 has_room(model, KT_LIMIT_NAME_MIB, model->name_bytes >> 20);
	char *demangled = has_space ? kt_demangler_run(&model->demangler, name->sent) : NULL;
	const char *text = demangled ?: name->bytes ? name->sent : "(name lost)";
	void **slot = kt_map_slot(&model->texts, text, strlen(text));

	model->name_bytes += demangled ? strlen(demangled) : 0;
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
