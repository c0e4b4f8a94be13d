/* SPDX-License-Identifier: BSD-3-Clause */
/* Numbers texts by their address, from 1. They must outlive the table. */
#ifndef KT_HTML_TEXTS_H
#define KT_HTML_TEXTS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/map.h"

/* Starts as all zeros. */
struct kt_texts {
	const char **items;
	size_t count;
	size_t room;
	struct kt_map numbers;
};

/* 0 for NULL, and if memory runs out, which sets @out_of_memory. */
uint32_t kt_texts_number(struct kt_texts *texts, const char *text, bool *out_of_memory);

/* 0 if it has no number yet. */
uint32_t kt_texts_find(const struct kt_texts *texts, const char *text);

/* Leaves it empty. */
void kt_texts_clear(struct kt_texts *texts);

#endif
