// SPDX-License-Identifier: GPL-2.0-only
/*
 * An unwinder reads only return addresses and saved pointers to the stack. So slots that point
 * to code or up the stack are recorded, and the program's data is not.
 */
#include <linux/mm.h>
#include <linux/uaccess.h>

#include "arch.h"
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
	struct kt_range code; /* the latest of each kind, which the next address is likely in */
	struct kt_range data;

	/* Any link that leads out of the scanned part may be the frame pointer. Highest first. */
	unsigned long chains[MAX_CHAINS];
	unsigned int chain_count;
};

/* A fault would be harmless, but the trace would count it as the program's. */
static __always_inline bool has_page(struct walk *walk, unsigned long address)
{
	if ((address & PAGE_MASK) != walk->present_page && !kt_is_page_present(address))
		return false;
	walk->present_page = address & PAGE_MASK;
	return true;
}

static __always_inline bool may_be_address(unsigned long value)
{
	return value - LOWEST_CODE < KT_USER_ADDRESS_END - LOWEST_CODE;
}

/* Copies those slots of [@from, @to) that are worth a closer look, and returns the copy's end. */
static struct kt_slot *sift(const struct walk *walk, unsigned long from, unsigned long to)
{
	struct kt_slot *slot = walk->capture->slots;
	const struct kt_range data = walk->data;
	unsigned long value;

	if (!user_read_access_begin((const void __user *)from, to - from))
		return slot;
	for (; from < to; from += SLOT_BYTES) {
		unsafe_get_user(value, (const unsigned long __user *)from, done);
		value = kt_without_signature(value);
		if (may_be_address(value) && !kt_range_has(&data, value))
			*slot++ = (struct kt_slot){ from, value };
	}
done:
	user_read_access_end();
	return slot;
}

static __always_inline bool read_frame(struct walk *walk, unsigned long frame, unsigned long *link,
				       unsigned long *caller)
{
	const unsigned long __user *slots = (const unsigned long __user *)frame;
	bool done = false;

	if (frame + 2 * SLOT_BYTES > walk->top || !has_page(walk, frame) ||
	    !has_page(walk, frame + SLOT_BYTES) || !user_read_access_begin(slots, 2 * SLOT_BYTES))
		return false;
	unsafe_get_user(*link, slots, fault);
	unsafe_get_user(*caller, slots + 1, fault);
	*caller = kt_without_signature(*caller);
	done = true;
fault:
	user_read_access_end();
	return done;
}

static __always_inline void add_chain(struct walk *walk, unsigned long frame)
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

static __always_inline void add_slot(struct walk *walk, unsigned long address, u64 word)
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

static __always_inline void add_link(struct walk *walk, unsigned long address, unsigned long value)
{
	if (value <= address || value >= walk->top || value % SLOT_BYTES)
		return;
	add_slot(walk, address, KT_WORD(KT_WORD_LINK, 0, (value - walk->sp) / SLOT_BYTES));
	if (value + SLOT_BYTES >= walk->scan_end)
		add_chain(walk, value);
}

/* Returns 0 unless there is code at @address. */
static __always_inline u64 code_at(struct walk *walk, unsigned long address)
{
	const struct kt_range *range;

	if (kt_range_has(&walk->code, address))
		return kt_code_word(&walk->code, address);
	if (!may_be_address(address) || kt_range_has(&walk->data, address))
		return 0;
	range = kt_range_at(&walk->capture->places, address);
	if (range->first_word) {
		walk->code = *range;
		return kt_code_word(range, address);
	}
	if (!kt_range_has(range, walk->sp))
		walk->data = *range;
	return 0;
}

static __always_inline void add_register(struct walk *walk, unsigned long address)
{
	kt_capture_add(walk->capture, code_at(walk, address) ?: KT_WORD(KT_WORD_CODE, 0, 0));
}

static __always_inline void consider(struct walk *walk, const struct kt_slot *slot)
{
	u64 word;

	if (slot->value >= walk->sp && slot->value < walk->top) {
		add_link(walk, slot->address, slot->value);
		return;
	}
	word = code_at(walk, slot->value - 1);
	if (word)
		add_slot(walk, slot->address, word);
}

static void scan(struct walk *walk)
{
	for (unsigned long from = walk->sp, to;
	     from < walk->scan_end && !kt_capture_is_full(walk->capture); from = to) {
		const struct kt_slot *slot = walk->capture->slots, *end;

		to = min3(walk->scan_end, PAGE_ALIGN(from + 1),
			  from + KT_SIFTED_SLOTS * SLOT_BYTES);
		for (end = has_page(walk, from) ? sift(walk, from, to) : slot; slot < end; slot++)
			consider(walk, slot);
	}
}

/* The lowest frame comes first, so slots are in order, and chains that meet become one. */
static void follow_chains(struct walk *walk)
{
	for (int i = 0; i < MAX_CHAINED_FRAMES && walk->chain_count; i++) {
		unsigned long frame = walk->chains[--walk->chain_count], link, caller;
		u64 word = read_frame(walk, frame, &link, &caller) ? code_at(walk, caller - 1) : 0;

		if (word) {
			add_link(walk, frame, link);
			add_slot(walk, frame + SLOT_BYTES, word);
		}
	}
}

/* Above the first thread's frames lie its arguments and environment. */
static unsigned long top_of(struct kt_places *places, unsigned long sp)
{
	const struct kt_range *range = kt_range_at(places, sp);
	unsigned long top = sp + min_t(u64, range->bytes - (sp - range->start), MAX_STACK_BYTES);
	unsigned long start = READ_ONCE(current->mm->start_stack);

	return round_down(start > sp ? min(start, top) : top, SLOT_BYTES);
}

void kt_add_user_stack(struct kt_capture *capture, struct pt_regs *regs, size_t scanned_bytes)
{
	struct walk walk = { capture, user_stack_pointer(regs) };

	kt_enter_space(&capture->places);
	add_register(&walk, instruction_pointer(regs));
	if (!scanned_bytes || !kt_is_64bit_user(regs) || !may_be_address(walk.sp) ||
	    walk.sp % SLOT_BYTES)
		return;
	if (KT_HAS_LINK_REGISTER)
		add_register(&walk, kt_without_signature(kt_link_register(regs)) - 1);
	walk.top = top_of(&capture->places, walk.sp);
	walk.scan_end = min(walk.top, walk.sp + scanned_bytes);
	walk.next = walk.sp - SLOT_BYTES;
	add_link(&walk, walk.next, kt_frame_pointer(regs));
	pagefault_disable();
	scan(&walk);
	follow_chains(&walk);
	pagefault_enable();
}
