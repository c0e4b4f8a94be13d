// SPDX-License-Identifier: BSD-3-Clause
#include "base/message.h"
#include "postproc/cli/command.h"

int kt_cmd_offcpu(int argc, char **argv)
{
	(void)argc;
	kt_say("%s is not built yet", argv[0]);
	return KT_EXIT_FAILED;
}
