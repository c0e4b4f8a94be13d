# SPDX-License-Identifier: BSD-3-Clause
# Programs whose stacks are known, with frame pointers and without, and one that lists a trace's.

known_frames := -O1 -fno-inline -Wno-unused-but-set-variable
test_programs += $(addprefix $(BUILD)/tests/,list_stacks nested nested_bare plugin_left.so plugin_right.so)
bench_programs += $(BUILD)/tests/burden

$(BUILD)/tests/list_stacks: tests/stacks/list_stacks.c $(BUILD)/obj/libpostproc.a
	$(link_test)
$(BUILD)/tests/nested $(BUILD)/tests/nested_bare: tests/stacks/nested.c
	$(link_test)
$(BUILD)/tests/burden: tests/stacks/burden.c
	$(link_test)
$(BUILD)/tests/plugin_%.so: tests/stacks/plugin.c
	$(link_test)

$(BUILD)/tests/nested: private own_flags := $(known_frames) -fno-omit-frame-pointer -rdynamic -Wl,--build-id
$(BUILD)/tests/burden: private own_flags := -fno-optimize-sibling-calls -Wno-unused-but-set-variable -fno-omit-frame-pointer
$(BUILD)/tests/nested_bare: private own_flags := $(known_frames) -fomit-frame-pointer -no-pie -Wl,--build-id=none
$(BUILD)/tests/plugin_%.so: private own_flags = $(known_frames) -fno-omit-frame-pointer -shared -fPIC -DNAME=$*
