/* SPDX-License-Identifier: GPL-2.0-only */
/* The file in which a process names the code that it makes. */
#ifndef KT_PERF_MAP_H
#define KT_PERF_MAP_H

#include "uapi/kutrace_stack.h"

struct file;

/* Its own /tmp/perf-PID.map as an O_PATH file, or NULL. May sleep, but waits for no file system. */
struct file *kt_perf_map_open(const struct kt_process_identity *process);

#endif
