// SPDX-License-Identifier: BSD-3-Clause
/*
 * Usage: ioctls [--compat] DEVICE STEP...
 * A step is [COUNTx]COMMAND[,WORD...], all but COUNT in hex: that ioctl, on a buffer of 32-bit words
 * where @N is the address of word N. COMMAND! passes a bad address. Prints how many failed.
 */
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/programs/must.h"

#define I386_IOCTL 54
#define BAD_ADDRESS 64
#define WORDS (PAGE_BYTES / sizeof(uint32_t))

static bool compat;

static long call_ioctl(int fd, uint32_t command, uintptr_t address)
{
	long result = I386_IOCTL;

	if (!compat)
		return syscall(SYS_ioctl, fd, command, address);
	/* The kernel must ignore the upper half of the register, and so must the tracer. */
	__asm__ volatile("int $0x80"
			 : "+a"(result)
			 : "b"(fd), "c"(command), "d"(address | 0xbadUL << 32)
			 : "memory", "r8", "r9", "r10", "r11");
	return (int)result;
}

static void fill(uint32_t *words, char *text)
{
	memset(words, 0, PAGE_BYTES);
	for (size_t i = 0; *text == ',' && i < WORDS; i++) {
		if (text[1] == '@')
			words[i] = (uintptr_t)&words[strtoul(text + 2, &text, 16)];
		else
			words[i] = strtoul(text + 1, &text, 16);
	}
}

/* Returns the number of failures. */
static long run_step(int fd, uint32_t *words, char *text)
{
	long count = strchr(text, 'x') ? strtol(text, NULL, 10) : 1;
	char *rest = strchr(text, 'x') ? strchr(text, 'x') + 1 : text;
	uint32_t command = strtoul(rest, &rest, 16);
	long failures = 0;

	while (count--) {
		fill(words, rest);
		failures += call_ioctl(fd, command, *rest == '!' ? BAD_ADDRESS : (uintptr_t)words) <
			    0;
	}
	return failures;
}

int main(int argc, char **argv)
{
	uint32_t *words = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
	long failures = 0;
	int fd;

	compat = argc > 1 && !strcmp(argv[1], "--compat");
	if (argc < 3 + compat || words == MAP_FAILED)
		errx(2, "usage: ioctls [--compat] DEVICE STEP...");
	fd = must(open(argv[1 + compat], O_RDWR));
	for (int i = 2 + compat; i < argc; i++)
		failures += run_step(fd, words, argv[i]);
	printf("%ld\n", failures);
	return 0;
}
