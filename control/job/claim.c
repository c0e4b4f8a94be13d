// SPDX-License-Identifier: BSD-3-Clause
/* Between hosts, this relies on nothing but O_EXCL, and that only if two have the same name. */
#include "control/job/claim.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/array.h"
#include "base/message.h"
#include "control/cli/recording.h"
#include "control/job/chunks.h"
#include "control/lib/host.h"
#include "control/lib/writer.h"
#include "format/job.h"
#include "format/packet.h"

#define MOST_FILES_OF_HOST 10000

/* What one file that is there turns out to hold. */
struct reading {
	struct kt_leader *leader;
	const struct kt_job_place *place;
	struct kt_session_chunk session;
	size_t index_room;
	uint32_t chunks_due; /* the blocks that the latest slice still lacks */
	bool has_this_job;
	bool has_another_run;
};

static void read_member(struct reading *reading, uint64_t offset,
			const struct kt_chunk_header *header)
{
	uint64_t words[KT_PACKET_MAX_BYTES / 8];
	const struct kt_job_place *place = reading->place;
	const struct kt_gpu_packet *packet;

	if (header->encoding || header->bytes > sizeof(words) ||
	    !kt_read_chunk_payload(reading->leader->fd, offset, header, words))
		return;
	packet = kt_packet_at(words, header->bytes);
	if (!packet)
		return;
	kt_for_each_record(head, packet) {
		const struct kt_member_record *member = (const void *)head;

		if (head->type != KT_GPU_MEMBER || head->words * 8UL < sizeof(*member))
			continue;
		reading->has_this_job |= member->job == place->job;
		reading->has_another_run |= member->job != place->job ||
					    member->ranks != place->ranks ||
					    (packet->rank == place->rank && !place->is_same_run);
	}
}

static bool read_slice(struct reading *reading, uint64_t offset,
		       const struct kt_chunk_header *header)
{
	struct kt_leader *leader = reading->leader;
	struct kt_slice_chunk slice;

	if (header->bytes != sizeof(slice) || header->slice != leader->slices + 1 ||
	    !kt_read_chunk_payload(leader->fd, offset, header, &slice) ||
	    !kt_reserve(leader->index, reading->index_room, leader->slices + 1))
		return false;
	leader->index[leader->slices++] = (struct kt_index_entry){ offset, slice.begin, slice.end };
	reading->chunks_due = slice.blocks;
	return true;
}

/* Returns false if the file is damaged, since to go on from there would write over the rest. */
static bool read_chunks(struct reading *reading, uint64_t offset)
{
	struct kt_leader *leader = reading->leader;
	struct kt_chunk_header header;
	struct stat st;

	if (fstat(leader->fd, &st))
		return false;
	for (; offset < (uint64_t)st.st_size && !reading->has_another_run;
	     offset += sizeof(header) + header.bytes) {
		if (!kt_read_chunk_header(leader->fd, offset, &header))
			return false;
		if (header.type == KT_CHUNK_INDEX || header.type == KT_CHUNK_END)
			break;
		if (header.type == KT_CHUNK_SLICE && !read_slice(reading, offset, &header))
			return false;
		if (header.type == KT_CHUNK_GPU)
			read_member(reading, offset, &header);
		reading->chunks_due -= header.type == KT_CHUNK_BLOCK;
	}
	leader->bytes = offset;
	return offset <= (uint64_t)st.st_size && !reading->chunks_due;
}

static bool read_file(struct reading *reading)
{
	const uint64_t offset = sizeof(struct kt_signature);
	struct kt_chunk_header header;
	int fd = reading->leader->fd;

	if (!kt_read_chunk_header(fd, offset, &header) || header.type != KT_CHUNK_SESSION ||
	    header.bytes != sizeof(reading->session) ||
	    !kt_read_chunk_payload(fd, offset, &header, &reading->session))
		return false;
	reading->leader->basis = reading->session.basis;
	return read_chunks(reading, offset);
}

