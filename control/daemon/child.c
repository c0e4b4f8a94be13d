// SPDX-License-Identifier: BSD-3-Clause
#include "control/daemon/child.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/message.h"
#include "base/text.h"
#include "control/daemon/daemon.h"

#define HOPELESS_NS (600 * KT_SECOND)

bool kt_child_start(struct kt_daemon *daemon, struct kt_child *child, const char *job,
		    int (*work)(struct kt_daemon *daemon), int death)
{
	pid_t parent = getpid(), pid = fork();

	if (pid < 0) {
		kt_say("cannot start a process for %s: %s", job, strerror(errno));
		return false;
	}
	if (pid) {
		*child = (struct kt_child){ pid, job, daemon->now_ns, false };
		return true;
	}
	/* Our rules would stay armed while a child held the device, and shut out the next daemon. */
	syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0);
	setsid();
	prctl(PR_SET_PDEATHSIG, death);
	_exit(death && getppid() != parent ? KT_EXIT_FAILED : work(daemon));
}

static void check_progress(struct kt_daemon *daemon, struct kt_child *child)
{
	bool is_stuck = daemon->now_ns > child->alive_ns + KT_STUCK_NS;

	if (is_stuck && !child->is_stuck) {
		kt_say("process %d has been %s for %s; its disk may be stuck", child->pid,
		       child->job, KT_DURATION(KT_STUCK_NS));
		daemon->failures[KT_FAILED_STUCK]++;
	}
	child->is_stuck = is_stuck;
	if (daemon->now_ns > child->alive_ns + HOPELESS_NS)
		kill(-child->pid, SIGKILL);
}

bool kt_child_reap(struct kt_daemon *daemon, struct kt_child *child, int *status)
{
	int how;

	if (!child->pid)
		return false;
	if (waitpid(child->pid, &how, WNOHANG) != child->pid) {
		check_progress(daemon, child);
		return false;
	}
	if (WIFSIGNALED(how))
		kt_say("process %d was %s when it died: %s", child->pid, child->job,
		       strsignal(WTERMSIG(how)));
	*status = WIFEXITED(how) ? WEXITSTATUS(how) : KT_EXIT_FAILED;
	child->pid = 0;
	return true;
}

int kt_make_folder(const char *path, mode_t mode)
{
	char parent[PATH_MAX];

	for (const char *slash = path; *slash && (slash = strchr(slash + 1, '/')) && slash[1];) {
		snprintf(parent, sizeof(parent), "%.*s", (int)(slash - path), path);
		mkdir(parent, 0755);
	}
	return !mkdir(path, mode) || errno == EEXIST ? 0 : -errno;
}
