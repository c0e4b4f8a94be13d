/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * libkutrace_cuda.so. docs/gpu.md is the guide.
 *
 * A wrapper (wrappers.c) or a CUPTI callback (callbacks.c) has call.c put a marker in the calling
 * thread's own ring, and timing.c put events around a share of the launches. Two threads of ours
 * do the rest. The poller asks the driver about those events, and places them on our clock
 * (anchor.c). The sender empties the rings (output.c) and is the watchdog; it never calls the
 * driver, so a stuck driver cannot silence it.
 *
 * NCCL has wrappers too (nccl.c). They number its collectives (group.c, communicators.c), and
 * tie each to its launch (batch.c).
 *
 * Locks nest in this order: collect.c's, output.c's, kt_lock. The last two are never held
 * across a call of the driver.
 *
 * Each kt_*_start() sets all its file's state afresh, which is how a forked child starts over.
 */
#ifndef KT_SHIM_SHIM_H
#define KT_SHIM_SHIM_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define KT_EXPORT __attribute__((visibility("default")))
#define KT_HIDDEN __attribute__((visibility("hidden")))

#define kt_peek(atomic) atomic_load_explicit(&(atomic), memory_order_relaxed)
#define kt_poke(atomic, value) atomic_store_explicit(&(atomic), value, memory_order_relaxed)

/* Each points to a word that is not zero while its path must record, or has yet to start. */
extern const volatile uint32_t *_Atomic kt_wrapper_gate KT_HIDDEN;
extern const volatile uint32_t *_Atomic kt_callback_gate KT_HIDDEN;

/* Guards the lists of threads, contexts, streams and pending work, and the tables of names. */
extern pthread_mutex_t kt_lock KT_HIDDEN;

/* Grows whenever a handle may have come to mean something else. */
extern _Atomic uint32_t kt_generation KT_HIDDEN;

/* The sender is about to sleep for long, and a new marker must call kt_shim_wake(). */
extern _Atomic bool kt_dozing KT_HIDDEN;

static inline uint64_t kt_now(void)
{
	return kt_read_clock(CLOCK_MONOTONIC_RAW);
}

/* Starts the shim in this process, unless that has been done. */
void kt_shim_start(void);
bool kt_shim_has_started(void);
void kt_shim_wake(void);

/* A context has been seen. The shim may have started earlier, on a call before cuInit(). */
void kt_shim_driver_is_up(void);

/* How long the poller has been waiting for the driver, if it is. */
uint64_t kt_shim_unanswered_ns(void);

/* From now on, CUPTI reports the calls and times the work. */
void kt_shim_yield_to_cupti(void);
bool kt_shim_uses_cupti(void);

#endif
