/* SPDX-License-Identifier: GPL-2.0-only */
/* The sources of events: the patch's hooks, and the kernel's tracepoints. */
#ifndef KT_HOOKS_H
#define KT_HOOKS_H

/* At load and unload. */
void kt_hooks_install(void);
void kt_hooks_remove(void);
int kt_probes_find(void);

/* For each session. A handler may be running until the next RCU grace period. */
void kt_hooks_enable(void);
void kt_hooks_disable(void);
int kt_probes_attach(void);
void kt_probes_detach(void);
int kt_gpu_probes_attach(void);
void kt_gpu_probes_detach(void);

#endif
