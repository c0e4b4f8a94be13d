# SPDX-License-Identifier: BSD-3-Clause
# The Python package, whole, in $(BUILD)/python. pip has backend.py make it, and pack it.

package := $(BUILD)/python/kutrace
package_sources := $(patsubst python/%,$(BUILD)/python/%,$(wildcard python/kutrace/*.py) python/kutrace/py.typed)

.PHONY: python
python: $(package_sources) $(addprefix $(package)/_native/,kutrace libkutrace.so libkutrace_reader.so)
test-programs: python

$(package_sources): $(BUILD)/python/%: python/%
$(package)/_native/kutrace: $(BUILD)/bin/kutrace
$(package)/_native/libkutrace.so: $(BUILD)/lib/libkutrace.so
$(package_sources) $(package)/_native/kutrace $(package)/_native/libkutrace.so:
	@mkdir -p $(@D)
	$(Q)cp --remove-destination $< $@

$(package)/_native/libkutrace_reader.so: $(call objects,python/reader.c) $(BUILD)/obj/libpostproc.a \
	python/reader.map
	$(call step,LD)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-z,defs,--version-script=$(filter %.map,$^) -o $@ \
		$(filter-out %.map,$^) $(optional_ldlibs) $(LDLIBS) -pthread -ldl
