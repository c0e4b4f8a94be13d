// SPDX-License-Identifier: BSD-3-Clause
#include "format/unseen.h"

#include <stdio.h>
#include <string.h>

const struct kt_unseen kt_unseen[KT_UNSEEN_KINDS] = {
	[KT_UNSEEN_THROTTLING] = { "throttling", "CPU throttling", "reads as runnable" },
	[KT_UNSEEN_SWAP_IN] = { "swap_in", "swap-in", "reads as a major fault" },
	[KT_UNSEEN_EXIT_WORK] = { "exit_work", "signal delivery and other exit work",
				  "reads as user time" },
	[KT_UNSEEN_SCHEDULER] = { "scheduler", "the scheduler's own time", "goes to its caller" },
	[KT_UNSEEN_TRAPS] = { "traps", "traps other than page faults and NMIs", "not counted" },
	[KT_UNSEEN_INTERRUPT_ENTRY] = { "interrupt_entry", "interrupt time outside traced handlers",
					"goes to what was interrupted" },
};

const char *kt_format_unseen(char buffer[KT_UNSEEN_LIST_BYTES])
{
	*buffer = '\0';
	for (int i = 0; i < KT_UNSEEN_KINDS; i++) {
		const char *before = i == KT_UNSEEN_KINDS - 1 ? " or " : ", ";
		size_t used = strlen(buffer);

		snprintf(buffer + used, KT_UNSEEN_LIST_BYTES - used, "%s%s (%s)", i ? before : "",
			 kt_unseen[i].what, kt_unseen[i].effect);
	}
	return buffer;
}
