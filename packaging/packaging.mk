# SPDX-License-Identifier: BSD-3-Clause
# Installing, the release tarball and the Debian packages. docs/install.md is the guide.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
version := $(shell sed -n 's/^.define KT_RELEASE "\(.*\)"/\1/p' module/uapi/kutrace_version.h)
release := kutrace-ng-$(version)

.PHONY: install uninstall install-module uninstall-module dist deb kernel-deb

install uninstall: export PREFIX := $(PREFIX)
install uninstall: export LIBDIR := $(LIBDIR)
install: all
	@packaging/install $(BUILD) $(version)

uninstall:
	@packaging/uninstall

install-module uninstall-module:
	@packaging/install-module $(@:-module=) "$(KDIR)" $(BUILD)/module/kutrace_mod.ko

dist: $(viewer_page)
	@packaging/dist "$<" $(BUILD)/$(release).tar.gz

# From the tarball, so that the packages hold what a release does, and the source stays clean.
deb:
	@scripts/install-packages deb $(if $(viewer_page),,viewer)
	@$(MAKE) --no-print-directory dist
	@packaging/deb $(BUILD)/$(release).tar.gz $(BUILD)/deb

kernel-deb:
	@packaging/kernel-deb $(BUILD)/kernel-deb
