// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/job/digest.h"

static void wire_operation(struct kt_wire *wire, struct kt_operation *operation)
{
	kt_wire_text(wire, &operation->name);
	wire->failed |= !operation->name;
	KT_WIRE(wire, operation->communicator);
	KT_WIRE(wire, operation->bytes);
	KT_WIRE(wire, operation->member);
	KT_WIRE(wire, operation->members);
	KT_WIRE(wire, operation->peer);
	KT_WIRE(wire, operation->thread);
	operation->kind = kt_wire_below(wire, operation->kind, KT_COLLECTIVE_KINDS);
}

static void wire_parts(struct kt_wire *wire, struct kt_digest_rank *rank)
{
	int64_t ns = 0;

	kt_wire_list(wire, rank->parts);
	kt_each(part, rank->parts) {
		part->operation = kt_wire_below(wire, part->operation, rank->operations.count);
		KT_WIRE(wire, part->sequence);
		KT_WIRE(wire, part->flags);
		KT_WIRE(wire, part->error_ns);
		KT_WIRE(wire, part->busy_ns);
		kt_wire_time(wire, &part->call_ns, &ns);
		kt_wire_time(wire, &part->arrive_ns, &ns);
		kt_wire_time(wire, &part->leave_ns, &ns);
	}
}

/* Either no mark has a number, or they grow. */
static bool has_sound_number(const struct kt_digest_rank *rank, const struct kt_step_mark *mark)
{
	if (rank->marks.items[0].number == KT_JOB_UNKNOWN)
		return mark->number == KT_JOB_UNKNOWN;
	return mark->number < INT64_MAX / 2 &&
	       mark->number > (mark > rank->marks.items ? mark[-1].number : -1);
}

static void wire_rank(struct kt_wire *wire, struct kt_digest_rank *rank)
{
	int64_t ns = 0;

	rank->rank = kt_wire_below(wire, rank->rank, INT32_MAX + 1ULL);
	KT_WIRE(wire, rank->pid);
	KT_WIRE(wire, rank->thread);
	KT_WIRE(wire, rank->exit_status);
	kt_wire_time(wire, &rank->exit_ns, &ns);
	KT_WIRE(wire, rank->has_stuck_stream);
	kt_wire_text(wire, &rank->stuck_kernel);
	kt_wire_text(wire, &rank->last_deed);
	kt_wire_time(wire, &rank->last_deed_ns, &ns);
	kt_wire_list(wire, rank->operations);
	kt_each(operation, rank->operations)
		wire_operation(wire, operation);
	wire_parts(wire, rank);
	kt_wire_list(wire, rank->marks);
	kt_each(mark, rank->marks) {
		KT_WIRE(wire, mark->number);
		wire->failed |= !has_sound_number(rank, mark);
		kt_wire_time(wire, &mark->begin_ns, &ns);
		kt_wire_time(wire, &mark->end_ns, &ns);
	}
}

void kt_digest_wire(struct kt_wire *wire, struct kt_digest *digest)
{
	int64_t ns = 0;

	kt_wire_text(wire, &digest->fault);
	KT_WIRE(wire, digest->is_readable);
	if (!digest->is_readable)
		return;
	KT_WIRE(wire, digest->is_imported);
	KT_WIRE(wire, digest->has_kernel_events);
	kt_wire_text(wire, &digest->host);
	kt_wire_text(wire, &digest->boot_id);
	kt_wire_text(wire, &digest->job_name);
	KT_WIRE(wire, digest->job);
	KT_WIRE(wire, digest->world_size);
	KT_WIRE(wire, digest->wall_ns);
	KT_WIRE(wire, digest->raw_ns);
	kt_wire_time(wire, &digest->begin_ns, &ns);
	kt_wire_time(wire, &digest->end_ns, &ns);
	KT_WIRE(wire, digest->lost_markers);
	kt_wire_list(wire, digest->ranks);
	kt_each(rank, digest->ranks)
		wire_rank(wire, rank);
}

void kt_digest_clear(struct kt_digest *digest)
{
	kt_each(rank, digest->ranks) {
		kt_each(operation, rank->operations)
			free(operation->name);
		free(rank->operations.items);
		free(rank->parts.items);
		free(rank->marks.items);
		free(rank->stuck_kernel);
		free(rank->last_deed);
	}
	free(digest->ranks.items);
	free(digest->fault);
	free(digest->host);
	free(digest->boot_id);
	free(digest->job_name);
	*digest = (struct kt_digest){ 0 };
}
