/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * All that the module knows of a processor. Each architecture supplies the inline functions in
 * arch_NAME.h, the others in arch_NAME.c, and kernel_stack_NAME.c.
 */
#ifndef KT_ARCH_H
#define KT_ARCH_H

#include <linux/mm_types.h>
#include <linux/ptrace.h>
#include <linux/sched.h>

#include "arch_ticks.h"
#include "uapi/kutrace_event.h"

/* The counter's rate before the shift, or 0 if it cannot be trusted. That can change. */
u32 kt_counter_khz(void);

/* @regs are those of a thread's entry into the kernel. The number is below KT_CALL_NUMBERS. */
static inline bool kt_is_in_call(const struct pt_regs *regs);
static inline unsigned long kt_call_number(const struct pt_regs *regs);
static inline bool kt_call_is_compat(struct task_struct *task);

/* Where argument 0, 1 or 2 lies, from a call's entry until its return. */
static inline const unsigned long *kt_call_arg(const struct pt_regs *regs, bool compat, int index);
static inline long kt_call_result(const struct pt_regs *regs);

/* KT_USER_MODE or 0. */
static inline u32 kt_mode_of(const struct pt_regs *regs);

/* What the file calls the trap that a hook calls @vector. */
static inline unsigned int kt_trap_number(unsigned int vector);

/* Whether a trap can have come while interrupts were off, and so inside the recorder. */
static inline bool kt_trap_is_unmaskable(const struct pt_regs *regs, unsigned int vector);

/* Any context. The name of an interrupt's handler, given that of its @action. */
static inline const char *kt_handler_name(int irq, const char *action);

/* No other address space has had it, or will. One may get a new id, or have 0 for none. */
static inline u64 kt_address_space_id(const struct mm_struct *mm);

/* Whether the CPU counts its cycles beside those of a steady clock. */
bool kt_counts_cycles(void);

struct kt_cycles {
	u64 actual;
	u64 nominal;
	u32 nominal_khz;
};

/* Interrupts off. Both counts stand still while the CPU is idle. */
bool kt_read_cycles(struct kt_cycles *cycles);

/* Whether perf's "cache-misses" are the last level's. Many PMUs count a nearer cache for them. */
static inline bool kt_cache_misses_are_last_level(void);

/* For walks of a 64-bit program's stack, whose addresses lie below KT_USER_ADDRESS_END. */
static inline bool kt_is_64bit_user(struct pt_regs *regs);
static inline unsigned long kt_frame_pointer(const struct pt_regs *regs);
static inline unsigned long kt_link_register(const struct pt_regs *regs); /* KT_HAS_LINK_REGISTER */
static inline unsigned long kt_without_signature(unsigned long return_address);

/* Interrupts off. Whether the current thread can read there without a fault. */
bool kt_is_page_present(unsigned long address);

struct kt_name_table {
	const char *const *texts; /* by number, with gaps */
	size_t count;
};

/* The names of calls, compat calls, traps and vectors. */
extern const struct kt_name_table kt_arch_names[KT_NAME_VECTOR + 1];

#if defined(CONFIG_X86_64)
#include "arch_x86.h"
#elif defined(CONFIG_ARM64)
#include "arch_arm64.h"
#endif

#endif
