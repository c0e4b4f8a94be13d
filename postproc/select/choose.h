/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef KT_SELECT_CHOOSE_H
#define KT_SELECT_CHOOSE_H

#include "postproc/select/roster.h"
#include "postproc/select/selection.h"

/*
 * Marks as chosen the members that match and that live in the time of @selection. Returns false,
 * having said why and listed what is there, if a term matches none or is ambiguous.
 */
bool kt_choose(struct kt_roster *roster, const struct kt_selectors *selectors,
	       const struct kt_selection *selection);

#endif
