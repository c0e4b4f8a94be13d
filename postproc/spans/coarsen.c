// SPDX-License-Identifier: BSD-3-Clause
/*
 * spantospan: fewer and longer spans. Each CPU has a pool for each event and name. A span goes
 * into its pool, which is written, after whatever was written last, once it holds a grain of time.
 * So every total is kept, and a span is early by at most what the CPU's other pools hold.
 */
#include "base/array.h"
#include "base/map.h"
#include "base/spool.h"
#include "postproc/classic/name.h"
#include "postproc/spans/filter.h"

/* A span that stands alone, so that it can wait in a file. */
struct kept_span {
	struct kt_text_span span;
	struct kt_clean_name name;
	uint64_t serial;
};

struct pool {
	struct kept_span longest; /* lends its other fields to the pooled span */
	int64_t held_ns;
	struct pool *next_used;
	bool used;
};

struct row {
	int64_t written_to_ns;
	int64_t read_to_ns;
	int64_t held_gap_ns; /* the pool of the time between spans */
	struct pool *first_used; /* since they were last emptied */
	struct pool *last_used;
	struct row *next;
	bool started;
};

struct coarsener {
	struct kt_span_filter filter;
	int64_t grain_ns;
	struct kt_map rows; /* by CPU */
	struct kt_map pools;
	struct row *first_row;
	struct kt_spool sorted;
	uint64_t serial;
};

static void keep(struct kept_span *kept, const struct kt_text_span *span)
{
	*kept = (struct kept_span){ .span = *span };
	kt_name_append(&kept->name, span->name, span->name_bytes, KT_NAME_LIMIT_BYTES);
}

static void add_to_output(struct coarsener *coarsener, struct kept_span *kept)
{
	kept->serial = coarsener->serial++;
	kt_spool_add(&coarsener->sorted, kept);
}

static void empty_pool(struct coarsener *coarsener, struct row *row, struct pool *pool)
{
	pool->longest.span.start_ns = row->written_to_ns;
	pool->longest.span.duration_ns = pool->held_ns;
	if (pool->held_ns)
		add_to_output(coarsener, &pool->longest);
	kt_add_span_ns(&row->written_to_ns, pool->held_ns);
	pool->held_ns = 0;
}

static void empty_pools(struct coarsener *coarsener, struct row *row)
{
	for (struct pool *pool = row->first_used; pool; pool = pool->next_used) {
		empty_pool(coarsener, row, pool);
		pool->used = false;
	}
	row->first_used = row->last_used = NULL;
}

/* No span is moved across a gap of a grain or more, as between the runs of spantotrim. */
static void move_to(struct coarsener *coarsener, struct row *row, int64_t start_ns)
{
	int64_t gap_ns = start_ns - row->read_to_ns;

	if (!row->started) {
		row->started = true;
		row->next = coarsener->first_row;
		coarsener->first_row = row;
		row->written_to_ns = row->read_to_ns = start_ns;
	} else if (gap_ns > 0) {
		if (gap_ns >= coarsener->grain_ns)
			empty_pools(coarsener, row);
		row->held_gap_ns += gap_ns;
		row->read_to_ns = start_ns;
	}
	if (row->held_gap_ns >= coarsener->grain_ns) {
		kt_add_span_ns(&row->written_to_ns, row->held_gap_ns);
		row->held_gap_ns = 0;
	}
}

static struct pool *pool_of(struct coarsener *coarsener, const struct kept_span *kept)
{
	struct {
		int32_t cpu;
		int32_t event;
		char name[KT_NAME_LIMIT_BYTES];
	} key = { kept->span.cpu, kept->span.event, "" };

	memcpy(key.name, kept->name.text, kept->name.len);
	return kt_map_obtain(&coarsener->pools, &key,
			     sizeof(key) - sizeof(key.name) + kept->name.len, sizeof(struct pool));
}

static void add_to_pool(struct coarsener *coarsener, const struct kept_span *kept)
{
	const struct kt_text_span *span = &kept->span;
	struct row *row =
		kt_map_obtain(&coarsener->rows, &span->cpu, sizeof(span->cpu), sizeof(*row));
	struct pool *pool = pool_of(coarsener, kept);

	if (!row || !pool) {
		kt_filter_out_of_memory(&coarsener->filter);
		return;
	}
	move_to(coarsener, row, span->start_ns);
	kt_add_span_ns(&row->read_to_ns, span->duration_ns);
	if (!pool->used) {
		*(row->last_used ? &row->last_used->next_used : &row->first_used) = pool;
		row->last_used = pool;
		pool->next_used = NULL;
		pool->used = true;
	}
	if (!pool->held_ns || span->duration_ns > pool->longest.span.duration_ns)
		pool->longest = *kept;
	kt_add_span_ns(&pool->held_ns, span->duration_ns);
	if (pool->held_ns >= coarsener->grain_ns)
		empty_pool(coarsener, row, pool);
}

static void take(struct kt_span_filter *filter, const struct kt_text_span *span)
{
	struct coarsener *coarsener = container_of(filter, struct coarsener, filter);
	struct kept_span kept;

	keep(&kept, span);
	if (span->event == KT_CL_MARK_A)
		add_to_output(coarsener, &kept);
	else if (kt_is_execution(span) && span->cpu >= 0 && span->duration_ns > 0 &&
		 kt_filter_may_add_sum(filter, coarsener->pools.count))
		add_to_pool(coarsener, &kept);
	filter->failed |= coarsener->sorted.failed;
}

static int by_start(const void *a, const void *b)
{
	const struct kept_span *x = a, *y = b;

	return kt_order(x->span.start_ns, y->span.start_ns)		  ?:
		       kt_order(x->span.duration_ns, y->span.duration_ns) ?:
		       kt_order(x->serial, y->serial);
}

static void put(void *writer, const void *item)
{
	const struct kept_span *kept = item;
	struct kt_text_span span = kept->span;

	span.name = kept->name.text;
	span.name_bytes = kept->name.len;
	kt_spans_put(writer, &span);
}

static void finish(struct kt_span_filter *filter,
		   struct kt_spans_header *header __attribute__((unused)))
{
	struct coarsener *coarsener = container_of(filter, struct coarsener, filter);

	for (struct row *row = coarsener->first_row; row; row = row->next)
		empty_pools(coarsener, row);
	filter->failed = !kt_spool_drain(&coarsener->sorted, put, &filter->writer);
}

int kt_coarsen_spans(int fd, int64_t grain_ns, FILE *out)
{
	struct coarsener coarsener = {
		.filter = { .take = take, .finish = finish },
		.grain_ns = grain_ns,
		.sorted = { .item_bytes = sizeof(struct kept_span), .compare = by_start },
	};
	int status;

	if (!grain_ns)
		coarsener.filter = (struct kt_span_filter){ .take = kt_filter_keep };
	status = kt_filter_spans(&coarsener.filter, fd, out);
	kt_spool_free(&coarsener.sorted);
	kt_map_clear(&coarsener.pools, free);
	kt_map_clear(&coarsener.rows, free);
	return status;
}
