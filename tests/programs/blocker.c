// SPDX-License-Identifier: BSD-3-Clause
/*
 * Usage: blocker block | migrate | fault FILE
 * Leaves a child blocked on each kind of thing, moves two children between CPUs, or has one take
 * major faults and prints its counts. Each child is named for its part.
 */
#include <pty.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tests/programs/asleep.h"

#define I386_READ 3
#define MOVES 10
#define PAGES 200

static bool is_child(const char *name, pid_t *pid)
{
	*pid = (pid_t)must(fork());
	if (!*pid)
		must(prctl(PR_SET_NAME, name));
	return !*pid;
}

#define block_in(name, call, ...)            \
	do {                                 \
		pid_t pid;                   \
                                             \
		if (is_child(name, &pid))    \
			for (;;)             \
				__VA_ARGS__; \
		wait_until_in(pid, call);    \
	} while (0)

#ifdef __x86_64__
static void read_as_i386(int fd, void *low_buffer)
{
	long number = I386_READ;

	__asm__ volatile("int $0x80" : "+a"(number) : "b"(fd), "c"(low_buffer), "d"(1) : "memory");
}
#else
#define MAP_32BIT 0
#endif

static void block(void)
{
	char *buffer = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT | MAP_POPULATE, -1, 0);
	int program = (int)must(open("/proc/self/exe", O_RDONLY));
	int ftrace = (int)must(open("/sys/kernel/tracing/trace_pipe", O_RDONLY));
	int event = (int)must(eventfd(0, 0));
	int empty[2], full[2], sockets[2], master, terminal;

	must(pipe(empty));
	must(pipe(full));
	must(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));
	must(openpty(&master, &terminal, NULL, NULL, NULL));
	block_in("pipe", SYS_read, must(read(empty[0], buffer, 1)));
	block_in("full", SYS_write, must(write(full[1], buffer, PAGE_BYTES)));
	block_in("sendfile", SYS_sendfile, must(sendfile(full[1], program, &(off_t){ 0 }, 1)));
	block_in("socket", SYS_read, must(read(sockets[0], buffer, 1)));
	block_in("terminal", SYS_read, must(read(terminal, buffer, 1)));
	block_in("event", SYS_read, must(read(event, buffer, sizeof(eventfd_t))));
	block_in("tracefs", SYS_read, must(read(ftrace, buffer, 1)));
#ifdef __x86_64__
	block_in("i386", I386_READ, read_as_i386(empty[0], buffer));
	/* Its first argument is a pipe's number, but no descriptor. */
	block_in("pause", SYS_pause, syscall(SYS_pause, empty[0]));
#endif
}

static void pin(pid_t pid, int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	must(sched_setaffinity(pid, sizeof(set), &set));
}

static void migrate(void)
{
	volatile long *rounds =
		mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t spinner, sleeper;
	int wake[2];
	char byte;

	pin(0, 0);
	must(pipe(wake));
	if (is_child("spinner", &spinner))
		for (;;)
			rounds[0]++;
	if (is_child("sleeper", &sleeper))
		for (;; rounds[1]++)
			must(read(wake[0], &byte, 1));
	for (long i = 1; i <= MOVES; i++) {
		wait_until_in(sleeper, SYS_read);
		while (!rounds[0])
			usleep(1000);
		pin(spinner, (int)i % 2);
		pin(sleeper, (int)i % 2);
		must(write(wake[1], "", 1));
		while (rounds[1] < i)
			usleep(1000);
	}
	kill(spinner, SIGKILL);
	kill(sleeper, SIGKILL);
}

static void touch(volatile char *pages)
{
	for (long i = 0; i < PAGES; i++)
		pages[i * PAGE_BYTES]++;
}

/* Swap on a RAM disk is read without sleeping, and a file is not. */
static void take_faults(const char *path)
{
	int fd = (int)must(open(path, O_RDONLY));
	size_t bytes = PAGES * PAGE_BYTES;
	char *own = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *file = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);

	touch(own);
	must(madvise(own, bytes, MADV_PAGEOUT));
	touch(own);
	must(madvise(file, bytes, MADV_RANDOM));
	touch(file);
}

static void fault(const char *path)
{
	struct rusage usage;
	int status;
	pid_t pid;

	if (is_child("faulter", &pid)) {
		take_faults(path);
		_exit(0);
	}
	must(wait4(pid, &status, 0, &usage));
	if (status)
		errx(1, "the child failed");
	printf("%ld %ld\n", usage.ru_minflt, usage.ru_majflt);
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "block"))
		block();
	else if (argc == 2 && !strcmp(argv[1], "migrate"))
		migrate();
	else if (argc == 3 && !strcmp(argv[1], "fault"))
		fault(argv[2]);
	else
		errx(2, "usage: blocker block | migrate | fault FILE");
	return 0;
}
