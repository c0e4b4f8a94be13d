// SPDX-License-Identifier: BSD-3-Clause
#ifdef KT_HAVE_DW

#include "symbols/cfi.h"

#include <dwarf.h>
#include <stdlib.h>

enum {
	DWARF_RBP = 6,
	DWARF_RSP = 7
};

static bool take_register(const Dwarf_Op *op, uint8_t *base, int32_t *offset)
{
	bool is_extended = op->atom == DW_OP_bregx;
	Dwarf_Word number = is_extended ? op->number : (Dwarf_Word)op->atom - DW_OP_breg0;

	*base = number == DWARF_RSP ? KT_BASE_SP : KT_BASE_FP;
	*offset = (int32_t)(is_extended ? op->number2 : op->number);
	return number == DWARF_RSP || number == DWARF_RBP;
}

/* Signal frames and functions that realign their stack store it. */
static bool take_cfa(Dwarf_Frame *frame, struct kt_unwind_rule *rule)
{
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count))
		return false;
	rule->cfa_is_stored = count == 2 && ops[1].atom == DW_OP_deref;
	return count == 1U + rule->cfa_is_stored &&
	       take_register(ops, &rule->cfa_base, &rule->cfa_offset);
}

/* libdw starts each place that a register was saved in with the CFA, used or not. */
static bool take_saved(Dwarf_Frame *frame, int number, uint8_t *base, int32_t *offset)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, number, room, &ops, &count))
		return false;
	if (!count)
		return true;
	if (count > 2 || ops[0].atom != DW_OP_call_frame_cfa)
		return false;
	if (count == 2 && ops[1].atom != DW_OP_plus_uconst)
		return take_register(&ops[1], base, offset);
	*base = KT_BASE_CFA;
	*offset = count == 2 ? (int32_t)ops[1].number : 0;
	return true;
}

bool kt_cfi_rule(Dwarf_CFI *cfi, uint64_t address, struct kt_unwind_rule *rule)
{
	struct kt_unwind_rule found = { 0 };
	Dwarf_Frame *frame;
	bool known;

	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame))
		return false;
	known = take_cfa(frame, &found) &&
		take_saved(frame, dwarf_frame_info(frame, NULL, NULL, NULL), &found.return_base,
			   &found.return_offset) &&
		take_saved(frame, DWARF_RBP, &found.fp_base, &found.fp_offset);
	free(frame);
	if (known)
		*rule = found;
	return known;
}

#endif
