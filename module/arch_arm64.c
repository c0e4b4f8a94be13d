// SPDX-License-Identifier: GPL-2.0-only
#include <linux/irq.h>
#include <linux/mm.h>
#include <linux/units.h>
#include <asm/arch_timer.h>

#ifdef CONFIG_KUTRACE
#include <linux/kutrace.h>
#endif

#include "arch.h"

/* Some counters give a wrong value now and then, and only the kernel's clock allows for that. */
static bool has_counter_erratum(void)
{
#ifdef CONFIG_ARM_ARCH_TIMER_OOL_WORKAROUND
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		const struct arch_timer_erratum_workaround *workaround =
			READ_ONCE(per_cpu(timer_unstable_counter_workaround, cpu));

		if (workaround && workaround->read_cntvct_el0)
			return true;
	}
#endif
	return false;
}

u32 kt_counter_khz(void)
{
	return has_counter_erratum() ? 0 : DIV_ROUND_CLOSEST(arch_timer_get_cntfrq(), HZ_PER_KHZ);
}

/* The kernel tells no module whether firmware lets it read the activity monitors. */
bool kt_counts_cycles(void)
{
	return false;
}

bool kt_read_cycles(struct kt_cycles *cycles)
{
	return false;
}

/* Not every CPU sets the access flag by itself. */
static bool is_readable(pte_t entry)
{
	return pte_valid(entry) && pte_young(entry);
}

bool kt_is_page_present(unsigned long address)
{
	pgd_t *pgdp = pgd_offset(current->mm, address), pgd = READ_ONCE(*pgdp);
	p4d_t *p4dp, p4d;
	pud_t *pudp, pud;
	pmd_t pmd;

	/* With interrupts off, no page table is freed under us. */
	if (!pgd_present(pgd))
		return false;
	p4dp = p4d_offset_lockless(pgdp, pgd, address);
	p4d = READ_ONCE(*p4dp);
	if (!p4d_present(p4d))
		return false;
	pudp = pud_offset_lockless(p4dp, p4d, address);
	pud = READ_ONCE(*pudp);
	if (!pud_present(pud))
		return false;
	if (!pud_table(pud))
		return is_readable(pud_pte(pud));
	pmd = READ_ONCE(*pmd_offset_lockless(pudp, pud, address));
	if (!pmd_table(pmd))
		return is_readable(pmd_pte(pmd));
	return is_readable(READ_ONCE(*pte_offset_kernel(&pmd, address)));
}

/* The order is that of enum ipi_msg_type, which is private to arch/arm64/kernel/smp.c. */
const char *kt_ipi_name(int irq)
{
	static const char *const names[] = {
		"reschedule_ipi", "call_function", "stop_ipi",	    "stop_nmi",
		"timer_ipi",	  "irq_work",	   "backtrace_ipi", "kgdb_ipi",
	};
	static int first_irq; /* kept, since the search for an irq's data is slow */
	unsigned int index;

	if (!READ_ONCE(first_irq)) {
		const struct irq_data *data = irq_get_irq_data(irq);

		if (data && data->hwirq < ARRAY_SIZE(names))
			WRITE_ONCE(first_irq, irq - data->hwirq);
	}
	index = irq - READ_ONCE(first_irq);
	return index < ARRAY_SIZE(names) ? names[index] : "IPI";
}

static const char *const calls[] = {
#include "calls_64.h"
};

static const char *const compat_calls[] = {
#include "calls_32.h"
};

#define TRAP(name) KT_TRAP_OF_CLASS(ESR_ELx_EC_##name)

static const char *const traps[] = {
	[KT_TRAP_NMI] = "nmi",
	[KT_TRAP_PAGE_FAULT] = "page_fault",
	[TRAP(UNKNOWN)] = "undefined_instruction",
	[TRAP(WFx)] = "wait_instruction",
	[TRAP(CP15_32)] = "coprocessor_15",
	[TRAP(CP15_64)] = "coprocessor_15_pair",
	[TRAP(CP14_MR)] = "coprocessor_14",
	[TRAP(CP14_LS)] = "coprocessor_14_memory",
	[TRAP(CP14_64)] = "coprocessor_14_pair",
	[TRAP(FP_ASIMD)] = "simd_access",
	[TRAP(BTI)] = "branch_target",
	[TRAP(ILL)] = "illegal_state",
	[TRAP(SYS64)] = "system_register",
	[TRAP(SVE)] = "sve_access",
	[TRAP(FPAC)] = "pointer_authentication",
	[TRAP(SME)] = "sme_access",
	[TRAP(PC_ALIGN)] = "pc_alignment",
	[TRAP(SP_ALIGN)] = "sp_alignment",
	[TRAP(MOPS)] = "memory_operation",
	[TRAP(FP_EXC32)] = "simd_error_32",
	[TRAP(FP_EXC64)] = "simd_error",
	[TRAP(SERROR)] = "system_error",
	[TRAP(BREAKPT_LOW)] = "hardware_breakpoint",
	[TRAP(BREAKPT_CUR)] = "kernel_hardware_breakpoint",
	[TRAP(SOFTSTP_LOW)] = "single_step",
	[TRAP(SOFTSTP_CUR)] = "kernel_single_step",
	[TRAP(WATCHPT_LOW)] = "watchpoint",
	[TRAP(WATCHPT_CUR)] = "kernel_watchpoint",
	[TRAP(BKPT32)] = "breakpoint_32",
	[TRAP(BRK64)] = "breakpoint",
};

/* All interrupts enter alike, so their handlers are named instead. */
static const char *const vectors[] = {
#ifdef CONFIG_KUTRACE
	[KUTRACE_VECTOR_IRQ] = "interrupt",
#endif
};

const struct kt_name_table kt_arch_names[] = {
	[KT_NAME_CALL] = { calls, ARRAY_SIZE(calls) },
	[KT_NAME_COMPAT_CALL] = { compat_calls, ARRAY_SIZE(compat_calls) },
	[KT_NAME_TRAP] = { traps, ARRAY_SIZE(traps) },
	[KT_NAME_VECTOR] = { vectors, ARRAY_SIZE(vectors) },
};
