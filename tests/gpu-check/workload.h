/* SPDX-License-Identifier: BSD-3-Clause */
/* What the workload does, and the check therefore expects. */
#ifndef KT_GPU_CHECK_WORKLOAD_H
#define KT_GPU_CHECK_WORKLOAD_H

#define NO_GPU 77 /* an exit status */
#define ROUNDS 100
#define GRAPH_LAUNCHES 3
#define EXCHANGES 20
#define TIMED_NS 200000

#endif
