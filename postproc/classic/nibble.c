// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/classic/nibble.h"

#define CODES 16

/* The least value of each code. */
static const uint32_t ipc_eighths[CODES] = {
	0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24, 28
};
static const uint32_t misses[CODES] = { 0,   1,	   8,	 16,   32,   64,    128,   256,
					512, 1024, 2048, 4096, 8192, 16384, 32768, 65536 };
static const uint32_t misses_beside_ipc[CODES / 4] = { 0, 8, 64, 512 };

static uint32_t code_of(double value, const uint32_t *least, uint32_t codes)
{
	uint32_t code = codes - 1;

	while (value < least[code])
		code--;
	return code;
}

uint32_t kt_nibble_of(const struct kt_gain *gain, uint32_t classic_flags)
{
	double eighths = kt_has_ipc(gain) ? 8 * kt_ipc_of(&gain->counts) : 0;
	double missed = gain->known & KT_COUNTED_MISSES ? (double)gain->counts.misses : 0;

	if (classic_flags == KT_CLASSIC_IPC)
		return code_of(eighths, ipc_eighths, CODES);
	if (classic_flags == KT_CLASSIC_LLC)
		return code_of(missed, misses, CODES);
	return (code_of(eighths, ipc_eighths, CODES) & ~3U) |
	       code_of(missed, misses_beside_ipc, CODES / 4);
}

struct kt_gain kt_least_gain(uint32_t nibble, uint32_t classic_flags)
{
	if (classic_flags == KT_CLASSIC_IPC)
		return (struct kt_gain){ { 8, ipc_eighths[nibble], 0 }, KT_COUNTED_IPC };
	if (classic_flags == KT_CLASSIC_LLC)
		return (struct kt_gain){ { .misses = misses[nibble] }, KT_COUNTED_MISSES };
	return (struct kt_gain){ { 8, ipc_eighths[nibble & ~3U], misses_beside_ipc[nibble & 3] },
				 KT_COUNTED_ALL };
}
