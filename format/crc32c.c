// SPDX-License-Identifier: BSD-3-Clause
#include "format/crc32c.h"

#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>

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

#if defined(__x86_64__)
#define CRC_TARGET "sse4.2"
#define cpu_has_crc() __builtin_cpu_supports("sse4.2")
#define crc_of_word __builtin_ia32_crc32di
#define crc_of_byte __builtin_ia32_crc32qi
#elif defined(__aarch64__) && defined(__clang__)
#define CRC_TARGET "crc"
#define cpu_has_crc() (getauxval(AT_HWCAP) & HWCAP_CRC32)
#define crc_of_word __builtin_arm_crc32cd
#define crc_of_byte __builtin_arm_crc32cb
#elif defined(__aarch64__)
#define CRC_TARGET "+crc"
#define cpu_has_crc() (getauxval(AT_HWCAP) & HWCAP_CRC32)
#define crc_of_word __builtin_aarch64_crc32cx
#define crc_of_byte __builtin_aarch64_crc32cb
#endif

#ifdef CRC_TARGET
static __attribute__((target(CRC_TARGET))) uint32_t crc32c_by_cpu(const uint8_t *next, size_t bytes)
{
	uint64_t crc = ~0U;
	uint64_t word;

#pragma GCC unroll 32
	for (; bytes >= sizeof(word); bytes -= sizeof(word), next += sizeof(word)) {
		memcpy(&word, next, sizeof(word));
		crc = crc_of_word(crc, word);
	}
	while (bytes--)
		crc = crc_of_byte(crc, *next++);
	return ~(uint32_t)crc;
}
#endif

uint32_t kt_crc32c(const void *data, size_t bytes)
{
#ifdef CRC_TARGET
	if (cpu_has_crc())
		return crc32c_by_cpu(data, bytes);
#endif
	return kt_crc32c_portable(data, bytes);
}
