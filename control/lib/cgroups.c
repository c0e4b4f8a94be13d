// SPDX-License-Identifier: BSD-3-Clause
#include "control/lib/cgroups.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#define NAMES_AT_ONCE 2048

int kt_write_cgroups(int fd, uint64_t session, uint64_t *position, struct kt_chunk_writer *writer)
{
	struct kt_name *names = malloc(NAMES_AT_ONCE * sizeof(*names));
	struct kt_read request = { session, KT_TABLE_CGROUPS, NAMES_AT_ONCE, *position,
				   (uintptr_t)names };
	int err = names ? 0 : -ENOMEM;

	while (!err && request.count == NAMES_AT_ONCE) {
		if (ioctl(fd, KT_IOC_READ, &request))
			err = -errno;
		else
			kt_write_array(writer, KT_CHUNK_NAMES, names, request.count,
				       sizeof(*names));
	}
	*position = request.first;
	free(names);
	return err;
}
