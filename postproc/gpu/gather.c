// SPDX-License-Identifier: BSD-3-Clause
/* Takes packets apart as the trace plays. Any user can send one, so nothing in it is trusted. */
#include "format/packet.h"
#include "postproc/gpu/model.h"

struct arrival {
	struct kt_model *model;
	struct kt_model_process *process;
	const struct kt_gpu_packet *packet;
	int64_t sent_ns;
	struct kt_gpu_call_record call; /* the packet's latest, with no words if it was malformed */
};

static void convert(const struct arrival *from, uint64_t *ns)
{
	*ns = kt_trace_time_of_raw(from->model->trace, *ns + from->packet->shift_ns);
}

static void add_notice(struct kt_model *model, uint64_t ns, const struct kt_marker *marker)
{
	kt_spool_add(&model->notices, &(struct kt_notice){ .ns = (int64_t)ns,
							   .type = marker->head.type,
							   .marker = *marker });
}

static bool take_marker(const struct arrival *from, const struct kt_gpu_head *head, size_t bytes)
{
	struct kt_marker marker = { .process = from->process->public.index };
	struct kt_model *model = from->model;

	if (head->words * 8UL < bytes || head->kind >= KT_GPU_KINDS)
		return false;
	memcpy(&marker.run, head, bytes);
	if (head->type == KT_GPU_CALL) {
		convert(from, &marker.call.enter_ns);
		convert(from, &marker.call.return_ns);
		kt_spool_add(&model->work, &marker);
	} else if (head->type == KT_GPU_RUN) {
		convert(from, &marker.run.start_ns);
		convert(from, &marker.run.end_ns);
		if (marker.run.seen_ns)
			convert(from, &marker.run.seen_ns);
		else
			marker.run.seen_ns = KT_GPU_UNBOUNDED;
		kt_spool_add(&model->work, &marker);
	} else if (head->type == KT_GPU_MARK) {
		convert(from, &marker.mark.begin_ns);
		convert(from, &marker.mark.end_ns);
		add_notice(model, marker.mark.begin_ns, &marker);
	} else if (head->type == KT_GPU_COLLECTIVE) {
		convert(from, &marker.collective.enter_ns);
		convert(from, &marker.collective.return_ns);
		kt_spool_add(&model->collectives, &marker);
	} else {
		convert(from, &marker.hang.since_ns);
		convert(from, &marker.hang.noticed_ns);
		add_notice(model, marker.hang.noticed_ns, &marker);
	}
	return true;
}

static bool take_member(const struct arrival *from, const struct kt_member_record *record)
{
	struct kt_notice notice = { .ns = from->sent_ns, .type = KT_GPU_MEMBER };

	if (record->head.words * 8UL < sizeof(*record))
		return false;
	notice.member = (struct kt_gpu_member){
		.sender = &from->process->public,
		.sent_ns = from->sent_ns,
		.rank = kt_known_rank(from->packet->rank),
		.local_rank = kt_known_rank(from->packet->local_rank),
		.record = *record,
	};
	kt_spool_add(&from->model->notices, &notice);
	return true;
}

static bool take_call(struct arrival *from, const struct kt_gpu_head *head)
{
	const void *record = head;
	size_t bytes = head->words * 8UL;

	if (head->type == KT_GPU_CALL && bytes >= sizeof(from->call))
		memcpy(&from->call, record, sizeof(from->call));
	else if (head->type == KT_GPU_NEXT_CALL && bytes >= KT_GPU_NEXT_CALL_LEAST_BYTES)
		kt_advance_call(&from->call, record);
	else
		from->call.head.words = 0;
	return take_marker(from, &from->call.head, sizeof(from->call));
}

static bool take_name(const struct arrival *from, const struct kt_gpu_name_record *record)
{
	size_t bytes = record->head.words * 8UL;

	if (bytes <= sizeof(*record) || record->total_bytes > KT_GPU_NAME_MAX_BYTES ||
	    record->offset >= record->total_bytes || record->offset % KT_GPU_NAME_PIECE_BYTES ||
	    bytes - sizeof(*record) < kt_piece_bytes(record))
		return false;
	kt_model_add_name(from->model, from->process->public.index, record);
	return true;
}

