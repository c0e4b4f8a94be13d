// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/stacks/sites.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/array.h"
#include "postproc/limits.h"
#include "symbols/namer.h"

#define BOOT_ID_PATH "/proc/sys/kernel/random/boot_id"

struct site {
	struct kt_site site; /* its spot is made at its first use */
	const char *symbol; /* or NULL */
	bool is_pending;
};

struct origin {
	struct kt_code_origin entry;
	const char *name;
	struct kt_map sites; /* by offset */
	uint32_t *pending; /* offsets without a name, for which no file here was tried yet */
	size_t pending_count;
	size_t pending_room;
	bool was_asked;
	bool is_hopeless;
};

struct kt_sites {
	struct kt_trace *trace;
	size_t taken_bytes; /* of the trace's entries */
	struct kt_map origins; /* by id */
	struct kt_map texts;
	struct kt_map spots;
	size_t entries;
	size_t asked_origins;
	struct kt_spot unknown_spots[2]; /* by word kind */
	struct kt_site unknown[2];
};

static void *check(struct kt_sites *sites, void *memory)
{
	kt_trace_machine(sites->trace)->out_of_memory |= !memory;
	return memory;
}

/* The value for @key, which is zeroed if it is new. */
static void *value_of(struct kt_sites *sites, struct kt_map *map, const void *key, size_t key_bytes,
		      size_t value_bytes)
{
	void **slot;

	if (sites->entries >= KT_MAX_CODE_ENTRIES)
		return kt_map_get(map, key, key_bytes);
	slot = check(sites, kt_map_slot(map, key, key_bytes));
	if (slot && !*slot) {
		*slot = check(sites, calloc(1, value_bytes));
		sites->entries++;
	}
	return slot ? *slot : NULL;
}

static const char *keep_text(struct kt_sites *sites, const char *text, size_t len)
{
	void **slot = check(sites, kt_map_slot(&sites->texts, text, len));

	return slot ? kt_map_key(slot) : KT_UNKNOWN_FRAME;
}

static void clear_origin(struct origin *origin)
{
	kt_map_clear(&origin->sites, free);
	free(origin->pending);
	*origin = (struct origin){ 0 };
}

/* Returns whether it replaces another. */
static bool take_origin(struct kt_sites *sites, const struct kt_code_origin *entry)
{
	struct origin *origin = value_of(sites, &sites->origins, &entry->head.origin,
					 sizeof(entry->head.origin), sizeof(*origin));
	const char *name = kt_code_name(&entry->head);
	bool replaces = origin && origin->name;

	if (!origin)
		return false;
	clear_origin(origin);
	origin->entry = *entry;
	origin->name = keep_text(sites, name, strnlen(name, KT_CODE_NAME_BYTES - 1));
	origin->is_hopeless = entry->flags & KT_CODE_COMPLETE ||
			      entry->build_id_bytes > KT_BUILD_ID_BYTES ||
			      entry->origin.kind == KT_ORIGIN_KERNEL ||
			      entry->origin.kind >= KT_ORIGIN_KINDS;
	return replaces;
}

static struct site *site_at(struct kt_sites *sites, struct origin *origin, uint32_t offset)
{
	return value_of(sites, &origin->sites, &offset, sizeof(offset), sizeof(struct site));
}

static struct site *take_site(struct kt_sites *sites, struct origin *origin,
			      const struct kt_code_site *entry)
{
	struct site *site = site_at(sites, origin, entry->offset);
	const char *name = kt_code_name(&entry->head);

	if (site && entry->rule.cfa_base)
		site->site.rule = entry->rule;
	if (site && *name)
		site->symbol = keep_text(sites, name, strnlen(name, KT_CODE_NAME_BYTES - 1));
	return site;
}

static void take_stored_site(struct kt_sites *sites, const struct kt_code_site *entry)
{
	struct origin *origin =
		kt_map_get(&sites->origins, &entry->head.origin, sizeof(entry->head.origin));
	struct site *site = origin ? take_site(sites, origin, entry) : NULL;

	if (!site || site->symbol || site->is_pending || origin->is_hopeless ||
	    !kt_reserve(origin->pending, origin->pending_room, origin->pending_count + 1))
		return;
	site->is_pending = true;
	origin->pending[origin->pending_count++] = entry->offset;
}

bool kt_sites_catch_up(struct kt_sites *sites)
{
	const struct kt_code *code = kt_trace_code(sites->trace);
	const struct kt_code_head *entry;
	bool changed = false;

	while ((entry = kt_code_next(code->data, code->bytes, &sites->taken_bytes))) {
		if (entry->type == KT_CODE_ORIGIN)
			changed |= take_origin(sites, (const struct kt_code_origin *)entry);
		else if (entry->type == KT_CODE_SITE)
			take_stored_site(sites, (const struct kt_code_site *)entry);
	}
	return changed;
}

static bool is_this_boot(const struct kt_trace *trace)
{
	const char *recorded = kt_trace_info(trace)->boot_id;
	FILE *file = fopen(BOOT_ID_PATH, "re");
	char id[64] = "";

	if (!file)
		return false;
	if (fgets(id, sizeof(id), file))
		id[strcspn(id, "\n")] = '\0';
	fclose(file);
	return *id && !strcmp(id, recorded);
}

static int compare_offsets(const void *left, const void *right)
{
	return kt_order(*(const uint32_t *)left, *(const uint32_t *)right);
}

