# SPDX-License-Identifier: BSD-3-Clause
# "make help" lists the targets.

BUILD ?= build
CFLAGS ?= -O2 -g
ifdef CROSS_COMPILE
CC := $(CROSS_COMPILE)gcc
AR := $(CROSS_COMPILE)ar
endif
ifdef SYSROOT
override CC += --sysroot=$(SYSROOT)
endif
WARNINGS := -Wall -Wextra -Wshadow -Wmissing-prototypes -Wstrict-prototypes -Wformat=2
KT_CFLAGS = -std=gnu11 -D_GNU_SOURCE -I. $(WARNINGS) $(if $(WERROR),-Werror) -fPIC -fvisibility=hidden
# arm64 would fuse multiplies and adds, and round its reports differently.
KT_CFLAGS += -ffp-contract=off
Q := $(if $(V),,@)
step = $(if $(V),,@printf '  %-7s %s\n' $(1) $@)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1)))
# Each of these has a main of its own.
classic_programs := $(basename $(notdir $(filter-out %/kutrace.c postproc/cli/cmd_%, \
	$(wildcard postproc/cli/*.c))))
programs := kutrace kutrace_control $(classic_programs)
common_objects := $(call objects,base/*.c format/*.c)
control_objects := $(call objects,control/lib/*.c)
postproc_objects := $(call objects,$(filter-out postproc/cli/%,$(wildcard postproc/*/*.c)) codec/*.c symbols/*.c)

.PHONY: all
all: $(addprefix $(BUILD)/bin/,$(programs)) $(BUILD)/lib/libkutrace.so $(BUILD)/lib/libkutrace.a \
	$(BUILD)/lib/libkutrace_cuda.so $(BUILD)/include/kutrace.h

include optional.mk
-include viewer/viewer.mk $(wildcard control/*/*.mk postproc/*/*.mk)

$(BUILD)/obj/%.o: %.c
	$(call step,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(KT_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/obj/control/daemon/config_file.o: packaging/kutrace.conf
$(BUILD)/obj/postproc/report/flame_svg.o: postproc/report/flame.js

$(BUILD)/lib/libkutrace.a: $(control_objects) $(common_objects)
$(BUILD)/obj/libpostproc.a: $(postproc_objects) $(common_objects)
$(BUILD)/obj/libcommands.a: $(filter-out %/kutrace_control.o,$(call objects,control/cli/*.c \
	control/collect/*.c control/daemon/*.c control/job/*.c symbols/*.c))
$(BUILD)/%.a:
	$(call step,AR)
	@mkdir -p $(@D)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/lib/libkutrace.so: $(control_objects) $(common_objects) control/lib/libkutrace.map
	$(call step,LD)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(@F).1,-z,defs \
		-Wl,--version-script=$(filter %.map,$^) -o $@.1 $(filter %.o,$^) -pthread -ldl
	$(Q)ln -sf $(@F).1 $@

# Its threads outlive any dlclose().
$(BUILD)/lib/libkutrace_cuda.so: $(call objects,gpu-shim/*.c) $(BUILD)/lib/libkutrace.a
	$(call step,LD)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-z,defs,-z,nodelete,-Bsymbolic-functions \
		-Wl,--exclude-libs,ALL -o $@ $^ -pthread -ldl

$(BUILD)/include/kutrace.h: control/kutrace.h
	@mkdir -p $(@D)
	$(Q)cp $< $@

$(BUILD)/bin/kutrace: $(call objects,postproc/cli/kutrace.c postproc/cli/cmd_*.c) \
	$(BUILD)/obj/libcommands.a $(BUILD)/obj/libpostproc.a $(BUILD)/lib/libkutrace.a
$(BUILD)/bin/kutrace_control: $(call objects,control/cli/kutrace_control.c) \
	$(BUILD)/obj/libcommands.a $(BUILD)/lib/libkutrace.a
$(addprefix $(BUILD)/bin/,$(classic_programs)): $(BUILD)/bin/%: $(BUILD)/obj/postproc/cli/%.o \
	$(BUILD)/obj/libpostproc.a
$(addprefix $(BUILD)/bin/,$(programs)):
	$(call step,LD)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(optional_ldlibs) $(LDLIBS) -pthread -ldl

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

KDIR ?= /lib/modules/$(shell uname -r)/build

.PHONY: kernel-patch module clean help

kernel-patch:
	@scripts/kernel-patch "$(LINUX_SRC)"

module:
	@scripts/build-module "$(KDIR)" $(BUILD)/module
	$(if $(SIGN_KEY)$(SIGN_CERT),@packaging/sign-module "$(KDIR)" $(BUILD)/module/kutrace_mod.ko)
	@echo "Load it with: sudo insmod $(BUILD)/module/kutrace_mod.ko"

clean:
	rm -rf $(BUILD)

help:
	@echo "make                              the programs and the library, into $(BUILD)/"
	@echo "make CROSS_COMPILE=aarch64-linux-gnu- [SYSROOT=DIR] BUILD=build/arm64   the same, for arm64"
	@echo "make demo                         trace Redis in an emulated guest, and make its timeline"
	@echo "make install [PREFIX=] [DESTDIR=] install them, by default in /usr/local; or uninstall"
	@echo "make python                       the Python package, into $(BUILD)/python/; or: pip install ."
	@echo "make deb                          Debian packages, into $(BUILD)/deb/"
	@echo "make kernel-deb [KERNEL_CONFIG=]  a patched kernel's packages, into $(BUILD)/kernel-deb/"
	@echo "make dist                         a release tarball, with the viewer built"
	@echo "make kernel-patch LINUX_SRC=TREE  patch a Linux source tree"
	@echo "make module [KDIR=] [SIGN_KEY=]   the module, by default for the running kernel"
	@echo "make install-module [KDIR=]       put it where modprobe looks; or uninstall-module"
	@echo "make test [TESTS=ARGUMENTS]       the tests; ARGUMENTS go to pytest"
	@echo "make test-matrix [MATRIX=KERNELS] the slow tests, on every kernel"
	@echo "make bench [BENCH=PARTS]          what tracing costs, beside other tracers"
	@echo "make fuzz [FUZZ_SECONDS=600]      fuzz each parser for so long"
	@echo "make gpu-check                    try the CUDA shim on this machine's GPU"
	@echo "make lint                         formatters, linters and type checkers"
	@echo "make clean                        remove $(BUILD)/; guest kernels stay in their cache"

include packaging/packaging.mk python/python.mk tests/tests.mk
