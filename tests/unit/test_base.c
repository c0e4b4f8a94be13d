// SPDX-License-Identifier: BSD-3-Clause
/* Checksums and text, against published values; and the containers. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/map.h"
#include "base/spool.h"
#include "base/text.h"
#include "format/crc32c.h"

static void both_checksums_give_the_values_of_rfc_3720(void **state)
{
	uint8_t bytes[32] = { 0 };

	assert_int_equal(kt_crc32c(bytes, sizeof(bytes)), 0x8a9136aa);
	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = i;
	assert_int_equal(kt_crc32c(bytes, sizeof(bytes)), 0x46dd794e);
	for (size_t len = 0; len < sizeof(bytes); len++)
		assert_int_equal(kt_crc32c(bytes + 1, len), kt_crc32c_portable(bytes + 1, len));
}

static size_t utf8_length(const char *text)
{
	return kt_utf8_length(text, strlen(text));
}

static void only_well_formed_utf8_passes(void **state)
{
	assert_int_equal(utf8_length("\xc3\xa9"), 2);
	assert_int_equal(utf8_length("\xf4\x8f\xbf\xbf"), 4);
	assert_int_equal(utf8_length("\xc0\xaf"), 0); /* overlong */
	assert_int_equal(utf8_length("\xed\xa0\x80"), 0); /* surrogate */
	assert_int_equal(utf8_length("\xf4\x90\x80\x80"), 0); /* past U+10FFFF */
	assert_int_equal(utf8_length("\xe2\x82"), 0); /* cut, as a 15-byte name can be */
}

static void numbers_read_well(void **state)
{
	assert_string_equal(KT_COUNT(UINT64_MAX), "18,446,744,073,709,551,615");
	assert_string_equal(KT_COUNT(100), "100");
	assert_string_equal(KT_DURATION(999), "999 ns");
	assert_string_equal(KT_DURATION(1234567), "1.23 ms");
	assert_string_equal(KT_SIZE(3 << 19), "1.5 MiB");
}

static void a_map_keeps_keys_and_slots_as_it_grows(void **state)
{
	static char values[10000];
	struct kt_map map = { 0 };
	void **first = kt_map_slot(&map, "a\0b", 3);

	for (size_t i = 0; i < sizeof(values); i++)
		*kt_map_slot(&map, &i, sizeof(i)) = &values[i];
	for (size_t i = 0; i < sizeof(values); i++)
		assert_ptr_equal(kt_map_get(&map, &i, sizeof(i)), &values[i]);
	assert_ptr_equal(kt_map_slot(&map, "a\0b", 3), first);
	assert_ptr_not_equal(kt_map_slot(&map, "a", 1), first);
	assert_memory_equal(kt_map_key(first), "a\0b", 4);
	kt_map_clear(&map, NULL);
	assert_null(kt_map_get(&map, &(size_t){ 0 }, sizeof(size_t)));
}

struct item {
	uint32_t key;
	char bulk[1020];
};

static int compare_items(const void *a, const void *b)
{
	return (int)((const struct item *)a)->key - (int)((const struct item *)b)->key;
}

static void expect_next(void *next, const void *item)
{
	assert_int_equal(((const struct item *)item)->key, (*(uint32_t *)next)++);
}

static void a_spool_sorts_more_than_it_holds(void **state)
{
	enum {
		COUNT = 100003,
		STRIDE = 7919
	}; /* both prime, so every key comes once */
	struct kt_spool spool = { sizeof(struct item), .compare = compare_items };
	uint32_t next = 0;

	for (uint32_t i = 0; i < COUNT; i++)
		kt_spool_add(&spool, &(struct item){ .key = i * STRIDE % COUNT });
	assert_true(spool.run_count > 1);
	assert_true(kt_spool_drain(&spool, expect_next, &next));
	assert_int_equal(next, COUNT);
	kt_spool_free(&spool);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(both_checksums_give_the_values_of_rfc_3720),
		cmocka_unit_test(only_well_formed_utf8_passes),
		cmocka_unit_test(numbers_read_well),
		cmocka_unit_test(a_map_keeps_keys_and_slots_as_it_grows),
		cmocka_unit_test(a_spool_sorts_more_than_it_holds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
