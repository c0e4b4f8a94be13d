// SPDX-License-Identifier: BSD-3-Clause
/* Writes a profile as a .trace file. */
#include <errno.h>

#include "base/array.h"
#include "base/message.h"
#include "base/tempfile.h"
#include "format/chunk.h"
#include "format/packet.h"
#include "postproc/import/calls.h"
#include "postproc/import/profile.h"
#include "postproc/job/labels.h"

#define MINUTE_NS (60 * 1000000000LL)
#define HELD_CALLS 4096
#define FIRST_SPARE_ID (1ULL << 63) /* for calls with no correlation */

struct transcript {
	struct kt_profile *profile;
	struct kt_packet_builder packet;
	struct kt_chunk_writer writer;
	uint64_t shift_ns;
	bool starts_at_zero; /* otherwise 0 stands for a missing time */
	uint64_t first_ns;
	uint64_t last_ns;
	uint64_t packet_last_ns;
	uint64_t spare_ids;
	uint32_t graph_name;
	uint64_t losses[KT_GPU_LOSSES];

	/*
	 * By id. A sync, or a run with no time, tells something of a call that stands shortly
	 * before or after it, so each waits here for the other. The head is 0 until the call comes.
	 */
	struct kt_gpu_call_record held[HELD_CALLS];
	struct kt_collective_record carried[HELD_CALLS]; /* by those calls */

	size_t chunk_bytes;
	char chunk[KT_CHUNK_MAX_BYTES / 4];
};

static void write_chunk(struct transcript *t)
{
	kt_write_chunk(&t->writer, KT_CHUNK_GPU, t->chunk, t->chunk_bytes);
	t->chunk_bytes = 0;
}

static void send_packet(struct kt_packet_builder *packet)
{
	struct transcript *t = container_of(packet, struct transcript, packet);

	packet->header.sent_ns = t->packet_last_ns;
	t->packet_last_ns = t->profile->first_ns + t->shift_ns;
	if (t->chunk_bytes + packet->header.bytes > sizeof(t->chunk))
		write_chunk(t);
	memcpy(t->chunk + t->chunk_bytes, packet, packet->header.bytes);
	t->chunk_bytes += packet->header.bytes;
}

static void cover(struct transcript *t, uint64_t ns)
{
	if (ns < t->first_ns)
		t->first_ns = ns;
	if (ns > t->last_ns)
		t->last_ns = ns;
	if (ns > t->packet_last_ns)
		t->packet_last_ns = ns;
}

static void put(struct transcript *t, const struct kt_gpu_head *record, uint64_t begin_ns,
		uint64_t end_ns)
{
	kt_packet_add(&t->packet, record);
	cover(t, begin_ns);
	cover(t, end_ns);
}

/* Profiles list every device of the machine. Only those in use are passed on, once each. */
static void put_device(struct transcript *t, uint16_t device)
{
	const struct kt_profile_name *model =
		kt_map_get(&t->profile->models, &device, sizeof(device));
	struct kt_gpu_device_record record = { KT_GPU_HEAD(KT_GPU_DEVICE, record),
					       .device = device };

	if (!model)
		return;
	memcpy(record.model, model->text, strnlen(model->text, sizeof(record.model)));
	kt_packet_add(&t->packet, &record.head);
	*kt_map_slot(&t->profile->models, &device, sizeof(device)) = NULL;
}

/* Unless its launch is at hand, it has its kernel's start for a time. */
static void put_collective(struct transcript *t, const struct kt_gpu_call_record *call)
{
	struct kt_collective_record *collective = &t->carried[call - t->held];

	if (!collective->head.type)
		return;
	if (call->head.type) {
		collective->enter_ns = call->enter_ns;
		collective->return_ns = call->return_ns;
		collective->tid = call->tid;
	}
	put(t, &collective->head, collective->enter_ns, collective->return_ns);
	collective->head.type = 0;
}

static void release(struct transcript *t, struct kt_gpu_call_record *call)
{
	/* A stream that was only told to wait for an event may have no work to show. */
	if (call->head.kind > KT_GPU_STREAM_SYNC)
		call->stream = KT_GPU_NO_STREAM;
	if (call->head.type)
		put(t, &call->head, call->enter_ns, call->return_ns);
	*call = (struct kt_gpu_call_record){ .stream = KT_GPU_NO_STREAM,
					     .device = KT_GPU_NO_DEVICE };
}

static struct kt_gpu_call_record *hold(struct transcript *t, uint64_t id)
{
	struct kt_gpu_call_record *call = &t->held[id % HELD_CALLS];

	if (call->id != id) {
		put_collective(t, call);
		release(t, call);
	}
	call->id = id;
	return call;
}

static void take_hint(struct transcript *t, const struct kt_profile_event *event)
{
	struct kt_gpu_call_record *call;

	if (!event->correlation)
		return;
	call = hold(t, event->correlation);
	call->stream = event->stream;
	call->device = event->device;
	if (event->type == KT_PROFILE_RUN && call->head.kind != KT_GPU_GRAPH) {
		call->head.name = event->name;
		call->detail = event->detail;
	}
}

