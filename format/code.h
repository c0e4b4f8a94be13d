/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The entries of a KT_CHUNK_CODE, which say what the words of stacks stand for. Each comes before
 * the first slice that uses it, and a site after its origin. docs/stacks.md is the guide.
 */
#ifndef KT_FORMAT_CODE_H
#define KT_FORMAT_CODE_H

#include "format/chunk.h"
#include "module/uapi/kutrace_stack.h"

#define KT_CODE_NAME_BYTES 4096
#define KT_BUILD_ID_BYTES 32

enum kt_code_type {
	KT_CODE_ORIGIN, /* struct kt_code_origin; it replaces any earlier one, with its sites */
	KT_CODE_SITE, /* struct kt_code_site */
	KT_CODE_WAIT, /* struct kt_code_wait */
};

/* The structure of its type follows and then, but for a wait, a name, NUL terminated and padded. */
struct kt_code_head {
	uint32_t origin;
	uint16_t bytes; /* of the whole entry, a multiple of 8 */
	uint16_t type;
};

#define KT_CODE_READ 1U /* its file was read, so its sites have what that says */
#define KT_CODE_COMPLETE 2U /* and that had a full table of symbols */

/* A file's name is its path, which starts with a slash only if the writer could reach it. */
struct kt_code_origin {
	struct kt_code_head head;
	struct kt_origin origin;
	uint32_t pid; /* of a process that ran it */
	uint16_t flags;
	uint16_t build_id_bytes;
	uint8_t build_id[KT_BUILD_ID_BYTES];
};

enum kt_unwind_base {
	KT_BASE_NONE,
	KT_BASE_SP,
	KT_BASE_FP,
	KT_BASE_CFA, /* the caller's stack pointer */
	KT_BASE_LINK, /* for the return address: it is still in the link register */
};

/* How to find the caller, from the binary's call frame information. Offsets are in bytes. */
struct kt_unwind_rule {
	int32_t cfa_offset;
	int32_t return_offset;
	int32_t fp_offset;
	uint8_t cfa_base; /* none if the rule is unknown */
	uint8_t return_base; /* none in a thread's outermost frame */
	uint8_t fp_base; /* none if the register is as the caller left it */
	uint8_t cfa_is_stored; /* at that place, rather than being it */
};

/* One instruction. Its name is its function's symbol, or empty. */
struct kt_code_site {
	struct kt_code_head head;
	uint32_t offset;
	uint32_t reserved;
	struct kt_unwind_rule rule;
};

/* The stack with which a thread left its CPU before the file begins. A later one replaces it. */
struct kt_code_wait {
	struct kt_code_head head; /* with the tid for an origin */
	uint64_t start_ns; /* the thread's */
	uint64_t words[];
};

_Static_assert(sizeof(struct kt_code_origin) == 96, "stored layout");
_Static_assert(sizeof(struct kt_code_site) == 32, "stored layout");

/* In the file, or for memory the address. */
static inline uint64_t kt_whole_offset(const struct kt_origin *origin, uint32_t offset)
{
	return (uint64_t)origin->base << 32 | offset;
}

/* Entries, end to end. It is ready for use when zeroed. */
struct kt_code {
	char *data;
	size_t bytes;
	size_t room;
};

/* These return false if memory runs out. The first takes an origin or a site, of no length yet. */
bool kt_code_add(struct kt_code *code, const struct kt_code_head *entry, const char *name);
bool kt_code_add_wait(struct kt_code *code, const struct kt_task *task, const uint64_t *words,
		      size_t count);

/* Spreads them over as many chunks as they need. */
void kt_write_code(struct kt_chunk_writer *writer, const struct kt_code *code);

/* The entry at *@at, and moves *@at on. NULL at the end, or at one that is malformed. */
const struct kt_code_head *kt_code_next(const void *data, size_t bytes, size_t *at);

/* For an origin or a site. */
const char *kt_code_name(const struct kt_code_head *entry);

/* A question about some of an origin's offsets. */
struct kt_inquiry {
	struct kt_code_origin origin;
	char path[KT_CODE_NAME_BYTES];
	int held_fd; /* O_PATH, from the module; or -1 */
	bool is_this_boot; /* so the pid means something */
	size_t count;
	const uint32_t *offsets;
};

/* Reading binaries lies outside, so that libkutrace needs no library for it. */
struct kt_namer {
	/* Adds the origin, and then a site for each offset. False, with nothing added, if it cannot. */
	bool (*answer)(struct kt_namer *namer, const struct kt_inquiry *inquiry,
		       struct kt_code *code);

	/* Lets go of every file and process, until the next question. */
	void (*rest)(struct kt_namer *namer);
};

#endif
