# SPDX-License-Identifier: BSD-3-Clause
# Libraries that the build can do without. "make ZLIB=no ZSTD=no DW=no MHD=no SQLITE=no" leaves them out.

# $(call links,HEADER,FUNCTION,LIBRARY) is "yes" if a program can call that function.
links = $(shell echo 'int main(void) { return !$(2)(); }' | \
	$(CC) $(CPPFLAGS) $(LDFLAGS) -include $(1) -x c -o /dev/null - $(3) 2>/dev/null && echo yes)

# $(call optional,NAME,HEADER,FUNCTION,LIBRARY,SOURCES) gives those sources KT_HAVE_NAME, if it is
# there. The stamp's name says what was found, so installing or removing it rebuilds them.
define optional
$(1) := $$(or $$($(1)),$$(call links,$(2),$(3),$(4)),no)
$$(call objects,$(5)): $(BUILD)/found/$(1).$$($(1))
ifeq ($$($(1)),yes)
$$(call objects,$(5)): KT_CFLAGS += -DKT_HAVE_$(1)
optional_libraries += $(4)
endif
endef

$(eval $(call optional,ZLIB,zlib.h,zlibVersion,-lz,postproc/html/packer.c postproc/import/source.c))
$(eval $(call optional,ZSTD,zstd.h,ZSTD_versionNumber,-lzstd,codec/frame.c))
$(eval $(call optional,DW,elfutils/libdwfl.h,dwfl_errno,-ldw -lelf,symbols/*.c))
$(eval $(call optional,MHD,microhttpd.h,MHD_get_version,-lmicrohttpd,postproc/serve/*.c))
$(eval $(call optional,SQLITE,sqlite3.h,sqlite3_libversion_number,-lsqlite3,postproc/export/formats.c \
	postproc/export/sqlite.c))

# A program depends only on those that it calls.
optional_ldlibs := -Wl,--push-state,--as-needed $(optional_libraries) -Wl,--pop-state

$(BUILD)/found/%:
	@mkdir -p $(@D)
	$(Q)rm -f $(basename $@).* && touch $@
