# SPDX-License-Identifier: BSD-3-Clause

test_programs += $(BUILD)/tests/planted

$(BUILD)/tests/planted: tests/why/planted.c $(test_headers)
	$(link_test)
