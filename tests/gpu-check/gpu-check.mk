# SPDX-License-Identifier: BSD-3-Clause
# Tries the shim on a real GPU. It installs nothing, and needs no CUDA toolkit.

GPU_PYTHON ?= python3
GPU_RESULTS ?= $(BUILD)/gpu-check
gpu_check := $(BUILD)/tests/gpu-check

$(gpu_check)/workload: tests/gpu-check/workload.c $(fake_routes) $(wildcard tests/gpu-check/*.ptx) \
	$(fake_headers) $(test_headers)
	$(call link_fake)
$(gpu_check)/ioctl_log.so: tests/gpu-check/ioctl_log.c $(fake_headers)
	$(call link_fake,$(fake_library))
$(gpu_check)/check: tests/gpu-check/check.c tests/gpu-check/trial.c $(BUILD)/obj/libpostproc.a \
	$(test_headers)
	$(link_test)
$(gpu_check)/check: private own_libraries = -lm -ldl

.PHONY: gpu-check gpu-check-programs
gpu-check-programs: all $(addprefix $(gpu_check)/,check workload ioctl_log.so)
test-programs: gpu-check-programs

gpu-check:
	@$(MAKE) --no-print-directory -s $(JOBS) gpu-check-programs
	@mkdir -p "$(GPU_RESULTS)"
	@$(gpu_check)/check "$(abspath $(BUILD))" \
		"$$(mktemp -d "$(abspath $(GPU_RESULTS))/$$(date +%F).XXXX")" \
		"$(GPU_PYTHON)" tests/gpu-check/frameworks.py
