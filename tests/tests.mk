# SPDX-License-Identifier: BSD-3-Clause
# The demo, the tests and the benchmark. Each installs what it needs, and then builds.

# Debian's own, because that is the one which sees Debian's pytest and Selenium.
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)
JOBS := -j$(shell nproc)
in_parallel = $(if $(shell $(PYTHON) -c 'import xdist' 2>/dev/null && echo yes),-n auto --dist loadfile)
export KUTRACE_BUILD := $(BUILD)

test_flags = -std=gnu11 -D_GNU_SOURCE -I. $(WARNINGS) -Wno-unused-parameter $(if $(WERROR),-Werror) $(CFLAGS)
recorder_sources := module/recorder.c tests/unit/recorder_host.c
recorder_flags := -include tests/unit/kernel_shim.h -fno-strict-aliasing -fno-tree-vectorize
test_headers := $(wildcard tests/*/*.h module/*.h module/uapi/*.h)
test_programs := $(addprefix $(BUILD)/tests/,counted count_parts scenario i386_getpid library_user dump expand guards ledger starve \
	test_base test_clock test_codec test_cutter test_packet test_recorder)
bench_programs := $(addprefix $(BUILD)/tests/,loop bpf_recorder native armed)

define link_test
	$(call step,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(test_flags) $(own_flags) -o $@ $(filter %.c %.o %.a,$^) $(own_libraries) \
		$(optional_ldlibs) $(LDLIBS) -pthread
endef

$(BUILD)/tests/%: tests/programs/%.c $(test_headers)
	$(link_test)
$(BUILD)/tests/%: tests/unit/%.c $(test_headers)
	$(link_test)
$(BUILD)/tests/%: tests/bench/%.c $(test_headers)
	$(link_test)
$(BUILD)/tests/i386_getpid: tests/programs/i386_getpid.S
	$(call step,AS)
	@mkdir -p $(@D)
	$(Q)$(CC) -m32 -nostdlib -static -o $@ $<

$(BUILD)/tests/dump $(BUILD)/tests/test_base $(BUILD)/tests/test_codec: $(BUILD)/obj/libpostproc.a
$(BUILD)/tests/expand $(BUILD)/tests/count_parts: $(BUILD)/obj/libpostproc.a
$(BUILD)/tests/test_recorder: $(recorder_sources) $(BUILD)/obj/libpostproc.a
$(BUILD)/tests/test_cutter: $(recorder_sources) control/collect/cutter.c $(BUILD)/obj/libpostproc.a
$(BUILD)/tests/test_clock: gpu-shim/clock.c $(BUILD)/lib/libkutrace.a
$(BUILD)/tests/test_packet: $(BUILD)/lib/libkutrace.a
$(BUILD)/tests/native: $(recorder_sources)
$(BUILD)/tests/armed: $(BUILD)/lib/libkutrace.a
$(BUILD)/tests/library_user: $(BUILD)/lib/libkutrace.so
$(BUILD)/tests/ledger: $(BUILD)/lib/libkutrace.a
$(addprefix $(BUILD)/tests/test_,base clock codec cutter packet recorder): private own_libraries := -lcmocka
$(BUILD)/tests/library_user: private own_libraries := -L$(BUILD)/lib -lkutrace '-Wl,-rpath,$$ORIGIN/../lib'
$(BUILD)/tests/test_recorder $(BUILD)/tests/test_cutter: private own_flags := $(recorder_flags) -DKT_FAKE_COUNTER
$(BUILD)/tests/native: private own_flags := $(recorder_flags)

include $(sort $(wildcard tests/*/*.mk))

.PHONY: demo test test-matrix test-programs bench bench-programs lint

test-programs: all $(test_programs)
bench-programs: all $(bench_programs)

demo:
	@scripts/install-packages guest demo
	@mkdir -p $(BUILD)/demo
	@tests/vm/build-kernel 6.12 >/dev/null
	@$(MAKE) --no-print-directory $(JOBS) all fake-cuda
	@echo "Tracing Redis and a training loop on a simulated GPU, in an emulated guest"
	@tests/vm/run --share $(BUILD)/demo -- "$(CURDIR)/tests/demo/workload" demo 2000
	@$(BUILD)/bin/kutrace check $(BUILD)/demo/demo.trace
	@echo "Open the timeline in a browser:"
	@echo "$(abspath $(BUILD)/demo/demo.html)"

define prepare_tests
	@scripts/install-packages guest test $(1)
	@tests/vm/build-kernel 6.12 >/dev/null
	@$(MAKE) --no-print-directory $(JOBS) test-programs
endef

test:
	$(prepare_tests)
	@$(PYTHON) -m pytest $(in_parallel) --second-try $(TESTS)

test-matrix:
	$(call prepare_tests,matrix)
	@tests/matrix/run $(MATRIX) -- $(PYTHON) -m pytest $(in_parallel) $(TESTS)

bench:
	@scripts/install-packages guest bench
	@$(MAKE) --no-print-directory $(JOBS) bench-programs
	@PYTHONPATH=tests $(PYTHON) tests/bench/bench.py $(BENCH)

lint:
	@scripts/lint
