// SPDX-License-Identifier: BSD-3-Clause
/* The shim's quick clock, against the kernel's. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "gpu-shim/clock.h"

#define READINGS 500000
#define MOST_EARLY_NS 2000

static void follow(struct kt_quick_clock *clock)
{
	uint64_t previous = 0;

	for (int i = 0; i < READINGS; i++) {
		uint64_t before = kt_now(), quick = kt_quick_now(clock), after = kt_now();

		assert_in_range(quick, before - MOST_EARLY_NS, after);
		assert_true(quick >= previous);
		previous = quick;
	}
}

static void it_is_never_late_and_never_goes_back(void **state)
{
	follow(&(struct kt_quick_clock){ 0 });
}

/* Moving the readings by some minutes stands for a suspend, and for a counter that was reset. */
static void it_starts_over_when_the_counter_jumps(void **state)
{
	struct kt_quick_clock clock = { 0 };

	follow(&clock);
	for (int64_t jump = -(1LL << 40), i = 0; i < 2; i++, jump = -jump) {
		clock.first.from_ticks += jump;
		clock.last.to_ticks += jump;
		follow(&clock);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_is_never_late_and_never_goes_back),
		cmocka_unit_test(it_starts_over_when_the_counter_jumps),
	};

	kt_quick_clocks_start();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
