// SPDX-License-Identifier: BSD-3-Clause
#include "format/crc32c.h"

#include <pthread.h>
#include <string.h>

#define POLYNOMIAL 0x82f63b78U

static uint32_t table[256];

static void fill_table(void)
{
	for (uint32_t byte = 0; byte < 256; byte++) {
		uint32_t crc = byte;

		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? POLYNOMIAL : 0);
		table[byte] = crc;
	}
}

uint32_t kt_crc32c_portable(const void *data, size_t bytes)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const uint8_t *next = data;
	uint32_t crc = ~0U;

	pthread_once(&once, fill_table);
	while (bytes--)
		crc = crc >> 8 ^ table[(crc ^ *next++) & 0xff];
	return ~crc;
}

#ifdef __x86_64__
static __attribute__((target("sse4.2"))) uint32_t crc32c_sse42(const uint8_t *next, size_t bytes)
{
	uint64_t crc = ~0U;
	uint64_t word;

#pragma GCC unroll 32
	for (; bytes >= sizeof(word); bytes -= sizeof(word), next += sizeof(word)) {
		memcpy(&word, next, sizeof(word));
		crc = __builtin_ia32_crc32di(crc, word);
	}
	while (bytes--)
		crc = __builtin_ia32_crc32qi(crc, *next++);
	return ~(uint32_t)crc;
}
#endif

uint32_t kt_crc32c(const void *data, size_t bytes)
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("sse4.2"))
		return crc32c_sse42(data, bytes);
#endif
	return kt_crc32c_portable(data, bytes);
}
