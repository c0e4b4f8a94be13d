// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/html/gpu_rows.h"

/* 13 days. The page's numbers hold the difference of any two such times exactly. */
#define FARTHEST_NS (1LL << 50)

static int64_t clamp(int64_t value, int64_t least, int64_t most)
{
	return value < least ? least : value > most ? most : value;
}

int64_t kt_gpu_rows_time(const struct kt_gpu_rows *rows, int64_t ns)
{
	return clamp((int64_t)(ns - rows->info->begin_ns), -FARTHEST_NS, FARTHEST_NS);
}

static uint64_t duration_ns(const struct kt_gpu_rows *rows)
{
	return rows->info->end_ns - rows->info->begin_ns;
}

static uint64_t time_in_window(const struct kt_gpu_rows *rows, int64_t ns)
{
	return clamp(kt_gpu_rows_time(rows, ns), 0, (int64_t)duration_ns(rows));
}

static uint32_t text_number(struct kt_gpu_rows *rows, const char *text)
{
	return kt_texts_number(&rows->texts, text, &rows->output->tiles.out_of_memory);
}

/* NULL once memory has run out. */
static struct kt_gpu_row *row_at(struct kt_gpu_rows *rows, struct kt_gpu_row_list *list,
				 size_t index)
{
	enum kt_category gap = list == &rows->streams ? KT_CATEGORY_STREAM_IDLE : KT_CATEGORY_BLANK;

	if (!kt_reserve(list->items, list->room, index + 1))
		rows->output->tiles.out_of_memory = true;
	if (rows->output->tiles.out_of_memory)
		return NULL;
	while (list->count <= index)
		list->items[list->count++] = (struct kt_gpu_row){ .lanes.gap = gap };
	return &list->items[index];
}

static void extend_cover(struct kt_cover *cover, const struct kt_item *span)
{
	uint64_t start_ns = span->start_ns > cover->end_ns ? span->start_ns : cover->end_ns;

	if (span->end_ns <= start_ns)
		return;
	cover->ns += span->end_ns - start_ns;
	cover->end_ns = span->end_ns;
}

static void count_time(struct kt_gpu_row *row, enum kt_category category,
		       const struct kt_item *span)
{
	if (category == KT_CATEGORY_NO_END) {
		row->unfinished = true;
		return;
	}
	extend_cover(&row->busy, span);
	if (category != KT_CATEGORY_GROUP && category != KT_CATEGORY_ESTIMATED)
		extend_cover(&row->measured, span);
}

static void put_signed(struct kt_lane *lane, int64_t number)
{
	kt_pyramid_add_detail(&lane->pyramid, kt_zigzag(number));
}

/* What calls and runs have in common. */
struct interval {
	struct kt_label label;
	const struct kt_gpu_work *work;
	int64_t start_ns;
	int64_t end_ns;
	const union kt_gpu_detail *detail;
};

static void put_detail(struct kt_lane *lane, enum kt_gpu_kind kind,
		       const union kt_gpu_detail *detail)
{
	if (kind == KT_GPU_KERNEL) {
		for (size_t i = 0; i < ARRAY_SIZE(detail->grid); i++)
			kt_pyramid_add_detail(&lane->pyramid, detail->grid[i]);
		for (size_t i = 0; i < ARRAY_SIZE(detail->block); i++)
			kt_pyramid_add_detail(&lane->pyramid, detail->block[i]);
		kt_pyramid_add_detail(&lane->pyramid, detail->registers);
		kt_pyramid_add_detail(&lane->pyramid, detail->shared_bytes);
	} else if (kind == KT_GPU_COPY || kind == KT_GPU_MEMSET || kind == KT_GPU_MEMORY) {
		kt_pyramid_add_detail(&lane->pyramid, detail->bytes);
	}
}

/* Returns the lane for the rest of its details, or NULL if it is not drawn. */
static struct kt_lane *add_interval(struct kt_gpu_rows *rows, struct kt_gpu_row *row,
				    const struct interval *interval)
{
	struct kt_item span = {
		.start_ns = time_in_window(rows, interval->start_ns),
		.end_ns = time_in_window(rows, interval->end_ns),
		.who = interval->work ? interval->work->index + 1 : 0,
	};
	struct kt_lane *lane;

	if (!row || !kt_pyramid_label(rows->output, interval->label, &span))
		return NULL;
	if (span.end_ns < span.start_ns)
		span.end_ns = span.start_ns;
	count_time(row, interval->label.category, &span);
	/* What has no length at the window's end would be drawn outside it. */
	if (span.start_ns && span.start_ns == duration_ns(rows))
		span.start_ns--;

	lane = kt_lanes_add(&row->lanes, rows->output, &span);
	if (!lane) {
		rows->hidden_spans++;
		return NULL;
	}
	rows->spans++;
	put_signed(lane, kt_gpu_rows_time(rows, interval->start_ns) - (int64_t)span.start_ns);
	put_signed(lane, kt_gpu_rows_time(rows, interval->end_ns) - (int64_t)span.end_ns);
	put_detail(lane, interval->label.kind, interval->detail);
	return lane;
}

