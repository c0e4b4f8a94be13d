# SPDX-License-Identifier: BSD-3-Clause

test_programs += $(addprefix $(BUILD)/tests/,ages blocker contender annotator faulter loop metered)

$(BUILD)/tests/annotator: $(BUILD)/lib/libkutrace.so
$(BUILD)/tests/annotator: private own_libraries := -L$(BUILD)/lib -lkutrace '-Wl,-rpath,$$ORIGIN/../lib'

bench_programs += $(BUILD)/tests/library
$(BUILD)/tests/library: $(BUILD)/lib/libkutrace.a

# What tests/vm/run cross-builds for an arm64 guest, beside the tools.
.PHONY: arm64-programs
arm64-programs: fake-cuda $(addprefix $(BUILD)/tests/,arm32_calls armed blocker contender counted faulter \
	loop metered nested nested_bare planted plugin_left.so plugin_right.so scenario test_base)

$(BUILD)/tests/arm32_calls: tests/programs/arm32_calls.s
	$(call step,AS)
	@mkdir -p $(@D)
	$(Q)arm-linux-gnueabihf-as -o $@.o $< && arm-linux-gnueabihf-ld -o $@ $@.o
