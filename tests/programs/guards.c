// SPDX-License-Identifier: BSD-3-Clause
/* Usage: guards CASE [ARGUMENT]. Tries the module's guards in a guest; see test_security.py. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "format/gpu.h"
#include "module/uapi/kutrace_ioctl.h"
#include "tests/programs/must.h"

#define CONTROL "/dev/" KT_DEVICE_NAME
#define MARKS "/dev/" KT_MARK_DEVICE_NAME
#define FLOOD_TRIES 2000
#define SPARED_BYTES (12UL << 20)
#define WORD(event, arg) ((uint64_t)(event) << KT_EVENT_SHIFT | (arg))
#define RECORD(event, words, arg) WORD(event, (words) << KT_RECORD_WORDS_SHIFT | (arg))

static void show(const char *attempt, long result)
{
	printf("%s %d\n", attempt, result == -1 ? errno : 0);
}

/* Every number that the control device has or may get, with any size and direction. */
static long count_served_ioctls(int fd, int refusal)
{
	static char request[1024];
	long served = 0;

	for (unsigned int nr = _IOC_NR(KT_IOC_START); nr < _IOC_NR(KT_IOC_MARK); nr++)
		for (unsigned int direction = 0; direction <= _IOC_DIRMASK; direction++)
			for (unsigned int size = 0; size <= 2 * sizeof(struct kt_sync); size += 8)
				served += ioctl(fd, _IOC(direction, KT_IOC_TYPE, nr, size),
						request) != -1 ||
					  errno != refusal;
	return served;
}

static void try_access(char **unused)
{
	static const char zeros[PAGE_BYTES];
	int marks = (int)must(open(MARKS, O_RDWR));
	char *page = mmap(NULL, PAGE_BYTES, PROT_READ, MAP_SHARED, marks, 0);
	size_t used = sizeof(struct kt_mark_page);
	char byte;

	must(page);
	show("open-read", open(CONTROL, O_RDONLY));
	show("open-write", open(CONTROL, O_WRONLY));
	show("open-for-ioctls", open(CONTROL, O_ACCMODE));
	printf("served-by-path %ld\n",
	       count_served_ioctls((int)must(open(CONTROL, O_PATH)), EBADF));
	printf("served-by-marks %ld\n", count_served_ioctls(marks, ENOTTY));
	show("read-marks", read(marks, &byte, 1));
	show("map-writable", (long)mmap(NULL, PAGE_BYTES, PROT_WRITE, MAP_SHARED, marks, 0));
	show("map-longer", (long)mmap(NULL, 2 * PAGE_BYTES, PROT_READ, MAP_SHARED, marks, 0));
	show("map-further", (long)mmap(NULL, PAGE_BYTES, PROT_READ, MAP_SHARED, marks, PAGE_BYTES));
	show("make-writable", mprotect(page, PAGE_BYTES, PROT_WRITE));
	show("map-again-longer", (long)mremap(page, PAGE_BYTES, 2 * PAGE_BYTES, MREMAP_MAYMOVE));
	printf("page-holds-more %d\n", memcmp(page + used, zeros, PAGE_BYTES - used) != 0);
	show("raise-rate", open("/sys/module/kutrace_mod/parameters/mark_rate", O_WRONLY));
}

static int send_packet(int marks, const void *data, size_t bytes)
{
	return ioctl(marks, KT_IOC_PACKET, &(struct kt_packet){ (uintptr_t)data, bytes, 1 });
}

/* A well-formed launch, but in the name of @victim. */
static void forge_launch(int marks, uint32_t victim)
{
	struct {
		struct kt_gpu_packet header;
		struct kt_gpu_call_record call;
	} packet = { .call = { KT_GPU_HEAD(KT_GPU_CALL, packet.call), .id = 1, .tid = victim } };
	struct timespec now;
	struct stat ns;

	must(stat("/proc/self/ns/pid", &ns));
	clock_gettime(CLOCK_MONOTONIC_RAW, &now);
	packet.call.enter_ns = now.tv_sec * 1000000000ULL + now.tv_nsec;
	packet.call.return_ns = packet.call.enter_ns + 1;
	packet.header = (struct kt_gpu_packet){ .bytes = sizeof(packet),
						.markers = 1,
						.instance = 1,
						.sent_ns = packet.call.return_ns,
						.ns_pid = victim,
						.pid_ns = ns.st_ino };
	must(send_packet(marks, &packet, sizeof(packet)));
}

