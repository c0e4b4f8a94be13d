# SPDX-License-Identifier: BSD-3-Clause
# The stand-in drivers depend on the guest's kernel, so the tests run build-standins themselves.

test_programs += $(BUILD)/tests/ioctls

$(BUILD)/tests/ioctls: tests/drivers/ioctls.c $(test_headers)
	$(link_test)
