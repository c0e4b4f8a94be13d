// SPDX-License-Identifier: BSD-3-Clause
/* KUtrace's raw traces through rawtoevent, checktrace and kuod. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "postproc/classic/filters.h"
#include "postproc/classic/hexdump.h"
#include "postproc/classic/raw_check.h"
#include "tests/fuzz/harness.h"

/* An input is far smaller than a block, so each such piece of it starts one. */
#define PIECE_BYTES 1024
#define MAX_PIECES 8
#define FLAGS_BYTE 15

static void play_in_order(struct kt_raw *raw)
{
	struct kt_raw_player *player = kt_raw_player_new(raw);
	const struct kt_raw_entry *entry;

	for (uint64_t ticks = 0; player && (entry = kt_raw_next(player)); ticks = entry->ticks)
		EXPECT(entry->ticks >= ticks && entry->cpu < kt_raw_info(raw)->cpus);
	kt_raw_player_free(player);
}

static int read_raw(int argc, char **argv)
{
	struct kt_raw *raw = kt_raw_open(argv[1]);
	int status = 1;

	if (raw) {
		play_in_order(raw);
		kt_raw_check(raw, &(struct kt_raw_check_options){ .verbose = true }, stdout);
		status = kt_raw_to_events(raw, &(struct kt_raw_options){ .max_blocks = UINT32_MAX },
					  stdout);
	}
	kt_raw_close(raw);
	return status;
}

static int kuod(int argc, char **argv)
{
	int fd = open(argv[1], O_RDONLY), status;

	EXPECT(fd >= 0);
	status = kt_hexdump(argv[1], fd, false, stdout);
	close(fd);
	return status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	static uint8_t file[MAX_PIECES * (KT_RAW_BLOCK_BYTES + KT_RAW_SIDE_BYTES)];
	bool has_side = bytes > FLAGS_BYTE && data[FLAGS_BYTE] & (KT_RAW_IPC | KT_RAW_LLC);
	size_t stride = KT_RAW_BLOCK_BYTES + (has_side ? KT_RAW_SIDE_BYTES : 0), used = 0;

	FUZZ_RUN(kuod, fuzz_file(data, bytes));
	for (size_t at = 0; at < bytes && at / PIECE_BYTES < MAX_PIECES; at += PIECE_BYTES) {
		size_t piece = bytes - at < PIECE_BYTES ? bytes - at : PIECE_BYTES;

		memset(mempcpy(file + used, data + at, piece), 0, stride - piece);
		/* A short piece makes a cut file. */
		used += piece < PIECE_BYTES ? piece : stride;
	}
	FUZZ_RUN(read_raw, fuzz_file(file, used));
	return 0;
}
