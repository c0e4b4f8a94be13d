// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/classic/catalog.h"

static void fill(struct kt_catalog_entry *entry, uint32_t event, const struct kt_clean_name *name)
{
	entry->event = event;
	entry->name = *name;
	entry->reason = kt_reason_of(name->text);
	entry->never_returns = !strcmp(name->text, KT_RESCHEDULE_NAME);
	entry->forks = !strcmp(name->text, "clone") || !strcmp(name->text, "clone3") ||
		       !strcmp(name->text, "fork");
}

static uint32_t alias_id(struct kt_catalog *catalog, uint32_t event,
			 const struct kt_clean_name *name)
{
	for (uint32_t hash = kt_name_hash(name) + event;; hash++) {
		uint32_t id = KT_CL_EVENTS + hash % KT_CATALOG_ALIASES;
		struct kt_catalog_entry *entry = &catalog->entries[id];

		if (entry->event == event && kt_names_equal(&entry->name, name))
			return id;
		if (entry->event)
			continue;
		if (catalog->aliases == KT_CATALOG_ALIASES / 2)
			return event;
		catalog->aliases++;
		fill(entry, event, name);
		return id;
	}
}

uint32_t kt_catalog_id(struct kt_catalog *catalog, uint32_t event, const struct kt_clean_name *name)
{
	struct kt_catalog_entry *entry = &catalog->entries[event];

	if (!entry->event)
		fill(entry, event, name);
	else if (!kt_names_equal(&entry->name, name))
		return alias_id(catalog, event, name);
	return event;
}

uint32_t kt_catalog_any_id(struct kt_catalog *catalog, uint32_t event)
{
	static const struct kt_clean_name unknown = KT_CLEAN_NAME(KT_UNKNOWN_NAME);
	struct kt_catalog_entry *entry = &catalog->entries[event];

	if (!entry->event)
		fill(entry, event, &unknown);
	return event;
}

void kt_catalog_learn(struct kt_catalog *catalog, const struct kt_line *line)
{
	uint32_t type = line->event & KT_TYPE_MASK;
	uint32_t event = type << KT_TYPE_EVENT_SHIFT | line->arg;

	if (event < KT_CL_EVENTS && kt_is_entry(event) && kt_name_type_of(event) == type)
		kt_catalog_id(catalog, event, &line->name);
}
