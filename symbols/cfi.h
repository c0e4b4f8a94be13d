/* SPDX-License-Identifier: BSD-3-Clause */
/* Boils DWARF's call frame information down to what it takes to find a caller. */
#ifndef KT_SYMBOLS_CFI_H
#define KT_SYMBOLS_CFI_H

#include <elfutils/libdw.h>

#include "format/code.h"

/* Leaves @rule alone, and returns false, if there is none or it needs other registers. */
bool kt_cfi_rule(Dwarf_CFI *cfi, uint64_t address, struct kt_unwind_rule *rule);

#endif
