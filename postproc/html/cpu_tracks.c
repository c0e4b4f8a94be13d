// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/html/cpu_tracks.h"

/* After polling and the first true state, waking up takes long enough to matter. */
#define FIRST_DEEP_STATE 2

enum {
	FREQUENCY,
	IDLE_STATE,
	STEAL,
	IPC,
	MISSES,
	TRACKS
};

struct cpu {
	struct kt_track tracks[TRACKS];
	bool is_idle;
	uint32_t idle_state;
	uint64_t idle_since_ns;
	uint64_t counted_until_ns;
};

struct kt_cpu_tracks {
	struct kt_trace *trace;
	const struct kt_machine *machine;
	struct kt_pyramid_output *output;
	struct kt_stalls *stalls;
	uint64_t begin_ns;
	uint32_t count;
	struct cpu cpus[];
};

struct kt_cpu_tracks *kt_cpu_tracks_new(struct kt_trace *trace, struct kt_pyramid_output *output,
					struct kt_stalls *stalls)
{
	const struct kt_machine *machine = kt_trace_machine(trace);
	struct kt_cpu_tracks *all =
		calloc(1, sizeof(*all) + machine->cpu_count * sizeof(struct cpu));

	if (!all)
		return NULL;
	*all = (struct kt_cpu_tracks){
		trace, machine, output, stalls, kt_trace_info(trace)->begin_ns, machine->cpu_count
	};
	for (struct cpu *cpu = all->cpus; cpu < all->cpus + all->count; cpu++) {
		for (int i = 0; i < TRACKS; i++)
			cpu->tracks[i].lanes.gap = KT_CATEGORY_BLANK;
		cpu->tracks[FREQUENCY].gauge = KT_CATEGORY_FREQUENCY;
		cpu->tracks[IPC].gauge = KT_CATEGORY_IPC;
		cpu->tracks[MISSES].gauge = KT_CATEGORY_MISSES;
	}
	return all;
}

void kt_cpu_tracks_free(struct kt_cpu_tracks *all)
{
	for (uint32_t cpu = 0; all && cpu < all->count; cpu++)
		for (int i = 0; i < TRACKS; i++)
			kt_lanes_free(&all->cpus[cpu].tracks[i].lanes);
	free(all);
}

static bool put_span(struct kt_cpu_tracks *all, struct kt_track *track, struct kt_label label,
		     struct kt_item *span)
{
	if (!kt_pyramid_label(all->output, label, span) ||
	    !kt_track_put(track, 0, all->output, span))
		return false;
	track->busy_ns += span->end_ns - span->start_ns;
	return true;
}

static void end_idle_state(struct kt_cpu_tracks *all, struct cpu *cpu, uint64_t now_ns)
{
	struct kt_item span = { .start_ns = cpu->idle_since_ns, .end_ns = now_ns };
	struct kt_label label = {
		.id = cpu->idle_state,
		.category = cpu->idle_state < FIRST_DEEP_STATE ? KT_CATEGORY_LIGHT_IDLE :
								 KT_CATEGORY_DEEP_IDLE,
	};

	if (cpu->is_idle)
		put_span(all, &cpu->tracks[IDLE_STATE], label, &span);
	cpu->is_idle = false;
}

static void lose_sight(struct kt_cpu_tracks *all, struct cpu *cpu, uint64_t now_ns)
{
	end_idle_state(all, cpu, now_ns);
	kt_track_clear(&cpu->tracks[FREQUENCY], all->output, now_ns);
}

/* The kernel learns only how much was taken since it last looked, and not when. */
static void add_steal(struct kt_cpu_tracks *all, const struct kt_event *event, uint64_t now_ns)
{
	struct kt_label label = { .category = KT_CATEGORY_STEAL };
	struct kt_item span = { .start_ns = now_ns > event->arg ? now_ns - event->arg : 0,
				.end_ns = now_ns };

	if (put_span(all, &all->cpus[event->cpu].tracks[STEAL], label, &span))
		kt_stalls_note(all->stalls, KT_CATEGORY_STEAL, &span, event->cpu, 0);
}

static void put_reading(struct kt_cpu_tracks *all, struct kt_track *track,
			const struct kt_span *span, bool known, double value)
{
	uint64_t start_ns = span->start - all->begin_ns;

	if (known)
		kt_track_set(track, all->output, start_ns,
			     value < UINT32_MAX ? (uint32_t)(value + 0.5) : UINT32_MAX);
	else
		kt_track_clear(track, all->output, start_ns);
}

