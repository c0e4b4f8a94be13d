# SPDX-License-Identifier: BSD-3-Clause
# What KUtrace's programs include and compile.

all: $(addprefix $(BUILD)/include/,kutrace_lib.h kutrace_lib.cc basetypes.h)

$(BUILD)/include/kutrace_lib.h $(BUILD)/include/basetypes.h: $(BUILD)/include/%: control/classic/%
	@mkdir -p $(@D)
	$(Q)cp $< $@

# This copy finds the library even if that is not installed.
$(BUILD)/include/kutrace_lib.cc: control/classic/kutrace_lib.cc
	@mkdir -p $(@D)
	$(Q)sed 's|^\(#define KUTRACE_LIB_FOLDER\) .*|\1 "$(abspath $(BUILD))/lib/"|' $< >$@
