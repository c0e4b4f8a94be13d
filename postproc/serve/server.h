/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Serves a site on 127.0.0.1. Any user of the machine can connect there, and so can any page in
 * a browser, so every address starts with a token that only the command's user is told.
 */
#ifndef KT_SERVE_SERVER_H
#define KT_SERVE_SERVER_H

#include "postproc/serve/site.h"

struct kt_server;

/* Takes @port, or any if it is 0, but answers nobody yet. Returns NULL, having said why. */
struct kt_server *kt_server_new(uint16_t port);
void kt_server_free(struct kt_server *server);

/* Serves @site on a thread of its own, until it is freed. Returns false, having said why. */
bool kt_server_start(struct kt_server *server, const struct kt_site *site);

/* Writes the page's address, with its token, as a line. */
void kt_server_put_address(const struct kt_server *server, FILE *out);

#endif
