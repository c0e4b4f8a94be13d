// SPDX-License-Identifier: BSD-3-Clause
#include "control/job/member.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/un.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/message.h"
#include "base/outfile.h"
#include "control/cli/preload.h"
#include "control/job/keeper.h"
#include "control/lib/sink.h"
#include "control/mpi/settings.h"
#include "format/job.h"
#include "module/uapi/kutrace_version.h"

/* A stalled disk must not hold the job for ever. */
#define PATIENCE_SECONDS 300
#define RETRY_NS (2 * KT_MS)
#define MOST_KEEPERS_STARTED 3
#define JOB_NAME_ID 1

struct kt_member {
	struct kt_job_place place;
	char folder[PATH_MAX];
	int keeper;
	struct kt_keeper_reply reply;
	struct kt_packet_builder builder;
	struct kt_member_record record;
};

static void ignore_rank(const char *variable, const char *text)
{
	kt_say(KT_IGNORING_RANK, variable, text);
}

static bool is_among(const char *word, const char *const *words)
{
	while (*words && strcmp(word, *words) != 0)
		words++;
	return *words;
}

/* Under srun, such a command has a task's number, but that is not a rank of the job. */
static bool starts_ranks(char *const *command)
{
	static const char *const programs[] = { "torchrun", "deepspeed", "accelerate", "mpirun",
						"mpiexec",  "srun",	 NULL };
	static const char *const modules[] = { "torch.distributed.run", "torch.distributed.launch",
					       NULL };

	if (is_among(basename(command[0]), programs))
		return true;
	for (; command[1]; command++)
		if (!strcmp(command[0], "-m") && is_among(command[1], modules))
			return true;
	return false;
}

static int make_folders(char *path)
{
	char *slash = strrchr(path, '/');
	int fd, err = mkdir(path, 0777) ? errno : 0;

	if (err == ENOENT && slash && slash != path) {
		*slash = '\0';
		err = make_folders(path);
		*slash = '/';
		err = err ?: mkdir(path, 0777) ? errno : 0;
	}
	fd = err ? -1 : open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd >= 0) {
		kt_give_to_sudo_user(fd);
		close(fd);
	}
	return err == EEXIST ? 0 : err;
}

static bool find_folder(struct kt_member *member, const char *folder, struct stat *st)
{
	char *copy = strdup(folder);
	int err = copy ? make_folders(copy) : ENOMEM;

	free(copy);
	if (!err && realpath(folder, member->folder) && !stat(member->folder, st)) {
		if (S_ISDIR(st->st_mode))
			return true;
		err = ENOTDIR;
	}
	kt_say("cannot make the folder %s: %s; give --job another", folder, strerror(err ?: errno));
	return false;
}

/* An abstract address is this host's alone, has one holder, and is free again when that dies. */
static struct sockaddr_un address_of(const struct kt_member *member, const struct stat *folder)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1,
		 "kutrace-job-" KT_RELEASE "-%x-%" PRIx64 "-%" PRIx64 "-%" PRIx64, geteuid(),
		 (uint64_t)folder->st_dev, (uint64_t)folder->st_ino, member->place.job);
	return address;
}

/* Returns 0 or an errno. */
static int await_reply(struct kt_member *member)
{
	struct pollfd polled = { member->keeper, .events = POLLIN };

	if (!poll(&polled, 1, PATIENCE_SECONDS * 1000))
		return ETIMEDOUT;
	if (recv(member->keeper, &member->reply, sizeof(member->reply), MSG_DONTWAIT) !=
	    sizeof(member->reply))
		return ECONNRESET;
	kt_terminate(member->reply.inbox);
	kt_terminate(member->reply.messages);
	fputs(member->reply.messages, stderr);
	return 0;
}

/* We connect first, so that a new keeper never finds itself alone. Returns 0 or an errno. */
static int call_keeper(struct kt_member *member, const struct sockaddr_un *address,
		       const struct kutrace_options *options, int *started)
{
	int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0), err = 0;
	bool is_first = !bind(listener, address, sizeof(*address));

	if (is_first ? listen(listener, INT_MAX) : listener < 0 || errno != EADDRINUSE)
		err = errno;
	member->keeper = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (!err && connect(member->keeper, address, sizeof(*address)))
		err = errno;
	if (!err && is_first)
		err = kt_keeper_start(listener, member->folder, &member->place, options);
	*started += is_first;
	close(listener);
	if (!err)
		err = kt_is_own_user(member->keeper) ? await_reply(member) : EADDRINUSE;
	if (err)
		close(member->keeper);
	return err;
}

