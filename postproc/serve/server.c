// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/serve/server.h"

#include "base/message.h"

#ifdef KT_HAVE_MHD

#include <arpa/inet.h>
#include <dlfcn.h>
#include <errno.h>
#include <microhttpd.h>
#include <sys/random.h>
#include <unistd.h>

#define TOKEN_BYTES 16
#define PREFIX_LEN (1 + 2 * TOKEN_BYTES)
#define MOST_CONNECTIONS 256U
#define IDLE_SECONDS 30U

/* It brings a TLS library along, whose start would cost every other command millions of instructions. */
#define LIBRARY "libmicrohttpd.so.12"

#define FUNCTIONS(EACH)                   \
	EACH(add_response_header)         \
	EACH(create_response_from_buffer) \
	EACH(destroy_response)            \
	EACH(lookup_connection_value)     \
	EACH(queue_response)              \
	EACH(start_daemon)                \
	EACH(stop_daemon)

#define POINTER(name) __typeof__(MHD_##name) *(name);
#define FOUND(name) &&(mhd.name = dlsym(library, "MHD_" #name))

static struct {
	FUNCTIONS(POINTER)
} mhd;

static bool load_library(void)
{
	void *library = dlopen(LIBRARY, RTLD_NOW);

	if (library FUNCTIONS(FOUND))
		return true;
	kt_say("cannot serve: %s; install it (Debian: apt install libmicrohttpd12), or use 'kutrace html'",
	       dlerror());
	return false;
}

struct kt_server {
	int socket; /* until the library has it */
	uint16_t port;
	char prefix[PREFIX_LEN + 1]; /* a slash and the token */
	const struct kt_site *site;
	struct MHD_Daemon *daemon;
};

static enum MHD_Result reply(struct MHD_Connection *connection, unsigned int status,
			     const char *type, struct MHD_Response *response)
{
	const char *const headers[][2] = {
		{ "Content-Type", type },
		{ "Cache-Control", "no-store" },
		{ "Referrer-Policy", "no-referrer" },
		{ "X-Content-Type-Options", "nosniff" },
		{ "Content-Security-Policy", "frame-ancestors 'none'" },
		{ "Cross-Origin-Resource-Policy", "same-origin" },
		{ "Allow", "GET, HEAD" },
	};
	enum MHD_Result result = response ? MHD_YES : MHD_NO;

	for (size_t i = 0; result == MHD_YES && i < ARRAY_SIZE(headers); i++)
		result = mhd.add_response_header(response, headers[i][0], headers[i][1]);
	if (result == MHD_YES)
		result = mhd.queue_response(connection, status, response);
	if (response)
		mhd.destroy_response(response);
	return result;
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned int status,
			      const char *why)
{
	return reply(
		connection, status, "text/plain; charset=utf-8",
		mhd.create_response_from_buffer(strlen(why), (void *)why, MHD_RESPMEM_PERSISTENT));
}

/* Another site can point its own name at 127.0.0.1. The port may differ, through a tunnel. */
static bool is_loopback_name(const char *host)
{
	static const char *const names[] = { "127.0.0.1", "localhost", "[::1]" };

	for (size_t i = 0; host && i < ARRAY_SIZE(names); i++) {
		const char *rest;

		if (strncasecmp(host, names[i], strlen(names[i])) != 0)
			continue;
		rest = host + strlen(names[i]);
		return !*rest || (*rest == ':' && !rest[1 + strspn(rest + 1, "0123456789")]);
	}
	return false;
}

/* It takes as long wherever the first difference is. */
static bool has_token(const struct kt_server *server, const char *path)
{
	volatile unsigned char difference = 0;

	if (strnlen(path, PREFIX_LEN) < PREFIX_LEN)
		return false;
	for (size_t i = 0; i < PREFIX_LEN; i++)
		difference |= path[i] ^ server->prefix[i];
	return !difference;
}

