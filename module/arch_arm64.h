/* SPDX-License-Identifier: GPL-2.0-only */
/* arch.h for arm64. */
#ifndef KT_ARCH_ARM64_H
#define KT_ARCH_ARM64_H

#include <linux/compat.h>
#include <asm/esr.h>
#include <asm/pointer_auth.h>

#define KT_USER_ADDRESS_END DEFAULT_MAP_WINDOW_64
#define KT_HAS_LINK_REGISTER true

/* The file's numbers for NMIs and page faults are those of two exception classes. */
#define KT_TRAP_OF_CLASS(class) (0x40 + (class))

/*
 * A trap or interrupt leaves -1 in syscallno, and a call has its first argument in x0 until it
 * returns. So one that returns just that value seems open until the thread is back in user mode.
 */
static __always_inline bool kt_is_in_call(const struct pt_regs *regs)
{
	return (u32)regs->syscallno < KT_CALL_NUMBERS && regs->regs[0] == regs->orig_x0;
}

static __always_inline unsigned long kt_call_number(const struct pt_regs *regs)
{
	return (u32)regs->syscallno;
}

static __always_inline bool kt_call_is_compat(struct task_struct *task)
{
	return is_compat_thread(task_thread_info(task));
}

static __always_inline const unsigned long *kt_call_arg(const struct pt_regs *regs, bool compat,
							int index)
{
	return (const unsigned long *)&regs->regs[index];
}

/* A 32-bit program's errors have lost their sign. Other values need no look at the mode. */
static __always_inline long kt_call_result(const struct pt_regs *regs)
{
	long value = regs->regs[0];

	return unlikely(value & BIT(31)) && compat_user_mode(regs) ? (s32)value : value;
}

static __always_inline u32 kt_mode_of(const struct pt_regs *regs)
{
	return user_mode(regs) ? KT_USER_MODE : 0;
}

static __always_inline unsigned int kt_trap_number(unsigned int vector)
{
	switch (vector) {
	case ESR_ELx_EC_IABT_LOW:
	case ESR_ELx_EC_IABT_CUR:
	case ESR_ELx_EC_DABT_LOW:
	case ESR_ELx_EC_DABT_CUR:
		return KT_TRAP_PAGE_FAULT;
	default:
		return vector > ESR_ELx_EC_MAX ? KT_TRAP_NMI : KT_TRAP_OF_CLASS(vector);
	}
}

/* The classes of debug exceptions come last. */
static __always_inline bool kt_trap_is_unmaskable(const struct pt_regs *regs, unsigned int vector)
{
	return in_nmi() || (vector >= ESR_ELx_EC_BREAKPT_LOW && !user_mode(regs));
}

const char *kt_ipi_name(int irq);

/* The kernel gives all its IPIs one name. */
static __always_inline const char *kt_handler_name(int irq, const char *action)
{
	return action && action[0] == 'I' && !strcmp(action, "IPI") ? kt_ipi_name(irq) : action;
}

/* The ASID and its generation. */
static __always_inline u64 kt_address_space_id(const struct mm_struct *mm)
{
	return atomic64_read(&mm->context.id);
}

/* Here they are those of the first level. */
static __always_inline bool kt_cache_misses_are_last_level(void)
{
	return false;
}

static __always_inline bool kt_is_64bit_user(struct pt_regs *regs)
{
	return !compat_user_mode(regs);
}

static __always_inline unsigned long kt_frame_pointer(const struct pt_regs *regs)
{
	return regs->regs[29];
}

static __always_inline unsigned long kt_link_register(const struct pt_regs *regs)
{
	return regs->regs[30];
}

static __always_inline unsigned long kt_without_signature(unsigned long return_address)
{
	return ptrauth_strip_user_insn_pac(return_address);
}

#endif
