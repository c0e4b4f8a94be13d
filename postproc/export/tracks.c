// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/export/tracks.h"

/* A group forgets its older tracks, so that finding a free one stays quick. */
#define GROUP_LANES 64
#define MOST_GROUPS 65536
#define GROUP_NAME_BYTES 128

#define GOLDEN_RATIO_64 0x9e3779b97f4a7c15ULL

struct lane {
	uint64_t track;
	uint64_t end;
};

struct group {
	struct lane *lanes;
	size_t room;
	size_t made;
};

static void free_group(void *value)
{
	struct group *group = value;

	if (group)
		free(group->lanes);
	free(group);
}

void kt_tracks_forget_groups(struct kt_tracks *tracks)
{
	kt_map_clear(&tracks->groups, free_group);
}

static struct group *group_of(struct kt_tracks *tracks, uint64_t parent, const char *name)
{
	struct {
		uint64_t parent;
		char name[GROUP_NAME_BYTES];
	} key = { .parent = parent };
	size_t len = strnlen(name, sizeof(key.name));
	void **slot;

	if (tracks->groups.count >= MOST_GROUPS)
		kt_tracks_forget_groups(tracks);
	memcpy(key.name, name, len);
	slot = kt_map_slot(&tracks->groups, &key, sizeof(parent) + len);
	if (slot && !*slot)
		*slot = calloc(1, sizeof(struct group));
	return slot ? *slot : NULL;
}

uint64_t kt_track_free_for(struct kt_tracks *tracks, uint64_t parent, const char *name,
			   uint64_t start, uint64_t end)
{
	struct group *group = group_of(tracks, parent, name);
	struct lane *lane;

	if (!group || !kt_reserve(group->lanes, group->room, group->made % GROUP_LANES + 1)) {
		tracks->out_of_memory = true;
		return 0;
	}
	for (size_t i = 0; i < group->made && i < GROUP_LANES; i++) {
		if (group->lanes[i].end <= start) {
			group->lanes[i].end = end;
			return group->lanes[i].track;
		}
	}
	lane = &group->lanes[group->made++ % GROUP_LANES];
	*lane = (struct lane){ tracks->format->named(tracks, parent, name), end };
	return lane->track;
}

uint64_t kt_flow_new(struct kt_tracks *tracks)
{
	return ++tracks->flow_count;
}

uint64_t kt_flow_of(const uint64_t *key, size_t count)
{
	uint64_t hash = count;

	for (size_t i = 0; i < count; i++) {
		hash = (hash ^ key[i]) * GOLDEN_RATIO_64;
		hash ^= hash >> 32;
	}
	return hash | 1ULL << 63;
}
