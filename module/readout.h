/* SPDX-License-Identifier: GPL-2.0-only */
/* Copies a session's tables and blocks to user space, while it may be running. Hold its lock. */
#ifndef KT_READOUT_H
#define KT_READOUT_H

#include "tasks.h"

int kt_copy_array(struct kt_read *request, const void *items, size_t count, size_t item_bytes);
int kt_copy_headers(struct kt_read *request);
int kt_copy_block(const struct kt_read_block *request);

static inline int kt_copy_tasks(struct kt_read *request, const struct kt_task_table *table)
{
	return kt_copy_array(request, table->entries, table->count, sizeof(*table->entries));
}

#endif
