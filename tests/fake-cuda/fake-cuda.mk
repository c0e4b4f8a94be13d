# SPDX-License-Identifier: BSD-3-Clause
# A CUDA driver, a CUPTI and an NCCL that need no GPU, and programs that use them.

fake := $(BUILD)/tests/fake-cuda
fake_source := tests/fake-cuda
fake_headers := $(wildcard $(addprefix $(fake_source)/,*.h *.def */*.h */*.def))
fake_driver := $(call objects,$(filter-out %/entry.c,$(wildcard $(fake_source)/driver/*.c)) base/map.c)
fake_script := $(call objects,$(fake_source)/programs/script.c $(fake_source)/programs/*commands.c base/map.c)
fake_routes := $(fake_source)/programs/routes.c
fake_other_drivers := $(foreach version,9020 11080 99000,$(fake)/$(version)/libcuda.so.1)

$(BUILD)/obj/$(fake_source)/%.o: WARNINGS += -Wno-unused-parameter

define link_fake
	$(call step,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(test_flags) $(1) -o $@ $(filter %.c %.o %.so.1 %.so.2,$^) -pthread -ldl
endef

# As in the real driver, the resolver's answers cannot be interposed.
fake_library = -shared -fPIC -fvisibility=hidden -Wl,-Bsymbolic,-z,defs,-soname,$(@F)

$(fake)/libcuda.so.1: $(fake_source)/driver/entry.c $(fake_driver) $(fake_headers)
	$(call link_fake,$(fake_library))
$(fake)/%/libcuda.so.1: $(fake_source)/driver/entry.c $(fake_driver) $(fake_headers)
	$(call link_fake,$(fake_library) -DFAKE_CUDA_VERSION=$* -Wno-missing-prototypes)
$(fake)/libcupti.so.13: $(fake_source)/cupti/cupti.c $(fake)/libcuda.so.1 $(fake_headers)
	$(call link_fake,$(fake_library))

# NCCL binds its calls of itself like anyone else's.
fake_nccl := $(wildcard $(fake_source)/nccl/*.c) $(fake_routes) $(fake)/libcuda.so.1 $(fake_headers)
fake_plain_library = -shared -fPIC -fvisibility=hidden -Wl,-z,defs,-soname,$(@F)

$(fake)/libnccl.so.2: $(fake_nccl)
	$(call link_fake,$(fake_plain_library))
$(fake)/libnccl-user.so: $(fake_source)/programs/nccl_user.c $(fake)/libnccl.so.2 $(fake_headers)
	$(call link_fake,$(fake_plain_library) -fno-optimize-sibling-calls)
$(fake)/libnccl-within.so: $(fake_source)/programs/nccl_user.c $(fake_nccl)
	$(call link_fake,$(fake_plain_library) -foptimize-sibling-calls)

$(fake)/cuda_script: $(fake_script) $(fake_routes) $(fake_headers)
	$(call link_fake)
$(fake)/cuda_script_linked: $(fake_script) $(fake_routes) $(fake)/libcuda.so.1 $(fake_headers)
	$(call link_fake,-DLINKED)

$(fake)/libneighbour-%.so: $(fake_source)/programs/neighbour.c $(fake_headers)
	$(call link_fake,-shared -fPIC -DNAME='"$*"')
$(fake)/lookups: $(fake_source)/programs/lookups.c $(fake_routes) $(fake_headers)
	$(call link_fake)
$(BUILD)/tests/launches: tests/bench/launches.c $(fake_routes) $(fake_headers) $(test_headers)
	$(call link_fake)

.PHONY: fake-cuda
fake-cuda: $(addprefix $(fake)/,libcuda.so.1 libcupti.so.13 cuda_script cuda_script_linked lookups \
	libneighbour-first.so libneighbour-second.so libnccl-user.so libnccl-within.so) $(fake_other_drivers)
test-programs bench-programs: fake-cuda
bench-programs: $(BUILD)/tests/launches
