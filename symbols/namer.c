// SPDX-License-Identifier: BSD-3-Clause
#include "symbols/namer.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/message.h"
#include "symbols/answer.h"

#define PATIENCE_SECONDS 20 /* for a child that does not run at all */
#define MAX_CPU_NS (120 * KT_SECOND)
#define MAX_TIMEOUTS 3
#define MAX_CRASHES 32
#define MAX_CHILD_BYTES (4ULL << 30)
#define CHILD_SOCKET (STDERR_FILENO + 1)

static struct {
	pid_t pid; /* 0 until it is needed */
	int socket;
	uint64_t asked_cpu_ns; /* its CPU time at the question, and at the latest look */
	uint64_t seen_cpu_ns;
	unsigned int timeouts;
	unsigned int crashes;
} child;

union fd_message {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

static uint64_t child_cpu_ns(void)
{
	struct timespec used = { 0 };
	clockid_t clock;

	if (!clock_getcpuclockid(child.pid, &clock))
		clock_gettime(clock, &used);
	return used.tv_sec * KT_SECOND + used.tv_nsec;
}

/* After a failed transfer. A busy machine can make the child slow, but cannot stop it. */
static bool should_retry(void)
{
	uint64_t before_ns = child.seen_cpu_ns;

	if (errno != EAGAIN)
		return errno == EINTR;
	child.seen_cpu_ns = child_cpu_ns();
	errno = EAGAIN;
	return child.seen_cpu_ns > before_ns && child.seen_cpu_ns - child.asked_cpu_ns < MAX_CPU_NS;
}

/* Passes @fd along, unless that is -1. */
static bool send_all(int socket, const void *data, size_t bytes, int fd)
{
	union fd_message control = { .bytes = { 0 } };
	struct iovec rest = { (void *)data, bytes };
	struct msghdr message = { .msg_iov = &rest, .msg_iovlen = 1, .msg_control = &control };

	control.header = (struct cmsghdr){ CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	message.msg_controllen = fd < 0 ? 0 : sizeof(control);
	while (rest.iov_len) {
		ssize_t sent = sendmsg(socket, &message, MSG_NOSIGNAL);

		if (sent < 0 && should_retry())
			continue;
		if (sent < 0)
			return false;
		rest = (struct iovec){ (char *)rest.iov_base + sent, rest.iov_len - sent };
		message.msg_controllen = 0;
	}
	return true;
}

/* Sets *@fd only if one came along. */
static bool receive_all(int socket, void *data, size_t bytes, int *fd)
{
	struct iovec rest = { data, bytes };

	while (rest.iov_len) {
		union fd_message control;
		struct msghdr message = { .msg_iov = &rest,
					  .msg_iovlen = 1,
					  .msg_control = &control,
					  .msg_controllen = fd ? sizeof(control) : 0 };
		ssize_t got = recvmsg(socket, &message, 0);

		if (got < 0 && should_retry())
			continue;
		if (!got)
			errno = EPIPE;
		if (got <= 0)
			return false;
		if (fd && message.msg_controllen)
			memcpy(fd, CMSG_DATA(&control.header), sizeof(*fd));
		rest = (struct iovec){ (char *)rest.iov_base + got, rest.iov_len - got };
	}
	return true;
}

static bool serve_one(void)
{
	struct kt_inquiry inquiry;
	struct kt_code code = { 0 };
	uint32_t *offsets;
	int held_fd = -1;
	bool served;

	if (!receive_all(CHILD_SOCKET, &inquiry, sizeof(inquiry), &held_fd))
		return false;
	offsets = calloc(inquiry.count + 1, sizeof(*offsets));
	inquiry.offsets = offsets;
	inquiry.held_fd = held_fd;
	served = offsets &&
		 receive_all(CHILD_SOCKET, offsets, inquiry.count * sizeof(*offsets), NULL) &&
		 kt_answer(&inquiry, &code) &&
		 send_all(CHILD_SOCKET, &code.bytes, sizeof(code.bytes), -1) &&
		 send_all(CHILD_SOCKET, code.data, code.bytes, -1);
	if (held_fd >= 0)
		close(held_fd);
	free(offsets);
	free(code.data);
	return served;
}

/* It keeps nothing of its parent's open, since it may outlast it in a dead file system. */
static __attribute__((noreturn)) void serve(int socket)
{
	dup2(socket, CHILD_SOCKET);
	close(STDIN_FILENO);
	close(STDOUT_FILENO);
	close(STDERR_FILENO);
	if (syscall(SYS_close_range, CHILD_SOCKET + 1, ~0U, 0))
		close(child.socket == CHILD_SOCKET ? socket : child.socket);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
#if !defined(__SANITIZE_ADDRESS__) && !defined(FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
	setrlimit(RLIMIT_DATA, &(struct rlimit){ MAX_CHILD_BYTES, MAX_CHILD_BYTES });
#endif
	while (serve_one())
		continue;
	_exit(0);
}

static bool start_child(void)
{
	const struct timeval patience = { PATIENCE_SECONDS, 0 };
	int sockets[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
		return false;
	child.socket = sockets[0];
	setsockopt(child.socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(child.socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	pid = fork();
	if (!pid)
		serve(sockets[1]);
	close(sockets[1]);
	if (pid < 0)
		close(child.socket);
	else
		child.pid = pid;
	return child.pid;
}

static void end_child(int wait_options)
{
	close(child.socket);
	kill(child.pid, SIGKILL);
	waitpid(child.pid, NULL, wait_options);
	child.pid = 0;
}

static bool is_whole_answer(const char *data, size_t bytes, const struct kt_inquiry *inquiry)
{
	const struct kt_code_head *entry;
	size_t at = 0, count = 0;

	for (; (entry = kt_code_next(data, bytes, &at)); count++)
		if (entry->origin != inquiry->origin.head.origin ||
		    entry->type != (count ? KT_CODE_SITE : KT_CODE_ORIGIN))
			return false;
	return at == bytes && count == inquiry->count + 1;
}

static bool ask(const struct kt_inquiry *inquiry, struct kt_code *code)
{
	size_t bytes;

	child.seen_cpu_ns = child.asked_cpu_ns = child_cpu_ns();
	errno = 0;
	if (!send_all(child.socket, inquiry, sizeof(*inquiry), inquiry->held_fd) ||
	    !send_all(child.socket, inquiry->offsets, inquiry->count * sizeof(*inquiry->offsets),
		      -1) ||
	    !receive_all(child.socket, &bytes, sizeof(bytes), NULL) || !bytes ||
	    bytes > MAX_CHILD_BYTES || !kt_reserve(code->data, code->room, code->bytes + bytes) ||
	    !receive_all(child.socket, code->data + code->bytes, bytes, NULL) ||
	    !is_whole_answer(code->data + code->bytes, bytes, inquiry))
		return false;
	code->bytes += bytes;
	return true;
}

static bool answer(struct kt_namer *namer __attribute__((unused)), const struct kt_inquiry *inquiry,
		   struct kt_code *code)
{
	bool timed_out;

	if (child.timeouts == MAX_TIMEOUTS || child.crashes == MAX_CRASHES ||
	    (!child.pid && !start_child()))
		return false;
	if (ask(inquiry, code))
		return true;
	timed_out = errno == EAGAIN;
	child.timeouts += timed_out;
	child.crashes += !timed_out;
	/* Even a kill may not get it out of a file system. */
	end_child(timed_out ? WNOHANG : 0);
	if (timed_out)
		kt_say("gave up waiting for the symbols of a file, so its frames show as offsets");
	return false;
}

static void rest(struct kt_namer *namer __attribute__((unused)))
{
	if (child.pid)
		end_child(0);
}

struct kt_namer *kt_namer(void)
{
	static struct kt_namer namer = { answer, rest };

	return &namer;
}

bool kt_namer_reads_binaries(void)
{
#ifdef KT_HAVE_DW
	return true;
#else
	return false;
#endif
}
