/* SPDX-License-Identifier: BSD-3-Clause */
/* What a file says of the machine that made it. */
#ifndef KT_CONTROL_HOST_H
#define KT_CONTROL_HOST_H

#include "format/file.h"

void kt_describe_host(struct kt_session_chunk *session);

/* Copies what follows @prefix and a colon on the first line of @path that starts so. */
void kt_read_field(const char *path, const char *prefix, char *text, size_t size);

/* What undoes a time namespace, when added to this process's monotonic and raw clocks. */
int64_t kt_clock_shift_ns(void);

/* The time now, as the kernel has it. There are no ticks. */
struct kt_clocks kt_read_clocks(void);

#endif
