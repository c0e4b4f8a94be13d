// SPDX-License-Identifier: GPL-2.0-only
#include <linux/mm.h>
#include <asm/irq_vectors.h>
#include <asm/msr.h>
#include <asm/trapnr.h>
#include <asm/tsc.h>

#include "arch.h"

u32 kt_counter_khz(void)
{
	return check_tsc_unstable() ? 0 : tsc_khz;
}

bool kt_counts_cycles(void)
{
	return boot_cpu_has(X86_FEATURE_APERFMPERF);
}

bool kt_read_cycles(struct kt_cycles *cycles)
{
	cycles->nominal_khz = cpu_khz;
	return !rdmsrl_safe(MSR_IA32_APERF, &cycles->actual) &&
	       !rdmsrl_safe(MSR_IA32_MPERF, &cycles->nominal);
}

bool kt_is_page_present(unsigned long address)
{
	pgd_t *pgdp = pgd_offset(current->mm, address), pgd = READ_ONCE(*pgdp);
	p4d_t p4d;
	pud_t pud;
	pmd_t pmd;

	/* With interrupts off, no page table is freed under us. */
	if (!pgd_present(pgd))
		return false;
	p4d = READ_ONCE(*p4d_offset_lockless(pgdp, pgd, address));
	if (!p4d_present(p4d))
		return false;
	pud = READ_ONCE(*pud_offset(&p4d, address));
	if (!(pud_flags(pud) & _PAGE_PRESENT) || pud_leaf(pud))
		return pud_flags(pud) & _PAGE_PRESENT;
	pmd = READ_ONCE(*pmd_offset(&pud, address));
	if (!(pmd_flags(pmd) & _PAGE_PRESENT) || pmd_leaf(pmd))
		return pmd_flags(pmd) & _PAGE_PRESENT;
	return pte_flags(ptep_get_lockless(pte_offset_kernel(&pmd, address))) & _PAGE_PRESENT;
}

static const char *const calls[] = {
#include "calls_64.h"
};

static const char *const compat_calls[] = {
#include "calls_32.h"
};

static const char *const traps[] = {
	[X86_TRAP_DE] = "divide_error",
	[X86_TRAP_DB] = "debug",
	[X86_TRAP_NMI] = "nmi",
	[X86_TRAP_BP] = "breakpoint",
	[X86_TRAP_OF] = "overflow",
	[X86_TRAP_BR] = "bounds",
	[X86_TRAP_UD] = "invalid_opcode",
	[X86_TRAP_NM] = "device_not_available",
	[X86_TRAP_OLD_MF] = "coprocessor_overrun",
	[X86_TRAP_TS] = "invalid_tss",
	[X86_TRAP_NP] = "segment_not_present",
	[X86_TRAP_SS] = "stack_segment",
	[X86_TRAP_GP] = "general_protection",
	[X86_TRAP_PF] = "page_fault",
	[X86_TRAP_SPURIOUS] = "spurious_trap",
	[X86_TRAP_MF] = "x87_error",
	[X86_TRAP_AC] = "alignment_check",
	[X86_TRAP_MC] = "machine_check",
	[X86_TRAP_XF] = "simd_error",
	[X86_TRAP_VE] = "virtualization",
	[X86_TRAP_CP] = "control_protection",
	[X86_TRAP_VC] = "vmm_communication",
};

static_assert(X86_TRAP_NMI == KT_TRAP_NMI && X86_TRAP_PF == KT_TRAP_PAGE_FAULT);

/* A device's vector differs by CPU and moves, so its handler is named instead. */
static const char *const vectors[] = {
	[FIRST_EXTERNAL_VECTOR... POSTED_MSI_NOTIFICATION_VECTOR - 1] = "device_interrupt",
	[POSTED_MSI_NOTIFICATION_VECTOR] = "posted_msi",
	[LOCAL_TIMER_VECTOR] = "local_timer_vector",
#if IS_ENABLED(CONFIG_HYPERV)
	[HYPERV_STIMER0_VECTOR] = "hyperv_timer",
	[HYPERV_REENLIGHTENMENT_VECTOR] = "hyperv_reenlightenment",
#endif
	[POSTED_INTR_NESTED_VECTOR] = "kvm_posted_nested",
	[POSTED_INTR_WAKEUP_VECTOR] = "kvm_posted_wakeup",
	[POSTED_INTR_VECTOR] = "kvm_posted",
	[HYPERVISOR_CALLBACK_VECTOR] = "hypervisor_callback",
	[DEFERRED_ERROR_VECTOR] = "deferred_error",
	[IRQ_WORK_VECTOR] = "irq_work",
	[X86_PLATFORM_IPI_VECTOR] = "platform_ipi",
	[REBOOT_VECTOR] = "reboot_ipi",
	[THRESHOLD_APIC_VECTOR] = "error_threshold",
	[THERMAL_APIC_VECTOR] = "thermal",
	[CALL_FUNCTION_SINGLE_VECTOR] = "call_function_single",
	[CALL_FUNCTION_VECTOR] = "call_function",
	[RESCHEDULE_VECTOR] = "reschedule_ipi",
	[ERROR_APIC_VECTOR] = "apic_error",
	[SPURIOUS_APIC_VECTOR] = "spurious_interrupt",
};

const struct kt_name_table kt_arch_names[] = {
	[KT_NAME_CALL] = { calls, ARRAY_SIZE(calls) },
	[KT_NAME_COMPAT_CALL] = { compat_calls, ARRAY_SIZE(compat_calls) },
	[KT_NAME_TRAP] = { traps, ARRAY_SIZE(traps) },
	[KT_NAME_VECTOR] = { vectors, ARRAY_SIZE(vectors) },
};