/* Returns false if the record is malformed. Those of later versions are passed over. */
static bool take_record(struct arrival *from, const struct kt_gpu_head *head)
{
	const void *record = head;

	switch (head->type) {
	case KT_GPU_CALL:
	case KT_GPU_NEXT_CALL:
		from->process->has_told_of_gpu = true;
		return take_call(from, head);
	case KT_GPU_RUN:
		from->process->has_told_of_gpu = true;
		return take_marker(from, head, sizeof(struct kt_gpu_run_record));
	case KT_GPU_MARK:
		return take_marker(from, head, sizeof(struct kt_gpu_mark_record));
	case KT_GPU_HANG:
		from->process->has_told_of_gpu = true;
		return take_marker(from, head, sizeof(struct kt_gpu_hang_record));
	case KT_GPU_COLLECTIVE:
		from->process->has_told_of_job = true;
		return head->kind < KT_COLLECTIVE_KINDS &&
		       take_marker(from, head, sizeof(struct kt_collective_record));
	case KT_GPU_MEMBER:
		from->process->has_told_of_job = true;
		return take_member(from, record);
	case KT_GPU_NAME:
		return take_name(from, record);
	case KT_GPU_DEVICE:
		if (head->words * 8UL < sizeof(struct kt_gpu_device_record))
			return false;
		kt_model_describe_device(from->model, from->process->public.index, record);
		return true;
	case KT_GPU_LOSS:
		if (head->kind < KT_GPU_LOSSES)
			from->model->public.losses[head->kind] += kt_loss_count(head);
		return true;
	case KT_GPU_EXIT:
		from->process->exited = true;
		return true;
	default:
		return true;
	}
}

static void take_packet(struct kt_packet_taker *taker, const struct kt_gpu_packet *packet,
			const struct kt_thread *sender)
{
	struct kt_model *model = container_of(taker, struct kt_model, taker);
	struct arrival from = { .model = model, .packet = packet };
	uint64_t sent_ns;

	if (!packet) {
		model->malformed++;
		return;
	}
	from.process = kt_model_sender(model, packet, sender);
	if (!from.process)
		return;
	sent_ns = packet->sent_ns;
	convert(&from, &sent_ns);
	from.sent_ns = (int64_t)sent_ns;
	from.process->last_sent_ns = kt_max_ns(from.process->last_sent_ns, from.sent_ns);
	kt_for_each_record(head, packet)
		model->malformed += !take_record(&from, head);
}

/* A call's latest account comes first, then any other with its id, its runs and its collectives. */
static int compare_work(const void *left, const void *right)
{
	const struct kt_marker *a = left, *b = right;

	_Static_assert(offsetof(struct kt_marker, call.id) ==
				       offsetof(struct kt_marker, run.call) &&
			       offsetof(struct kt_marker, call.enter_ns) ==
				       offsetof(struct kt_marker, run.start_ns),
		       "calls and runs sort alike");
	return kt_order(a->process, b->process)					      ?:
		       kt_order(kt_marker_call(a), kt_marker_call(b))		      ?:
		       kt_order(a->head.type, b->head.type)			      ?:
		       kt_order((int64_t)a->call.enter_ns, (int64_t)b->call.enter_ns) ?:
		       kt_order(a->head.flags & KT_GPU_CALL_UNFINISHED, b->head.flags & KT_GPU_CALL_UNFINISHED) ?:
		       kt_order((int64_t)b->call.return_ns, (int64_t)a->call.return_ns);
}

static int compare_notices(const void *left, const void *right)
{
	const struct kt_notice *a = left, *b = right;

	return kt_order(a->ns, b->ns);
}

void kt_gather_start(struct kt_model *model)
{
	model->work = (struct kt_spool){ sizeof(struct kt_marker), .compare = compare_work };
	model->notices = (struct kt_spool){ sizeof(struct kt_notice), .compare = compare_notices };
	kt_collectives_start(model);
	model->taker.take = take_packet;
	kt_trace_take_packets(model->trace, &model->taker);
}
