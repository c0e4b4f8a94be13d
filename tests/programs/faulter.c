// SPDX-License-Identifier: BSD-3-Clause
/* Usage: faulter COUNT. Takes COUNT page faults of each kind that fails: in a call, and outside. */
#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/programs/must.h"

static sigjmp_buf recovery;

static void recover(int signal)
{
	siglongjmp(recovery, 1);
}

static void touch(volatile char *page)
{
	if (!sigsetjmp(recovery, 1))
		*page = 1;
}

int main(int argc, char **argv)
{
	char *page = mmap(NULL, PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (argc != 2 || page == MAP_FAILED)
		errx(2, "usage: faulter COUNT");
	signal(SIGSEGV, recover);
	for (long i = number(argv[1]); i > 0; i--) {
		if (syscall(SYS_getcpu, page, NULL, NULL) != -1 || errno != EFAULT)
			errx(1, "getcpu wrote to a page that it may not");
		touch(page);
	}
	return 0;
}
