// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/import/profile.h"

#include "base/array.h"
#include "base/tempfile.h"
#include "postproc/limits.h"

#define YEAR_NS (365LL * 24 * 3600 * 1000000000)
#define FNV_PRIME 0x100000001b3ULL

bool kt_profile_init(struct kt_profile *profile)
{
	*profile = (struct kt_profile){
		.process = { .rank = KT_GPU_NO_RANK, .local_rank = KT_GPU_NO_RANK },
		.spool = kt_tempfile(),
		.first_ns = INT64_MAX,
		.last_ns = INT64_MIN,
	};
	if (!profile->spool)
		kt_say_tempfile_failed("create");
	return profile->spool;
}

void kt_profile_clear(struct kt_profile *profile)
{
	if (profile->spool)
		fclose(profile->spool);
	kt_map_clear(&profile->names_by_text, free);
	kt_map_clear(&profile->models, NULL);
	kt_map_clear(&profile->collectives, free);
	free(profile->names);
}

bool kt_profile_has_too_many_names(const struct kt_profile *profile)
{
	return profile->names_by_text.count > KT_MAX_GPU_NAMES ||
	       profile->name_bytes >> 20 >= KT_MAX_GPU_NAME_MIB;
}

uint32_t kt_profile_name(struct kt_profile *profile, const char *text, size_t bytes)
{
	struct kt_profile_name *name;
	size_t count;
	void **slot;

	if (!bytes || profile->out_of_memory || kt_profile_has_too_many_names(profile))
		return 0;
	slot = kt_map_slot(&profile->names_by_text, text, bytes);
	count = profile->names_by_text.count;
	name = slot ? *slot : NULL;
	if (name)
		return name->id;
	if (slot && kt_reserve(profile->names, profile->name_room, count))
		name = malloc(sizeof(*name));
	if (!name) {
		profile->out_of_memory = true;
		return 0;
	}
	*name = (struct kt_profile_name){ .id = count, .bytes = bytes, .text = kt_map_key(slot) };
	*slot = profile->names[count - 1] = name;
	profile->name_bytes += bytes;
	return name->id;
}

void kt_profile_set_model(struct kt_profile *profile, uint16_t device, uint32_t name)
{
	void **slot = kt_map_slot(&profile->models, &device, sizeof(device));

	if (!slot)
		profile->out_of_memory = true;
	else if (name)
		*slot = profile->names[name - 1];
}

void kt_profile_add_collective(struct kt_profile *profile, uint64_t external_id,
			       struct kt_profile_collective collective)
{
	struct kt_profile_collective *known = kt_map_obtain(&profile->collectives, &external_id,
							    sizeof(external_id), sizeof(*known));

	if (!known)
		profile->out_of_memory = true;
	else if (!known->communicator || known->sequence == KT_COLLECTIVE_NO_SEQUENCE)
		*known = collective;
}

uint64_t kt_profile_mix(uint64_t hash, uint64_t word)
{
	return (hash ^ hash >> 32 ^ word) * FNV_PRIME;
}

void kt_profile_digest(struct kt_profile *profile, const void *data, size_t bytes)
{
	for (size_t at = 0; at < bytes; at += sizeof(uint64_t)) {
		uint64_t word;

		memcpy(&word, (const char *)data + at, sizeof(word));
		profile->digest = kt_profile_mix(profile->digest, word);
	}
}

/* CUPTI gives 0 for a time that it lacks. If it lacks only one, the duration is decades. */
static bool has_time(const struct kt_profile_event *event)
{
	if (event->type == KT_PROFILE_RUN && !event->start_ns && !event->duration_ns)
		return false;
	return event->start_ns > -50 * YEAR_NS && event->start_ns < 140 * YEAR_NS &&
	       event->duration_ns > -YEAR_NS && event->duration_ns < YEAR_NS;
}

static void cover(struct kt_profile *profile, int64_t ns)
{
	if (ns < profile->first_ns)
		profile->first_ns = ns;
	if (ns > profile->last_ns)
		profile->last_ns = ns;
}

void kt_profile_add(struct kt_profile *profile, struct kt_profile_event event)
{
	if (event.type == KT_PROFILE_SYNC || !has_time(&event))
		event.start_ns = KT_NO_TIME;
	if (event.start_ns != KT_NO_TIME) {
		profile->activities += event.type != KT_PROFILE_MARK;
		kt_profile_digest(profile, &event.start_ns, sizeof(event.start_ns));
	}
	if (event.start_ns != KT_NO_TIME && event.start_ns) {
		cover(profile, event.start_ns);
		cover(profile, event.start_ns + event.duration_ns);
	}
	fwrite_unlocked(&event, sizeof(event), 1, profile->spool);
}
