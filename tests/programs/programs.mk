# SPDX-License-Identifier: BSD-3-Clause

test_programs += $(addprefix $(BUILD)/tests/,blocker contender annotator loop)

$(BUILD)/tests/annotator: $(BUILD)/lib/libkutrace.so
$(BUILD)/tests/annotator: private own_libraries := -L$(BUILD)/lib -lkutrace '-Wl,-rpath,$$ORIGIN/../lib'

bench_programs += $(BUILD)/tests/library
$(BUILD)/tests/library: $(BUILD)/lib/libkutrace.a
