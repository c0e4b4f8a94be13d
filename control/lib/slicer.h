/* SPDX-License-Identifier: BSD-3-Clause */
/* Cuts a session's blocks into time slices that can be read alone, and writes them. */
#ifndef KT_CONTROL_SLICER_H
#define KT_CONTROL_SLICER_H

#include "control/lib/dump.h"
#include "format/chunk.h"

/* Writes the slices, their index and the end of the file. 0 or a negative errno. */
int kt_write_slices(const struct kt_window *window, const struct kt_basis *basis,
		    struct kt_chunk_writer *writer);

#endif
