// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/export/perfetto_tracks.h"

#define SEQUENCE 1
#define BATCH_BYTES 65536

/* Any number of marks may differ, so only the first names are remembered. */
#define MOST_INTERNED 16384
#define MOST_NAME_BYTES 4096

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

size_t kt_packet_open(struct kt_tracks *tracks)
{
	size_t opened = kt_proto_open(&tracks->proto, TRACE_PACKET);

	kt_proto_number(&tracks->proto, PACKET_SEQUENCE_ID, SEQUENCE);
	return opened;
}

void kt_packet_close(struct kt_tracks *tracks, size_t opened)
{
	kt_proto_close(&tracks->proto, opened);
	if (tracks->proto.wire.len >= BATCH_BYTES)
		kt_proto_flush(&tracks->proto, tracks->export->out);
}

uint64_t kt_tracks_timestamp(const struct kt_tracks *tracks, uint64_t ns)
{
	return kt_trace_info(tracks->export->survey)->monotonic_ns + ns;
}

static void put_clock(struct kt_proto *proto, unsigned int id, uint64_t ns)
{
	size_t clock = kt_proto_open(proto, SNAPSHOT_CLOCKS);

	kt_proto_number(proto, CLOCK_ID, id);
	kt_proto_number(proto, CLOCK_TIMESTAMP, ns);
	kt_proto_close(proto, clock);
}

void kt_tracks_start(struct kt_tracks *tracks)
{
	const struct kt_trace_info *info = kt_trace_info(tracks->export->survey);
	struct kt_proto *proto = &tracks->proto;
	size_t packet = kt_packet_open(tracks), snapshot;

	kt_proto_number(proto, PACKET_SEQUENCE_FLAGS, SEQUENCE_STATE_CLEARED);
	snapshot = kt_proto_open(proto, PACKET_CLOCK_SNAPSHOT);
	put_clock(proto, CLOCK_ID_BOOTTIME, info->monotonic_ns);
	put_clock(proto, CLOCK_ID_MONOTONIC, info->monotonic_ns);
	if (info->wall_ns > 0)
		put_clock(proto, CLOCK_ID_REALTIME, info->wall_ns);
	kt_proto_close(proto, snapshot);
	kt_packet_close(tracks, packet);
}

static void free_group(void *value)
{
	struct group *group = value;

	if (group)
		free(group->lanes);
	free(group);
}

bool kt_tracks_finish(struct kt_tracks *tracks)
{
	bool ok = kt_proto_flush(&tracks->proto, tracks->export->out);

	kt_proto_free(&tracks->proto);
	for (size_t i = 0; i < ARRAY_SIZE(tracks->interned); i++)
		kt_map_clear(&tracks->interned[i], free);
	kt_map_clear(&tracks->groups, free_group);
	return ok && !tracks->out_of_memory;
}

/* Two messages, one within the other. */
struct opened {
	size_t outer;
	size_t inner;
};

static struct opened open_in_packet(struct kt_tracks *tracks, unsigned int field)
{
	size_t packet = kt_packet_open(tracks);

	return (struct opened){ packet, kt_proto_open(&tracks->proto, field) };
}

static void close_packet(struct kt_tracks *tracks, struct opened opened)
{
	kt_proto_close(&tracks->proto, opened.inner);
	kt_packet_close(tracks, opened.outer);
}

static struct opened open_track(struct kt_tracks *tracks)
{
	struct opened opened = open_in_packet(tracks, PACKET_TRACK_DESCRIPTOR);

	kt_proto_number(&tracks->proto, TRACK_UUID, ++tracks->track_count);
	return opened;
}

static uint64_t close_track(struct kt_tracks *tracks, struct opened opened)
{
	close_packet(tracks, opened);
	return tracks->track_count;
}

uint64_t kt_track_of_process(struct kt_tracks *tracks, uint32_t pid, const char *name)
{
	struct kt_proto *proto = &tracks->proto;
	struct opened track = open_track(tracks);
	size_t process = kt_proto_open(proto, TRACK_PROCESS);

	kt_proto_number(proto, PROCESS_PID, pid);
	if (*name)
		kt_proto_string(proto, PROCESS_NAME, name);
	kt_proto_close(proto, process);
	return close_track(tracks, track);
}

uint64_t kt_track_of_thread(struct kt_tracks *tracks, uint32_t pid, uint32_t tid, const char *name)
{
	struct kt_proto *proto = &tracks->proto;
	struct opened track = open_track(tracks);
	size_t thread = kt_proto_open(proto, TRACK_THREAD);

	kt_proto_number(proto, THREAD_PID, pid);
	kt_proto_number(proto, THREAD_TID, tid);
	if (*name)
		kt_proto_string(proto, THREAD_NAME, name);
	kt_proto_close(proto, thread);
	return close_track(tracks, track);
}

uint64_t kt_track_of_counter(struct kt_tracks *tracks, const char *name)
{
	struct kt_proto *proto = &tracks->proto;
	struct opened track = open_track(tracks);
	size_t counter;

	kt_proto_string(proto, TRACK_NAME, name);
	counter = kt_proto_open(proto, TRACK_COUNTER);
	kt_proto_number(proto, COUNTER_UNIT, UNIT_TIME_NS);
	kt_proto_close(proto, counter);
	return close_track(tracks, track);
}

