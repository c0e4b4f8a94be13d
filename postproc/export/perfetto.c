// SPDX-License-Identifier: BSD-3-Clause
/* Perfetto's protobuf: tracks, and the slices and counters on them. */
#include "postproc/export/perfetto.h"

#include "base/message.h"
#include "base/text.h"
#include "postproc/export/perfetto_sched.h"

#define SEQUENCE 1
#define BATCH_BYTES 65536

/* Any number of marks may differ, so only the first names are remembered. */
#define MOST_INTERNED 16384

/* Its UI loads a trace into 4 GiB of WebAssembly memory. docs/export.md has the estimate. */
#define MOST_ROWS_IN_THE_UI 12000000

#define KTHREADD_PID 2

size_t kt_packet_open(struct kt_perfetto *perfetto)
{
	size_t opened = kt_proto_open(&perfetto->proto, TRACE_PACKET);

	kt_proto_number(&perfetto->proto, PACKET_SEQUENCE_ID, SEQUENCE);
	return opened;
}

void kt_packet_close(struct kt_perfetto *perfetto, size_t opened)
{
	kt_proto_close(&perfetto->proto, opened);
	if (perfetto->proto.wire.len >= BATCH_BYTES)
		kt_proto_flush(&perfetto->proto, perfetto->tracks.export->out);
}

uint64_t kt_packet_time(const struct kt_perfetto *perfetto, uint64_t ns)
{
	return kt_trace_info(perfetto->tracks.export->survey)->monotonic_ns + ns;
}

static void put_clock(struct kt_proto *proto, unsigned int id, uint64_t ns)
{
	size_t clock = kt_proto_open(proto, SNAPSHOT_CLOCKS);

	kt_proto_number(proto, CLOCK_ID, id);
	kt_proto_number(proto, CLOCK_TIMESTAMP, ns);
	kt_proto_close(proto, clock);
}

static void start(struct kt_perfetto *perfetto)
{
	const struct kt_trace_info *info = kt_trace_info(perfetto->tracks.export->survey);
	struct kt_proto *proto = &perfetto->proto;
	size_t packet = kt_packet_open(perfetto), snapshot;

	kt_proto_number(proto, PACKET_SEQUENCE_FLAGS, SEQUENCE_STATE_CLEARED);
	snapshot = kt_proto_open(proto, PACKET_CLOCK_SNAPSHOT);
	put_clock(proto, CLOCK_ID_BOOTTIME, info->monotonic_ns);
	put_clock(proto, CLOCK_ID_MONOTONIC, info->monotonic_ns);
	if (info->wall_ns > 0)
		put_clock(proto, CLOCK_ID_REALTIME, info->wall_ns);
	kt_proto_close(proto, snapshot);
	kt_packet_close(perfetto, packet);
}

static bool finish(struct kt_perfetto *perfetto)
{
	bool ok = kt_proto_flush(&perfetto->proto, perfetto->tracks.export->out);

	kt_proto_free(&perfetto->proto);
	for (size_t i = 0; i < ARRAY_SIZE(perfetto->interned); i++)
		kt_map_clear(&perfetto->interned[i], free);
	kt_sched_free(perfetto->sched);
	return ok;
}

/* Two messages, one within the other. */
struct opened {
	size_t outer;
	size_t inner;
};

static struct opened open_in_packet(struct kt_perfetto *perfetto, unsigned int field)
{
	size_t packet = kt_packet_open(perfetto);

	return (struct opened){ packet, kt_proto_open(&perfetto->proto, field) };
}

static void close_packet(struct kt_perfetto *perfetto, struct opened opened)
{
	kt_proto_close(&perfetto->proto, opened.inner);
	kt_packet_close(perfetto, opened.outer);
}

static struct opened open_track(struct kt_perfetto *perfetto)
{
	struct opened opened = open_in_packet(perfetto, PACKET_TRACK_DESCRIPTOR);

	kt_proto_number(&perfetto->proto, TRACK_UUID, ++perfetto->track_count);
	return opened;
}

static uint64_t close_track(struct kt_perfetto *perfetto, struct opened opened)
{
	close_packet(perfetto, opened);
	return perfetto->track_count;
}

/* Perfetto folds the children of kthreadd into one group. */
static void put_kernel_parent(struct kt_perfetto *perfetto, uint32_t pid, const char *name)
{
	struct kt_proto *proto = &perfetto->proto;
	size_t packet = kt_packet_open(perfetto);
	size_t tree = kt_proto_open(proto, PACKET_PROCESS_TREE);
	size_t process = kt_proto_open(proto, TREE_PROCESSES);

	kt_proto_number(proto, TREE_PID, pid);
	kt_proto_number(proto, TREE_PPID, pid == KTHREADD_PID ? 0 : KTHREADD_PID);
	kt_proto_string(proto, TREE_CMDLINE, name);
	kt_proto_close(proto, process);
	kt_proto_close(proto, tree);
	kt_packet_close(perfetto, packet);
}

