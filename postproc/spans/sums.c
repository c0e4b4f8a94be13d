// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/spans/sums.h"

#include <ctype.h>
#include <stdarg.h>

#include "base/array.h"

struct kt_sum_row *kt_sums_row(struct kt_sums *sums, enum kt_row_kind kind, int32_t id)
{
	const int32_t key[] = { kind, id };
	struct kt_sum_row *row = kt_map_get(&sums->rows_by_id, key, sizeof(key));

	if (row || !kt_filter_may_add_sum(sums->filter, sums->count))
		return row;
	if (kt_reserve(sums->rows, sums->room, sums->count + 1))
		row = kt_map_obtain(&sums->rows_by_id, key, sizeof(key), sizeof(*row));
	if (!row) {
		kt_filter_out_of_memory(sums->filter);
		return NULL;
	}
	*row = (struct kt_sum_row){ .kind = kind, .id = id };
	sums->rows[sums->count++] = row;
	return row;
}

struct sum_key {
	int32_t kind;
	int32_t id;
	int32_t class;
	char name[KT_MAX_SPAN_NAME_BYTES];
};

static struct kt_sum *sum_like(struct kt_sums *sums, struct kt_sum_row *row,
			       const struct kt_sum *like)
{
	size_t key_bytes = offsetof(struct sum_key, name) + like->name_bytes;
	struct kt_sum *sum;
	struct sum_key key;
	void **slot;

	key.kind = row->kind;
	key.id = row->id;
	key.class = like->class;
	memcpy(key.name, like->name, like->name_bytes);
	sum = kt_map_get(&sums->sums_by_name, &key, key_bytes);
	if (sum || !kt_filter_may_add_sum(sums->filter, sums->sums_by_name.count))
		return sum;
	slot = kt_map_slot(&sums->sums_by_name, &key, key_bytes);
	if (slot && kt_reserve(row->sums, row->room, row->count + 1))
		sum = malloc(sizeof(*sum));
	if (!sum) {
		kt_filter_out_of_memory(sums->filter);
		return NULL;
	}
	*sum = (struct kt_sum){
		.class = like->class,
		.event = like->event,
		.arg = like->arg,
		.name = kt_map_key(slot) + offsetof(struct sum_key, name),
		.name_bytes = like->name_bytes,
	};
	*slot = row->sums[row->count++] = sum;
	return sum;
}

void kt_sums_add(struct kt_sums *sums, struct kt_sum_row *row, const struct kt_sum *more)
{
	struct kt_sum *sum = sum_like(sums, row, more);

	if (!sum)
		return;
	kt_add_span_ns(&sum->ns, more->ns);
	sum->arg_times_ns += more->arg_times_ns;
	for (int code = 0; code < KT_IPC_CODES; code++)
		sum->ns_by_ipc[code] += more->ns_by_ipc[code];
	if (more->class <= KT_SUM_IDLE)
		kt_add_span_ns(&row->elapsed_ns, more->ns);
}

void kt_sums_label(struct kt_sums *sums, struct kt_sum_row *row, const char *format, ...)
{
	char label[KT_MAX_SPAN_NAME_BYTES + 1];
	va_list args;

	va_start(args, format);
	vsnprintf(label, sizeof(label), format, args);
	va_end(args);
	free(row->label);
	row->label = strdup(label);
	if (!row->label)
		kt_filter_out_of_memory(sums->filter);
}

int kt_row_stem_bytes(const struct kt_sum_row *row)
{
	const char *end = row->label + strlen(row->label), *digits = end;

	if (row->kind == KT_CPU_ROW)
		return 0;
	while (digits > row->label && isdigit((unsigned char)digits[-1]))
		digits--;
	if (digits < end && digits > row->label && digits[-1] == '.')
		end = digits - 1;
	return (int)(end - row->label);
}

void kt_sums_free(struct kt_sums *sums)
{
	for (size_t i = 0; i < sums->count; i++) {
		free(sums->rows[i]->label);
		free(sums->rows[i]->sums);
	}
	free(sums->rows);
	kt_map_clear(&sums->rows_by_id, free);
	kt_map_clear(&sums->sums_by_name, free);
}
