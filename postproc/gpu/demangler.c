// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/gpu/demangler.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/demangle.h"
#include "base/transfer.h"
#include "postproc/limits.h"

static bool send_text(int socket, const char *text)
{
	size_t bytes = strlen(text);

	return kt_transfer(socket, &bytes, sizeof(bytes), true) &&
	       kt_transfer(socket, (char *)text, bytes, true);
}

static char *receive_text(int socket)
{
	char *text = NULL;
	size_t bytes;

	if (kt_transfer(socket, &bytes, sizeof(bytes), false) && bytes <= KT_MAX_DEMANGLED_BYTES)
		text = calloc(1, bytes + 1);
	if (text && kt_transfer(socket, text, bytes, false))
		return text;
	free(text);
	return NULL;
}

/* The timer counts this process's own CPU time, so a busy machine does not set it off. */
static __attribute__((noreturn)) void serve(int socket)
{
	const struct itimerval limit = { .it_value.tv_usec = KT_MAX_DEMANGLING_MS * 1000 };
	sigset_t none;
	char *symbol;

	signal(SIGVTALRM, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	while ((symbol = receive_text(socket)) && !setitimer(ITIMER_VIRTUAL, &limit, NULL)) {
		char *name = kt_demangle(symbol);

		send_text(socket, name ?: "");
		free(name);
		free(symbol);
	}
	_exit(0);
}

static bool start(struct kt_demangler *demangler)
{
	int pair[2];
	pid_t child;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair))
		return false;
	child = fork();
	close(pair[child != 0]);
	if (!child)
		serve(pair[1]);
	if (child < 0) {
		close(pair[0]);
		return false;
	}
	demangler->child = child;
	demangler->socket = pair[0];
	return true;
}

char *kt_demangler_run(struct kt_demangler *demangler, const char *symbol)
{
	char *name = NULL;

	if (!kt_is_mangled(symbol) || demangler->gave_up)
		return NULL;
	if ((demangler->child || start(demangler)) && send_text(demangler->socket, symbol))
		name = receive_text(demangler->socket);
	demangler->gave_up = !name;
	if (name && *name)
		return name;
	free(name);
	return NULL;
}

void kt_demangler_free(struct kt_demangler *demangler)
{
	if (!demangler->child)
		return;
	shutdown(demangler->socket, SHUT_RDWR);
	close(demangler->socket);
	TEMP_FAILURE_RETRY(waitpid(demangler->child, NULL, 0));
	demangler->child = 0;
}
