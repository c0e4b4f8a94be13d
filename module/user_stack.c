// SPDX-License-Identifier: GPL-2.0-only
/*
 * An unwinder reads only return addresses and saved pointers to the stack. So slots that point
 * to code or up the stack are recorded, and the program's data is not.
 */
#include <linux/mm.h>
#include <linux/uaccess.h>

#include "user_stack.h"

#define SLOT_BYTES sizeof(unsigned long)
#define MAX_STACK_BYTES SZ_256M
#define LOWEST_CODE SZ_64K
#define MAX_CHAINS 12
#define MAX_CHAINED_FRAMES 256

struct walk {
	struct kt_capture *capture;
	unsigned long sp;
	unsigned long top;
	unsigned long scan_end;
	unsigned long next; /* the address after the last slot that was recorded */
	unsigned long present_page;

	/* Any link that leads out of the scanned part may be the frame pointer. Highest first. */
	unsigned long chains[MAX_CHAINS];
	unsigned int chain_count;
};

/* A fault would be harmless, but the trace would count it as the program's. */
static bool is_present(unsigned long address)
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

static bool has_page(struct walk *walk, unsigned long address)
{
	if ((address & PAGE_MASK) != walk->present_page && !is_present(address))
		return false;
	walk->present_page = address & PAGE_MASK;
	return true;
}

static bool copy_slots(struct walk *walk, unsigned long address, size_t bytes)
{
	return has_page(walk, address) && has_page(walk, address + bytes - 1) &&
	       !copy_from_user_nofault(walk->capture->slots, (const void __user *)address, bytes);
}

static void add_chain(struct walk *walk, unsigned long frame)
{
	unsigned long *chains = walk->chains;
	unsigned int at = 0;

	while (at < walk->chain_count && chains[at] > frame)
		at++;
	if (at < walk->chain_count && chains[at] == frame)
		return;
	if (walk->chain_count < MAX_CHAINS) {
		for (unsigned int i = walk->chain_count++; i > at; i--)
			chains[i] = chains[i - 1];
		chains[at] = frame;
	} else if (at) {
		for (unsigned int i = 1; i < at; i++)
			chains[i - 1] = chains[i];
		chains[at - 1] = frame;
	}
}

static void add_slot(struct walk *walk, unsigned long address, u64 word)
{
	u64 gap = (address - walk->next) / SLOT_BYTES;

	if (address < walk->next)
		return;
	if (gap > KT_WORD_MAX_GAP)
		kt_capture_add(walk->capture, KT_WORD(KT_WORD_SKIP, 0, gap));
	else
		word |= gap << KT_WORD_GAP_SHIFT;
	kt_capture_add(walk->capture, word);
	walk->next = address + SLOT_BYTES;
}

static void add_link(struct walk *walk, unsigned long address, unsigned long value)
{
	if (value <= address || value >= walk->top || value % SLOT_BYTES)
		return;
	add_slot(walk, address, KT_WORD(KT_WORD_LINK, 0, (value - walk->sp) / SLOT_BYTES));
	if (value + SLOT_BYTES >= walk->scan_end)
		add_chain(walk, value);
}

static __always_inline bool may_be_address(unsigned long value)
{
	return value - LOWEST_CODE < DEFAULT_MAP_WINDOW - LOWEST_CODE;
}

static u64 caller_word(struct walk *walk, unsigned long value)
{
	return may_be_address(value) ? kt_user_word(&walk->capture->places, value - 1) : 0;
}

static void consider(struct walk *walk, unsigned long address, unsigned long value)
{
	u64 word;

	if (value >= walk->sp && value < walk->top) {
		add_link(walk, address, value);
		return;
	}
	word = caller_word(walk, value);
	if (word)
		add_slot(walk, address, word);
}

static void scan(struct walk *walk)
{
	const unsigned long *slots = walk->capture->slots;
	size_t bytes;

	for (unsigned long at = walk->sp; at < walk->scan_end && !kt_capture_is_full(walk->capture);
	     at += bytes) {
		bytes = min3(walk->scan_end - at, PAGE_SIZE - offset_in_page(at),
			     sizeof(walk->capture->slots));
		if (!copy_slots(walk, at, bytes))
			continue;
		for (size_t i = 0; i < bytes / SLOT_BYTES; i++)
			if (may_be_address(slots[i]))
				consider(walk, at + i * SLOT_BYTES, slots[i]);
	}
}

/* The lowest frame comes first, so slots are in order, and chains that meet become one. */
static void follow_chains(struct walk *walk)
{
	const unsigned long *slots = walk->capture->slots;

	for (int i = 0; i < MAX_CHAINED_FRAMES && walk->chain_count; i++) {
		unsigned long frame = walk->chains[--walk->chain_count];
		u64 caller = frame + 2 * SLOT_BYTES <= walk->top &&
					     copy_slots(walk, frame, 2 * SLOT_BYTES) ?
				     caller_word(walk, slots[1]) :
				     0;

		if (caller) {
			add_link(walk, frame, slots[0]);
			add_slot(walk, frame + SLOT_BYTES, caller);
		}
	}
}

/* Above the first thread's frames lie its arguments and environment. */
static unsigned long top_of(unsigned long sp)
{
	unsigned long top = min(kt_mapping_end(sp), sp + MAX_STACK_BYTES);
	unsigned long start = round_down(READ_ONCE(current->mm->start_stack), SLOT_BYTES);

	return start > sp ? min(start, top) : top;
}

void kt_add_user_stack(struct kt_capture *capture, struct pt_regs *regs, size_t scanned_bytes)
{
	struct walk walk = { capture, regs->sp };

	kt_capture_add(capture,
		       kt_user_word(&capture->places, regs->ip) ?: KT_WORD(KT_WORD_CODE, 0, 0));
	if (!scanned_bytes || !user_64bit_mode(regs) || !may_be_address(walk.sp) ||
	    walk.sp % SLOT_BYTES)
		return;
	walk.top = top_of(walk.sp);
	walk.scan_end = min(walk.top, walk.sp + scanned_bytes);
	walk.next = walk.sp - SLOT_BYTES;
	add_link(&walk, walk.next, regs->bp);
	scan(&walk);
	follow_chains(&walk);
}
