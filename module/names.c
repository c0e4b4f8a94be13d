// SPDX-License-Identifier: GPL-2.0-only
#include <linux/interrupt.h>
#include <linux/slab.h>
#include <asm/irq_vectors.h>
#include <asm/trapnr.h>

#include "lexicon.h"
#include "names.h"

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

static const char *const softirqs[] = {
	[HI_SOFTIRQ] = "hi",	       [TIMER_SOFTIRQ] = "timer", [NET_TX_SOFTIRQ] = "net_tx",
	[NET_RX_SOFTIRQ] = "net_rx",   [BLOCK_SOFTIRQ] = "block", [IRQ_POLL_SOFTIRQ] = "irq_poll",
	[TASKLET_SOFTIRQ] = "tasklet", [SCHED_SOFTIRQ] = "sched", [HRTIMER_SOFTIRQ] = "hrtimer",
	[RCU_SOFTIRQ] = "rcu",
};

static const struct {
	const char *const *texts;
	size_t count;
} spaces[] = {
	[KT_NAME_CALL] = { calls, ARRAY_SIZE(calls) },
	[KT_NAME_COMPAT_CALL] = { compat_calls, ARRAY_SIZE(compat_calls) },
	[KT_NAME_TRAP] = { traps, ARRAY_SIZE(traps) },
	[KT_NAME_VECTOR] = { vectors, ARRAY_SIZE(vectors) },
	[KT_NAME_SOFTIRQ] = { softirqs, ARRAY_SIZE(softirqs) },
};

static struct kt_name *names; /* the fixed ones, and then the lexicon's */
static size_t name_count;

int kt_names_create(void)
{
	size_t room = KT_LEXICON_NAMES;

	for (u32 space = 0; space < ARRAY_SIZE(spaces); space++)
		room += spaces[space].count;
	names = kvcalloc(room, sizeof(*names), GFP_KERNEL);
	if (!names)
		return -ENOMEM;
	for (u32 space = 0; space < ARRAY_SIZE(spaces); space++) {
		for (u32 number = 0; number < spaces[space].count; number++) {
			if (!spaces[space].texts[number])
				continue;
			names[name_count].space = space;
			names[name_count].number = number;
			strscpy(names[name_count].text, spaces[space].texts[number]);
			name_count++;
		}
	}
	return 0;
}

void kt_names_destroy(void)
{
	kvfree(names);
}

void kt_names_reset(void)
{
	kt_lexicon_reset(names + name_count);
}

const struct kt_name *kt_names(void)
{
	return names;
}

size_t kt_names_count(void)
{
	return name_count + kt_lexicon_count();
}
