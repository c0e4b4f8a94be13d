/* SPDX-License-Identifier: BSD-3-Clause */
/* Slices on tracks: the model that Perfetto's format and Chrome's share. */
#ifndef KT_EXPORT_TRACKS_H
#define KT_EXPORT_TRACKS_H

#include "base/map.h"
#include "postproc/export/export.h"
#include "postproc/model/waits.h"

#define KT_MOST_NAME_BYTES 4096

#define KT_SLICE_ARGS 12

struct kt_slice_arg {
	const char *name;
	const char *text; /* or NULL for a number */
	int64_t number;
};

/* Texts may be any bytes. */
struct kt_slice {
	uint64_t track;
	const char *category;
	const char *name;
	size_t name_len; /* or 0, if the name is terminated */
	uint64_t flow; /* an arrow leads from here to the slice that has it as @last_flow; or 0 */
	uint64_t last_flow;
	uint64_t chain; /* arrows join all slices that have it, where the format can; or 0 */
	unsigned int arg_count;
	struct kt_slice_arg args[KT_SLICE_ARGS];
};

static inline void kt_slice_number(struct kt_slice *slice, const char *name, int64_t number)
{
	slice->args[slice->arg_count++] = (struct kt_slice_arg){ .name = name, .number = number };
}

/* Adds nothing for NULL. */
static inline void kt_slice_text(struct kt_slice *slice, const char *name, const char *text)
{
	if (text)
		slice->args[slice->arg_count++] =
			(struct kt_slice_arg){ .name = name, .text = text };
}

static inline size_t kt_slice_name_length(const struct kt_slice *slice)
{
	return slice->name_len ?: slice->name ? strnlen(slice->name, KT_MOST_NAME_BYTES) : 0;
}

enum kt_phase {
	KT_SLICE_BEGIN,
	KT_SLICE_END, /* has no name */
	KT_INSTANT,
};

struct kt_tracks;
struct kt_tasks;

struct kt_track_format {
	/* Each returns a new track, whose number is never 0. @parent is a process's, or 0. */
	uint64_t (*process)(struct kt_tracks *tracks, uint32_t pid, const char *name,
			    bool in_kernel);
	uint64_t (*thread)(struct kt_tracks *tracks, uint32_t pid, uint32_t tid, const char *name);
	uint64_t (*named)(struct kt_tracks *tracks, uint64_t parent, const char *name);

	/* These may come in any order, but for those of one track and one time. */
	void (*put)(struct kt_tracks *tracks, enum kt_phase phase, const struct kt_slice *slice,
		    uint64_t time);
	void (*put_whole)(struct kt_tracks *tracks, const struct kt_slice *slice, uint64_t start,
			  uint64_t end);

	/* Who had the CPUs. These get all spans and events. The first is false without memory. */
	bool (*start_cpus)(struct kt_tracks *tracks, struct kt_tasks *tasks);
	void (*span)(struct kt_tracks *tracks, const struct kt_span *span);
	void (*event)(struct kt_tracks *tracks, const struct kt_event *event);
	void (*finish_cpus)(struct kt_tracks *tracks);

	/* May be NULL. A wait has ended, and the thread is now runnable. */
	void (*wake)(struct kt_tracks *tracks, const struct kt_thread *thread,
		     const struct kt_waker *waker, uint64_t time);
};

/* Set the first two members, and zero the rest. */
struct kt_tracks {
	const struct kt_export *export;
	const struct kt_track_format *format;
	struct kt_map groups;
	uint64_t flow_count;
	bool out_of_memory;
};

/* Plays the export's trace onto @tracks. Returns false having said why. */
bool kt_tracks_play(struct kt_tracks *tracks);

static inline void kt_slice_put(struct kt_tracks *tracks, enum kt_phase phase,
				const struct kt_slice *slice, uint64_t time)
{
	tracks->format->put(tracks, phase, slice, time);
}

static inline void kt_slice_put_whole(struct kt_tracks *tracks, const struct kt_slice *slice,
				      uint64_t start, uint64_t end)
{
	tracks->format->put_whole(tracks, slice, start, end);
}

/*
 * Slices on a track must nest. This returns one of the tracks with @name that is free from
 * @start to @end, and Perfetto shows them as one. @parent may be 0.
 */
uint64_t kt_track_free_for(struct kt_tracks *tracks, uint64_t parent, const char *name,
			   uint64_t start, uint64_t end);
void kt_tracks_forget_groups(struct kt_tracks *tracks);

/* A new flow. The other returns the same flow for the same key, which is unlike any of those. */
uint64_t kt_flow_new(struct kt_tracks *tracks);
uint64_t kt_flow_of(const uint64_t *key, size_t count);

#endif
