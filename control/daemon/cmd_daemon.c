// SPDX-License-Identifier: BSD-3-Clause
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/message.h"
#include "base/usage.h"
#include "control/cli/command.h"
#include "control/cli/recording.h"
#include "control/daemon/config_file.h"
#include "control/daemon/metrics.h"
#include "control/daemon/notify.h"
#include "control/daemon/ring.h"
#include "control/daemon/snapshots.h"
#include "control/daemon/streaming.h"
#include "control/daemon/triggers.h"

#define POLL_MS 50
#define PENDING_POLL_MS 10
#define LAST_REPORT_NS (5 * KT_SECOND)

static const char help[] =
	"Usage: kutrace daemon [--config FILE] [--check]\n"
	"Keeps a ring running, and saves a snapshot whenever a trigger fires. It stays in the\n"
	"foreground. SIGUSR1 asks for a snapshot, SIGHUP reloads, and SIGTERM ends it.\n\n"
	"  -c, --config FILE  its settings (default: " KT_CONFIG_PATH ", or else built-in ones)\n"
	"      --check        only check the settings, which needs no privileges\n";

struct loop {
	struct kt_daemon daemon;
	struct kt_config candidate;
	const char *path; /* or NULL */
	int signal_fd;
	uint64_t deadline_ns; /* once it is ending, for its children */
};

/* Better to hear of a wrong folder now than on the night of the stall. A full disk may pass. */
static bool can_save(const char *folder)
{
	int err = -kt_make_folder(folder, 0700);
	char inside[PATH_MAX];

	snprintf(inside, sizeof(inside), "%s/.", folder);
	if (!err && access(inside, W_OK))
		err = errno;
	if (err)
		kt_say("cannot write to %s: %s; change folder in [snapshots]", folder,
		       strerror(err));
	return !err || err == ENOSPC || err == EDQUOT;
}

static bool has_usable_folder(const struct loop *loop)
{
	const char *folder = loop->candidate.snapshots.folder;

	return !strcmp(folder, loop->daemon.config.snapshots.folder) || can_save(folder);
}

static void reload(struct loop *loop)
{
	struct kt_daemon *daemon = &loop->daemon;
	struct kt_stream_config stream = daemon->config.stream;
	struct kt_start ring = daemon->config.ring;
	const char *name = kt_config_load(loop->path, &loop->candidate);

	daemon->report_ns = 0;
	if (!name || !has_usable_folder(loop) || !kt_triggers_configure(daemon, &loop->candidate)) {
		kt_say("keeping the old settings");
		daemon->failures[KT_FAILED_RELOAD]++;
		return;
	}
	kt_ring_reconfigure(daemon, &ring);
	if (memcmp(&stream, &daemon->config.stream, sizeof(stream)) != 0)
		kt_streaming_interrupt(daemon);
	daemon->report_failed = false;
	kt_say("reloaded %s", name);
}

/* The hits that came before the signal still count. A second signal ends the wait. */
static void begin_ending(struct loop *loop)
{
	struct kt_daemon *daemon = &loop->daemon;

	kt_triggers_poll(daemon);
	loop->deadline_ns = daemon->is_ending ? 0 : daemon->now_ns + KT_STUCK_NS;
	daemon->is_ending = true;
	kt_streaming_interrupt(daemon);
}

static void take_signals(struct loop *loop)
{
	struct signalfd_siginfo info;

	while (read(loop->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGUSR1)
			kt_triggers_take_signal(&loop->daemon, info.ssi_pid);
		else if (info.ssi_signo == SIGHUP)
			reload(loop);
		else if (info.ssi_signo != SIGCHLD)
			begin_ending(loop);
	}
}

