// SPDX-License-Identifier: GPL-2.0-only
/*
 * The kernel's unwinder takes hundreds of instructions a frame, and threads enter the scheduler
 * by the same few trails. So each CPU remembers where a trail's return addresses lay. If they all
 * lie there again, the unwinder would find the same.
 */
#include <linux/module.h>
#include <linux/sched/task_stack.h>
#include <asm/unwind.h>

#include "kernel_stack.h"
#include "origins.h"
#include "tasks.h"

#define MAX_FRAMES 64
#define TRAIL_FRAMES 24
#define SETS 16
#define WAYS 4

/* A system call leaves a gap of random size below its first frame. */
#define FIRST_SLOT U16_MAX

struct trail {
	u32 length; /* 0 if it is unused */
	s32 addresses[TRAIL_FRAMES]; /* all code lies in the top 2 GiB */
	u32 origins[TRAIL_FRAMES];
	u16 slots[TRAIL_FRAMES]; /* up from the base, or FIRST_SLOT */
};

struct trails {
	u32 era;
	u32 victim;
	struct trail sets[SETS][WAYS];
};

static struct trails __percpu *all_trails;

int kt_kernel_stack_init(void)
{
	all_trails = alloc_percpu(struct trails);
	return all_trails ? 0 : -ENOMEM;
}

void kt_kernel_stack_exit(void)
{
	free_percpu(all_trails);
}

void kt_add_interrupted_stack(struct kt_capture *capture, struct pt_regs *regs)
{
	struct unwind_state state;

	kt_capture_add(capture, kt_kernel_word(&capture->places, regs->ip));
	unwind_start(&state, current, regs, NULL);
	for (int i = 1; i < MAX_FRAMES && unwind_next_frame(&state); i++) {
		unsigned long address = unwind_get_return_address(&state);

		if (!address)
			break;
		kt_capture_add(capture, kt_kernel_word(&capture->places, address - 1));
	}
}

static const unsigned long *first_slot(void)
{
	return (const unsigned long *)task_pt_regs(current) - 1;
}

/* Where the unwinder read this frame's address. The kernel does not export its own answer. */
static const unsigned long *slot_of(const struct unwind_state *state)
{
#ifdef CONFIG_UNWINDER_ORC
	return state->regs ? &state->regs->ip : (const unsigned long *)state->sp - 1;
#elif defined(CONFIG_UNWINDER_FRAME_POINTER)
	return state->regs ? &state->regs->ip : state->bp + 1;
#else
	return NULL;
#endif
}

static bool fits(const struct trail *trail, const unsigned long *base)
{
	const unsigned long *first = first_slot();

	for (u32 i = 0; i < trail->length; i++) {
		const unsigned long *slot = trail->slots[i] == FIRST_SLOT ? first :
									    base + trail->slots[i];

		if (slot > first || READ_ONCE_NOCHECK(*slot) != (long)trail->addresses[i])
			return false;
	}
	return trail->length;
}

static bool extend(struct trail *trail, const unsigned long *base, const unsigned long *slot,
		   unsigned long address, u64 word)
{
	if (trail->length == TRAIL_FRAMES || slot < base || slot > first_slot() ||
	    !KT_WORD_ORIGIN(word))
		return false;
	trail->addresses[trail->length] = address;
	trail->origins[trail->length] = KT_WORD_ORIGIN(word);
	trail->slots[trail->length++] = slot == first_slot() ? FIRST_SLOT : slot - base;
	return true;
}

static noinline void unwind_into(struct kt_capture *capture, struct trail *trail,
				 const unsigned long *base)
{
	struct unwind_state state;
	bool is_whole = true;

	trail->length = 0;
	unwind_start(&state, current, NULL, NULL);
	for (int i = 0; i < MAX_FRAMES && !unwind_done(&state); i++, unwind_next_frame(&state)) {
		unsigned long address = unwind_get_return_address(&state);
		u64 word;

		if (!address)
			break;
		if (within_module(address, THIS_MODULE))
			continue;
		word = kt_kernel_word(&capture->places, address - 1);
		kt_capture_add(capture, word);
		is_whole = is_whole && extend(trail, base, slot_of(&state), address, word);
	}
	if (!is_whole || unwind_error(&state))
		trail->length = 0;
}

void kt_add_leaving_stack(struct kt_capture *capture)
{
	const unsigned long *base = (const unsigned long *)current_stack_pointer;
	unsigned long hint = kt_task_is_kernel(current) ? first_slot() - base :
							  task_pt_regs(current)->orig_ax;
	struct trails *trails = this_cpu_ptr(all_trails);
	struct trail *set = trails->sets[hint % SETS];

	if (unlikely(trails->era != kt_origins_era())) {
		memset(trails, 0, sizeof(*trails));
		trails->era = kt_origins_era();
	}
	for (const struct trail *trail = set; trail < set + WAYS; trail++) {
		if (!fits(trail, base))
			continue;
		for (u32 i = 0; i < trail->length; i++)
			kt_capture_add(capture, KT_WORD(KT_WORD_KERNEL, trail->origins[i], 0));
		return;
	}
	unwind_into(capture, &set[trails->victim++ % WAYS], base);
}
