# SPDX-License-Identifier: BSD-3-Clause
# The fuzz targets. An ordinary build gives them a main that replays files.

FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= trace profile events small spans imports raw job
fuzz_programs := $(addprefix $(BUILD)/tests/fuzz_,$(FUZZ_TARGETS))
fuzz_flags := -O1 -g -fsanitize=address,undefined,float-cast-overflow,fuzzer-no-link \
	-fno-sanitize-recover=all -fsanitize-coverage-ignorelist=tests/fuzz/unguided

ifdef LIBFUZZER
fuzz_main := tests/fuzz/reuse.c
$(fuzz_programs): private own_flags := -fsanitize=fuzzer -Wl,--wrap=malloc,--wrap=calloc,--wrap=free
else
fuzz_main := tests/fuzz/replay.c
endif

$(fuzz_programs): $(BUILD)/tests/fuzz_%: tests/fuzz/%.c tests/fuzz/harness.c tests/fuzz/harness.h \
	$(fuzz_main) $(call objects,postproc/cli/cmd_*.c) \
	$(BUILD)/obj/libcommands.a $(BUILD)/obj/libpostproc.a $(BUILD)/lib/libkutrace.a
	$(link_test)
$(fuzz_programs): private own_libraries := -ldl

.PHONY: fuzz fuzz-programs
test-programs fuzz-programs: $(fuzz_programs)

fuzz:
	@scripts/install-packages fuzz
	@$(MAKE) --no-print-directory $(JOBS) all
	@$(MAKE) --no-print-directory $(JOBS) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(fuzz_flags)' \
		LIBFUZZER=1 fuzz-programs
	@PYTHONPATH=tests $(PYTHON) tests/fuzz/seeds.py $(BUILD)/fuzz/seeds
	@tests/fuzz/run $(BUILD)/fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)