static struct kt_gpu_head head_of_call(struct kt_profile *profile, uint32_t id)
{
	struct kt_profile_name *name = id ? profile->names[id - 1] : NULL;

	if (name && !name->call.type)
		name->call = kt_classify_call(name->text);
	return name ? name->call : kt_classify_call("");
}

static bool is_inside(const struct kt_gpu_call_record *inner,
		      const struct kt_gpu_call_record *outer)
{
	return inner->enter_ns >= outer->enter_ns && inner->return_ns <= outer->return_ns;
}

/* A call of the runtime shares its id with those that it makes of the driver, and stands for them. */
static void put_twin(struct transcript *t, struct kt_gpu_call_record *held,
		     struct kt_gpu_call_record twin)
{
	struct kt_gpu_call_record other = *held;

	if (!is_inside(&twin, held)) {
		*held = twin;
		twin = other;
	}
	if (is_inside(&twin, held))
		twin.head = kt_classify_call("");
	release(t, &twin);
}

static void take_call(struct transcript *t, const struct kt_profile_event *event, uint64_t ns)
{
	struct kt_gpu_call_record *held =
		hold(t, event->correlation ?: FIRST_SPARE_ID + t->spare_ids++);
	struct kt_gpu_call_record call = *held;

	call.head = head_of_call(t->profile, event->name);
	call.head.name = call.head.kind == KT_GPU_GRAPH ? t->graph_name : held->head.name;
	call.enter_ns = ns;
	call.return_ns = ns + event->duration_ns;
	call.tid = event->tid;
	call.api = event->name;
	if (held->head.type)
		put_twin(t, held, call);
	else
		*held = call;
}

static void take_collective(struct transcript *t, const struct kt_profile_event *event,
			    struct kt_gpu_run_record *run)
{
	const struct kt_profile *profile = t->profile;
	const struct kt_profile_collective *known =
		kt_map_get(&profile->collectives, &event->external_id, sizeof(event->external_id));
	struct kt_collective_record *record;
	struct kt_gpu_call_record *call;

	if (!known || !known->name || !event->name ||
	    !kt_is_nccl_kernel(profile->names[event->name - 1]->text))
		return;
	run->call = run->call ?: FIRST_SPARE_ID + t->spare_ids++;
	call = hold(t, run->call);
	put_collective(t, call);
	record = &t->carried[call - t->held];
	*record = (struct kt_collective_record){
		.head = KT_GPU_HEAD(KT_GPU_COLLECTIVE, *record),
		.communicator = known->communicator,
		.sequence = known->sequence,
		.enter_ns = run->start_ns,
		.return_ns = run->start_ns,
		.call = run->call,
		.bytes = known->bytes,
		.tid = profile->process.ns_pid,
		.member = known->member,
		.members = known->members,
		.peer = KT_COLLECTIVE_NO_PEER,
	};
	record->head.kind = kt_kind_of_collective(profile->names[known->name - 1]->text);
	record->head.flags = KT_COLLECTIVE_QUEUED;
	record->head.name = known->name;
	/* Transfers are counted apart from the group's collectives, and not for each pair. */
	if (record->head.kind == KT_COLLECTIVE_SEND || record->head.kind == KT_COLLECTIVE_RECEIVE)
		record->sequence = KT_COLLECTIVE_NO_SEQUENCE;
}

static void take_run(struct transcript *t, const struct kt_profile_event *event, uint64_t ns)
{
	struct kt_gpu_run_record run = {
		.head = KT_GPU_HEAD(KT_GPU_RUN, run),
		.call = event->correlation,
		.start_ns = ns,
		.end_ns = ns + event->duration_ns,
		.start_error_ns = KT_GPU_NO_BOUND,
		.end_error_ns = KT_GPU_NO_BOUND,
		.stream = event->stream,
		.device = event->device,
		.remark = event->remark,
		.detail = event->detail,
	};

	run.head.kind = event->kind;
	run.head.name = event->name;
	take_collective(t, event, &run);
	put(t, &run.head, run.start_ns, run.end_ns);
}

static void take_mark(struct transcript *t, const struct kt_profile_event *event, uint64_t ns)
{
	struct kt_gpu_mark_record mark = {
		.head = KT_GPU_HEAD(KT_GPU_MARK, mark),
		.begin_ns = ns,
		.end_ns = ns + event->duration_ns,
		.tid = event->tid,
	};

	mark.head.name = event->name;
	put(t, &mark.head, mark.begin_ns, mark.end_ns);
}

static void take_event(struct transcript *t, const struct kt_profile_event *event)
{
	bool timed = event->start_ns != KT_NO_TIME && (event->start_ns || t->starts_at_zero);
	bool is_run = event->type == KT_PROFILE_RUN;
	uint64_t ns = event->start_ns + t->shift_ns;

	if (event->device != KT_GPU_NO_DEVICE)
		put_device(t, event->device);
	if (event->type == KT_PROFILE_SYNC) {
		take_hint(t, event);
	} else if (is_run && !timed) {
		take_hint(t, event);
		t->losses[KT_GPU_LOST_TO_CUPTI]++;
	} else if (is_run && event->stream != KT_GPU_NO_STREAM) {
		take_run(t, event, ns);
	} else if (is_run || !timed || event->duration_ns < 0) {
		t->losses[KT_GPU_LOST_MARKERS]++;
	} else if (event->type == KT_PROFILE_CALL) {
		take_call(t, event, ns);
	} else {
		take_mark(t, event, ns);
	}
}

