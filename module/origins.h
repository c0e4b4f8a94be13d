/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Numbers the places that code comes from, so that a record needs no address. Origins are kept
 * apart from the events, and outlast a wrap of the ring, their process and their file.
 */
#ifndef KT_ORIGINS_H
#define KT_ORIGINS_H

#include <linux/atomic.h>

#include "uapi/kutrace_ioctl.h"

struct file;

struct kt_origin_entry {
	struct kt_origin origin; /* in the kernel's code: what kt_kernel_origin() makes */
	struct file *held; /* the file, or the process's perf map; or NULL */
	u32 id;
	u32 pid;
	u32 seen; /* coarse ticks */
	char name[];
};

/* Hold the session's lock, with nothing attached. The first returns 0 or -ENOMEM. */
int kt_origins_create(void);
void kt_origins_destroy(void);

/* These two need interrupts off and no lock held. They return NULL if there is none, or no room. */
struct kt_origin_entry *kt_origin_find(const struct kt_origin *origin);
struct kt_origin_entry *kt_origin_add(const struct kt_origin *origin, const char *name);

/* It goes up whenever an origin that was looked up before should be looked up again. */
extern atomic_t kt_origins_changes;

static inline u32 kt_origins_era(void)
{
	return atomic_read_acquire(&kt_origins_changes);
}

static inline void kt_origins_end_era(void)
{
	atomic_fetch_inc_release(&kt_origins_changes);
}

/* Whether files are held, so that they can be read after they are deleted or unmounted. */
extern bool kt_origins_hold_files;

/* May sleep. A stopped session keeps what it holds, and a running one lets go. */
void kt_origins_set_holding(bool on);
void kt_origins_stop(void);

/* Takes over a reference. With interrupts off, that must not be the file's last. */
void kt_origin_hold(struct kt_origin_entry *entry, struct file *file);

/* These return what their ioctls do. */
int kt_origin_read(struct kt_origin_request *request);
int kt_origin_open(u32 id);

/* The address never leaves the module. */
static inline struct kt_origin kt_kernel_origin(unsigned long address, u64 generation)
{
	return (struct kt_origin){ KT_ORIGIN_KERNEL, .file = { address, generation } };
}

#endif