static bool reach_keeper(struct kt_member *member, const struct sockaddr_un *address,
			 const struct kutrace_options *options)
{
	uint64_t until_ns = kt_read_clock(CLOCK_MONOTONIC) + PATIENCE_SECONDS * KT_SECOND;
	int started = 0, err;

	/* These errors mean that a keeper is on its way in or out. */
	while ((err = call_keeper(member, address, options, &started)) &&
	       (err == ECONNREFUSED || err == ECONNRESET || err == EAGAIN) &&
	       started < MOST_KEEPERS_STARTED && kt_read_clock(CLOCK_MONOTONIC) < until_ns)
		nanosleep(&(struct timespec){ 0, RETRY_NS }, NULL);
	if (err)
		kt_say("cannot reach the process that writes this host's file in %s: %s; try another folder",
		       member->folder, strerror(err));
	return !err;
}

static void send_packet(struct kt_packet_builder *builder)
{
	const struct kt_member *member = container_of(builder, struct kt_member, builder);

	builder->header.sent_ns = kt_read_clock(CLOCK_MONOTONIC_RAW);
	send(member->keeper, builder->words, builder->header.bytes, MSG_NOSIGNAL);
}

struct kt_member *kt_member_join(const char *folder, const struct kutrace_options *options,
				 char *const *command)
{
	struct kt_member *member = calloc(1, sizeof(*member));
	struct sockaddr_un address;
	struct stat st;

	if (!member) {
		kt_say("out of memory");
		return NULL;
	}
	kt_read_launcher(&member->place, ignore_rank);
	if (starts_ranks(command)) {
		member->place.rank = member->place.local_rank = KT_GPU_NO_RANK;
		member->place.ranks = 0;
	}
	kt_identify_sender(&member->builder.header, member->place.rank, member->place.local_rank);
	member->builder.send = send_packet;
	if (find_folder(member, folder, &st)) {
		address = address_of(member, &st);
		if (reach_keeper(member, &address, options) && member->reply.is_recording)
			return member;
	}
	free(member);
	return NULL;
}

bool kt_member_set_environment(const struct kt_member *member)
{
	static const char rank_variable[] = "KUTRACE_RANK";
	char path[PATH_MAX], rank[16];

	/* For the module, which knows no launchers. To set RANK would change what programs do. */
	snprintf(rank, sizeof(rank), "%d", member->place.rank);
	if ((member->place.rank < 0 ? unsetenv(rank_variable) : setenv(rank_variable, rank, 1)) ||
	    setenv(KT_MPI_DIR_VARIABLE, member->reply.inbox, 1) ||
	    (!member->reply.has_kernel && setenv(KT_GPU_DIR_VARIABLE, member->reply.inbox, 1))) {
		kt_say("out of memory");
		return false;
	}
	return kt_preload(KT_MPI_LIBRARY, path);
}

static void send_record(struct kt_member *member)
{
	const char *name = member->place.job_name;

	kt_packet_add_name(&member->builder, JOB_NAME_ID, name, strlen(name));
	kt_packet_add(&member->builder, &member->record.head);
}

void kt_member_began(struct kt_member *member, pid_t command_pid)
{
	member->record = (struct kt_member_record){ KT_GPU_HEAD(KT_GPU_MEMBER, member->record),
						    member->place.job, member->place.ranks,
						    .command_pid = command_pid };
	member->record.head.name = member->place.job ? JOB_NAME_ID : 0;
	send_record(member);
	kt_packet_flush(&member->builder);
}

void kt_member_ended(struct kt_member *member, int status)
{
	member->record.head.flags = KT_MEMBER_ENDED;
	member->record.status = status;
	send_record(member);
	kt_packet_add(&member->builder, &KT_GPU_HEAD(KT_GPU_EXIT, struct kt_gpu_head));
	kt_packet_flush(&member->builder);
}

void kt_member_leave(struct kt_member *member)
{
	int err = shutdown(member->keeper, SHUT_WR) ? errno : await_reply(member);

	if (err)
		kt_say("the process that writes this host's file in %s %s, so the file may stop early; 'kutrace check' says how much it holds",
		       member->folder, err == ETIMEDOUT ? "does not answer" : "was killed");
	close(member->keeper);
	free(member);
}
