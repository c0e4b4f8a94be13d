# SPDX-License-Identifier: BSD-3-Clause
# What "kutrace record --locks" preloads.

all: $(BUILD)/lib/libkutrace_locks.so

$(BUILD)/lib/libkutrace_locks.so: $(call objects,control/locks/*.c control/lib/mark_device.c)
	$(call step,LD)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-z,defs,-z,nodelete -o $@ $^ -pthread -ldl