static uint64_t add_process(struct kt_tracks *tracks, uint32_t pid, const char *name,
			    bool in_kernel)
{
	struct kt_perfetto *perfetto = kt_perfetto_of(tracks);
	struct kt_proto *proto = &perfetto->proto;
	struct opened track;
	size_t process;

	if (in_kernel)
		put_kernel_parent(perfetto, pid, name);
	track = open_track(perfetto);
	process = kt_proto_open(proto, TRACK_PROCESS);
	kt_proto_number(proto, PROCESS_PID, pid);
	if (*name)
		kt_proto_string(proto, PROCESS_NAME, name);
	kt_proto_close(proto, process);
	return close_track(perfetto, track);
}

static uint64_t add_thread(struct kt_tracks *tracks, uint32_t pid, uint32_t tid, const char *name)
{
	struct kt_perfetto *perfetto = kt_perfetto_of(tracks);
	struct kt_proto *proto = &perfetto->proto;
	struct opened track = open_track(perfetto);
	size_t thread = kt_proto_open(proto, TRACK_THREAD);

	kt_proto_number(proto, THREAD_PID, pid);
	kt_proto_number(proto, THREAD_TID, tid);
	if (*name)
		kt_proto_string(proto, THREAD_NAME, name);
	kt_proto_close(proto, thread);
	return close_track(perfetto, track);
}

uint64_t kt_track_of_counter(struct kt_perfetto *perfetto, const char *name)
{
	struct kt_proto *proto = &perfetto->proto;
	struct opened track = open_track(perfetto);
	size_t counter;

	kt_proto_string(proto, TRACK_NAME, name);
	counter = kt_proto_open(proto, TRACK_COUNTER);
	kt_proto_number(proto, COUNTER_UNIT, UNIT_TIME_NS);
	kt_proto_close(proto, counter);
	return close_track(perfetto, track);
}

static uint64_t add_named(struct kt_tracks *tracks, uint64_t parent, const char *name)
{
	struct kt_perfetto *perfetto = kt_perfetto_of(tracks);
	struct opened track = open_track(perfetto);

	kt_proto_string(&perfetto->proto, TRACK_NAME, name);
	if (parent)
		kt_proto_number(&perfetto->proto, TRACK_PARENT_UUID, parent);
	return close_track(perfetto, track);
}

/* The number of a text, which is sent if it is new. 0 if no more are remembered. */
static uint32_t intern(struct kt_perfetto *perfetto, enum interned sort, const char *text,
		       size_t len)
{
	struct kt_map *known = &perfetto->interned[sort];
	uint32_t *number = kt_map_get(known, text, len);
	struct opened data;
	size_t entry;
	void **slot;

	if (number || known->count >= MOST_INTERNED)
		return number ? *number : 0;
	slot = kt_map_slot(known, text, len);
	number = slot ? *slot = malloc(sizeof(*number)) : NULL;
	if (!number) {
		perfetto->tracks.out_of_memory = true;
		return 0;
	}
	*number = known->count;
	data = open_in_packet(perfetto, PACKET_INTERNED_DATA);
	entry = kt_proto_open(&perfetto->proto, sort);
	kt_proto_number(&perfetto->proto, INTERNED_IID, *number);
	kt_proto_text(&perfetto->proto, INTERNED_NAME, text, len);
	kt_proto_close(&perfetto->proto, entry);
	close_packet(perfetto, data);
	return *number;
}

static struct opened open_event(struct kt_perfetto *perfetto, enum event_type type, uint64_t track,
				uint64_t time)
{
	struct kt_proto *proto = &perfetto->proto;
	struct opened opened = { .outer = kt_packet_open(perfetto) };

	kt_proto_number(proto, PACKET_TIMESTAMP, kt_packet_time(perfetto, time));
	kt_proto_number(proto, PACKET_SEQUENCE_FLAGS, SEQUENCE_NEEDS_STATE);
	opened.inner = kt_proto_open(proto, PACKET_TRACK_EVENT);
	kt_proto_number(proto, EVENT_TYPE, type);
	kt_proto_number(proto, EVENT_TRACK_UUID, track);
	perfetto->rows += type != TYPE_SLICE_END;
	return opened;
}

