// SPDX-License-Identifier: BSD-3-Clause
/*
 * ASan maps each large buffer afresh, and the faults on its shadow cost far more than a run's
 * own work. So the linker routes our allocations here, where large ones wait, poisoned, for reuse.
 */
#include <malloc.h>
#include <sanitizer/asan_interface.h>
#include <string.h>

#include "tests/fuzz/harness.h"

#define LARGE_BYTES (100UL << 10)
#define KEPT 32

void *__real_malloc(size_t bytes), *__wrap_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t size), *__wrap_calloc(size_t count, size_t size);
void __real_free(void *buffer), __wrap_free(void *buffer);

static struct {
	char *buffer;
	size_t bytes;
} kept[KEPT];

static char *reuse(size_t bytes)
{
	for (size_t i = 0; bytes >= LARGE_BYTES && i < KEPT; i++) {
		char *buffer = kept[i].buffer;

		if (!buffer || kept[i].bytes != bytes)
			continue;
		kept[i].buffer = NULL;
		ASAN_UNPOISON_MEMORY_REGION(buffer, bytes);
		return buffer;
	}
	return NULL;
}

void *__wrap_malloc(size_t bytes)
{
	return reuse(bytes) ?: __real_malloc(bytes);
}

void *__wrap_calloc(size_t count, size_t size)
{
	size_t bytes;
	char *buffer = __builtin_mul_overflow(count, size, &bytes) ? NULL : reuse(bytes);

	return buffer ? memset(buffer, 0, bytes) : __real_calloc(count, size);
}

void __wrap_free(void *buffer)
{
	static size_t evictions;
	size_t bytes = malloc_usable_size(buffer), at = 0;

	if (bytes < LARGE_BYTES) {
		__real_free(buffer);
		return;
	}
	EXPECT(!__asan_address_is_poisoned(buffer));
	while (at < KEPT && kept[at].buffer)
		at++;
	if (at == KEPT)
		at = evictions++ % KEPT;
	__real_free(kept[at].buffer);
	kept[at].buffer = buffer;
	kept[at].bytes = bytes;
	ASAN_POISON_MEMORY_REGION(buffer, bytes);
}
