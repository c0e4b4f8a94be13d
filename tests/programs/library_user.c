// SPDX-License-Identifier: BSD-3-Clause
/* Usage: library_user TRACE. Takes a trace through the shared library, as a user's program would. */
#include <err.h>
#include <errno.h>

#include "control/kutrace.h"

#define expect(condition) \
	((condition) ? (void)0 : errx(1, "not %s: %s", #condition, kutrace_error()))

int main(int argc, char **argv)
{
	struct kutrace_options options = { .size = sizeof(options), .buffer_bytes = 4 << 20 };
	struct kutrace_status status = { .size = sizeof(status) };
	struct kutrace_session *session = kutrace_session_open();

	expect(argc == 2 && session);
	expect(!kutrace_is_running());
	expect(kutrace_mark("too early") == -ESRCH);
	expect(kutrace_session_stop(session) == -ESRCH);

	expect(!kutrace_session_start(session, &options));
	expect(kutrace_session_start(session, NULL) == -EBUSY);
	expect(kutrace_is_running());
	expect(!kutrace_mark("from the library"));
	expect(!kutrace_session_status(session, &status));
	expect(status.state == KUTRACE_RUNNING && status.buffer_bytes == options.buffer_bytes);

	expect(kutrace_session_save(session, "/no/such/folder") == -ENOENT);
	expect(!kutrace_session_save(session, argv[1]));
	expect(!kutrace_session_discard(session));
	expect(!kutrace_is_running());
	kutrace_session_close(session);
	return 0;
}
