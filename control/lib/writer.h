/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes what a session recorded as a .trace file. Those with int give 0 or a negative errno. */
#ifndef KT_CONTROL_WRITER_H
#define KT_CONTROL_WRITER_H

#include "control/lib/dump.h"
#include "format/chunk.h"

/* @trigger may be NULL. */
int kt_write_trace(const struct kt_window *window, const struct kt_trigger_chunk *trigger,
		   struct kt_chunk_writer *writer);

/* An excerpt has its origin at the window's beginning, and any other at the session's start. */
struct kt_basis kt_basis_of(const struct kt_status *status);

/* The signature, the session, and the machine's own names of irqs. */
int kt_write_head(const struct kt_status *status, bool is_streamed, struct kt_chunk_writer *writer);

/* The module's names from *@written on, and moves that past them. */
int kt_write_names(int fd, uint64_t session, size_t *written, struct kt_chunk_writer *writer);

#endif
