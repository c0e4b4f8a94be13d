// SPDX-License-Identifier: BSD-3-Clause
/* spantoprof: where the time of each CPU, thread and RPC went, as spans laid end to end. */
#include "base/array.h"
#include "base/message.h"
#include "postproc/spans/sums.h"

#define FIRST_ROW 0x10000
#define FIRST_GROUP 0x20000
#define IDLE_EXIT (2 * KT_CL_USER)

struct profiler {
	struct kt_span_filter filter;
	enum kt_profile_rows wanted;
	struct kt_sums rows;
	struct kt_sums groups;
};

static enum kt_sum_class class_of(const struct kt_text_span *span)
{
	switch (span->event) {
	case KT_CL_USER:
	case IDLE_EXIT:
	case KT_CL_OFFLINE_SPAN:
	case KT_CL_LOST_SPAN:
		return KT_SUM_IDLE;
	case KT_CL_WAIT ... KT_EV_TRAP - 1:
		return KT_SUM_WAIT;
	case KT_CL_ENQUEUE:
		return span->cpu < 0 ? KT_SUM_WAIT : KT_SUM_NONE;
	case KT_CL_PC_USER:
	case KT_CL_PC_KERNEL:
		return KT_SUM_SAMPLE;
	case KT_EV_FREQUENCY:
		return KT_SUM_FREQUENCY;
	case KT_CL_LOCK_HELD_SPAN:
	case KT_CL_LOCK_WAIT_SPAN:
		return KT_SUM_LOCK;
	default:
		return kt_is_execution(span) ? KT_SUM_EXECUTION : KT_SUM_NONE;
	}
}

/* KUtrace may leave a message's length above the id. RPC 0 is none. */
static int32_t rpc_of(int64_t column)
{
	return column > 0 && (column & KT_LOW_16) ? column & KT_LOW_16 : -1;
}

static void offer_label(struct kt_sums *rows, enum kt_row_kind kind, int32_t id,
			const struct kt_text_span *span)
{
	struct kt_sum_row *row = id >= 0 ? kt_sums_row(rows, kind, id) : NULL;
	int bytes = (int)strlen(span->name);

	if (!row || row->label_is_given || (row->label && !strcmp(row->label, span->name)))
		return;
	/* A point that lacks its method's name is ".id". */
	if (row->label && span->event != KT_CL_ROW_LABEL && strrchr(span->name, '.') == span->name)
		return;
	row->label_is_given = span->event == KT_CL_ROW_LABEL;
	while (bytes && span->name[bytes - 1] == ' ')
		bytes--;
	kt_sums_label(rows, row, "%.*s", bytes, span->name);
}

static void learn_labels(struct kt_sums *rows, const struct kt_text_span *span)
{
	if (span->event == KT_CL_ROW_LABEL && span->pid < 0)
		offer_label(rows, KT_RPC_ROW, rpc_of(span->rpc), span);
	else if (span->event == KT_CL_ROW_LABEL ||
		 (span->pid > 0 && span->event - (int64_t)KT_CL_USER == span->pid))
		offer_label(rows, KT_PID_ROW, span->pid, span);
	else if (span->event >= KT_CL_RPC_REQUEST && span->event <= KT_CL_RPC_RESUME)
		offer_label(rows, KT_RPC_ROW, rpc_of(span->arg), span);
}

static void add_to_row(struct kt_sums *rows, enum kt_row_kind kind, int32_t id,
		       const struct kt_sum *sum)
{
	struct kt_sum_row *row = id >= 0 ? kt_sums_row(rows, kind, id) : NULL;

	if (row)
		kt_sums_add(rows, row, sum);
}

static void take(struct kt_span_filter *filter, const struct kt_text_span *span)
{
	struct kt_sums *rows = &container_of(filter, struct profiler, filter)->rows;
	struct kt_sum sum = {
		.class = class_of(span),
		.event = span->event,
		.arg = span->arg,
		.name = span->name,
		.name_bytes = span->name_bytes,
		.ns = span->duration_ns,
		.arg_times_ns = (double)span->arg * (double)span->duration_ns,
	};

	learn_labels(rows, span);
	if (sum.class == KT_SUM_NONE || sum.ns <= 0)
		return;
	sum.ns_by_ipc[span->ipc & (KT_IPC_CODES - 1)] = (double)sum.ns;
	add_to_row(rows, KT_CPU_ROW, span->cpu, &sum);
	add_to_row(rows, KT_PID_ROW, span->pid, &sum);
	add_to_row(rows, KT_RPC_ROW, rpc_of(span->rpc), &sum);
}

/* Drops the rows that have nothing but a label, and labels those that have none. */
static void settle_rows(struct kt_sums *rows)
{
	size_t kept = 0;

	for (size_t i = 0; i < rows->count; i++) {
		struct kt_sum_row *row = rows->rows[i];

		if (!row->count) {
			free(row->label);
			continue;
		}
		rows->rows[kept++] = row;
		if (row->label)
			continue;
		if (row->kind == KT_CPU_ROW)
			kt_sums_label(rows, row, "%d", row->id);
		else if (row->kind == KT_PID_ROW)
			kt_sums_label(rows, row, "%s.%d", row->id ? "pid" : KT_IDLE_NAME, row->id);
		else
			kt_sums_label(rows, row, "rpc.%d", row->id);
	}
	rows->count = kept;
}