static void put_arg(struct kt_proto *proto, uint32_t name, const struct kt_slice_arg *arg)
{
	size_t annotation = kt_proto_open(proto, EVENT_DEBUG_ANNOTATIONS);

	kt_proto_number(proto, ANNOTATION_NAME_IID, name);
	if (arg->text)
		kt_proto_text(proto, ANNOTATION_STRING, arg->text,
			      strnlen(arg->text, KT_MOST_NAME_BYTES));
	else
		kt_proto_number(proto, ANNOTATION_INT, arg->number);
	kt_proto_close(proto, annotation);
}

static void put(struct kt_tracks *tracks, enum kt_phase phase, const struct kt_slice *slice,
		uint64_t time)
{
	static const enum event_type types[] = {
		[KT_SLICE_BEGIN] = TYPE_SLICE_BEGIN,
		[KT_SLICE_END] = TYPE_SLICE_END,
		[KT_INSTANT] = TYPE_INSTANT,
	};
	struct kt_perfetto *perfetto = kt_perfetto_of(tracks);
	size_t len = kt_slice_name_length(slice);
	uint32_t name = 0, category = 0, arg_names[KT_SLICE_ARGS];
	struct kt_proto *proto = &perfetto->proto;
	struct opened event;

	if (slice->name) {
		name = intern(perfetto, INTERNED_EVENT_NAMES, slice->name, len);
		category = intern(perfetto, INTERNED_CATEGORIES, slice->category,
				  strlen(slice->category));
	}
	for (unsigned int i = 0; i < slice->arg_count; i++)
		arg_names[i] = intern(perfetto, INTERNED_ANNOTATION_NAMES, slice->args[i].name,
				      strlen(slice->args[i].name));

	event = open_event(perfetto, types[phase], slice->track, time);
	if (category)
		kt_proto_number(proto, EVENT_CATEGORY_IIDS, category);
	if (name)
		kt_proto_number(proto, EVENT_NAME_IID, name);
	else if (slice->name)
		kt_proto_text(proto, EVENT_NAME, slice->name, len);
	for (unsigned int i = 0; i < slice->arg_count; i++)
		put_arg(proto, arg_names[i], &slice->args[i]);
	if (slice->flow || slice->chain)
		kt_proto_fixed64(proto, EVENT_FLOW_IDS, slice->flow ?: slice->chain);
	if (slice->last_flow)
		kt_proto_fixed64(proto, EVENT_TERMINATING_FLOW_IDS, slice->last_flow);
	close_packet(perfetto, event);
}

static void put_whole(struct kt_tracks *tracks, const struct kt_slice *slice, uint64_t start,
		      uint64_t end)
{
	struct kt_perfetto *perfetto = kt_perfetto_of(tracks);

	put(tracks, KT_SLICE_BEGIN, slice, start);
	close_packet(perfetto, open_event(perfetto, TYPE_SLICE_END, slice->track, end));
}

void kt_counter_put(struct kt_perfetto *perfetto, uint64_t track, uint64_t time, uint64_t value)
{
	struct opened event = open_event(perfetto, TYPE_COUNTER, track, time);

	kt_proto_number(&perfetto->proto, EVENT_COUNTER_VALUE, value);
	close_packet(perfetto, event);
}

static void say_if_too_large(const struct kt_export *export, uint64_t rows)
{
	const struct kt_trace_info *info = kt_trace_info(export->trace);
	uint64_t ns = kt_selected_ns(export->selection, info->begin_ns, info->end_ns);

	if (rows > MOST_ROWS_IN_THE_UI)
		kt_say("this export is probably too large for Perfetto's UI, which opens about %s slices and events: it has %s. "
		       "Export at most %s of it with --from and --to, load it with Perfetto's native trace_processor, or use 'kutrace view'",
		       KT_COUNT(MOST_ROWS_IN_THE_UI), KT_COUNT(rows),
		       KT_DURATION(ns / rows * MOST_ROWS_IN_THE_UI +
				   ns % rows * MOST_ROWS_IN_THE_UI / rows));
}

bool kt_export_perfetto(const struct kt_export *export)
{
	static const struct kt_track_format format = {
		.process = add_process,
		.thread = add_thread,
		.named = add_named,
		.put = put,
		.put_whole = put_whole,
		.start_cpus = kt_sched_start,
		.span = kt_sched_span,
		.event = kt_sched_event,
		.finish_cpus = kt_sched_finish,
		.wake = kt_sched_wake,
	};
	struct kt_perfetto perfetto = { .tracks = { .export = export, .format = &format } };
	bool ok;

	start(&perfetto);
	ok = kt_tracks_play(&perfetto.tracks);
	if (!finish(&perfetto) && ok)
		ok = kt_export_out_of_memory(export);
	if (ok)
		say_if_too_large(export, perfetto.rows);
	return ok;
}