static void put_ending(struct transcript *t)
{
	struct kt_gpu_loss_record loss = { .head = KT_GPU_HEAD(KT_GPU_LOSS, loss) };
	struct kt_member_record member = { .head = KT_GPU_HEAD(KT_GPU_MEMBER, member),
					   .ranks = t->profile->world_size };
	struct kt_gpu_head exit = KT_GPU_HEAD(KT_GPU_EXIT, exit);

	for (size_t i = 0; i < HELD_CALLS; i++) {
		put_collective(t, &t->held[i]);
		release(t, &t->held[i]);
	}
	for (; loss.head.kind < KT_GPU_LOSSES; loss.head.kind++) {
		loss.count = t->losses[loss.head.kind];
		if (loss.count)
			put(t, &loss.head, t->last_ns, t->last_ns);
	}
	if (member.ranks)
		put(t, &member.head, t->last_ns, t->last_ns);
	put(t, &exit, t->last_ns, t->last_ns);
	kt_packet_flush(&t->packet);
	write_chunk(t);
	kt_write_chunk(&t->writer, KT_CHUNK_END, &(struct kt_end_chunk){ 0 },
		       sizeof(struct kt_end_chunk));
}

static void put_beginning(struct transcript *t)
{
	struct kt_session_chunk *session = &t->profile->session;
	struct kt_clocks origin = { .wall_ns = t->first_ns, .raw_ns = t->first_ns };

	session->basis = kt_basis_without_cpus(origin, KT_SESSION_IMPORTED);
	session->stop = (struct kt_clocks){ .ticks = t->last_ns,
					    .wall_ns = t->last_ns,
					    .raw_ns = t->last_ns };
	kt_write_signature(&t->writer);
	kt_write_chunk(&t->writer, KT_CHUNK_SESSION, session, sizeof(*session));
}

static void set_clock(struct transcript *t)
{
	struct kt_profile *profile = t->profile;
	int64_t lowest_ns, highest_ns;

	if (profile->first_ns > profile->last_ns)
		profile->first_ns = profile->last_ns = 0;
	t->starts_at_zero = profile->first_ns < MINUTE_NS;
	/* A file's times cannot be negative, so a profile with such times is moved up. */
	t->shift_ns = profile->base_ns;
	if (profile->base_ns < 0 ||
	    __builtin_add_overflow(profile->base_ns, profile->last_ns, &highest_ns))
		t->shift_ns = 0;
	lowest_ns = profile->first_ns + t->shift_ns;
	if (lowest_ns < 0)
		t->shift_ns -= lowest_ns;
	t->first_ns = UINT64_MAX;
	t->packet_last_ns = profile->first_ns + t->shift_ns;
}

static bool transcribe(struct transcript *t)
{
	struct kt_profile *profile = t->profile;
	struct kt_profile_event event;
	FILE *out = t->writer.out;

	if (fflush(profile->spool) || ferror(profile->spool) || fseek(profile->spool, 0, SEEK_SET))
		return false;
	put_beginning(t);
	for (size_t i = 0; i < profile->names_by_text.count; i++)
		kt_packet_add_name(&t->packet, i + 1, profile->names[i]->text,
				   profile->names[i]->bytes);
	while (fread_unlocked(&event, sizeof(event), 1, profile->spool))
		take_event(t, &event);
	put_ending(t);
	/* Only now is the window known. */
	if (t->writer.err || ferror(profile->spool) || fseek(out, 0, SEEK_SET))
		return false;
	put_beginning(t);
	return !t->writer.err && !fseek(out, 0, SEEK_END) && !fflush(out);
}

bool kt_profile_write(struct kt_profile *profile, FILE *out)
{
	uint32_t graph_name = kt_profile_name(profile, "graph", strlen("graph"));
	struct transcript *t = profile->out_of_memory ? NULL : calloc(1, sizeof(*t));
	bool done;

	if (!t) {
		kt_say("out of memory");
		return false;
	}
	kt_profile_digest(profile, &profile->process, sizeof(profile->process));
	kt_profile_digest(profile, profile->session.host, sizeof(profile->session.host));
	kt_profile_digest(profile, &profile->base_ns, sizeof(profile->base_ns));
	t->profile = profile;
	t->graph_name = graph_name;
	t->writer.out = out;
	t->packet.header = profile->process;
	t->packet.header.instance = profile->digest;
	t->packet.send = send_packet;
	set_clock(t);
	done = transcribe(t);
	if (!done) {
		errno = t->writer.err ? -t->writer.err : errno;
		kt_say_tempfile_failed("write");
	}
	free(t);
	return done;
}
