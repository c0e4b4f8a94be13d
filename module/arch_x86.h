/* SPDX-License-Identifier: GPL-2.0-only */
/* arch.h for x86-64. */
#ifndef KT_ARCH_X86_H
#define KT_ARCH_X86_H

#define KT_USER_ADDRESS_END DEFAULT_MAP_WINDOW
#define KT_HAS_LINK_REGISTER false

/* A segment prefix reaches any per-CPU field in one instruction. */
#define kt_local_read(variable, field) raw_cpu_read(variable.field)
#define kt_local_write(variable, field, value) raw_cpu_write(variable.field, value)
#define kt_local_add(variable, field, value) raw_cpu_add(variable.field, value)

/* A trap or interrupt leaves -1 in orig_ax, and a call has -ENOSYS in ax until it returns. */
static __always_inline bool kt_is_in_call(const struct pt_regs *regs)
{
	return regs->orig_ax < KT_CALL_NUMBERS && regs->ax == -ENOSYS;
}

static __always_inline unsigned long kt_call_number(const struct pt_regs *regs)
{
	return regs->orig_ax;
}

static __always_inline bool kt_call_is_compat(struct task_struct *task)
{
	return task_thread_info(task)->status & TS_COMPAT;
}

static __always_inline const unsigned long *kt_call_arg(const struct pt_regs *regs, bool compat,
							int index)
{
	if (index == 0)
		return compat ? &regs->bx : &regs->di;
	if (index == 1)
		return compat ? &regs->cx : &regs->si;
	return &regs->dx;
}

static __always_inline long kt_call_result(const struct pt_regs *regs)
{
	return regs->ax;
}

/* Privilege level 3 or 0, so its low bit is KT_USER_MODE. */
static __always_inline u32 kt_mode_of(const struct pt_regs *regs)
{
	return regs->cs & KT_USER_MODE;
}

static __always_inline unsigned int kt_trap_number(unsigned int vector)
{
	return vector;
}

static __always_inline bool kt_trap_is_unmaskable(const struct pt_regs *regs, unsigned int vector)
{
	return in_nmi();
}

static __always_inline const char *kt_handler_name(int irq, const char *action)
{
	return action;
}

static __always_inline u64 kt_address_space_id(const struct mm_struct *mm)
{
	return mm->context.ctx_id;
}

static __always_inline bool kt_cache_misses_are_last_level(void)
{
	return boot_cpu_data.x86_vendor == X86_VENDOR_INTEL;
}

static __always_inline bool kt_is_64bit_user(struct pt_regs *regs)
{
	return user_64bit_mode(regs);
}

static __always_inline unsigned long kt_frame_pointer(const struct pt_regs *regs)
{
	return regs->bp;
}

static __always_inline unsigned long kt_link_register(const struct pt_regs *regs)
{
	return 0;
}

static __always_inline unsigned long kt_without_signature(unsigned long return_address)
{
	return return_address;
}

#endif
