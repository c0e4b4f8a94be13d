// SPDX-License-Identifier: BSD-3-Clause
#include "control/job/keeper.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/array.h"
#include "base/message.h"
#include "control/job/host_trace.h"
#include "format/packet.h"

enum {
	LISTENER,
	SIGNALS,
	FIRST_MEMBER,
};

struct keeper {
	struct kt_host_trace trace;
	struct kt_keeper_reply reply;
	FILE *messages; /* into the reply */
	struct pollfd *polled;
	size_t count;
	size_t room;
};

static bool watch(struct keeper *keeper, int fd)
{
	if (!kt_reserve(keeper->polled, keeper->room, keeper->count + 1))
		return false;
	keeper->polled[keeper->count++] = (struct pollfd){ fd, .events = POLLIN };
	return true;
}

/* A failure to start is every member's to show. Anything else is shown once. */
static void reply(struct keeper *keeper, int member)
{
	fflush(keeper->messages);
	keeper->reply.messages[ftell(keeper->messages)] = '\0';
	if (send(member, &keeper->reply, sizeof(keeper->reply), MSG_NOSIGNAL | MSG_DONTWAIT) > 0 &&
	    keeper->reply.is_recording)
		rewind(keeper->messages);
}

static void admit(struct keeper *keeper)
{
	int member;

	while ((member = accept(keeper->polled[LISTENER].fd, NULL, NULL)) >= 0) {
		if (kt_is_own_user(member) && watch(keeper, member))
			reply(keeper, member);
		else
			close(member);
	}
}

/* Returns false once the member has left, or died. */
static bool hear(struct keeper *keeper, int member)
{
	uint64_t words[KT_PACKET_MAX_BYTES / 8];
	ssize_t bytes;

	while ((bytes = recv(member, words, sizeof(words), MSG_DONTWAIT)) > 0) {
		const struct kt_gpu_packet *packet = kt_packet_at(words, bytes);

		if (packet && keeper->reply.is_recording)
			kt_host_trace_add_member(&keeper->trace, packet);
	}
	return bytes < 0 && errno == EAGAIN;
}

/* Returns the socket of the last to leave, or -1 while some remain. */
static int attend(struct keeper *keeper)
{
	for (size_t i = keeper->count - 1; i >= FIRST_MEMBER; i--) {
		int member = keeper->polled[i].fd;

		if (!keeper->polled[i].revents || hear(keeper, member))
			continue;
		keeper->polled[i] = keeper->polled[--keeper->count];
		if (keeper->count == FIRST_MEMBER)
			return member;
		reply(keeper, member);
		close(member);
	}
	return -1;
}

/* Slurm signals every process of a job, and kills those that stay. The ranks decide our end. */
static void take_signal(struct keeper *keeper)
{
	struct signalfd_siginfo info;

	if (read(keeper->polled[SIGNALS].fd, &info, sizeof(info)) > 0 && keeper->reply.is_recording)
		kt_host_trace_brace(&keeper->trace);
}

static int serve(struct keeper *keeper)
{
	int last = -1;

	admit(keeper);
	while (last < 0 && keeper->count > FIRST_MEMBER) {
		poll(keeper->polled, keeper->count, KT_STREAM_POLL_NS / KT_MS);
		if (keeper->polled[LISTENER].revents)
			admit(keeper);
		if (keeper->polled[SIGNALS].revents)
			take_signal(keeper);
		last = attend(keeper);
		if (keeper->reply.is_recording)
			kt_host_trace_step(&keeper->trace);
	}
	return last;
}

static int hold_signals(void)
{
	sigset_t signals;

	sigfillset(&signals);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	sigdelset(&signals, SIGXFSZ);
	return signalfd(-1, &signals, SFD_NONBLOCK);
}

/* A launcher waits for its pipes and sockets to close. */
static void close_all_but(int kept)
{
	DIR *folder = opendir("/proc/self/fd");
	const struct dirent *entry;

	while (folder && (entry = readdir(folder))) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		if (fd != kept && fd != dirfd(folder))
			close(fd);
	}
	if (folder)
		closedir(folder);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fd != kept)
			dup2(open("/dev/null", O_RDWR), fd);
}

/* We are no rank, and must not burden the CPUs of the one that happened to come first. */
static void shed_rank(void)
{
	static const char *const variables[] = { "RANK", "RANK_ID" };
	struct rlimit files;
	cpu_set_t all;

	/* The module reads the environment as it lies in memory. */
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		char *value = getenv(variables[i]);

		if (value)
			memset(value, 0, strlen(value));
	}
	memset(&all, 0xff, sizeof(all));
	sched_setaffinity(0, sizeof(all), &all);
	prctl(PR_SET_NAME, "kutrace-keeper");
	if (getrlimit(RLIMIT_NOFILE, &files))
		return;
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
}

static void keep(int listener, const char *folder, const struct kt_job_place *place,
		 const struct kutrace_options *options)
{
	static struct keeper keeper;
	int last;

	close_all_but(listener);
	shed_rank();
	keeper.messages = fmemopen(keeper.reply.messages, sizeof(keeper.reply.messages) - 1, "w");
	if (!keeper.messages || !watch(&keeper, listener) || !watch(&keeper, hold_signals()))
		return;
	kt_divert_messages(keeper.messages);
	keeper.reply.is_recording = kt_host_trace_open(&keeper.trace, folder, place, options);
	keeper.reply.has_kernel = keeper.trace.streamer;
	memcpy(keeper.reply.inbox, keeper.trace.inbox.path, sizeof(keeper.reply.inbox));
	last = serve(&keeper);
	if (keeper.reply.is_recording && kt_host_trace_close(&keeper.trace))
		fprintf(keeper.messages, "%s\n", keeper.trace.claim.path);
	kt_host_trace_release(&keeper.trace, false);

	/* Whoever came meanwhile is turned away by this, and starts the next keeper. */
	close(listener);
	reply(&keeper, last);
	close(last);
	kt_host_trace_release(&keeper.trace, true);
}

int kt_keeper_start(int listener, const char *folder, const struct kt_job_place *place,
		    const struct kutrace_options *options)
{
	pid_t child;
	int status;

	signal(SIGCHLD, SIG_DFL);
	child = fork();
	if (!child) {
		setsid();
		child = fork();
		if (!child)
			keep(listener, folder, place, options);
		_exit(child < 0 ? errno : 0);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0)
		return errno;
	return WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
}
