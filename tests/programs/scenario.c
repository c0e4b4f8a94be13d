// SPDX-License-Identifier: BSD-3-Clause
/* Usage: scenario CASE NAME [NUMBER]. Takes the name NAME, and does one known thing. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "tests/programs/must.h"

#define I386_GETPID 20

static int pipe_ends[2];
static sigjmp_buf recovery;

static void call_getppid(long count)
{
	while (count--)
		syscall(SYS_getppid);
}

#ifdef __x86_64__
static void call_int80(long count)
{
	while (count--) {
		long result = I386_GETPID;

		__asm__ volatile("int $0x80" : "+a"(result) : : "r8", "r9", "r10", "r11", "memory");
	}
}
#endif

static void nap(long ms)
{
	struct timespec length = { ms / 1000, ms % 1000 * 1000000 };
	int64_t start = monotonic_ns();

	must(syscall(SYS_nanosleep, &length, NULL));
	printf("%ld\n", monotonic_ns() - start);
}

static void spin(long ms)
{
	int64_t end = monotonic_ns() + ms * 1000000;

	while (monotonic_ns() < end)
		;
}

static void sleep_in_read(long unused)
{
	char byte;

	must(pipe(pipe_ends));
	must(read(pipe_ends[0], &byte, 1));
}

static void feed_pipe(int signal)
{
	must(write(pipe_ends[1], "x", 1));
}

/* The handler's alarm comes a whole second in, to be sure that the read is asleep. */
static void odd_returns(long unused)
{
	struct sigaction restarting = { .sa_handler = feed_pipe, .sa_flags = SA_RESTART };
	static char buffer[100000];

	must(dup2((int)must(open("/dev/zero", O_RDONLY)), 50));
	must(read(50, buffer, sizeof(buffer)));
	if (read(51, buffer, 1) != -1)
		errx(1, "descriptor 51 is open");
	syscall(511);
	syscall(999);
	syscall(123456);
	syscall(-1);

	must(pipe(pipe_ends));
	must(dup2(pipe_ends[0], 52));
	must(sigaction(SIGALRM, &restarting, NULL));
	alarm(1);
	must(read(52, buffer, 1));
}

static void refused_calls(long count)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { ARRAY_SIZE(filter), filter };

	must(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
	call_getppid(count);
}

static void recover(int signal)
{
	siglongjmp(recovery, 1);
}

#define PROVOKE(instructions)                                                  \
	do {                                                                   \
		if (!sigsetjmp(recovery, 1))                                   \
			__asm__ volatile("" instructions ::: CLOBBERED, "cc"); \
	} while (0)

#ifdef __aarch64__
#define CLOBBERED "x0"

static void provoke_traps(void)
{
	PROVOKE("brk 0");
	PROVOKE("udf 0");
	PROVOKE("adr x0, . + 2; br x0");
}
#else
#define CLOBBERED "rax", "rcx", "rdx"

static void provoke_traps(void)
{
	PROVOKE("int3");
	PROVOKE("ud2");
	PROVOKE("xor %%ecx, %%ecx; div %%ecx");
	PROVOKE("hlt");
	PROVOKE("sub $128, %%rsp; pushf; orw $0x100, (%%rsp); popf; nop");
}
#endif

static void traps(long count)
{
	static const int signals[] = { SIGTRAP, SIGILL, SIGFPE, SIGSEGV, SIGBUS };

	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		signal(signals[i], recover);
	while (count--)
		provoke_traps();
}

static void *exec_again(void *unused)
{
	call_getppid(100);
	printf("%d %d\n", getpid(), gettid());
	fflush(stdout);
	must(execl("/proc/self/exe", "scenario", "calls", "after-exec", "23", NULL));
	return NULL;
}

static void exec_from_thread(long unused)
{
	pthread_t thread;

	pthread_create(&thread, NULL, exec_again, NULL);
	pause();
}

static volatile int *stage;

static void run_on(int cpus, int policy)
{
	struct sched_param priority = { .sched_priority = policy == SCHED_FIFO };
	unsigned long mask = cpus;

	must(syscall(SYS_sched_setaffinity, 0, sizeof(mask), &mask));
	must(sched_setscheduler(0, policy, &priority));
}

