// SPDX-License-Identifier: BSD-3-Clause
#include "control/daemon/saver.h"

#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/message.h"
#include "base/text.h"
#include "codec/codec.h"
#include "control/cli/sibling.h"
#include "control/collect/quota.h"
#include "symbols/namer.h"

#define PREFIX "snapshot"
#define NICENESS 19
#define FIRST_TO_KILL "1000"

/* Not sooner: on a busy machine, the ring would go round before it was copied. */
static void step_back(void)
{
	setpriority(PRIO_PROCESS, 0, NICENESS);
}

/* If our copy of the ring is too much for the machine, the workload must not pay for it. */
static void volunteer_for_oom(void)
{
	int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);

	if (fd < 0)
		return;
	(void)!write(fd, FIRST_TO_KILL, strlen(FIRST_TO_KILL));
	close(fd);
}

static void name_file(const struct kt_daemon *daemon, const char *extension, char path[PATH_MAX])
{
	const struct kt_clocks *clocks = &daemon->ring.seen.stop;
	char ending[NAME_MAX];

	snprintf(ending, sizeof(ending), "-%s.%s", daemon->pending.name, extension);
	kt_timed_path(
		path, daemon->config.snapshots.folder, PREFIX,
		(int64_t)(clocks->wall_ns - clocks->monotonic_ns + daemon->pending.chunk.end_ns),
		ending);
}

static bool save_trace(const struct kt_daemon *daemon, const char *path)
{
	const struct kt_pending *pending = &daemon->pending;
	uint64_t before_ns = daemon->config.snapshots.before_ns;
	struct kutrace_session *session = kutrace_session_open();
	struct kt_snapshot snapshot = {
		.from_ns = pending->begin_ns > before_ns ? pending->begin_ns - before_ns : 0,
		.trigger = &pending->chunk,
		.encoder = kt_encoder_new(),
		.on_copied = step_back,
	};
	bool saved;

	if (session)
		session->namer = kt_namer();
	saved = session && !kt_session_snapshot(session, path, &snapshot);
	if (!saved)
		kt_say("the snapshot of trigger '%s' is lost: %s", pending->name, kutrace_error());
	else if ((session->status.flags & KT_SESSION_WRAPPED) &&
		 session->status.stop.monotonic_ns - snapshot.saved_ns >
			 pending->chunk.begin_ns + KT_MS)
		kt_say("saved %s, but its %s do not reach back to the trigger's beginning; raise history or buffer in [ring]",
		       path, KT_DURATION(snapshot.saved_ns));
	else
		kt_say("saved %s, which holds %s", path, KT_DURATION(snapshot.saved_ns));
	kt_encoder_free(snapshot.encoder);
	kutrace_session_close(session);
	return saved;
}

static bool make_page(const char *trace, const char *page)
{
	const char *const words[] = { "kutrace", "html", "--around-trigger", "-o", page, "--",
				      trace,	 NULL };
	FILE *nowhere = fopen("/dev/null", "we");
	bool made = nowhere && kt_run_kutrace(words, nowhere);

	if (nowhere)
		fclose(nowhere);
	if (!made)
		kt_say("%s has no timeline; try 'kutrace html --around-trigger' on it", trace);
	return made;
}

int kt_save_pending(struct kt_daemon *daemon)
{
	const char *folder = daemon->config.snapshots.folder;
	uint64_t quota_bytes = daemon->config.snapshots.quota_bytes;
	char trace[PATH_MAX], page[PATH_MAX];
	bool has_page;

	volunteer_for_oom();
	name_file(daemon, "trace", trace);
	name_file(daemon, "html", page);
	/* Even a needless mkdir() can wait for the disk, and the ring is not yet copied. */
	if (access(folder, F_OK))
		kt_make_folder(folder, 0700);
	if (!save_trace(daemon, trace))
		return KT_NOT_SAVED;
	kt_trim_folder(folder, PREFIX, quota_bytes, trace);
	if (!daemon->config.snapshots.html)
		return KT_SAVED;
	has_page = make_page(trace, page);
	kt_trim_folder(folder, PREFIX, quota_bytes, trace);
	return has_page ? KT_SAVED : KT_SAVED_WITHOUT_PAGE;
}