/* If a reader took these bytes for events, the victim would run, reboot and mark. */
static void forge(char **words)
{
	uint32_t victim = number(words[0]);
	uint64_t address = strtoull(words[1], NULL, 16);
	uint64_t events[2 * KT_PACKET_MAX_BYTES / 8] = { 0 };
	int marks = (int)must(open(MARKS, O_WRONLY));

	for (size_t i = 0; i + 4 <= ARRAY_SIZE(events); i += 4) {
		events[i] = WORD(KT_EV_SWITCH, victim);
		events[i + 1] = WORD(KT_EV_CALL + SYS_reboot, 0);
		events[i + 2] = RECORD(KT_EV_MARK, 1, 6);
		memcpy(&events[i + 3], "forged", 6);
	}
	printf("pid %d\n", getpid());
	must(write(marks, events, 32));
	must(write(marks, events, 33));
	must(write(marks, events, KT_MARK_MAX_BYTES));
	must(send_packet(marks, events, KT_PACKET_MAX_BYTES));
	/* A record's count of words has 8 bits, and these would overflow it. */
	show("long-mark", write(marks, events, KT_PACKET_MAX_BYTES + 8));
	show("long-trigger",
	     ioctl(marks, KT_IOC_TRIGGER, &(struct kt_mark){ (uintptr_t)events, 1ULL << 32 | 8 }));
	show("long-packet", send_packet(marks, events, KT_PACKET_MAX_BYTES + 8));
	show("ragged-packet", send_packet(marks, events, 12));
	show("kernel-mark", ioctl(marks, KT_IOC_MARK, &(struct kt_mark){ address, 8 }));
	show("kernel-packet", ioctl(marks, KT_IOC_PACKET, &(struct kt_packet){ address, 8, 1 }));
	forge_launch(marks, victim);
}

/* Each of the five ways in takes two words of the budget. */
static long send_in_turn(int marks, int turn)
{
	static const unsigned long commands[] = { KT_IOC_MARK, KT_IOC_TRIGGER, KT_IOC_GPU_HANG };
	static const char text[8] = "flooding";
	size_t way = turn % (ARRAY_SIZE(commands) + 2);

	if (way < ARRAY_SIZE(commands))
		return ioctl(marks, commands[way],
			     &(struct kt_mark){ (uintptr_t)text, sizeof(text) });
	return way == ARRAY_SIZE(commands) ? write(marks, text, sizeof(text)) :
					     send_packet(marks, text, sizeof(text));
}

/* Root can spread it over a number of uids. */
static void flood(char **words)
{
	int marks = (int)must(open(MARKS, O_WRONLY));
	long uids = words[0] ? number(words[0]) : 0, taken = 0, refused = 0;
	int64_t begin = monotonic_ns();

	for (int i = 0; i < FLOOD_TRIES; i++) {
		if (uids)
			must(setresuid(1 + i % uids, 0, 0));
		if (send_in_turn(marks, i) >= 0)
			taken++;
		else
			refused += errno == ENOBUFS;
	}
	printf("taken %ld\nrefused %ld\nns %ld\n", taken, refused, monotonic_ns() - begin);
}

/* As root: runs a command with a rule armed, and prints the hits of two alerts in a row. */
static void watch(char **command)
{
	int control = (int)must(open(CONTROL, O_RDWR | O_CLOEXEC));
	struct kt_rule rule = { .kind = KT_RULE_CALL };
	struct kt_alert alert;

	must(ioctl(control, KT_IOC_ARM, &(struct kt_array){ (uintptr_t)&rule, 1 }));
	if (!must(fork()))
		must(execvp(command[0], command));
	must(wait(NULL));
	for (int i = 0; i < 2; i++) {
		must(ioctl(control, KT_IOC_ALERTS, &(struct kt_array){ (uintptr_t)&alert, 1 }));
		fprintf(stderr, "%llu\n", alert.hits);
	}
}

/* Fills nearly all free memory with one byte, and gives it back. */
static void poison(char **words)
{
	struct sysinfo memory;
	size_t bytes;
	void *pages;

	must(sysinfo(&memory));
	bytes = memory.freeram * memory.mem_unit - SPARED_BYTES;
	pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	must(pages);
	memset(pages, (int)number(words[0]), bytes);
	must(munmap(pages, bytes));
}

/* The kernel may hand out just the pages that were spared, so send it round the ring too. */
static void poison_ring(char **words)
{
	int control = (int)must(open(CONTROL, O_RDWR)), marks = (int)must(open(MARKS, O_WRONLY));
	char packet[KT_PACKET_MAX_BYTES];
	struct kt_status status;

	memset(packet, (int)number(words[0]), sizeof(packet));
	do {
		for (int i = 0; i < 100; i++)
			if (send_packet(marks, packet, sizeof(packet)))
				usleep(10000);
		must(ioctl(control, KT_IOC_STATUS, &status));
	} while (!(status.flags & KT_SESSION_WRAPPED));
}

static void plant(char **words)
{
	uint64_t address = strtoull(words[0], NULL, 16);

	must(write((int)must(open(MARKS, O_WRONLY)), &address, sizeof(address)));
}

static const struct {
	const char *name;
	void (*run)(char **words);
	int operands;
} cases[] = {
	{ "access", try_access, 0 },
	{ "forge", forge, 2 },
	{ "flood", flood, 0 },
	{ "watch", watch, 1 },
	{ "poison", poison, 1 },
	{ "plant", plant, 1 },
	{ "poison-ring", poison_ring, 1 },
};

int main(int argc, char **argv)
{
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		if (argc < 2 + cases[i].operands || strcmp(argv[1], cases[i].name) != 0)
			continue;
		cases[i].run(argv + 2);
		return 0;
	}
	errx(2, "usage: guards CASE [ARGUMENT...]");
}
