/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/* The records of samples and stacks, which hold no addresses. docs/stacks.md is the guide. */
#ifndef KUTRACE_UAPI_STACK_H
#define KUTRACE_UAPI_STACK_H

#include <linux/types.h>

/* The argument of KT_EV_SAMPLE and KT_EV_STACK. A long stack takes several records in a row. */
#define KT_STACK_PIECE_MASK 0xffU /* counts from 0 */
#define KT_STACK_MORE 0x100U /* another piece follows */
#define KT_STACK_HZ_SHIFT 9 /* ticks in a second */

#define KT_STACK_PIECE_WORDS 255
#define KT_STACK_MAX_PIECES 8

/*
 *  63  62 61  57 56      32 31            0
 * +------+------+----------+---------------+
 * | kind | gap  |  origin  |    offset     |
 * +------+------+----------+---------------+
 *
 * The kernel's frames come first, innermost first. Then come the user's PC and, with stacks,
 * the frame pointer's register and those slots of the user's stack that an unwinder can use.
 * Each of those lies "gap" slots past the end of the one before. The register counts as slot -1.
 *
 * On arm64 the link register comes between the PC and those. It takes no slot, and is told from
 * one by being code with no gap.
 */
#define KT_WORD_KIND_SHIFT 62
#define KT_WORD_GAP_SHIFT 57
#define KT_WORD_MAX_GAP 31ULL
#define KT_WORD_ORIGIN_SHIFT 32
#define KT_ORIGIN_BITS 25

enum kt_word_kind {
	KT_WORD_KERNEL,
	KT_WORD_CODE, /* in a slot, the byte before the address, which is inside a call */
	KT_WORD_LINK, /* a pointer up the stack; offset: the slot that it points to */
	KT_WORD_SKIP, /* stands for no slot; offset: a gap of any size */
};

#define KT_WORD(kind, origin, offset) \
	((__u64)(kind) << KT_WORD_KIND_SHIFT | (__u64)(origin) << KT_WORD_ORIGIN_SHIFT | (offset))
#define KT_WORD_KIND(word) ((word) >> KT_WORD_KIND_SHIFT)
#define KT_WORD_GAP(word) ((word) >> KT_WORD_GAP_SHIFT & KT_WORD_MAX_GAP)
#define KT_WORD_ORIGIN(word) \
	((__u32)((word) >> KT_WORD_ORIGIN_SHIFT) & ((1U << KT_ORIGIN_BITS) - 1))
#define KT_WORD_OFFSET(word) ((__u32)(word))

/* Where code comes from. Origin 0 is unknown. */
enum kt_origin_kind {
	KT_ORIGIN_KERNEL, /* one instruction; name: "symbol+0x1a/0x80", and " [module]" */
	KT_ORIGIN_FILE, /* name: its path from the root of its file system */
	KT_ORIGIN_VDSO,
	KT_ORIGIN_MEMORY, /* code that a process made for itself */
	KT_ORIGIN_KINDS,
};

struct kt_file_identity {
	__u64 inode;
	__u64 bytes;
	__s64 modified_ns;
	__s64 changed_ns;
	__u32 device; /* of its file system, as stat(2) encodes one */
	__u32 reserved;
};

struct kt_process_identity {
	__u64 start_ns; /* CLOCK_BOOTTIME */
	__u64 execs; /* tells apart the programs that it has run */
	__u32 pid;
	__u32 ns_pid;
	__u32 uid;
	__u32 in_container; /* its pid namespace is not the first */
	__u64 reserved;
};

struct kt_origin {
	__u32 kind;
	__u32 base; /* the high half of its offsets, which for memory are addresses */
	union {
		struct kt_file_identity file;
		struct kt_process_identity process;
	};
};

#define KT_ORIGIN_NAME_BYTES 512

_Static_assert(sizeof(struct kt_origin) == 48, "stored layout");

#endif
