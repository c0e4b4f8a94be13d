// SPDX-License-Identifier: BSD-3-Clause
#ifdef KT_HAVE_DW

#include "symbols/cfi.h"

#include <dwarf.h>
#include <stdlib.h>

#include "base/array.h"

/* DWARF's numbers for an architecture's registers. */
struct registers {
	int returns;
	Dwarf_Word sp;
	Dwarf_Word fp;
	uint8_t unsaved_return_base;
};

/* The binary need not be for this machine, and its column for return addresses tells them apart. */
static const struct registers architectures[] = {
	{ 16, 7, 6, KT_BASE_NONE }, /* x86-64 */
	{ 30, 31, 29, KT_BASE_LINK }, /* arm64 */
};

static bool take_register(const struct registers *registers, const Dwarf_Op *op, uint8_t *base,
			  int32_t *offset)
{
	bool is_extended = op->atom == DW_OP_bregx;
	Dwarf_Word number = is_extended ? op->number : (Dwarf_Word)op->atom - DW_OP_breg0;

	*base = number == registers->sp ? KT_BASE_SP : KT_BASE_FP;
	*offset = (int32_t)(is_extended ? op->number2 : op->number);
	return number == registers->sp || number == registers->fp;
}

/* Signal frames and functions that realign their stack store it. */
static bool take_cfa(const struct registers *registers, Dwarf_Frame *frame,
		     struct kt_unwind_rule *rule)
{
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count))
		return false;
	rule->cfa_is_stored = count == 2 && ops[1].atom == DW_OP_deref;
	return count == 1U + rule->cfa_is_stored &&
	       take_register(registers, ops, &rule->cfa_base, &rule->cfa_offset);
}

/* libdw starts each place that a register was saved in with the CFA, used or not. */
static bool take_saved(const struct registers *registers, Dwarf_Frame *frame, int number,
		       uint8_t *base, int32_t *offset)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, number, room, &ops, &count))
		return false;
	/* No operations mean that it is undefined, and no array that it is unchanged. */
	if (!ops && number == registers->returns)
		*base = registers->unsaved_return_base;
	if (!ops || !count)
		return true;
	if (count > 2 || ops[0].atom != DW_OP_call_frame_cfa)
		return false;
	if (count == 2 && ops[1].atom != DW_OP_plus_uconst)
		return take_register(registers, &ops[1], base, offset);
	*base = KT_BASE_CFA;
	*offset = count == 2 ? (int32_t)ops[1].number : 0;
	return true;
}

static bool take_rule(Dwarf_Frame *frame, struct kt_unwind_rule *rule)
{
	int returns = dwarf_frame_info(frame, NULL, NULL, NULL);

	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++) {
		const struct registers *registers = &architectures[i];

		if (registers->returns == returns)
			return take_cfa(registers, frame, rule) &&
			       take_saved(registers, frame, returns, &rule->return_base,
					  &rule->return_offset) &&
			       take_saved(registers, frame, (int)registers->fp, &rule->fp_base,
					  &rule->fp_offset);
	}
	return false;
}

bool kt_cfi_rule(Dwarf_CFI *cfi, uint64_t address, struct kt_unwind_rule *rule)
{
	struct kt_unwind_rule found = { 0 };
	Dwarf_Frame *frame;
	bool known;

	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame))
		return false;
	known = take_rule(frame, &found);
	free(frame);
	if (known)
		*rule = found;
	return known;
}

#endif