static enum kt_category category_of_call(const struct kt_gpu_call *call)
{
	if (call->result)
		return KT_CATEGORY_FAILED_CALL;
	if (call->kind < KT_GPU_WORK_KINDS)
		return call->flags & KT_GPU_CALL_CAPTURED ? KT_CATEGORY_OTHER_CALL :
							    KT_CATEGORY_LAUNCH;
	if (call->kind <= KT_GPU_EVENT_SYNC)
		return KT_CATEGORY_SYNC;
	return call->kind == KT_GPU_MEMORY ? KT_CATEGORY_MEMORY : KT_CATEGORY_OTHER_CALL;
}

static void take_call(struct kt_gpu_sink *sink, const struct kt_gpu_call *call)
{
	struct kt_gpu_rows *rows = container_of(sink, struct kt_gpu_rows, sink);
	struct interval interval = {
		.label = { .id = text_number(rows, call->api),
			   .kind = call->kind,
			   .flags = call->flags,
			   .frame_kind = KT_GPU_SPAN_CALL,
			   .category = category_of_call(call) },
		.work = call->work,
		.start_ns = call->enter_ns,
		.end_ns = call->return_ns,
		.detail = &call->detail,
	};
	struct kt_gpu_row *row = row_at(rows, &rows->threads, call->thread->index);
	struct kt_lane *lane = add_interval(rows, row, &interval);

	if (!lane)
		return;
	kt_pyramid_add_detail(&lane->pyramid, call->stream ? call->stream->index + 1 : 0);
	kt_pyramid_add_detail(&lane->pyramid, call->result);
}

static enum kt_category category_of_run(const struct kt_gpu_run *run, enum kt_gpu_kind kind)
{
	if (run->flags & KT_RUN_NO_END)
		return KT_CATEGORY_NO_END;
	if ((run->flags & KT_RUN_GROUP) || kind >= KT_GPU_WORK_KINDS)
		return KT_CATEGORY_GROUP;
	if (run->flags & (KT_RUN_START_ESTIMATED | KT_RUN_END_ESTIMATED))
		return KT_CATEGORY_ESTIMATED;
	return kt_category_of_work(kind);
}

static void put_error(struct kt_lane *lane, const struct kt_gpu_time *time)
{
	kt_pyramid_add_detail(&lane->pyramid,
			      time->error_ns == KT_GPU_UNBOUNDED ? 0 : time->error_ns + 1);
}

static void put_launch(struct kt_gpu_rows *rows, struct kt_lane *lane, const struct kt_gpu_row *row,
		       const struct kt_gpu_run *run)
{
	const struct kt_gpu_call *call = &run->call;
	struct kt_link link = {
		.thread = call->thread->index,
		.stream = run->stream->index,
		.lane = lane - row->lanes.items,
		.call_ns = kt_gpu_rows_time(rows, call->enter_ns),
		.run_ns = kt_gpu_rows_time(rows, run->start.ns),
	};

	kt_pyramid_add_detail(&lane->pyramid, text_number(rows, call->api));
	put_signed(lane, link.run_ns - link.call_ns);
	if (run->flags & KT_RUN_FIRST)
		kt_points_add_link(&rows->launches, &rows->output->tiles, &link);
}

static void take_run(struct kt_gpu_sink *sink, const struct kt_gpu_run *run)
{
	struct kt_gpu_rows *rows = container_of(sink, struct kt_gpu_rows, sink);
	enum kt_gpu_kind kind = run->work ? run->work->kind : KT_GPU_OTHER_CALL;
	struct interval interval = {
		.label = { .kind = kind,
			   .flags = run->flags & ~KT_RUN_FIRST,
			   .frame_kind = KT_GPU_SPAN_RUN,
			   .category = category_of_run(run, kind) },
		.work = run->work,
		.start_ns = run->start.ns,
		.end_ns = run->end.ns,
		.detail = &run->detail,
	};
	struct kt_gpu_row *row = row_at(rows, &rows->streams, run->stream->index);
	struct kt_lane *lane = add_interval(rows, row, &interval);

	if (!lane)
		return;
	put_error(lane, &run->start);
	put_error(lane, &run->end);
	kt_pyramid_add_detail(&lane->pyramid, run->launches);
	kt_pyramid_add_detail(&lane->pyramid, text_number(rows, run->remark));
	kt_pyramid_add_detail(&lane->pyramid, run->call.thread ? run->call.thread->index + 1 : 0);
	if (run->call.thread)
		put_launch(rows, lane, row, run);
}

