// SPDX-License-Identifier: BSD-3-Clause
/* Talks to a program that runs tasks elsewhere. A socket, unlike a pipe, spares us SIGPIPE. */
#include <endian.h>
#include <errno.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/message.h"
#include "base/transfer.h"
#include "postproc/job/task.h"

static bool start(struct kt_helper *helper)
{
	posix_spawn_file_actions_t actions;
	int pair[2], err;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair)) {
		kt_say("cannot make a socket: %s", strerror(errno));
		return false;
	}
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, pair[1], STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, pair[1], STDOUT_FILENO);
	err = posix_spawnp(&helper->pid, helper->argv[0], &actions, NULL, helper->argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(pair[1]);
	helper->socket = pair[0];
	if (!err)
		return true;
	kt_say("cannot run %s: %s", helper->argv[0], strerror(err));
	close(pair[0]);
	helper->pid = 0;
	return false;
}

static bool send_number(int socket, uint64_t number)
{
	number = htole64(number);
	return kt_transfer(socket, &number, sizeof(number), true);
}

static bool receive(int socket, struct kt_wire *reply)
{
	uint64_t bytes;

	if (!kt_transfer(socket, &bytes, sizeof(bytes), false))
		return false;
	reply->bytes = le64toh(bytes);
	if (!reply->bytes)
		return true;
	reply->data = malloc(reply->bytes);
	return reply->data && kt_transfer(socket, reply->data, reply->bytes, false);
}

bool kt_helper_run(struct kt_helper *helper, struct kt_job_task *tasks, size_t count)
{
	bool done;

	if (!helper->pid && !start(helper))
		return false;
	done = send_number(helper->socket, count);
	for (size_t i = 0; done && i < count; i++)
		done = send_number(helper->socket, tasks[i].request.bytes) &&
		       kt_transfer(helper->socket, tasks[i].request.data, tasks[i].request.bytes,
				   true);
	for (size_t i = 0; done && i < count; i++)
		done = receive(helper->socket, &tasks[i].reply);
	if (!done)
		kt_say("%s stopped before the work was done; without --scheduler, this machine does it",
		       helper->argv[0]);
	return done;
}

void kt_helper_stop(struct kt_helper *helper)
{
	if (!helper->pid)
		return;
	shutdown(helper->socket, SHUT_RDWR);
	close(helper->socket);
	TEMP_FAILURE_RETRY(waitpid(helper->pid, NULL, 0));
	helper->pid = 0;
}
