/* SPDX-License-Identifier: BSD-3-Clause */
/* The paths of cgroups, from the module into a file. */
#ifndef KT_CONTROL_CGROUPS_H
#define KT_CONTROL_CGROUPS_H

#include "format/chunk.h"

/* Writes what is new since *@position, which is 0 for a new file. Returns 0 or a negative errno. */
int kt_write_cgroups(int fd, uint64_t session, uint64_t *position, struct kt_chunk_writer *writer);

#endif
