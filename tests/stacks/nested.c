// SPDX-License-Identifier: BSD-3-Clause
/* nested NAME ACTION [ARGUMENT...]: takes that name, and acts inside main, outer and inner. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"

#define SPIN_US 80000
#define DEPTH 300
#define SCATTERED 1500

static char **arguments;
static volatile sig_atomic_t has_expired;

/* A short sleep can be over before it begins, so this goes on until one has switched. */
static void nap(void)
{
	struct rusage before, after;

	getrusage(RUSAGE_THREAD, &before);
	do {
		nanosleep(&(struct timespec){ 0, 2 * KT_MS }, NULL);
		getrusage(RUSAGE_THREAD, &after);
	} while (after.ru_nvcsw < before.ru_nvcsw + 3);
}

static void on_timer(int number)
{
	has_expired = true;
}

/* These timers count ticks, so a slow machine gives no fewer samples. */
static void set_timer(int which, int signal_number)
{
	signal(signal_number, on_timer);
	setitimer(which, &(struct itimerval){ .it_value.tv_usec = SPIN_US }, NULL);
}

static void spin(void)
{
	set_timer(ITIMER_VIRTUAL, SIGVTALRM);
	while (!has_expired)
		continue;
}

static void remap(void)
{
	set_timer(ITIMER_PROF, SIGPROF);
	while (!has_expired)
		munmap(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
}

static void fidget(void)
{
	prctl(PR_SET_TIMERSLACK, 1);
	for (int i = 0; i < 1000; i++)
		nanosleep(&(struct timespec){ 0, 50 * KT_US }, NULL);
}

static void *await(void *unused)
{
	pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	pthread_cond_t never = PTHREAD_COND_INITIALIZER;

	pthread_mutex_lock(&mutex);
	for (int i = 0; i < 5; i++) {
		uint64_t end = kt_read_clock(CLOCK_REALTIME) + 10 * KT_MS;

		pthread_cond_timedwait(
			&never, &mutex,
			&(struct timespec){ (time_t)(end / KT_SECOND), (long)(end % KT_SECOND) });
	}
	return NULL;
}

static void *thread_main(void *unused)
{
	return await(unused);
}

static void thread(void)
{
	pthread_t id;

	if (!pthread_create(&id, NULL, thread_main, NULL))
		pthread_join(id, NULL);
}

static void handler(int number)
{
	nap();
}

static void interrupt(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler }, NULL);
	raise(SIGUSR1);
}

static int compare(const void *left, const void *right)
{
	nap();
	return 0;
}

static void sort(void)
{
	int items[2] = { 0 };

	qsort(items, ARRAY_SIZE(items), sizeof(*items), compare);
}

static void descend(int depth) // NOLINT(misc-no-recursion)
{
	if (depth)
		descend(depth - 1);
	else
		nap();
}

static void deep(void)
{
	descend(DEPTH - 1);
}

/* Its frame has a secret, and pages that were never touched. */
static void wide(void)
{
	volatile char buffer[40000];

	for (size_t i = 0; i < 16; i++)
		buffer[sizeof(buffer) - 16 + i] = "sEcReT!"[i % 8];
	nap();
}

static void draw(void) __asm__("_ZN5shape4drawEv");

static void draw(void)
{
	nap();
}

/* Each library takes the addresses of the one before. */
static void load(void)
{
	for (char **path = arguments; *path; path++) {
		void *library = dlopen(*path, RTLD_NOW);
		void (*enter)(void (*)(void)) = library ? dlsym(library, "enter") : NULL;

		if (!enter)
			exit(1);
		enter(nap);
		dlclose(library);
	}
}

/* Names its code in a perf map unless it has an argument, and lasts until the module has looked. */
static void compile(void)
{
#ifdef __aarch64__
	/* stp x29, x30, [sp, -16]!; mov x29, sp; blr x0; ldp x29, x30, [sp], 16; ret */
	static const uint32_t call[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd,
					 0xd65f03c0 };
#else
	/* push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret */
	static const uint8_t call[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#endif
	void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];
	FILE *map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = *arguments ? NULL : fopen(path, "w");
	if (map) {
		fprintf(map, "%lx %zx stale\nnonsense\n%p %zx Lazy::compiled at once\n%p 8 next\n",
			(unsigned long)code, sizeof(call), code, sizeof(call),
			(char *)code + sizeof(call));
		fclose(map);
	}
	memcpy(code, call, sizeof(call));
	__builtin___clear_cache(code, (char *)code + sizeof(call));
	for (int i = 0; i < 50; i++)
		((void (*)(void (*)(void)))code)(nap);
}

/* Code in each of so many 4 GiB is as many origins, and a new process makes them all new. */
static void scatter(void)
{
	void *volatile code[SCATTERED];

	for (uintptr_t i = 0; i < SCATTERED; i++)
		code[i] = (char *)mmap((void *)((i + 1) << 32), 4096, PROT_EXEC, // NOLINT
				       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) +
			  8;
	for (long left = strtol(*arguments, NULL, 10); left; left--) {
		if (!fork()) {
			nap();
			_exit(0);
		}
		wait(NULL);
	}
}

static void linger(void)
{
	for (;;) {
		nap();
		usleep(20000);
	}
}

static int inner(const char *action)
{
	static const struct {
		const char *name;
		void (*act)(void);
	} actions[] = {
		{ "nap", nap },	      { "spin", spin },	      { "remap", remap },
		{ "fidget", fidget }, { "thread", thread },   { "interrupt", interrupt },
		{ "sort", sort },     { "deep", deep },	      { "wide", wide },
		{ "draw", draw },     { "load", load },	      { "compile", compile },
		{ "linger", linger }, { "scatter", scatter },
	};

	for (size_t i = 0; i < ARRAY_SIZE(actions); i++) {
		if (!strcmp(action, actions[i].name)) {
			actions[i].act();
			return 0;
		}
	}
	return 2;
}

/* It is exported, so that a stripped copy has a name nearby to get wrong. */
int outer(const char *action);

int outer(const char *action)
{
	return inner(action);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	prctl(PR_SET_NAME, argv[1]);
	arguments = argv + 3;
	return outer(argv[2]);
}
