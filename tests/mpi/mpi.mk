# SPDX-License-Identifier: BSD-3-Clause
# MPI programs, built against the real thing. Their tests skip without it.

MPICC ?= $(firstword $(shell command -v mpicc.openmpi; command -v mpicc))
mpi_programs := $(patsubst tests/mpi/%.c,$(BUILD)/tests/mpi_%,$(wildcard tests/mpi/*.c))
test_programs += $(if $(MPICC),$(mpi_programs))

$(BUILD)/tests/mpi_%: tests/mpi/%.c $(test_headers) $(BUILD)/lib/libkutrace.a
	$(link_test)
$(mpi_programs): private override CC := $(MPICC)
