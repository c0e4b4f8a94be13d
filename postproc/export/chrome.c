// SPDX-License-Identifier: BSD-3-Clause
/* Chrome's trace event JSON. It knows only processes and threads, so every track is one of those. */
#include <inttypes.h>

#include "base/text.h"
#include "postproc/export/digits.h"
#include "postproc/export/tasks.h"
#include "postproc/select/task_name.h"

/* Above any id that Linux or tasks.c gives. */
#define MACHINE_PID 20000000
#define FIRST_MADE_UP_TID (MACHINE_PID + 1)

#define NS_PER_US 1000
#define NAME_BYTES 64

struct cpu {
	uint64_t track;
	const struct kt_thread *thread; /* NULL if it has none to run */
	uint64_t since;
	uint64_t until;
	uint32_t
		early_mhz; /* its frequency from before the selected time, if that is yet to be written */
};

struct chrome {
	struct kt_tracks tracks;
	FILE *out;
	const struct kt_trace_info *info;
	struct kt_tasks *tasks;
	struct cpu *cpus;
	uint32_t made_up_tids;
	bool has_events;
};

static struct chrome *chrome_of(struct kt_tracks *tracks)
{
	return container_of(tracks, struct chrome, tracks);
}

static uint64_t track_of(uint32_t pid, uint32_t tid)
{
	return (uint64_t)pid << 32 | tid;
}

static uint32_t pid_of(uint64_t track)
{
	return track >> 32;
}

static void put_text(FILE *out, const char *before, const char *text, size_t len)
{
	fputs_unlocked(before, out);
	kt_put_json_string(out, text, len);
}

static void put_microseconds(FILE *out, const char *before, uint64_t ns)
{
	fputs_unlocked(before, out);
	kt_write_integer(out, (int64_t)(ns / NS_PER_US));
	putc_unlocked('.', out);
	for (unsigned int place = NS_PER_US / 10; place; place /= 10)
		putc_unlocked((int)('0' + ns / place % 10), out);
	/* Perfetto multiplies by 1,000 and truncates, which would lose a nanosecond of some. */
	if ((double)ns / NS_PER_US * NS_PER_US < (double)ns)
		fputs_unlocked("001", out);
}

static void open_event(struct chrome *chrome, char phase, uint64_t track)
{
	FILE *out = chrome->out;

	fputs_unlocked(chrome->has_events ? ",\n{\"ph\":\"" : "\n{\"ph\":\"", out);
	putc_unlocked(phase, out);
	fputs_unlocked("\",\"pid\":", out);
	kt_write_integer(out, pid_of(track));
	fputs_unlocked(",\"tid\":", out);
	kt_write_integer(out, (uint32_t)track);
	chrome->has_events = true;
}

static uint64_t name_track(struct chrome *chrome, uint64_t track, const char *what,
			   const char *name)
{
	if (!*name)
		return track;
	open_event(chrome, 'M', track);
	fprintf(chrome->out, ",\"name\":\"%s\"", what);
	put_text(chrome->out, ",\"args\":{\"name\":", name, strlen(name));
	fputs("}}", chrome->out);
	return track;
}

static uint64_t add_process(struct kt_tracks *tracks, uint32_t pid, const char *name,
			    bool in_kernel)
{
	(void)in_kernel;
	return name_track(chrome_of(tracks), track_of(pid, pid), "process_name", name);
}

static uint64_t add_thread(struct kt_tracks *tracks, uint32_t pid, uint32_t tid, const char *name)
{
	return name_track(chrome_of(tracks), track_of(pid, tid), "thread_name", name);
}

static uint64_t add_named(struct kt_tracks *tracks, uint64_t parent, const char *name)
{
	return add_thread(tracks, parent ? pid_of(parent) : MACHINE_PID,
			  FIRST_MADE_UP_TID + chrome_of(tracks)->made_up_tids++, name);
}

static void put_args(FILE *out, const struct kt_slice *slice)
{
	for (unsigned int i = 0; i < slice->arg_count; i++) {
		const struct kt_slice_arg *arg = &slice->args[i];

		fputs_unlocked(i ? ",\"" : ",\"args\":{\"", out);
		fputs_unlocked(arg->name, out);
		fputs_unlocked("\":", out);
		if (arg->text)
			kt_put_json_string(out, arg->text, strnlen(arg->text, KT_MOST_NAME_BYTES));
		else
			kt_write_integer(out, arg->number);
	}
	if (slice->arg_count)
		putc_unlocked('}', out);
}

/* Leaves the event open. */
static void put_slice(struct chrome *chrome, char phase, const struct kt_slice *slice,
		      uint64_t time)
{
	FILE *out = chrome->out;

	open_event(chrome, phase, slice->track);
	put_microseconds(out, ",\"ts\":", time - chrome->info->begin_ns);
	if (slice->name) {
		put_text(out, ",\"name\":", slice->name, kt_slice_name_length(slice));
		fputs_unlocked(",\"cat\":\"", out);
		fputs_unlocked(slice->category, out);
		putc_unlocked('"', out);
	}
	if (slice->flow || slice->last_flow)
		fprintf(out, ",\"bind_id\":\"%#" PRIx64 "\",\"flow_%s\":true",
			slice->flow ?: slice->last_flow, slice->flow ? "out" : "in");
	put_args(out, slice);
}

static void put_whole(struct kt_tracks *tracks, const struct kt_slice *slice, uint64_t start,
		      uint64_t end)
{
	struct chrome *chrome = chrome_of(tracks);

	put_slice(chrome, 'X', slice, start);
	put_microseconds(chrome->out, ",\"dur\":", end - start);
	putc_unlocked('}', chrome->out);
}