uint64_t kt_track_named(struct kt_tracks *tracks, uint64_t parent, const char *name)
{
	struct opened track = open_track(tracks);

	kt_proto_string(&tracks->proto, TRACK_NAME, name);
	if (parent)
		kt_proto_number(&tracks->proto, TRACK_PARENT_UUID, parent);
	return close_track(tracks, track);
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
		kt_map_clear(&tracks->groups, free_group);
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
	*lane = (struct lane){ kt_track_named(tracks, parent, name), end };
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

/* The number of a text, which is sent if it is new. 0 if no more are remembered. */
static uint32_t intern(struct kt_tracks *tracks, enum interned sort, const char *text, size_t len)
{
	struct kt_map *known = &tracks->interned[sort];
	uint32_t *number = kt_map_get(known, text, len);
	struct opened data;
	size_t entry;
	void **slot;

	if (number || known->count >= MOST_INTERNED)
		return number ? *number : 0;
	slot = kt_map_slot(known, text, len);
	number = slot ? *slot = malloc(sizeof(*number)) : NULL;
	if (!number) {
		tracks->out_of_memory = true;
		return 0;
	}
	*number = known->count;
	data = open_in_packet(tracks, PACKET_INTERNED_DATA);
	entry = kt_proto_open(&tracks->proto, sort);
	kt_proto_number(&tracks->proto, INTERNED_IID, *number);
	kt_proto_text(&tracks->proto, INTERNED_NAME, text, len);
	kt_proto_close(&tracks->proto, entry);
	close_packet(tracks, data);
	return *number;
}

static struct opened open_event(struct kt_tracks *tracks, enum event_type type, uint64_t track,
				uint64_t time)
{
	struct kt_proto *proto = &tracks->proto;
	struct opened opened = { .outer = kt_packet_open(tracks) };

	kt_proto_number(proto, PACKET_TIMESTAMP, kt_tracks_timestamp(tracks, time));
	kt_proto_number(proto, PACKET_SEQUENCE_FLAGS, SEQUENCE_NEEDS_STATE);
	opened.inner = kt_proto_open(proto, PACKET_TRACK_EVENT);
	kt_proto_number(proto, EVENT_TYPE, type);
	kt_proto_number(proto, EVENT_TRACK_UUID, track);
	tracks->rows += type != TYPE_SLICE_END;
	return opened;
}

static void put_arg(struct kt_proto *proto, uint32_t name, const struct kt_slice_arg *arg)
{
	size_t annotation = kt_proto_open(proto, EVENT_DEBUG_ANNOTATIONS);

	kt_proto_number(proto, ANNOTATION_NAME_IID, name);
	if (arg->text)
		kt_proto_text(proto, ANNOTATION_STRING, arg->text,
			      strnlen(arg->text, MOST_NAME_BYTES));
	else
		kt_proto_number(proto, ANNOTATION_INT, arg->number);
	kt_proto_close(proto, annotation);
}

void kt_slice_put(struct kt_tracks *tracks, enum event_type type, const struct kt_slice *slice,
		  uint64_t time)
{
	size_t len = slice->name_len ?: slice->name ? strnlen(slice->name, MOST_NAME_BYTES) : 0;
	uint32_t name = 0, category = 0, arg_names[KT_SLICE_ARGS];
	struct kt_proto *proto = &tracks->proto;
	struct opened event;

	if (slice->name) {
		name = intern(tracks, INTERNED_EVENT_NAMES, slice->name, len);
		category = intern(tracks, INTERNED_CATEGORIES, slice->category,
				  strlen(slice->category));
	}
	for (unsigned int i = 0; i < slice->arg_count; i++)
		arg_names[i] = intern(tracks, INTERNED_ANNOTATION_NAMES, slice->args[i].name,
				      strlen(slice->args[i].name));

	event = open_event(tracks, type, slice->track, time);
	if (category)
		kt_proto_number(proto, EVENT_CATEGORY_IIDS, category);
	if (name)
		kt_proto_number(proto, EVENT_NAME_IID, name);
	else if (slice->name)
		kt_proto_text(proto, EVENT_NAME, slice->name, len);
	for (unsigned int i = 0; i < slice->arg_count; i++)
		put_arg(proto, arg_names[i], &slice->args[i]);
	if (slice->flow)
		kt_proto_fixed64(proto, EVENT_FLOW_IDS, slice->flow);
	if (slice->last_flow)
		kt_proto_fixed64(proto, EVENT_TERMINATING_FLOW_IDS, slice->last_flow);
	close_packet(tracks, event);
}

void kt_slice_put_whole(struct kt_tracks *tracks, const struct kt_slice *slice, uint64_t start,
			uint64_t end)
{
	kt_slice_put(tracks, TYPE_SLICE_BEGIN, slice, start);
	close_packet(tracks, open_event(tracks, TYPE_SLICE_END, slice->track, end));
}

void kt_counter_put(struct kt_tracks *tracks, uint64_t track, uint64_t time, uint64_t value)
{
	struct opened event = open_event(tracks, TYPE_COUNTER, track, time);

	kt_proto_number(&tracks->proto, EVENT_COUNTER_VALUE, value);
	close_packet(tracks, event);
}
