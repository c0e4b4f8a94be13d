/* SPDX-License-Identifier: BSD-3-Clause */
/* What a file says of the machine that made it. */
#ifndef KT_CONTROL_HOST_H
#define KT_CONTROL_HOST_H

#include "format/file.h"

void kt_describe_host(struct kt_session_chunk *session);

/* Copies what follows @prefix and a colon on the first line of @path that starts so. */
void kt_read_field(const char *path, const char *prefix, char *text, size_t size);

#endif