static void take_answer(struct kt_sites *sites, struct origin *origin, const struct kt_code *answer)
{
	size_t at = 0;
	const struct kt_code_head *entry = kt_code_next(answer->data, answer->bytes, &at);
	bool is_news = ((const struct kt_code_origin *)entry)->flags & ~origin->entry.flags;

	/* A stripped file that the writer read too has nothing more to say. */
	if (!origin->was_asked && origin->entry.origin.kind != KT_ORIGIN_MEMORY)
		origin->is_hopeless = !is_news;
	origin->entry.flags |= ((const struct kt_code_origin *)entry)->flags;
	while ((entry = kt_code_next(answer->data, answer->bytes, &at)))
		take_site(sites, origin, (const struct kt_code_site *)entry);
}

static void ask_about_pending(struct kt_sites *sites, struct origin *origin)
{
	struct kt_inquiry inquiry = { origin->entry, .held_fd = -1, .offsets = origin->pending,
				      .count = origin->pending_count };
	struct kt_code answer = { 0 };

	origin->pending_count = 0;
	if (!origin->was_asked && sites->asked_origins++ >= KT_MAX_SOUGHT_BINARIES)
		origin->is_hopeless = true;
	if (origin->is_hopeless)
		return;
	inquiry.is_this_boot = is_this_boot(sites->trace);
	snprintf(inquiry.path, sizeof(inquiry.path), "%s", origin->name);
	qsort(origin->pending, inquiry.count, sizeof(*origin->pending), compare_offsets);
	if (kt_namer()->answer(kt_namer(), &inquiry, &answer))
		take_answer(sites, origin, &answer);
	else
		origin->is_hopeless = true;
	origin->was_asked = true;
	free(answer.data);
}

/* "symbol+0x1a/0x80 [module]" */
static struct kt_spot kernel_spot(struct kt_sites *sites, const char *name)
{
	const char *module = strchr(name, '[');

	return (struct kt_spot){
		*name ? keep_text(sites, name, strcspn(name, "+")) : KT_UNKNOWN_FRAME,
		module ? keep_text(sites, module, strlen(module)) : NULL,
		.kernel = true,
	};
}

static struct kt_spot user_spot(struct kt_sites *sites, const struct origin *origin,
				const struct site *site, uint32_t offset)
{
	const struct kt_code_origin *entry = &origin->entry;
	bool is_file = entry->origin.kind == KT_ORIGIN_FILE;
	const char *slash = strrchr(origin->name, '/'), *label = slash ? slash + 1 : origin->name;
	struct kt_spot spot = { site->symbol, .file = is_file ? origin->name : NULL };
	char text[KT_CODE_NAME_BYTES + sizeof("+0x0123456789abcdef")];

	if (spot.symbol)
		return spot;
	if (!is_file)
		label = entry->origin.kind == KT_ORIGIN_VDSO ? "[vdso]" : "[anonymous]";
	snprintf(text, sizeof(text), "%s+0x%" PRIx64, label,
		 kt_whole_offset(&entry->origin, offset));
	spot.symbol = keep_text(sites, text, strlen(text));
	spot.lacks_binary = is_file && !(entry->flags & KT_CODE_READ);
	return spot;
}

/* Texts are kept once, so their addresses will do for a key. */
static struct kt_spot *keep_spot(struct kt_sites *sites, struct kt_spot spot)
{
	uintptr_t key[] = { (uintptr_t)spot.symbol, (uintptr_t)spot.file, spot.kernel };
	struct kt_spot *kept = value_of(sites, &sites->spots, key, sizeof(key), sizeof(*kept));

	if (kept && !kept->symbol)
		*kept = spot;
	return kept;
}

const struct kt_site *kt_site_of(struct kt_sites *sites, uint64_t word)
{
	uint32_t id = KT_WORD_ORIGIN(word), offset = KT_WORD_OFFSET(word);
	struct origin *origin = kt_map_get(&sites->origins, &id, sizeof(id));
	struct site *site = origin ? site_at(sites, origin, offset) : NULL;

	if (site && !site->site.spot) {
		if (site->is_pending && origin->pending_count)
			ask_about_pending(sites, origin);
		site->site.spot = keep_spot(sites, origin->entry.origin.kind == KT_ORIGIN_KERNEL ?
							   kernel_spot(sites, origin->name) :
							   user_spot(sites, origin, site, offset));
	}
	return site && site->site.spot ? &site->site :
					 &sites->unknown[KT_WORD_KIND(word) != KT_WORD_KERNEL];
}

struct kt_sites *kt_sites_new(struct kt_trace *trace)
{
	struct kt_sites *sites = calloc(1, sizeof(*sites));

	if (!sites)
		return NULL;
	sites->trace = trace;
	for (size_t kind = 0; kind < ARRAY_SIZE(sites->unknown); kind++) {
		sites->unknown_spots[kind] =
			(struct kt_spot){ KT_UNKNOWN_FRAME, .kernel = kind == KT_WORD_KERNEL };
		sites->unknown[kind].spot = &sites->unknown_spots[kind];
	}
	return sites;
}

static void free_origin(void *origin)
{
	clear_origin(origin);
	free(origin);
}

static void free_spot(void *spot)
{
	free(((struct kt_spot *)spot)->demangled);
	free(spot);
}

void kt_sites_free(struct kt_sites *sites)
{
	if (!sites)
		return;
	if (sites->asked_origins)
		kt_namer()->rest(kt_namer());
	kt_map_clear(&sites->origins, free_origin);
	kt_map_clear(&sites->spots, free_spot);
	kt_map_clear(&sites->texts, NULL);
	free(sites);
}
