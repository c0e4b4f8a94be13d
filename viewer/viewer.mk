# SPDX-License-Identifier: BSD-3-Clause
# Bundles the viewer into the kutrace command. esbuild is optional, and a release has the bundle.

ESBUILD ?= esbuild
have_esbuild := $(shell command -v $(ESBUILD) >/dev/null && echo yes)

viewer_build := $(BUILD)/viewer
page_object := $(BUILD)/obj/postproc/html/page.o
viewer_page := $(if $(have_esbuild),$(viewer_build)/page.html,$(wildcard viewer/built.html))
$(page_object): $(BUILD)/found/esbuild.$(or $(have_esbuild),no)

ifneq ($(viewer_page),)
$(page_object): KT_CFLAGS += -DKT_VIEWER_FILE='"$(viewer_page)"'
$(page_object): $(viewer_page)
else
.PHONY: say-no-esbuild
all: say-no-esbuild
say-no-esbuild:
	@echo 'esbuild is missing, so this build has no viewer and "kutrace html" will not work.' \
		'Install it (Debian: apt install esbuild) and run make again.' >&2
endif

# The styles that the scripts import come out beside it, as viewer.css.
$(viewer_build)/viewer.js: viewer/main.ts $(wildcard viewer/*.ts viewer/*.css)
	$(call step,BUNDLE)
	$(Q)$(ESBUILD) $< --bundle --minify --target=es2020 --log-level=warning --outfile=$@

# The data follows the page, so its body and html elements are left for the parser to close.
$(viewer_build)/page.html: viewer/page.html $(viewer_build)/viewer.js
	$(call step,GEN)
	$(Q)sed -e '/<style>/r $(viewer_build)/viewer.css' -e '/<script>/r $(word 2,$^)' \
		-e '/<\/body>/,$$d' $< >$@.new && mv $@.new $@
