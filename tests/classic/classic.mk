# SPDX-License-Identifier: BSD-3-Clause
# A program in the style of KUtrace's, built with KUtrace's line and with ours.

book_programs := $(addprefix $(BUILD)/tests/book_style_,loaded linked)
test-programs: $(book_programs)

$(book_programs): tests/programs/book_style.cc $(BUILD)/lib/libkutrace.so \
	$(addprefix $(BUILD)/include/,kutrace_lib.h kutrace_lib.cc basetypes.h)
	$(call step,CXX)
	@mkdir -p $(@D)
	$(Q)$(book_compiler) -Wall -Wextra -pedantic $(if $(WERROR),-Werror) -O2 -I$(BUILD)/include -o $@ $< $(own_libraries)

book_compiler = $(if $(CROSS_COMPILE),$(CROSS_COMPILE)g++,$(CXX))
$(BUILD)/tests/book_style_loaded: private own_libraries := $(BUILD)/include/kutrace_lib.cc
$(BUILD)/tests/book_style_linked: private own_libraries := -L$(BUILD)/lib -lkutrace '-Wl,-rpath,$$ORIGIN/../lib'
