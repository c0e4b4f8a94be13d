# SPDX-License-Identifier: BSD-3-Clause

test_programs += $(BUILD)/tests/repeat
bench_programs += $(BUILD)/tests/repeat

$(BUILD)/tests/repeat: $(BUILD)/lib/libkutrace.a
