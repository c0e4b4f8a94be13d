# SPDX-License-Identifier: BSD-3-Clause
# The command as it is without libsqlite3. This formats.c takes the place of the library's.

test_programs += $(BUILD)/tests/kutrace_without_sqlite

$(BUILD)/tests/kutrace_without_sqlite: postproc/export/formats.c \
	$(call objects,postproc/cli/kutrace.c postproc/cli/cmd_*.c) \
	$(BUILD)/obj/libcommands.a $(BUILD)/obj/libpostproc.a $(BUILD)/lib/libkutrace.a
	$(link_test)
$(BUILD)/tests/kutrace_without_sqlite: private own_libraries := -ldl
