/* SPDX-License-Identifier: GPL-2.0-only */
/* Stands in for module/kernel.h, so that the recorder's own source runs here, on one "CPU". */
#ifndef KT_KERNEL_H
#define KT_KERNEL_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef uint8_t u8;
typedef int8_t s8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef int32_t s32;
typedef unsigned long long u64;

#define __read_mostly
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define barrier() __asm__ volatile("" ::: "memory")
#define READ_ONCE(place) (*(volatile __typeof__(place) *)&(place))
#define WRITE_ONCE(place, value) (READ_ONCE(place) = (value))
#define smp_load_acquire(pointer) __atomic_load_n(pointer, __ATOMIC_ACQUIRE)
#define smp_store_release(pointer, value) __atomic_store_n(pointer, value, __ATOMIC_RELEASE)
#define smp_wmb() __atomic_thread_fence(__ATOMIC_RELEASE)
#define smp_rmb() __atomic_thread_fence(__ATOMIC_ACQUIRE)
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#define DIV_ROUND_UP(n, d) (((n) + (d)-1) / (d))

#define DECLARE_PER_CPU_ALIGNED(type, name) extern type name
#define DEFINE_PER_CPU_ALIGNED(type, name) type name
#define per_cpu_ptr(pointer, cpu) ((void)(cpu), (pointer))
#define raw_cpu_ptr(pointer) (pointer)
#define raw_cpu_read(place) (place)
#define raw_cpu_write(place, value) ((place) = (value))
#define raw_cpu_add(place, value) ((place) += (value))
#define this_cpu_inc(place) ((place)++)
#define raw_smp_processor_id() 0
#define cpu_online(cpu) true
#define for_each_possible_cpu(cpu) for ((cpu) = 0; (cpu) < 1; (cpu)++)

#ifdef KT_FAKE_COUNTER
u64 fake_counter_ticks(void);
#define kt_counter_ticks fake_counter_ticks
#else
#include "module/arch_ticks.h"
#endif

#endif
