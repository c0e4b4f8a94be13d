# SPDX-License-Identifier: BSD-3-Clause
# The script runs the programs that are beside it.

all: $(BUILD)/bin/postproc3.sh

$(BUILD)/bin/postproc3.sh: postproc/cli/postproc3.sh
	$(call step,COPY)
	$(Q)install -D -m 755 $< $@