static void end_readings(struct kt_cpu_tracks *all, struct cpu *cpu)
{
	kt_track_clear(&cpu->tracks[IPC], all->output, cpu->counted_until_ns);
	kt_track_clear(&cpu->tracks[MISSES], all->output, cpu->counted_until_ns);
}

void kt_cpu_tracks_counted_span(struct kt_cpu_tracks *all, const struct kt_span *span)
{
	const struct kt_counts *counts = &span->gain->counts;
	struct cpu *cpu = &all->cpus[span->cpu];
	bool has_ipc = kt_has_ipc(span->gain);

	/* An idle CPU's few instructions say nothing about any program. */
	if (span->kind == KT_IDLE)
		return;
	if (span->start - all->begin_ns != cpu->counted_until_ns)
		end_readings(all, cpu);
	cpu->counted_until_ns = span->end - all->begin_ns;
	put_reading(all, &cpu->tracks[IPC], span, has_ipc, has_ipc ? 1e3 * kt_ipc_of(counts) : 0);
	put_reading(all, &cpu->tracks[MISSES], span, span->gain->known & KT_COUNTED_MISSES,
		    1e6 * (double)counts->misses / (double)(span->end - span->start));
}

static void take_point(struct kt_cpu_tracks *all, const struct kt_event *event, uint64_t now_ns)
{
	struct cpu *cpu = &all->cpus[event->cpu];

	switch (event->id) {
	case KT_EV_FREQUENCY:
		if (kt_frequency_cpu(event) < all->count)
			kt_track_set(&all->cpus[kt_frequency_cpu(event)].tracks[FREQUENCY],
				     all->output, now_ns, kt_frequency_mhz(event));
		break;
	case KT_EV_IDLE_ENTER:
		end_idle_state(all, cpu, now_ns);
		cpu->is_idle = true;
		cpu->idle_state = (uint8_t)event->arg;
		cpu->idle_since_ns = now_ns;
		break;
	case KT_EV_IDLE_EXIT:
		end_idle_state(all, cpu, now_ns);
		break;
	case KT_EV_CLASSES:
		if ((event->arg & KT_CLASS_IDLE) && kt_trace_may_visit(all->trace, all->count))
			for (uint32_t i = 0; i < all->count; i++)
				lose_sight(all, &all->cpus[i], now_ns);
		break;
	case KT_EV_STEAL:
		add_steal(all, event, now_ns);
		break;
	default:
		break;
	}
}

void kt_cpu_tracks_event(struct kt_cpu_tracks *all, const struct kt_event *event)
{
	uint64_t now_ns = all->machine->now - all->begin_ns;
	struct cpu *cpu = &all->cpus[event->cpu];

	if (event->type == KT_POINT)
		take_point(all, event, now_ns);
	else if (event->type == KT_SWITCH)
		end_idle_state(all, cpu, now_ns);
	else if (event->type == KT_CPU_LOST || event->type == KT_CPU_OFFLINE)
		lose_sight(all, cpu, now_ns);
}

void kt_cpu_tracks_finish(struct kt_cpu_tracks *all, uint64_t end_ns)
{
	for (struct cpu *cpu = all->cpus; cpu < all->cpus + all->count; cpu++) {
		end_idle_state(all, cpu, end_ns);
		end_readings(all, cpu);
		for (int i = 0; i < TRACKS; i++)
			kt_track_finish(&cpu->tracks[i], all->output, end_ns);
	}
}

void kt_cpu_tracks_list(const struct kt_cpu_tracks *all, struct kt_track_list *list)
{
	static const struct {
		const char *kind;
		const char *name;
	} sorts[TRACKS] = {
		[FREQUENCY] = { "frequency", "Frequency" },
		[IDLE_STATE] = { "idleState", "Idle state" },
		[STEAL] = { "steal", "Steal" },
		[IPC] = { "ipc", "Instructions per cycle" },
		[MISSES] = { "misses", "Cache misses" },
	};

	for (uint32_t cpu = 0; cpu < all->count; cpu++)
		for (int i = 0; i < TRACKS; i++)
			kt_track_list(list, &all->cpus[cpu].tracks[i], sorts[i].kind, sorts[i].name,
				      "cpu", cpu);
}