static void *exec_on_cue(void *unused)
{
	run_on(1, SCHED_OTHER);
	usleep(50000);
	run_on(1, SCHED_FIFO);
	for (*stage = 1; *stage != 2;)
		;
	return exec_again(NULL);
}

/*
 * On a preemptible kernel, the exec preempts the old leader just short of its
 * death, and is still freeing memory when that dies on CPU 1, which we hold for @ms.
 */
static void exec_past_dying_leader(long ms)
{
	pthread_t thread;

	stage = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	must(stage);
	if (!must(fork())) {
		run_on(1, SCHED_OTHER);
		must(mmap(NULL, 100 << 20, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0));
		pthread_create(&thread, NULL, exec_on_cue, NULL);
		run_on(3, SCHED_OTHER);
		pause();
	}
	run_on(2, SCHED_OTHER);
	while (!*stage)
		usleep(1000);
	run_on(2, SCHED_FIFO);
	*stage = 2;
	spin(ms);
	must(wait(NULL));
}

/* The first process of a pid namespace cannot finish exiting until the others are reaped. */
static void slow_exit(long calls)
{
	pid_t first, second;

	must(unshare(CLONE_NEWPID));
	must(pipe(pipe_ends));
	first = (pid_t)must(fork());
	if (!first) {
		must(prctl(PR_SET_NAME, "slow-to-die"));
		_exit(read(pipe_ends[0], &second, 1) < 0);
	}
	second = (pid_t)must(fork());
	if (!second)
		pause();
	feed_pipe(0);
	must(waitid(P_PID, second, NULL, WEXITED | WNOWAIT));
	call_getppid(calls);
	must(waitpid(second, NULL, 0));
	must(waitpid(first, NULL, 0));
}

static void stop_self(long unused)
{
	must(kill(getpid(), SIGSTOP));
}

static void swap_pages(long count)
{
	char *pages = mmap(NULL, count * PAGE_BYTES, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	must(pages);
	memset(pages, 'x', count * PAGE_BYTES);
	must(madvise(pages, count * PAGE_BYTES, MADV_PAGEOUT));
	for (long i = 0; i < count; i++)
		((volatile char *)pages)[i * PAGE_BYTES]++;
}

static void call_ioctl(long command)
{
	ioctl((int)must(open("/dev/null", O_RDONLY)), command, 0);
}

static void flood_marks(long count)
{
	int device = (int)must(open("/dev/kutrace_mark", O_WRONLY));
	long refused = 0;

	while (count--)
		refused += write(device, "flood", 5) < 0 && errno == ENOBUFS;
	printf("%ld\n", refused);
}

/* Four megabytes a second, in few events. */
static void mark_steadily(long seconds)
{
	static const char text[1000] = "steady";
	int fd = (int)must(open("/dev/kutrace_mark", O_WRONLY));

	for (long round = 0; round < seconds * 10; round++) {
		for (int i = 0; i < 400; i++)
			must(write(fd, text, sizeof(text)));
		nap(100);
	}
}

static const struct {
	const char *name;
	void (*run)(long number);
} cases[] = {
	{ "exec-race", exec_past_dying_leader },
	{ "slow-exit", slow_exit },
	{ "stop", stop_self },
	{ "calls", call_getppid },
#ifdef __x86_64__
	{ "int80", call_int80 },
#endif
	{ "nap", nap },
	{ "spin", spin },
	{ "read", sleep_in_read },
	{ "returns", odd_returns },
	{ "refused", refused_calls },
	{ "traps", traps },
	{ "exec", exec_from_thread },
	{ "swap", swap_pages },
	{ "ioctl", call_ioctl },
	{ "steady", mark_steadily },
	{ "marks", flood_marks },
};

int main(int argc, char **argv)
{
	for (size_t i = 0; argc > 2 && i < ARRAY_SIZE(cases); i++) {
		if (strcmp(argv[1], cases[i].name) != 0)
			continue;
		must(prctl(PR_SET_NAME, argv[2]));
		cases[i].run(argc > 3 ? number(argv[3]) : 0);
		return 0;
	}
	errx(2, "usage: scenario CASE NAME [NUMBER]");
}
