// SPDX-License-Identifier: BSD-3-Clause
/* Usage: library_user TRACE. Takes a trace through the shared library, as a user's program would. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "control/kutrace.h"

#define expect(condition) \
	((condition) ? (void)0 : errx(1, "not %s: %s", #condition, kutrace_error()))

/* The library's descriptor is closed behind its back, and the number goes to a file of ours. */
static void mark_after_closing_descriptors(int first)
{
	int file;

	expect(!close_range(first, ~0U, 0));
	file = open("/tmp", O_TMPFILE | O_RDWR, 0600);
	expect(file == first);
	expect(!kutrace_mark("after closing"));
	expect(lseek(file, 0, SEEK_END) == 0);
}

int main(int argc, char **argv)
{
	struct kutrace_options options = { .size = sizeof(options), .buffer_bytes = 4 << 20 };
	struct kutrace_status status = { .size = sizeof(status) };
	struct kutrace_session *session = kutrace_session_open();
	int first_free = dup(STDERR_FILENO);

	expect(argc == 2 && session && !close(first_free));
	expect(!kutrace_is_running());
	expect(kutrace_mark("too early") == -ESRCH);
	expect(kutrace_session_stop(session) == -ESRCH);

	expect(!kutrace_session_start(session, &options));
	expect(kutrace_session_start(session, NULL) == -EBUSY);
	expect(kutrace_is_running());
	expect(!kutrace_mark("from the library"));
	mark_after_closing_descriptors(first_free);
	expect(!kutrace_session_status(session, &status));
	expect(status.state == KUTRACE_RUNNING && status.buffer_bytes == options.buffer_bytes);

	expect(kutrace_session_save(session, "/no/such/folder") == -ENOENT);
	expect(!kutrace_session_save(session, argv[1]));
	expect(!kutrace_session_discard(session));
	expect(!kutrace_is_running());
	kutrace_session_close(session);
	return 0;
}
