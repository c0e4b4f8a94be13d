// SPDX-License-Identifier: BSD-3-Clause
#include "control/lib/gpu_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/array.h"
#include "control/lib/host.h"
#include "control/lib/mark_device.h"
#include "format/chunk.h"

/* The program may have closed our descriptor, and opened a file of its own in its place. */
static int reclaim(struct kt_gpu_file *file)
{
	struct stat st;

	if (fstat(file->fd, &st) || st.st_dev != file->identity.st_dev ||
	    st.st_ino != file->identity.st_ino)
		file->fd = kt_open_aside(file->path, O_WRONLY);
	return file->fd < 0 ? errno : 0;
}

/* Writing past the limit would raise a signal in the program. */
static bool is_within_limit(off_t bytes)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_FSIZE, &limit) || (rlim_t)bytes <= limit.rlim_cur;
}

static int append(struct kt_gpu_file *file, enum kt_chunk_type type, const void *payload,
		  size_t bytes)
{
	struct kt_chunk_header header = kt_chunk_header(type, 0, payload, bytes);
	struct {
		struct kt_chunk_header header;
		struct kt_end_chunk chunk;
	} end = { 0 };
	struct iovec parts[] = { { &header, sizeof(header) },
				 { (void *)payload, bytes },
				 { &end, sizeof(end) } };
	ssize_t total = (ssize_t)(sizeof(header) + bytes + sizeof(end)), written;
	int err = reclaim(file);

	if (err || !is_within_limit(file->end_offset + total))
		return err ?: EFBIG;
	end.header = kt_chunk_header(KT_CHUNK_END, 0, &end.chunk, sizeof(end.chunk));
	written = pwritev(file->fd, parts, ARRAY_SIZE(parts), file->end_offset);
	if (written == total) {
		file->end_offset += total - (off_t)sizeof(end);
		return 0;
	}
	err = written < 0 ? errno : ENOSPC;
	if (pwrite(file->fd, &end, sizeof(end), file->end_offset) != sizeof(end) ||
	    ftruncate(file->fd, file->end_offset + (off_t)sizeof(end)))
		return errno ?: err;
	return err;
}

int kt_gpu_file_append(struct kt_gpu_file *file, const void *packets, size_t bytes)
{
	return append(file, KT_CHUNK_GPU, packets, bytes);
}

static int write_head(struct kt_gpu_file *file)
{
	struct kt_session_chunk session = { .basis = kt_basis_without_cpus(kt_read_clocks(), 0) };
	struct kt_signature signature = kt_signature();

	kt_describe_host(&session);
	file->end_offset = sizeof(signature);
	if (!is_within_limit(sizeof(signature)))
		return EFBIG;
	errno = ENOSPC;
	if (fstat(file->fd, &file->identity) ||
	    write(file->fd, &signature, sizeof(signature)) != sizeof(signature))
		return errno;
	return append(file, KT_CHUNK_SESSION, &session, sizeof(session));
}

int kt_gpu_file_create(struct kt_gpu_file *file, const char *folder, uint64_t instance)
{
	char *place;
	int err;

	*file = (struct kt_gpu_file){ .fd = -1 };
	if (mkdir(folder, 0700) && errno != EEXIST)
		return errno;
	place = realpath(folder, NULL);
	if (!place)
		return errno;
	err = asprintf(&file->path, "%s/gpu-%d-%016" PRIx64 ".trace", place, getpid(), instance);
	free(place);
	if (err < 0)
		return ENOMEM;
	file->fd = kt_open_aside(file->path, O_WRONLY | O_CREAT | O_EXCL);
	if (file->fd < 0)
		return errno;
	err = write_head(file);
	if (err) {
		unlink(file->path);
		close(file->fd);
	}
	return err;
}

int kt_gpu_file_adopt(struct kt_gpu_file *file, const char *path, int fd, off_t end_offset)
{
	*file = (struct kt_gpu_file){ strdup(path), fd, .end_offset = end_offset };
	if (!file->path)
		return ENOMEM;
	if (!end_offset)
		return write_head(file);
	return fstat(fd, &file->identity) || ftruncate(fd, end_offset) ? errno : 0;
}
