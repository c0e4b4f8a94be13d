// SPDX-License-Identifier: BSD-3-Clause
/* Checksums and text, against published values. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(both_checksums_give_the_values_of_rfc_3720),
		cmocka_unit_test(only_well_formed_utf8_passes),
		cmocka_unit_test(numbers_read_well),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