static void take_wait(struct kt_gpu_sink *sink, const struct kt_gpu_wait *wait)
{
	struct kt_gpu_rows *rows = container_of(sink, struct kt_gpu_rows, sink);
	struct kt_link link = {
		.thread = wait->thread->index,
		.stream = wait->stream->index,
		.call_ns = kt_gpu_rows_time(rows, wait->return_ns),
		.run_ns = kt_gpu_rows_time(rows, wait->run_end_ns),
	};

	/* Time starts again with each process, so a tile of two would span the whole trace. */
	if (rows->waiter != wait->thread->process)
		kt_points_flush(&rows->waits, &rows->output->tiles);
	rows->waiter = wait->thread->process;
	kt_points_add_link(&rows->waits, &rows->output->tiles, &link);
}

static void take_mark(struct kt_gpu_sink *sink, const struct kt_gpu_mark *mark)
{
	struct kt_gpu_rows *rows = container_of(sink, struct kt_gpu_rows, sink);

	kt_points_add_range(&rows->marks, &rows->output->tiles, mark->thread->index,
			    kt_gpu_rows_time(rows, mark->begin_ns),
			    kt_gpu_rows_time(rows, mark->end_ns), mark->text ? mark->text : "");
}

/* It is stored as a call with no stream and no result. */
static void take_collective(struct kt_gpu_sink *sink, const struct kt_gpu_collective *collective)
{
	struct kt_gpu_rows *rows = container_of(sink, struct kt_gpu_rows, sink);
	bool unfinished = collective->flags & KT_COLLECTIVE_UNFINISHED;
	bool failed = collective->flags & KT_COLLECTIVE_FAILED;
	struct interval interval = {
		.label = { .id = text_number(rows, collective->name),
			   .kind = KT_GPU_OTHER_CALL,
			   .flags = unfinished ? KT_GPU_CALL_UNFINISHED : 0,
			   .frame_kind = KT_GPU_SPAN_CALL,
			   .category = failed ? KT_CATEGORY_FAILED_CALL : KT_CATEGORY_COLLECTIVE },
		.start_ns = collective->enter_ns,
		.end_ns = collective->return_ns,
	};
	struct kt_gpu_row *row = row_at(rows, &rows->collectives, collective->thread->index);
	struct kt_lane *lane = add_interval(rows, row, &interval);

	if (!lane)
		return;
	kt_pyramid_add_detail(&lane->pyramid, 0);
	kt_pyramid_add_detail(&lane->pyramid, 0);
}

void kt_gpu_rows_init(struct kt_gpu_rows *rows, const struct kt_gpu *gpu,
		      const struct kt_trace_info *info, struct kt_pyramid_output *output)
{
	*rows = (struct kt_gpu_rows){
		.sink = { .call = take_call,
			  .wait = take_wait,
			  .mark = take_mark,
			  .run = take_run,
			  .collective = take_collective },
		.gpu = gpu,
		.info = info,
		.output = output,
		.launches.extent.list = KT_LIST_LAUNCHES,
		.waits.extent.list = KT_LIST_WAITS,
		.marks.extent.list = KT_LIST_RANGES,
	};
}

static void finish_list(struct kt_gpu_rows *rows, struct kt_gpu_row_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		kt_lanes_finish(&list->items[i].lanes, rows->output, duration_ns(rows));
}

void kt_gpu_rows_finish(struct kt_gpu_rows *rows)
{
	finish_list(rows, &rows->streams);
	finish_list(rows, &rows->threads);
	finish_list(rows, &rows->collectives);
	kt_points_flush(&rows->launches, &rows->output->tiles);
	kt_points_flush(&rows->waits, &rows->output->tiles);
	kt_points_flush(&rows->marks, &rows->output->tiles);
}

static void free_list(struct kt_gpu_row_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		kt_lanes_free(&list->items[i].lanes);
	free(list->items);
}

void kt_gpu_rows_free(struct kt_gpu_rows *rows)
{
	free_list(&rows->streams);
	free_list(&rows->threads);
	free_list(&rows->collectives);
	kt_points_free(&rows->launches);
	kt_points_free(&rows->waits);
	kt_points_free(&rows->marks);
	kt_texts_clear(&rows->texts);
}
