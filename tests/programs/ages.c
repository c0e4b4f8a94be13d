// SPDX-License-Identifier: BSD-3-Clause
/*
 * Talks to the module as programs of other ages would, and prints what comes of each attempt. It
 * includes none of our headers: these are the first release's numbers, which must work for ever.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

#include "tests/programs/must.h"

#define VERSION 0x8030b93fU
#define START 0x4018b940U
#define STOP 0xc0d8b941U
#define STATUS 0x80d8b942U
#define DISCARD 0x4008b944U
#define MARK 0x4010b960U
#define NOT_YET 0x4008b95fU

#define WORDS 64
#define FILLING 0x5555555555555555ULL

static unsigned int with_words(unsigned int command, unsigned int words)
{
	return (command & ~IOCSIZE_MASK) | words * 8 << IOCSIZE_SHIFT;
}

static void try(const char *attempt, int fd, unsigned int command, uint64_t *words)
{
	printf("%s %d\n", attempt, ioctl(fd, command, words) ? errno : 0);
}

/* Asks into a struct of @size words, and shows how many of them the module wrote. */
static void ask(const char *attempt, int fd, unsigned int command, unsigned int size)
{
	uint64_t words[WORDS];
	int written = 0;

	memset(words, (char)FILLING, sizeof(words));
	must(ioctl(fd, with_words(command, size), words));
	for (int i = 0; i < WORDS; i++)
		written += words[i] != FILLING;
	printf("%s-written %d\n%s-last %lu\n", attempt, written, attempt, words[size - 1]);
}

static void end_session(int control)
{
	uint64_t status[WORDS] = { 0 };

	must(ioctl(control, STOP, status));
	must(ioctl(control, DISCARD, status));
}

int main(void)
{
	int control = (int)must(open("/dev/kutrace", O_RDWR));
	int marks = (int)must(open("/dev/kutrace_mark", O_RDWR));
	uint64_t start[WORDS] = { 1 << 20 }, mark[WORDS] = { (uintptr_t) "hello", 5 }, words[WORDS];

	must(ioctl(marks, VERSION, words));
	printf("release %s\n", (char *)&words[2]);
	ask("longer-version", control, VERSION, 40);
	try("unknown", control, NOT_YET, start);

	try("start", control, START, start);
	must(ioctl(control, STATUS, words));
	printf("state %u\n", (uint32_t)words[1]);
	ask("shorter-status", control, STATUS, 2);
	ask("longer-status", control, STATUS, 40);
	try("mark", marks, MARK, mark);
	try("longer-mark", marks, with_words(MARK, 4), mark);
	mark[3] = 1;
	try("mark-with-news", marks, with_words(MARK, 4), mark);
	end_session(control);

	/* These would be refused as flags, if the module read them. */
	start[1] = ~0ULL;
	try("shorter-start", control, with_words(START, 1), start);
	end_session(control);
	start[1] = 0;
	try("longer-start", control, with_words(START, 4), start);
	end_session(control);
	start[3] = 1;
	try("start-with-news", control, with_words(START, 4), start);
	return 0;
}
