# SPDX-License-Identifier: BSD-3-Clause
# What "kutrace record --job" preloads. It needs nothing of MPI to build.

all: $(BUILD)/lib/libkutrace_mpi.so

$(BUILD)/lib/libkutrace_mpi.so: $(call objects,control/mpi/*.c) $(BUILD)/lib/libkutrace.a
	$(call step,LD)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-z,defs,-z,nodelete,--exclude-libs,ALL -o $@ $^ \
		-pthread -ldl
