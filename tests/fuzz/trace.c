// SPDX-License-Identifier: BSD-3-Clause
/* A .trace file through every command that reads one. */
#include <string.h>

#include "base/array.h"
#include "base/message.h"
#include "format/chunk.h"
#include "format/crc32c.h"
#include "postproc/classic/filters.h"
#include "postproc/cli/command.h"
#include "postproc/read/trace.h"
#include "tests/fuzz/harness.h"

#define HEADER_BYTES sizeof(struct kt_chunk_header)

static int rawtoevent(int argc, char **argv)
{
	struct kt_trace *trace = kt_trace_open(argv[1]);
	int status = KT_EXIT_FAILED;

	if (trace && kt_trace_info(trace)->cpus)
		status = kt_trace_to_events(trace, stdout);
	kt_trace_close(trace);
	return status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	static char *const ranges[] = { "--from=55ns", "--to=-1ms", "--from=22:13:20.001Z", "--" };
	static char *const selectors[] = { "-p7",	   "-t8,9",	     "--name=w*",
					   "--cgroup=pod", "--container=ab", "--rank=0",
					   "--at=1ms",	   "--from=-1ms" };
	static char *const drawings[] = { "--json", "--folded", "--svg", "--all" };
	static char *const subjects[] = { "--mark=*", "--request=*", "-t7", "--path" };
	static char *const formats[] = { "--format=perfetto", "--format=systrace",
					 "--format=systrace-pb" };
	uint32_t choice = kt_crc32c(data, bytes);
	char *path = fuzz_file(data, bytes);
	/* An input takes one of the two forms of each report, which makes it half as dear. */
	char *form = choice & 1 ? "--json" : "--";
	char *selector = choice >> 10 & 1 ? selectors[(choice >> 11) % ARRAY_SIZE(selectors)] :
					    "--";
	char *drawing = drawings[(choice >> 16) % ARRAY_SIZE(drawings)];

	FUZZ_RUN(kt_cmd_summary, form, path);
	FUZZ_RUN(kt_cmd_check, form, path);
	FUZZ_RUN(kt_cmd_gpu, "--runs", form, path);
	FUZZ_RUN(kt_cmd_html, "-o-", choice >> 8 & 3 ? "--" : "--around-trigger", path);
	FUZZ_RUN(kt_cmd_merge, "-o-", path);
	FUZZ_RUN(kt_cmd_cut, "-o-", ranges[choice / 2 % ARRAY_SIZE(ranges)], path);
	FUZZ_RUN(kt_cmd_why, subjects[(choice >> 18) % ARRAY_SIZE(subjects)], form, path);
	FUZZ_RUN(kt_cmd_offcpu, drawing, selector, path);
	FUZZ_RUN(kt_cmd_profile, drawing, selector, path);
	FUZZ_RUN(kt_cmd_latency, choice & 1 ? "--json" : "--all", selector, path);
	FUZZ_RUN(kt_cmd_diff, choice & 1 ? "--from=1us" : "--json", path, path);
	FUZZ_RUN(kt_cmd_export, formats[(choice >> 20) % ARRAY_SIZE(formats)], selector, path);
	FUZZ_RUN(rawtoevent, path);
	return 0;
}

/* Returns the size of the whole chunk at @at, or 0 if there is none. */
static size_t chunk_at(const uint8_t *data, size_t bytes, size_t at, struct kt_chunk_header *header)
{
	if (at + HEADER_BYTES > bytes)
		return 0;
	memcpy(header, data + at, HEADER_BYTES);
	return header->bytes <= bytes - at - HEADER_BYTES ? HEADER_BYTES + header->bytes : 0;
}

static void repair_checksums(uint8_t *data, size_t bytes)
{
	struct kt_chunk_header header;

	for (size_t at = sizeof(struct kt_signature), size;
	     (size = chunk_at(data, bytes, at, &header)); at += size) {
		header.payload_crc = kt_crc32c(data + at + HEADER_BYTES, header.bytes);
		header.header_crc =
			kt_crc32c(&header, offsetof(struct kt_chunk_header, header_crc));
		memcpy(data + at, &header, HEADER_BYTES);
	}
}

