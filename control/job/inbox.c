// SPDX-License-Identifier: BSD-3-Clause
#include "control/job/inbox.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/array.h"
#include "base/message.h"
#include "base/tempfile.h"
#include "control/cli/gpu_run.h"
#include "control/job/chunks.h"
#include "format/packet.h"

#define MOST_BYTES (32 << 20)

bool kt_inbox_open(struct kt_inbox *inbox)
{
	char pattern[PATH_MAX];

	*inbox = (struct kt_inbox){ 0 };
	snprintf(pattern, sizeof(pattern), "%s/kutrace-job-XXXXXX", kt_temp_directory());
	if (mkdtemp(pattern) && realpath(pattern, inbox->path))
		return true;
	kt_say("cannot make a folder in %s: %s; set TMPDIR to a local folder with some room",
	       kt_temp_directory(), strerror(errno));
	return false;
}

/* Keeps the sound packets among the @bytes that were just read. Returns whether one was a last. */
static bool keep_packets(struct kt_inbox *inbox, size_t bytes)
{
	size_t end = inbox->bytes + bytes;
	const struct kt_gpu_packet *packet;
	bool has_exited = false;

	while ((packet = kt_packet_at(inbox->packets + inbox->bytes, end - inbox->bytes))) {
		kt_for_each_record(head, packet)
			has_exited |= head->type == KT_GPU_EXIT;
		inbox->bytes += packet->bytes;
	}
	return has_exited;
}

/* A chunk that is being written fails its check, and is read the next time. */
static bool read_on(struct kt_inbox *inbox, int fd, uint64_t *offset)
{
	struct kt_chunk_header header;
	bool has_exited = false;

	while (inbox->bytes < MOST_BYTES && kt_read_chunk_header(fd, *offset, &header) &&
	       header.type != KT_CHUNK_END &&
	       kt_reserve(inbox->packets, inbox->room, inbox->bytes + header.bytes) &&
	       kt_read_chunk_payload(fd, *offset, &header, inbox->packets + inbox->bytes)) {
		if (header.type == KT_CHUNK_GPU)
			has_exited |= keep_packets(inbox, header.bytes);
		*offset += sizeof(header) + header.bytes;
	}
	return has_exited;
}

static void collect_file(struct kt_inbox *inbox, int folder, const char *name)
{
	void **slot = kt_map_slot(&inbox->offsets, name, strlen(name));
	int fd = slot ? openat(folder, name, O_RDWR | O_CLOEXEC) : -1;
	uint64_t offset;

	if (fd < 0)
		return;
	offset = (uintptr_t)*slot ?: sizeof(struct kt_signature);
	if (read_on(inbox, fd, &offset)) {
		unlinkat(folder, name, 0);
		kt_map_remove(&inbox->offsets, name, strlen(name));
	} else if (offset != (uintptr_t)*slot) {
		/* Where the file system allows, what has been taken needs no more room. */
		fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, (off_t)offset);
		kt_map_set_number(slot, offset);
	}
	close(fd);
}

bool kt_inbox_collect(struct kt_inbox *inbox)
{
	DIR *folder = opendir(inbox->path);
	const struct dirent *entry;

	if (!folder)
		return true;
	while ((entry = readdir(folder)))
		if (entry->d_name[0] != '.')
			collect_file(inbox, dirfd(folder), entry->d_name);
	closedir(folder);
	return inbox->bytes < MOST_BYTES;
}

void kt_inbox_close(struct kt_inbox *inbox)
{
	if (inbox->path[0])
		kt_gpu_folder_remove(inbox->path);
	kt_map_clear(&inbox->offsets, NULL);
	free(inbox->packets);
}
