/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef KT_SELECT_STRETCH_H
#define KT_SELECT_STRETCH_H

#include "postproc/select/selection.h"

/* Sets the times of @selection, in a trace that has been played. False, having said why. */
bool kt_place_stretch(struct kt_selection *selection, const struct kt_selectors *selectors,
		      const struct kt_trace_info *info);

#endif
