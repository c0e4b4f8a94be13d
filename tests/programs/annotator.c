// SPDX-License-Identifier: BSD-3-Clause
/*
 * Usage: annotator work | refuse | flood COUNT
 * Tells of intervals, requests and locks through kutrace.h, sends the device bad ones, or sends
 * many. It prints what each call returned.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "control/kutrace.h"
#include "module/uapi/kutrace_ioctl.h"
#include "tests/programs/must.h"

#define LOCK ((const void *)0x1234)
#define ID 0xfedcba9876543210

static void show(int result)
{
	printf("%d\n", result);
}

static void *serve(void *unused)
{
	prctl(PR_SET_NAME, "server");
	show(kutrace_request_dequeue(ID, "inbox"));
	show(kutrace_lock_wait(LOCK, "table", getpid()));
	show(kutrace_lock_give_up(LOCK));
	show(kutrace_lock_wait(LOCK, NULL, 4000000));
	show(kutrace_lock_acquire(LOCK, "table"));
	show(kutrace_lock_release(LOCK));
	show(kutrace_request_resume(0));
	show(kutrace_request_resume(ID));
	show(kutrace_request_end(ID));
	return NULL;
}

static void work(void)
{
	pthread_t server;

	show(kutrace_begin("step"));
	show(kutrace_request_begin(ID, "a name of more than thirty-two bytes"));
	show(kutrace_request_enqueue(ID, "inbox"));
	pthread_create(&server, NULL, serve, NULL);
	pthread_join(server, NULL);
	show(kutrace_end("step"));
}

static void refuse(void)
{
	int device = (int)must(open("/dev/" KT_MARK_DEVICE_NAME, O_WRONLY));
	const struct {
		unsigned long command;
		const void *event;
	} bad[] = {
		{ KT_IOC_REQUEST, &(struct kt_request_event){ KT_REQUEST_BEGIN, { .id = 0 } } },
		{ KT_IOC_REQUEST,
		  &(struct kt_request_event){ KT_REQUEST_DEQUEUE + 1, { .id = 1 } } },
		{ KT_IOC_REQUEST, &(struct kt_request_event){ 1ULL << 32, { .id = 1 } } },
		{ KT_IOC_LOCK, &(struct kt_lock_event){ .change = KT_LOCK_GIVE_UP + 1 } },
		{ KT_IOC_LOCK, &(struct kt_lock_event){ .lock.reserved = 1 } },
		{ KT_IOC_REQUEST, NULL },
		{ KT_IOC_LOCK, NULL },
	};
	char label[KT_MARK_MAX_BYTES + 1] = "";

	for (size_t i = 0; i < sizeof(bad) / sizeof(*bad); i++)
		show(ioctl(device, bad[i].command, bad[i].event) ? -errno : 0);
	memset(label, 'x', KT_MARK_MAX_BYTES);
	show(kutrace_begin(label));
	show(kutrace_end(""));
	show(kutrace_request_end(0));
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "work"))
		work();
	else if (argc == 2 && !strcmp(argv[1], "refuse"))
		refuse();
	else if (argc == 3 && !strcmp(argv[1], "flood"))
		for (long i = number(argv[2]); i > 0; i--)
			show(i % 2 ? kutrace_request_resume(i) : kutrace_lock_release(LOCK));
	else
		errx(2, "usage: annotator work | refuse | flood COUNT");
	return 0;
}
