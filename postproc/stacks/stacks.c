// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/stacks/stacks.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/demangle.h"
#include "base/text.h"
#include "postproc/gpu/demangler.h"
#include "postproc/limits.h"
#include "postproc/stacks/unwind.h"
#include "symbols/namer.h"

/* Threads block in the same few places, so most recorded stacks were unwound before. */
#define MAX_REMEMBERED_BYTES (32U << 20)

struct stack {
	uint32_t id;
	uint32_t depth;
	struct kt_spot *const *spots;
	struct kt_stack_frame *frames; /* made when they are asked for */
};

struct cpu {
	struct kt_pieces pieces;
	uint32_t leaving; /* the stack of the thread that is in the scheduler */
};

struct departure {
	uint32_t stack;
	uint32_t losses; /* as of then */
	bool happened;
};

struct thread_key {
	uint64_t tid;
	uint64_t start_ns;
};

struct kt_stacks {
	struct kt_trace *trace;
	struct kt_sites *sites;
	struct cpu *cpus;
	struct departure *departures; /* by thread */
	size_t departure_count;
	size_t departure_room;
	uint32_t losses; /* any of which may hide a thread's switch */
	struct kt_map earlier_waits; /* stacks from before a cut, by thread */

	struct kt_map by_spots;
	struct kt_map by_words;
	size_t remembered_bytes;
	struct stack **stacks; /* by id - 1 */
	size_t count;
	size_t room;
	size_t total_frames;

	uint32_t hz;
	bool has_stacks;
	bool noted_limit;
	bool noted_missing;
	struct kt_demangler demangler;
};

static void free_stack(void *stack)
{
	free(((struct stack *)stack)->frames);
	free(stack);
}

void kt_stacks_free(struct kt_stacks *stacks)
{
	if (!stacks)
		return;
	for (uint32_t i = 0; stacks->cpus && i < kt_trace_info(stacks->trace)->cpus; i++)
		free(stacks->cpus[i].pieces.words);
	kt_demangler_free(&stacks->demangler);
	kt_map_clear(&stacks->earlier_waits, NULL);
	kt_map_clear(&stacks->by_words, NULL);
	kt_map_clear(&stacks->by_spots, free_stack);
	kt_sites_free(stacks->sites);
	free(stacks->stacks);
	free(stacks->departures);
	free(stacks->cpus);
	free(stacks);
}

static void run_out(struct kt_stacks *stacks)
{
	kt_trace_machine(stacks->trace)->out_of_memory = true;
}

static bool has_room_for(struct kt_stacks *stacks, size_t depth)
{
	if (stacks->count < KT_MAX_STACKS && stacks->total_frames + depth <= KT_MAX_STACK_FRAMES)
		return true;
	if (!stacks->noted_limit)
		kt_trace_add_note(
			stacks->trace,
			"The trace has more than the limit of %s different stacks, or %s frames in them, so later ones are missing; 'kutrace cut' makes a shorter one.",
			KT_COUNT(KT_MAX_STACKS), KT_COUNT(KT_MAX_STACK_FRAMES));
	stacks->noted_limit = true;
	return false;
}

static struct stack *keep_stack(struct kt_stacks *stacks, struct kt_spot **spots, size_t depth)
{
	size_t bytes = depth * sizeof(struct kt_spot *);
	struct stack *stack = kt_map_get(&stacks->by_spots, spots, bytes);
	void **slot;

	if (stack || !depth || !has_room_for(stacks, depth))
		return stack;
	slot = kt_map_slot(&stacks->by_spots, spots, bytes);
	if (slot && kt_reserve(stacks->stacks, stacks->room, stacks->count + 1))
		stack = malloc(sizeof(*stack));
	if (!stack) {
		run_out(stacks);
		return NULL;
	}
	*stack = (struct stack){ stacks->count + 1, depth, (const void *)kt_map_key(slot), NULL };
	stacks->stacks[stacks->count++] = stack;
	stacks->total_frames += depth;
	*slot = stack;
	return stack;
}

static struct stack *stack_of_words(struct kt_stacks *stacks, const uint64_t *words, size_t count)
{
	struct kt_spot *spots[KT_STACK_DEPTH];
	void **slot;

	if (kt_sites_catch_up(stacks->sites) || stacks->remembered_bytes > MAX_REMEMBERED_BYTES) {
		kt_map_clear(&stacks->by_words, NULL);
		stacks->remembered_bytes = 0;
	}
	slot = kt_map_slot(&stacks->by_words, words, count * sizeof(*words));
	if (!slot) {
		run_out(stacks);
		return NULL;
	}
	if (!*slot) {
		*slot = keep_stack(stacks, spots, kt_unwind(stacks->sites, words, count, spots));
		stacks->remembered_bytes += count * sizeof(*words) + sizeof(struct stack);
	}
	return *slot;
}

static uint32_t id_of(const struct stack *stack)
{
	return stack ? stack->id : 0;
}

static uint32_t take_piece(struct kt_stacks *stacks, const struct kt_event *event)
{
	struct kt_pieces *pieces = &stacks->cpus[event->cpu].pieces;

	if (!kt_pieces_add(pieces, event))
		run_out(stacks);
	return pieces->is_whole ? id_of(stack_of_words(stacks, pieces->words, pieces->count)) : 0;
}