static int by_name_and_time(const void *a, const void *b)
{
	const struct kt_sum_row *x = *(struct kt_sum_row *const *)a;
	const struct kt_sum_row *y = *(struct kt_sum_row *const *)b;
	int x_bytes = kt_row_stem_bytes(x), y_bytes = kt_row_stem_bytes(y);
	int order = kt_order(x->kind, y->kind);

	if (!order)
		order = memcmp(x->label, y->label, x_bytes < y_bytes ? x_bytes : y_bytes);
	if (!order)
		order = kt_order(x_bytes, y_bytes);
	if (!order && x->kind != KT_CPU_ROW)
		order = kt_order(x->elapsed_ns, y->elapsed_ns);
	return order ?: kt_order(x->id, y->id);
}

static int by_class_and_size(const void *a, const void *b)
{
	const struct kt_sum *x = *(struct kt_sum *const *)a, *y = *(struct kt_sum *const *)b;

	if (x->class != y->class)
		return kt_order(x->class, y->class);
	return kt_order(y->ns, x->ns) ?: strcmp(x->name, y->name);
}

/* The codes are not evenly spaced, and may count cache misses, so a mean would be neither. */
static int median_ipc(const struct kt_sum *sum)
{
	double whole = 0, below = sum->ns_by_ipc[0];
	int code;

	for (code = 0; code < KT_IPC_CODES; code++)
		whole += sum->ns_by_ipc[code];
	for (code = 0; below < whole / 2 && code + 1 < KT_IPC_CODES;)
		below += sum->ns_by_ipc[++code];
	return code;
}

static int64_t arg_of(const struct kt_sum *sum)
{
	double mean = sum->arg_times_ns / (double)sum->ns;

	if (sum->class != KT_SUM_FREQUENCY || mean < 0 || mean > INT32_MAX)
		return sum->arg;
	return (int64_t)(2 * mean + 1) / 2;
}

static int64_t duration_of(const struct kt_sum *sum, const struct kt_sum_row *row)
{
	int64_t divisor = (int64_t)row->members * KT_UNIT_NS;

	return divisor ? (sum->ns + divisor / 2) / divisor * KT_UNIT_NS : sum->ns;
}

static void put_row(struct kt_spans_writer *writer, struct kt_sum_row *row, int32_t number)
{
	struct kt_text_span span = {
		.cpu = row->kind == KT_CPU_ROW ? number : -1,
		.pid = row->kind == KT_PID_ROW ? number : -1,
		.rpc = row->kind == KT_RPC_ROW ? number : -1,
		.event = KT_CL_ROW_LABEL,
		.name = row->label,
		.name_bytes = strlen(row->label),
	};

	kt_spans_put(writer, &span);
	kt_sort(row->sums, row->count, by_class_and_size);
	for (size_t i = 0; i < row->count; i++) {
		const struct kt_sum *sum = row->sums[i];

		if (i && sum->class > KT_SUM_IDLE && sum->class != row->sums[i - 1]->class)
			span.start_ns = 0;
		span.duration_ns = duration_of(sum, row);
		span.event = sum->event;
		span.arg = arg_of(sum);
		span.ipc = median_ipc(sum);
		span.name = sum->name;
		span.name_bytes = sum->name_bytes;
		if (span.duration_ns)
			kt_spans_put(writer, &span);
		kt_add_span_ns(&span.start_ns, span.duration_ns);
	}
}

static void put_rows(struct kt_spans_writer *writer, const struct kt_sums *rows, int32_t first)
{
	int32_t written[KT_ROW_KINDS] = { 0 };

	for (size_t i = 0; i < rows->count; i++)
		put_row(writer, rows->rows[i], first + written[rows->rows[i]->kind]++);
}

static void finish(struct kt_span_filter *filter, struct kt_spans_header *header)
{
	struct profiler *profiler = container_of(filter, struct profiler, filter);
	struct kt_sums *rows = &profiler->rows;

	settle_rows(rows);
	if (filter->failed)
		return;
	kt_sort(rows->rows, rows->count, by_name_and_time);
	if (profiler->wanted == KT_PROFILE_EACH_ROW) {
		put_rows(&filter->writer, rows, FIRST_ROW);
	} else {
		kt_sums_group(rows, profiler->wanted == KT_PROFILE_ALL_GROUPS, &profiler->groups);
		if (!filter->failed)
			put_rows(&filter->writer, &profiler->groups, FIRST_GROUP);
		if (rows->count && !profiler->groups.count)
			kt_say("no two rows have the same name; -all keeps the groups of one row");
	}
	/* These two point at times and rows that are gone. */
	kt_spans_header_remove(header, "extra");
	kt_spans_header_remove(header, "savedview");
	if (!kt_spans_header_flag(header, "presorted"))
		kt_say("the header has no room for \"presorted\"");
}

int kt_profile_spans(int fd, enum kt_profile_rows rows, FILE *out)
{
	struct profiler profiler = {
		.filter = { .take = take, .finish = finish },
		.wanted = rows,
		.rows.filter = &profiler.filter,
		.groups.filter = &profiler.filter,
	};
	int status = kt_filter_spans(&profiler.filter, fd, out);

	kt_sums_free(&profiler.groups);
	kt_sums_free(&profiler.rows);
	return status;
}
