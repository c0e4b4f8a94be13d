/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * KUtrace's raw .trace files. raw_file.c finds the blocks and the clock, raw_block.c decodes a
 * block, and raw_player.c merges the CPUs. Damage is named on stderr, once, and is skipped.
 *
 *	raw = kt_raw_open(path);
 *	player = kt_raw_player_new(raw);
 *	while ((entry = kt_raw_next(player)))
 *		use(entry, kt_raw_ns(kt_raw_info(raw), entry->ticks));
 */
#ifndef KT_CLASSIC_RAW_H
#define KT_CLASSIC_RAW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "postproc/classic/numbers.h"

#define KT_RAW_BLOCK_BYTES 65536
#define KT_RAW_BLOCK_WORDS (KT_RAW_BLOCK_BYTES / 8)
#define KT_RAW_SIDE_BYTES KT_RAW_BLOCK_WORDS
#define KT_RAW_CPUS 256
#define KT_RAW_NAME_BYTES 56
#define KT_RAW_SNIFF_BYTES 64

#define KT_RAW_IPC 0x80
#define KT_RAW_WRAP 0x40
#define KT_RAW_LLC 0x20
#define KT_RAW_VERSION_MASK 0x0f

struct kt_raw_block {
	uint64_t offset; /* in the file, once unpacked */
	uint64_t ticks; /* when it was opened */
	uint64_t header[2]; /* as stored */
	uint32_t bytes; /* with its side block; less if the file is cut */
	uint32_t number; /* its place in the file, counting damaged blocks too */
	uint8_t cpu;
	uint8_t flags;
	bool reported; /* damage inside it has been named */
};

struct kt_raw_info {
	const char *path; /* for messages */
	uint64_t bytes;
	const struct kt_raw_block *blocks; /* the usable ones, in file order */
	size_t block_count;
	uint32_t cpus; /* one more than the highest number */
	uint8_t version;
	uint8_t flags; /* of all blocks, ORed, with the version */
	bool wrapped; /* block 0 then gives only names and the link speed */
	bool has_side_blocks;
	bool freebsd;
	uint64_t faults; /* so far: playing may find more */

	/* The two time pairs, after the repairs that old ports need. Times are Unix times. */
	uint64_t start_ticks;
	uint64_t stop_ticks;
	uint64_t start_us;
	uint64_t stop_us;
	double us_per_tick;
	/* The minute in which the trace starts. Its counter value can be negative. */
	uint64_t base_us;
	int64_t base_ticks;

	/* As recorded, so any bytes; empty in old files. */
	char kernel[KT_RAW_NAME_BYTES + 1];
	char cpu_model[KT_RAW_NAME_BYTES + 1];
	char host[KT_RAW_NAME_BYTES + 1];
};

/*
 * A name or an event.
 *
 * A name's event is its type (enum kt_name_type, so below KT_CL_FIRST_EVENT), and its arg is the
 * number being named. A later name replaces an earlier one, and a name may follow its first use.
 *
 * A call's arg has 16 bits. If its return is folded in, fold_ticks is not 0 and value is the
 * result. A return has only a value. Either value has 16 bits, so -9 reads 65527.
 * A PC sample is KT_CL_PC_USER or KT_CL_PC_KERNEL, with an address, and MHz or 0 as its arg.
 * A switch or a wakeup has a 16-bit pid as its arg. Any other event has all 32 bits.
 */
struct kt_raw_entry {
	uint64_t ticks;
	union {
		const char *text; /* of a name: text_len bytes of anything but NUL */
		uint64_t address;
	};
	uint32_t arg;
	uint16_t event;
	uint16_t value;
	uint16_t pid; /* the CPU's, after this entry */
	uint16_t rpc; /* likewise; only 0x201 to 0x203 change it, and a switch does not */
	uint8_t cpu;
	union {
		uint8_t fold_ticks;
		uint8_t text_len;
	};
	uint8_t side; /* low nibble: the time up to this entry; high: inside a folded call */
	/*
	 * No word of the file, but what a block's header says: each gives its thread's name, and
	 * a CPU's first gives a switch to that thread, and maybe a frequency. Not before version 3.
	 */
	bool from_header;
};

static inline bool kt_raw_is_name(const struct kt_raw_entry *entry)
{
	return entry->event < KT_CL_FIRST_EVENT;
}

/* The time from the base minute, in nanoseconds, and in KUtrace's units as it rounds them. */
static inline uint64_t kt_raw_ns(const struct kt_raw_info *info, uint64_t ticks)
{
	int64_t elapsed = (int64_t)ticks - info->base_ticks;

	return elapsed > 0 ? (uint64_t)(int64_t)((double)elapsed * info->us_per_tick * 1000) : 0;
}

static inline uint64_t kt_raw_units(const struct kt_raw_info *info, uint64_t ticks)
{
	int64_t elapsed = (int64_t)ticks - info->base_ticks;

	return elapsed > 0 ? (uint64_t)(int64_t)((double)elapsed * info->us_per_tick * 100) : 0;
}

struct kt_raw;

/* Whether a file that starts so is a raw trace. It takes KT_RAW_SNIFF_BYTES, unpacked, to tell. */
bool kt_looks_raw(const void *head, size_t bytes);

/*
 * @path may be gzipped, or "-" for standard input; those are copied to a file in $TMPDIR.
 * Returns NULL, having said why.
 */
struct kt_raw *kt_raw_open(const char *path);

/* The same for @fd, from which @head has been read. @fd stays the caller's, and may be closed. */
struct kt_raw *kt_raw_open_fd(const char *path, int fd, const void *head, size_t head_bytes);
void kt_raw_close(struct kt_raw *raw);

const struct kt_raw_info *kt_raw_info(const struct kt_raw *raw);

/* Counts times from the minute that holds @ticks, in place of the one in which the trace starts. */
void kt_raw_rebase(struct kt_raw *raw, uint64_t ticks);

/* Forgets all but the first @count blocks of the file. */
void kt_raw_keep_blocks(struct kt_raw *raw, uint32_t count);

struct kt_raw_player;

/* Starts from the beginning; a file can be played again. NULL, having said why. */
struct kt_raw_player *kt_raw_player_new(struct kt_raw *raw);
void kt_raw_player_free(struct kt_raw_player *player);

/*
 * A late store that opens a block is played with the time of its CPU's previous entry. After this
 * call it has its own time instead, and so comes out of order.
 */
void kt_raw_player_keep_times(struct kt_raw_player *player);

/*
 * The next entry of any CPU, valid until the next call, or NULL at the end. Entries come in time
 * order, and a CPU's simultaneous ones as stored. A folded call comes at the time of its entry.
 */
const struct kt_raw_entry *kt_raw_next(struct kt_raw_player *player);

#endif