static bool is_this_boot(const struct kt_session_chunk *session)
{
	struct kt_session_chunk own = { 0 };

	kt_describe_host(&own);
	return own.boot_id[0] && !memcmp(own.boot_id, session->boot_id, sizeof(own.boot_id));
}

/* All of a file's slices share one basis. */
static bool can_go_on(const struct reading *reading, const struct kt_status *status)
{
	const uint32_t traits = KT_SESSION_ANY_STACKS | KT_SESSION_COUNTERS;
	const struct kt_leader *leader = reading->leader;

	if (!status)
		return !leader->basis.cpus;
	return leader->slices && leader->basis.cpus == status->cpus &&
	       leader->basis.classes_off == status->classes_off &&
	       !((leader->basis.session_flags ^ status->flags) & traits) &&
	       reading->session.counter_khz == status->counter_khz &&
	       leader->index[leader->slices - 1].end <= status->end_ticks;
}

/* This keeps out a keeper in another container of this host. Storage may have no locks at all. */
static bool lock(int fd)
{
	return !flock(fd, LOCK_EX | LOCK_NB) || errno != EWOULDBLOCK;
}

/* Sets *@is_stale if the file is no part of this run. */
static bool resume(struct kt_claim *claim, const struct kt_job_place *place,
		   const struct kt_status *status, bool *is_stale)
{
	struct reading reading = { &claim->leader, .place = place };
	bool is_sound, is_local;

	claim->leader.fd = open(claim->path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	/* Its writer is still at work, so it may not have said yet whose it is. */
	if (claim->leader.fd >= 0 && !lock(claim->leader.fd)) {
		kt_claim_release(claim);
		return false;
	}
	is_sound = claim->leader.fd >= 0 && read_file(&reading);
	is_local = is_this_boot(&reading.session);
	/* One with no members yet may be that of another host with our name. */
	*is_stale = reading.has_another_run || (is_local && !reading.has_this_job);
	if (is_sound && is_local && !*is_stale && can_go_on(&reading, status))
		return true;
	kt_claim_release(claim);
	return false;
}

static int create(struct kt_claim *claim, const char *folder, unsigned int number)
{
	char suffix[16] = "";

	if (number > 1)
		snprintf(suffix, sizeof(suffix), ".%u", number);
	if (snprintf(claim->path, sizeof(claim->path), "%s/%s%s.trace", folder,
		     kt_host_in_file_name(), suffix) >= (int)sizeof(claim->path))
		return ENAMETOOLONG;
	claim->leader.fd = open(claim->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (claim->leader.fd < 0)
		return errno;
	kt_give_to_sudo_user(claim->leader.fd);
	lock(claim->leader.fd);
	return 0;
}

bool kt_claim_file(struct kt_claim *claim, const char *folder, const struct kt_job_place *place,
		   const struct kt_status *status)
{
	bool met_stale = false;
	int err = EEXIST;

	claim->leader = (struct kt_leader){ claim->path, .fd = -1 };
	for (unsigned int number = 1; err == EEXIST && number <= MOST_FILES_OF_HOST; number++) {
		bool is_stale = false;

		err = create(claim, folder, number);
		if (err == EEXIST && resume(claim, place, status, &is_stale))
			return true;
		met_stale |= is_stale;
	}
	if (err)
		kt_say("cannot write %s: %s; give --job another folder", claim->path,
		       strerror(err));
	else if (met_stale)
		kt_say("%s holds a trace of an earlier job, which is kept, so this one goes to %s; move the older files away before 'kutrace stragglers', and give each job a folder of its own",
		       folder, strrchr(claim->path, '/') + 1);
	return !err;
}

void kt_claim_release(struct kt_claim *claim)
{
	if (claim->leader.fd >= 0)
		close(claim->leader.fd);
	free(claim->leader.index);
	claim->leader = (struct kt_leader){ claim->path, .fd = -1 };
}
