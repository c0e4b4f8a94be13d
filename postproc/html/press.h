/* SPDX-License-Identifier: BSD-3-Clause */
/* Turns the columns of tiles into packed bytes on other threads, and hands those on in order. */
#ifndef KT_HTML_PRESS_H
#define KT_HTML_PRESS_H

#include "base/crew.h"
#include "postproc/html/column.h"

#define KT_TILE_MAX_COLUMNS 8

/* Gets the tiles in order, from number 0. A first byte of 1 means zlib, and 0 stored. */
struct kt_tile_sink {
	void (*put)(struct kt_tile_sink *sink, const uint8_t *packed, size_t len);
};

struct kt_press;

/* Returns NULL if memory runs out. */
struct kt_press *kt_press_new(struct kt_crew *crew, struct kt_tile_sink *sink,
			      uint64_t tick_ns_q32);
void kt_press_free(struct kt_press *press);

/* Copies the columns. These two return false if memory ran out, for this tile or an earlier one. */
bool kt_press_put(struct kt_press *press, uint64_t start_ns, uint32_t items,
		  const struct kt_column *columns, size_t count);
bool kt_press_flush(struct kt_press *press);

#endif
