// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/job/scheduler.h"

#include <stdlib.h>
#include <string.h>

#include "module/uapi/kutrace_version.h"

/* Python would look for modules in the working folder first, where anyone's files may lie. */
static const char script[] =
	"import sys\n"
	"sys.path[:] = filter(None, sys.path)\n"
	"try:\n"
	"    from kutrace._dask import main\n"
	"except ImportError:\n"
	"    sys.exit('kutrace: --scheduler needs the Python package kutrace, which %s lacks; '\n"
	"             'run \"pip install .\" in the source, or set KUTRACE_PYTHON to a Python '\n"
	"             'that has it' % sys.executable)\n"
	"sys.exit(main(*sys.argv[1:]))\n";

char *const *kt_scheduler_helper(char *argv[KT_SCHEDULER_WORDS], const char *address,
				 const char *directory)
{
	const char *python = getenv("KUTRACE_PYTHON");
	const char *words[KT_SCHEDULER_WORDS] = {
		python && *python ? python : "python3",
		"-c",
		script,
		address,
		directory,
		KT_RELEASE,
	};

	memcpy(argv, words, sizeof(words));
	return address ? argv : NULL;
}
