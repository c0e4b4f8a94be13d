/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef KT_BASE_TRANSFER_H
#define KT_BASE_TRANSFER_H

#include <errno.h>
#include <stdbool.h>
#include <sys/socket.h>

/* Sends or receives all of @bytes. False if the other end has gone. */
static inline bool kt_transfer(int socket, void *data, size_t bytes, bool sending)
{
	for (char *at = data, *end = at + bytes; at < end;) {
		ssize_t done = sending ? send(socket, at, end - at, MSG_NOSIGNAL) :
					 recv(socket, at, end - at, 0);

		if (!done || (done < 0 && errno != EINTR))
			return false;
		at += done > 0 ? done : 0;
	}
	return true;
}

#endif
