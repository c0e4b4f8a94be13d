/* SPDX-License-Identifier: BSD-3-Clause */
/* The trace's stacks, in tiles that the page reads once it is asked for one. */
#ifndef KT_HTML_STACK_TILES_H
#define KT_HTML_STACK_TILES_H

#include "postproc/html/tiles.h"
#include "postproc/stacks/stacks.h"

/* Call after the play. Writes the tiles, and to @out a JSON object that says where they are. */
void kt_put_stacks(FILE *out, struct kt_stacks *stacks, struct kt_tiles *tiles);

#endif
