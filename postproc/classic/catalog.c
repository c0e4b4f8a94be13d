// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/classic/catalog.h"

static void fill(struct kt_catalog_entry *entry, uint32_t event, const char *name, size_t len)
{
	entry->event = event;
	kt_name_append(&entry->name, name, len, KT_NAME_LIMIT_BYTES);
	entry->reason = kt_reason_of(entry->name.text);
}

static uint32_t alias_id(struct kt_catalog *catalog, uint32_t event, const char *name, size_t len)
{
	uint32_t hash = event;

	for (size_t i = 0; i < len; i++)
		hash = hash * 31 + (unsigned char)name[i];
	for (;; hash++) {
		uint32_t id = KT_CL_EVENTS + hash % KT_CATALOG_ALIASES;
		struct kt_catalog_entry *entry = &catalog->entries[id];

		if (entry->event == event && kt_name_is(&entry->name, name, len))
			return id;
		if (entry->event)
			continue;
		if (catalog->aliases == KT_CATALOG_ALIASES / 2)
			return event;
		catalog->aliases++;
		fill(entry, event, name, len);
		return id;
	}
}

uint32_t kt_catalog_id(struct kt_catalog *catalog, uint32_t event, const char *name, size_t len)
{
	struct kt_catalog_entry *entry = &catalog->entries[event];

	if (!entry->event)
		fill(entry, event, name, len);
	else if (!kt_name_is(&entry->name, name, len))
		return alias_id(catalog, event, name, len);
	return event;
}

uint32_t kt_catalog_any_id(struct kt_catalog *catalog, uint32_t event)
{
	struct kt_catalog_entry *entry = &catalog->entries[event];

	if (!entry->event)
		fill(entry, event, KT_UNKNOWN_NAME, strlen(KT_UNKNOWN_NAME));
	return event;
}

void kt_catalog_learn(struct kt_catalog *catalog, const struct kt_line *line)
{
	uint32_t type = line->event & KT_TYPE_MASK;
	uint32_t event = type << KT_TYPE_EVENT_SHIFT | line->arg;

	if (event < KT_CL_EVENTS && kt_is_entry(event) && kt_name_type_of(event) == type)
		kt_catalog_id(catalog, event, line->name.text, line->name.len);
}