static enum MHD_Result send_tiles(const struct kt_site *site, struct MHD_Connection *connection,
				  const char *list)
{
	struct MHD_Response *response;
	size_t len;
	void *bytes = kt_site_read_tiles(site, list, &len);

	if (!bytes && errno == ENOENT)
		return refuse(connection, MHD_HTTP_NOT_FOUND, "There are no such tiles.\n");
	if (!bytes) {
		kt_say("cannot read tiles back: %s", strerror(errno));
		return refuse(connection, MHD_HTTP_INTERNAL_SERVER_ERROR, "Cannot read them.\n");
	}
	response = mhd.create_response_from_buffer(len, bytes, MHD_RESPMEM_MUST_FREE);
	if (!response)
		free(bytes);
	return reply(connection, MHD_HTTP_OK, "application/octet-stream", response);
}

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path,
			      const char *method, const char *version, const char *upload,
			      size_t *upload_len, void **begun)
{
	static const char tiles[] = "/tiles/";
	const struct kt_server *server = context;
	const struct kt_site *site = server->site;

	(void)version;
	(void)upload;
	if (!is_loopback_name(mhd.lookup_connection_value(connection, MHD_HEADER_KIND, "Host")))
		return refuse(connection, MHD_HTTP_FORBIDDEN,
			      "kutrace view answers only to 127.0.0.1 and localhost.\n");
	if (!has_token(server, path))
		return refuse(
			connection, MHD_HTTP_FORBIDDEN,
			"Use the whole address that kutrace view printed. Each run has its own.\n");
	if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
		return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "Only GET and HEAD work.\n");
	/* An answer at the first call, before any body, would close the connection. */
	if (!*begun || *upload_len) {
		*begun = connection;
		*upload_len = 0;
		return MHD_YES;
	}

	path += PREFIX_LEN;
	if (!strncmp(path, tiles, strlen(tiles)))
		return send_tiles(site, connection, path + strlen(tiles));
	if (strcmp(path, "/") != 0)
		return refuse(connection, MHD_HTTP_NOT_FOUND,
			      "The timeline's address ends with the token and a slash.\n");
	return reply(connection, MHD_HTTP_OK, "text/html; charset=utf-8",
		     mhd.create_response_from_buffer(site->page_len, site->page,
						     MHD_RESPMEM_PERSISTENT));
}

static bool make_token(struct kt_server *server)
{
	uint8_t token[TOKEN_BYTES];

	if (getentropy(token, sizeof(token))) {
		kt_say("cannot get random bytes for a token: %s", strerror(errno));
		return false;
	}
	server->prefix[0] = '/';
	for (size_t i = 0; i < sizeof(token); i++)
		snprintf(server->prefix + 1 + 2 * i, sizeof("ff"), "%02x", token[i]);
	return true;
}

static bool listen_on(struct kt_server *server, uint16_t port)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(port),
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t len = sizeof(address);
	int fd = server->socket = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(fd, (struct sockaddr *)&address, len) || listen(fd, SOMAXCONN) ||
	    getsockname(fd, (struct sockaddr *)&address, &len)) {
		kt_say("cannot listen on 127.0.0.1, port %u: %s; %s", port, strerror(errno),
		       port ? "leave out --port to take any free one" :
			      "'kutrace html --from T --to T' needs no server");
		return false;
	}
	server->port = ntohs(address.sin_port);
	return true;
}

struct kt_server *kt_server_new(uint16_t port)
{
	struct kt_server *server;

	if (!load_library())
		return NULL;
	server = calloc(1, sizeof(*server));
	if (!server)
		kt_say("out of memory");
	else if (listen_on(server, port) && make_token(server))
		return server;
	kt_server_free(server);
	return NULL;
}

void kt_server_free(struct kt_server *server)
{
	if (server && server->daemon)
		mhd.stop_daemon(server->daemon);
	else if (server && server->socket >= 0)
		close(server->socket);
	free(server);
}

bool kt_server_start(struct kt_server *server, const struct kt_site *site)
{
	server->site = site;
	server->daemon = mhd.start_daemon(
		MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, answer, server,
		MHD_OPTION_LISTEN_SOCKET, server->socket, MHD_OPTION_CONNECTION_LIMIT,
		MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
	server->socket = -1;
	if (!server->daemon)
		kt_say("libmicrohttpd cannot start its server: %s", strerror(errno));
	return server->daemon;
}

void kt_server_put_address(const struct kt_server *server, FILE *out)
{
	fprintf(out, "http://127.0.0.1:%u%s/\n", server->port, server->prefix);
}

#else

struct kt_server *kt_server_new(uint16_t port)
{
	(void)port;
	kt_say("this build cannot serve, because libmicrohttpd was missing; install it "
	       "(Debian: apt install libmicrohttpd-dev) and run make again, or use 'kutrace html'");
	return NULL;
}

void kt_server_free(struct kt_server *server)
{
	(void)server;
}

bool kt_server_start(struct kt_server *server, const struct kt_site *site)
{
	(void)server;
	(void)site;
	return false;
}

void kt_server_put_address(const struct kt_server *server, FILE *out)
{
	(void)server;
	(void)out;
}

#endif