static void take_earlier_wait(struct kt_stacks *stacks, const struct kt_code_wait *wait)
{
	size_t count = (wait->head.bytes - sizeof(*wait)) / sizeof(*wait->words);
	struct thread_key key = { wait->head.origin, wait->start_ns };
	void **slot = kt_map_slot(&stacks->earlier_waits, &key, sizeof(key));

	if (slot)
		*slot = count <= KT_STACK_WORDS ? stack_of_words(stacks, wait->words, count) : NULL;
	else
		run_out(stacks);
}

static void take_earlier_waits(struct kt_stacks *stacks)
{
	const struct kt_code *code = kt_trace_code(stacks->trace);
	const struct kt_code_head *entry;
	size_t at = 0;

	while ((entry = kt_code_next(code->data, code->bytes, &at)))
		if (entry->type == KT_CODE_WAIT && entry->bytes >= sizeof(struct kt_code_wait))
			take_earlier_wait(stacks, (const struct kt_code_wait *)entry);
}

struct kt_stacks *kt_stacks_new(struct kt_trace *trace)
{
	struct kt_stacks *stacks = calloc(1, sizeof(*stacks));

	if (!stacks)
		return NULL;
	stacks->trace = trace;
	stacks->has_stacks = kt_trace_info(trace)->session_flags & KT_SESSION_STACKS;
	stacks->sites = kt_sites_new(trace);
	stacks->cpus = calloc(kt_trace_info(trace)->cpus + 1, sizeof(*stacks->cpus));
	if (!stacks->sites || !stacks->cpus) {
		kt_stacks_free(stacks);
		return NULL;
	}
	take_earlier_waits(stacks);
	return stacks;
}

static void depart(struct kt_stacks *stacks, const struct kt_thread *thread, uint32_t stack)
{
	if (!thread || !thread->task.tid || !stacks->count)
		return;
	if (!kt_reserve(stacks->departures, stacks->departure_room, thread->index + 1UL)) {
		run_out(stacks);
		return;
	}
	while (stacks->departure_count <= thread->index)
		stacks->departures[stacks->departure_count++] = (struct departure){ 0 };
	stacks->departures[thread->index] = (struct departure){ stack, stacks->losses, true };
}

uint32_t kt_stacks_event(struct kt_stacks *stacks, const struct kt_event *event,
			 struct kt_thread *thread)
{
	struct cpu *cpu = &stacks->cpus[event->cpu];

	if (event->type <= KT_LEAVE) {
		/* Not at the entry, which with tracepoints comes after the stack. */
		if (event->kind == KT_SCHED && event->type == KT_LEAVE)
			cpu->leaving = 0;
	} else if (event->type == KT_SWITCH) {
		depart(stacks, thread, cpu->leaving);
		cpu->leaving = 0;
	} else if (event->type == KT_CPU_LOST) {
		stacks->losses++;
		cpu->leaving = 0;
		kt_pieces_drop(&cpu->pieces);
	} else if (event->type == KT_POINT && event->id == KT_EV_STACK) {
		stacks->has_stacks = true;
		cpu->leaving = take_piece(stacks, event);
	} else if (event->type == KT_POINT && event->id == KT_EV_SAMPLE) {
		stacks->hz = event->arg >> KT_STACK_HZ_SHIFT;
		return take_piece(stacks, event);
	}
	return 0;
}

uint32_t kt_stacks_of_wait(const struct kt_stacks *stacks, const struct kt_thread *thread)
{
	struct thread_key key = { thread->task.tid, thread->task.start_ns };
	struct departure departure = { 0 };

	if (thread->task.tid && thread->index < stacks->departure_count)
		departure = stacks->departures[thread->index];
	if (!departure.happened && stacks->earlier_waits.count)
		departure.stack = id_of(kt_map_get(&stacks->earlier_waits, &key, sizeof(key)));
	return departure.losses == stacks->losses ? departure.stack : 0;
}

uint32_t kt_stacks_count(const struct kt_stacks *stacks)
{
	return stacks->count;
}

static void note_missing(struct kt_stacks *stacks)
{
	stacks->noted_missing = true;
	kt_trace_add_note(
		stacks->trace, "Some frames show as a file and an offset, since %s.",
		kt_namer_reads_binaries() ?
			"their binaries were missing, changed or unreadable, when the trace was saved and now" :
			"this build lacks libdw; install libdw-dev and build again");
}

static struct kt_stack_frame frame_of(struct kt_stacks *stacks, struct kt_spot *spot)
{
	if (!spot->is_shown && kt_is_mangled(spot->symbol))
		spot->demangled = kt_demangler_run(&stacks->demangler, spot->symbol);
	spot->is_shown = true;
	if (spot->lacks_binary && !stacks->noted_missing)
		note_missing(stacks);
	return (struct kt_stack_frame){ spot->demangled ?: spot->symbol, spot->file, spot->kernel };
}

size_t kt_stacks_frames(struct kt_stacks *stacks, uint32_t id, const struct kt_stack_frame **frames)
{
	struct stack *stack = id && id <= stacks->count ? stacks->stacks[id - 1] : NULL;

	if (stack && !stack->frames) {
		stack->frames = calloc(stack->depth, sizeof(*stack->frames));
		for (size_t i = 0; stack->frames && i < stack->depth; i++)
			stack->frames[i] = frame_of(stacks, stack->spots[i]);
	}
	*frames = stack ? stack->frames : NULL;
	return *frames ? stack->depth : 0;
}

uint64_t kt_stacks_sample_ns(const struct kt_stacks *stacks)
{
	return stacks->hz ? KT_SECOND / stacks->hz : 0;
}

bool kt_stacks_recorded(const struct kt_stacks *stacks)
{
	return stacks->has_stacks;
}