/* Sleeps until the next poll, and takes the hits. */
static void await_news(struct loop *loop)
{
	struct kt_daemon *daemon = &loop->daemon;
	struct pollfd fds[1 + KT_MAX_TRIGGERS] = { { loop->signal_fd, POLLIN, 0 } };
	size_t count = daemon->config.trigger_count;

	for (size_t i = 0; i < count; i++)
		fds[1 + i] = (struct pollfd){ daemon->triggers[i].pressure_fd, POLLPRI, 0 };
	poll(fds, 1 + count, daemon->pending.name[0] ? PENDING_POLL_MS : POLL_MS);
	daemon->now_ns = kt_read_clock(CLOCK_MONOTONIC);
	kt_ring_poll(daemon);
	for (size_t i = 0; i < count; i++)
		kt_triggers_take_pressure(daemon, &daemon->triggers[i], fds[1 + i].revents);
	kt_triggers_poll(daemon);
	if (fds[0].revents)
		take_signals(loop);
}

static void report_last(struct loop *loop)
{
	struct kt_daemon *daemon = &loop->daemon;
	uint64_t until_ns = daemon->now_ns + LAST_REPORT_NS;

	daemon->report_ns = 0;
	daemon->config.metrics.period_ns = KT_STUCK_NS;
	while (kt_metrics_poll(daemon) && daemon->now_ns < until_ns)
		await_news(loop);
}

static void run(struct loop *loop)
{
	struct kt_daemon *daemon = &loop->daemon;

	for (;;) {
		bool is_busy = kt_snapshots_poll(daemon);

		is_busy |= kt_streaming_poll(daemon);
		if (daemon->is_ending && (!is_busy || daemon->now_ns >= loop->deadline_ns))
			break;
		kt_metrics_poll(daemon);
		await_news(loop);
	}
	kt_ring_end(daemon);
	report_last(loop);
}

static bool prepare(struct loop *loop)
{
	struct kt_daemon *daemon = &loop->daemon;
	sigset_t signals;

	kt_hold_signals(&signals, NULL);
	sigaddset(&signals, SIGUSR1);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	loop->signal_fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
	daemon->stream_news = mmap(NULL, sizeof(*daemon->stream_news), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (loop->signal_fd < 0 || daemon->stream_news == MAP_FAILED) {
		kt_say("cannot start: %s", strerror(errno));
		return false;
	}
	daemon->session = kutrace_session_open();
	if (!daemon->session)
		return !kt_report_failure();
	daemon->now_ns = kt_read_clock(CLOCK_MONOTONIC);
	return kt_triggers_configure(daemon, &loop->candidate) &&
	       can_save(daemon->config.snapshots.folder) && kt_ring_poll(daemon);
}

static int serve(const char *path, bool only_checks)
{
	static struct loop loop;
	const char *name = kt_config_load(path, &loop.candidate);
	size_t count = loop.candidate.trigger_count;
	bool is_ready;

	if (!name)
		return KT_EXIT_FAILED;
	if (only_checks) {
		printf("%s is good, with %zu trigger%s\n", name, count, count == 1 ? "" : "s");
		return kt_finish_stdout(KT_EXIT_DONE);
	}
	/* The children share stderr, so each line must go out in one piece. */
	setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
	loop.path = path;
	is_ready = prepare(&loop);
	if (is_ready) {
		kt_say("ready, with %zu trigger%s from %s; snapshots go to %s", count,
		       count == 1 ? "" : "s", name, loop.candidate.snapshots.folder);
		kt_notify_ready();
		run(&loop);
	}
	kutrace_session_close(loop.daemon.session);
	return is_ready ? KT_EXIT_DONE : KT_EXIT_FAILED;
}

int kt_cmd_daemon(int argc, char **argv)
{
	static const struct option options[] = {
		{ "config", required_argument, NULL, 'c' },
		{ "check", no_argument, NULL, 'k' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	const char *path = NULL;
	bool only_checks = false;
	int option;

	while ((option = getopt_long(argc, argv, ":c:h", options, NULL)) != -1) {
		if (option == 'c')
			path = optarg;
		else if (option == 'k')
			only_checks = true;
		else
			return kt_usage_option(help, option, argv);
	}
	if (optind < argc)
		return kt_usage_error(help, "unexpected '%s'; name the file with --config",
				      argv[optind]);
	return serve(path, only_checks);
}
