/* SPDX-License-Identifier: BSD-3-Clause */
/* What a trace has that could be asked about, for when a question finds nothing. */
#ifndef KT_WHY_OFFER_H
#define KT_WHY_OFFER_H

#include <stdbool.h>
#include <stdint.h>

#include "base/map.h"

#define KT_OFFERED_LABELS 20

/* The first few labels. Starts as all zeros. */
struct kt_offer {
	struct kt_map by_label;
	struct {
		const char *text;
		uint64_t count;
	} labels[KT_OFFERED_LABELS];
	size_t count;
	bool has_more;
};

void kt_offer_add(struct kt_offer *offer, const char *label, size_t len);

struct kt_question;

/* These say on stderr that nothing was found, or that the selectors ruled out all that was. */
void kt_offer_instead(const struct kt_question *question);
void kt_offer_unselected(const struct kt_question *question);

#endif