static void put(struct kt_tracks *tracks, enum kt_phase phase, const struct kt_slice *slice,
		uint64_t time)
{
	static const char letters[] = {
		[KT_SLICE_BEGIN] = 'B', [KT_SLICE_END] = 'E', [KT_INSTANT] = 'i'
	};
	struct chrome *chrome = chrome_of(tracks);

	/* An instant cannot have an arrow. */
	if (phase == KT_INSTANT && slice->flow) {
		put_whole(tracks, slice, time, time);
		return;
	}
	put_slice(chrome, letters[phase], slice, time);
	fputs_unlocked(phase == KT_INSTANT ? ",\"s\":\"t\"}" : "}", chrome->out);
}

static bool start_cpus(struct kt_tracks *tracks, struct kt_tasks *tasks)
{
	struct chrome *chrome = chrome_of(tracks);
	char name[NAME_BYTES];

	chrome->tasks = tasks;
	chrome->cpus = calloc(chrome->info->cpus + 1, sizeof(*chrome->cpus));
	add_process(tracks, MACHINE_PID, "Machine", false);
	for (uint32_t i = 0; chrome->cpus && i < chrome->info->cpus; i++) {
		snprintf(name, sizeof(name), "CPU %u", i);
		chrome->cpus[i].track = add_named(tracks, 0, name);
	}
	return chrome->cpus;
}

static void end_turn(struct chrome *chrome, struct cpu *cpu)
{
	const struct kt_export *export = chrome->tracks.export;
	const struct kt_tasks_thread *known = kt_tasks_find(chrome->tasks, cpu->thread);
	struct kt_slice slice = { .track = cpu->track, .category = "running" };
	char name[KT_TASK_NAME_BYTES + 1];

	if (!known)
		return;
	slice.name =
		kt_task_name(export->survey, &kt_export_final(export, cpu->thread)->task, name);
	kt_slice_number(&slice, "tid", known->tid);
	put_whole(&chrome->tracks, &slice, cpu->since, cpu->until);
}

static void take_span(struct kt_tracks *tracks, const struct kt_span *span)
{
	uint64_t start = span->start, end = span->end;
	struct cpu *cpu;

	if (span->cpu == KT_NO_CPU || !kt_export_clip(tracks->export, &start, &end))
		return;
	cpu = &chrome_of(tracks)->cpus[span->cpu];
	if (cpu->thread != span->thread) {
		end_turn(chrome_of(tracks), cpu);
		cpu->thread = span->thread;
		cpu->since = start;
	}
	cpu->until = end;
}

static void put_frequency(struct chrome *chrome, uint32_t cpu, uint32_t mhz, uint64_t time)
{
	char name[NAME_BYTES];
	struct kt_slice slice = { .track = chrome->cpus[cpu].track,
				  .category = "cpu",
				  .name = name };

	snprintf(name, sizeof(name), "CPU %u", cpu);
	kt_slice_number(&slice, "MHz", mhz);
	put_slice(chrome, 'C', &slice, time);
	putc_unlocked('}', chrome->out);
}

static void take_event(struct kt_tracks *tracks, const struct kt_event *event)
{
	const struct kt_selection *selection = tracks->export->selection;
	struct chrome *chrome = chrome_of(tracks);
	uint32_t cpu = kt_frequency_cpu(event);

	if (event->type != KT_POINT || event->id != KT_EV_FREQUENCY || cpu >= chrome->info->cpus)
		return;
	if (event->time <= selection->from_ns)
		chrome->cpus[cpu].early_mhz = kt_frequency_mhz(event);
	else if (event->time < selection->to_ns)
		put_frequency(chrome, cpu, kt_frequency_mhz(event), event->time);
}

static void finish_cpus(struct kt_tracks *tracks)
{
	struct chrome *chrome = chrome_of(tracks);

	for (uint32_t i = 0; i < chrome->info->cpus; i++) {
		end_turn(chrome, &chrome->cpus[i]);
		if (chrome->cpus[i].early_mhz)
			put_frequency(chrome, i, chrome->cpus[i].early_mhz,
				      tracks->export->selection->from_ns);
	}
}

/* A double cannot hold the start, so it is a string. */
static void put_description(FILE *out, const struct kt_trace_info *info)
{
	put_text(out, "\n],\n\"displayTimeUnit\":\"ns\",\n\"otherData\":{\"host\":", info->host,
		 strlen(info->host));
	put_text(out, ",\"kernel\":", info->kernel, strlen(info->kernel));
	fprintf(out, ",\"start_unix_ns\":\"%" PRId64 "\"}}\n",
		(int64_t)(info->wall_ns + info->begin_ns));
}

bool kt_export_chrome(const struct kt_export *export)
{
	static const struct kt_track_format format = {
		.process = add_process,
		.thread = add_thread,
		.named = add_named,
		.put = put,
		.put_whole = put_whole,
		.start_cpus = start_cpus,
		.span = take_span,
		.event = take_event,
		.finish_cpus = finish_cpus,
	};
	struct chrome chrome = {
		.tracks = { .export = export, .format = &format },
		.out = export->out,
		.info = kt_trace_info(export->survey),
	};
	bool ok;

	fputs("{\"traceEvents\":[", chrome.out);
	ok = kt_tracks_play(&chrome.tracks);
	put_description(chrome.out, chrome.info);
	free(chrome.cpus);
	return ok;
}