/* A chunk is as likely as it is long. Returns its offset, or 0. */
static size_t pick_chunk(const uint8_t *data, size_t bytes, unsigned int *seed,
			 struct kt_chunk_header *header)
{
	size_t at = sizeof(struct kt_signature), wanted = rand_r(seed) % (bytes + 1), size;

	while ((size = chunk_at(data, bytes, at, header)) && at + size < wanted)
		at += size;
	return size ? at : 0;
}

/* Keeps the chunk's length, and a block's, true. @payload has room for a chunk. */
static void mutate_payload(struct kt_chunk_header *header, uint8_t *payload, size_t room)
{
	struct kt_block_header *block = (void *)payload;

	header->bytes = LLVMFuzzerMutate(payload, header->bytes, room) & ~7UL;
	if (header->type == KT_CHUNK_BLOCK && !header->encoding && header->bytes >= sizeof(*block))
		block->words = (header->bytes - sizeof(*block)) / sizeof(uint64_t);
}

/* Sums of times and counts overflow only near the ends of their range. */
static void plant_extreme(uint8_t *payload, size_t bytes, unsigned int *seed)
{
	static const int bits[] = { 0, 16, 31, 32, 57, 61, 62, 63, 63, 63 };
	uint64_t value = (1ULL << bits[rand_r(seed) % ARRAY_SIZE(bits)]) - rand_r(seed) % 2;

	value = rand_r(seed) % 4 ? value : ~value;
	if (bytes >= sizeof(value))
		memcpy(payload + (rand_r(seed) % (bytes - 7) & ~7UL), &value, sizeof(value));
}

static size_t replace(uint8_t *data, size_t bytes, size_t at, size_t old_bytes, const void *with,
		      size_t new_bytes)
{
	memmove(data + at + new_bytes, data + at + old_bytes, bytes - at - old_bytes);
	memcpy(data + at, with, new_bytes);
	return bytes - old_bytes + new_bytes;
}

/* Mostly changes one chunk, and mends the checksums, so that the reader has to look inside. */
static size_t mutate(uint8_t *data, size_t bytes, size_t room, unsigned int seed)
{
	static struct {
		struct kt_chunk_header header;
		_Alignas(8) uint8_t payload[KT_CHUNK_MAX_BYTES];
	} chunk;
	size_t at = pick_chunk(data, bytes, &seed, &chunk.header);
	size_t size = HEADER_BYTES + chunk.header.bytes;
	int choice = rand_r(&seed) % 32;

	if (!at || choice == 0 || room > sizeof(chunk) || bytes > room)
		return LLVMFuzzerMutate(data, bytes, room);
	memcpy(&chunk, data + at, size);
	if (choice == 1) {
		bytes = replace(data, bytes, at, size, "", 0);
	} else if (choice == 2 && bytes + size <= room) {
		struct kt_chunk_header other;

		at = pick_chunk(data, bytes, &seed, &other) ?: at;
		bytes = replace(data, bytes, at, 0, &chunk, size);
	} else if (choice < 6 || !chunk.header.bytes) {
		bytes = LLVMFuzzerMutate(data, bytes, room);
	} else if (choice < 16) {
		plant_extreme(data + at + HEADER_BYTES, chunk.header.bytes, &seed);
	} else {
		/* Half the time it cannot grow, which keeps more of its fields in their places. */
		mutate_payload(&chunk.header, chunk.payload,
			       chunk.header.bytes + (choice % 2 ? room - bytes : 0));
		bytes = replace(data, bytes, at, size, &chunk, HEADER_BYTES + chunk.header.bytes);
	}
	repair_checksums(data, bytes);
	return bytes;
}

/* A run is dear, so it tries several changes at once. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t bytes, size_t room, unsigned int seed)
{
	for (int left = 1 + rand_r(&seed) % 6; left; left--)
		bytes = mutate(data, bytes, room, rand_r(&seed));
	return bytes;
}
