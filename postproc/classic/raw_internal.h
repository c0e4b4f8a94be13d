/* SPDX-License-Identifier: BSD-3-Clause */
/* What the parts of the raw decoder share. */
#ifndef KT_CLASSIC_RAW_INTERNAL_H
#define KT_CLASSIC_RAW_INTERNAL_H

#include "postproc/classic/raw.h"

/* Each of a block's first two words has a byte above a 56-bit time. */
#define KT_RAW_TOP_SHIFT 56
#define KT_RAW_TIME_MASK ((1ULL << KT_RAW_TOP_SHIFT) - 1)

/* The words of block 0. Other blocks lack those from the start pair to the task. */
enum kt_raw_header_word {
	KT_RAW_WORD_TICKS,
	KT_RAW_WORD_US,
	KT_RAW_WORD_START_TICKS,
	KT_RAW_WORD_START_US,
	KT_RAW_WORD_STOP_TICKS,
	KT_RAW_WORD_STOP_US,
	KT_RAW_WORD_ZERO,
	KT_RAW_WORD_TASK = 8,
};

/* From version 3, this follows the times. */
struct kt_raw_task {
	uint32_t tid;
	uint32_t mhz;
	uint64_t zero;
	char name[16];
};

#define KT_RAW_TASK_VERSION 3
#define KT_RAW_FREEBSD_FIRST_TID 100000
#define KT_RAW_FREEBSD_IDLE "idle:"

struct kt_raw {
	struct kt_raw_info info;
	struct kt_raw_block *blocks;
	size_t block_room;
	int fd;
	uint64_t origin; /* of the trace in that file */
	/* A counter value outside these is damage. */
	int64_t earliest_ticks;
	int64_t latest_ticks;
	bool first_block_is_names; /* its events are older than the ring, or cannot be trusted */
	bool short_counter; /* it has 32 bits, and wraps */
	bool stray_bit; /* its bit 32 is not to be trusted */
	uint8_t idle_pids[KT_PIDS / 8]; /* FreeBSD's idle threads */
};

/* A block and its entries. The names' texts point into the words. */
struct kt_raw_contents {
	uint64_t words[KT_RAW_BLOCK_WORDS];
	uint8_t side[KT_RAW_SIDE_BYTES];
	size_t count;
	bool disordered; /* some entry is earlier than the one before */
	struct kt_raw_entry entries[KT_RAW_BLOCK_WORDS];
};

/* What a CPU carries from one block to its next. */
struct kt_raw_cpu {
	uint16_t pid;
	uint16_t rpc;
	bool started;
};

/* Names a fault at this byte, in this block. */
void kt_raw_fault(struct kt_raw *raw, uint32_t block, uint64_t offset, const char *format, ...)
	__attribute__((format(printf, 4, 5)));

/* Fills @buffer from @offset, and with zeros past the file's end. False if reading fails. */
bool kt_raw_read(struct kt_raw *raw, uint64_t offset, void *buffer, size_t bytes);

/* Reads and decodes a block. Its entries are in the order stored, which is not quite by time. */
void kt_raw_decode(struct kt_raw *raw, struct kt_raw_block *block, struct kt_raw_cpu *cpu,
		   struct kt_raw_contents *contents);

/* Quickly finds only a block's names, in the same order and without their times. */
void kt_raw_decode_names(struct kt_raw *raw, const struct kt_raw_block *block,
			 struct kt_raw_contents *contents);

#endif
