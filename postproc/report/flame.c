// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/report/flame.h"

#include <inttypes.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"

static const struct kt_flame_name *intern(struct kt_flame *flame, enum kt_flame_kind kind,
					  const char *text)
{
	size_t len = strlen(text);
	struct kt_flame_name *name;
	void **slot;

	if (!kt_reserve(flame->key, flame->key_room, len + 2))
		return NULL;
	flame->key[0] = (char)kind;
	memcpy(flame->key + 1, text, len + 1);
	slot = kt_map_slot(&flame->names, flame->key, len + 1);
	if (!slot || *slot)
		return slot ? *slot : NULL;
	name = *slot = malloc(sizeof(*name));
	if (name)
		*name = (struct kt_flame_name){ kt_map_key(slot) + 1, kind };
	return name;
}

void kt_flame_push(struct kt_flame *flame, enum kt_flame_kind kind, const char *text)
{
	const struct kt_flame_name *name = intern(flame, kind, text);

	if (name && kt_reserve(flame->path, flame->path_room, flame->depth + 1))
		flame->path[flame->depth++] = name;
	else
		flame->out_of_memory = true;
}

/* The line that has the names pushed, or NULL if memory runs out. */
static struct kt_flame_line *line_of(struct kt_flame *flame)
{
	void **slot = kt_map_slot(&flame->places, flame->path, flame->depth * sizeof(void *));
	size_t *place = slot ? *slot : NULL;

	if (place)
		return &flame->lines[*place];
	if (!slot || !kt_reserve(flame->lines, flame->line_room, flame->line_count + 1))
		return NULL;
	place = *slot = malloc(sizeof(*place));
	if (!place)
		return NULL;
	*place = flame->line_count++;
	flame->lines[*place] =
		(struct kt_flame_line){ (const void *)kt_map_key(slot), flame->depth, 0 };
	return &flame->lines[*place];
}

void kt_flame_add(struct kt_flame *flame, uint64_t ns)
{
	if (ns && flame->depth) {
		struct kt_flame_line *line = line_of(flame);

		if (line)
			line->ns += ns;
		flame->total_ns += ns;
		flame->out_of_memory |= !line;
	}
	flame->depth = 0;
}

void kt_flame_free(struct kt_flame *flame)
{
	kt_map_clear(&flame->names, free);
	kt_map_clear(&flame->places, free);
	free(flame->lines);
	free(flame->path);
	free(flame->key);
}

static int by_name(const void *left, const void *right)
{
	const struct kt_flame_line *a = left, *b = right;

	for (size_t i = 0; i < a->depth && i < b->depth; i++)
		if (a->names[i] != b->names[i])
			return strcmp(a->names[i]->text, b->names[i]->text) ?:
				       kt_order(a->names[i]->kind, b->names[i]->kind);
	return kt_order(a->depth, b->depth);
}

static int by_time(const void *left, const void *right)
{
	const struct kt_flame_line *a = left, *b = right;

	return kt_order(b->ns, a->ns) ?: by_name(a, b);
}

void kt_flame_sort_by_name(struct kt_flame *flame)
{
	kt_sort(flame->lines, flame->line_count, by_name);
}

void kt_flame_sort_by_time(struct kt_flame *flame)
{
	kt_sort(flame->lines, flame->line_count, by_time);
}

static void put_folded_name(const char *text, FILE *out)
{
	for (size_t len; *text; text += len + !!text[len]) {
		len = strcspn(text, ";");
		kt_put_printable(out, text, len);
		if (text[len])
			fputs("\\x3b", out);
	}
}

void kt_flame_print_folded(struct kt_flame *flame, FILE *out)
{
	uint64_t carried_ns = 0;

	kt_flame_sort_by_name(flame);
	for (size_t i = 0; i < flame->line_count; i++) {
		const struct kt_flame_line *line = &flame->lines[i];
		uint64_t us;

		if (!i || line->names[0] != line[-1].names[0])
			carried_ns = KT_US / 2;
		us = (carried_ns + line->ns) / KT_US;
		carried_ns = (carried_ns + line->ns) % KT_US;
		if (!us)
			continue;
		for (size_t at = 0; at < line->depth; at++) {
			put_folded_name(line->names[at]->text, out);
			fputc(at + 1 < line->depth ? ';' : ' ', out);
		}
		fprintf(out, "%" PRIu64 "\n", us);
	}
}
