// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/import/pytorch.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/message.h"
#include "base/text.h"
#include "postproc/import/kineto.h"
#include "postproc/job/labels.h"
#include "postproc/limits.h"

#define FIRST_SPARE_EXTERNAL_ID (1ULL << 63)

struct reader {
	struct kt_import *import;
	struct kt_source *source;
	struct kt_scanner *scanner;
	struct kt_profile profile;
	struct kt_map process_names; /* by pid */
	int64_t pid; /* of the process that made the calls */
	int64_t second_pid;
	int64_t gloo_pid; /* for a profile with no calls */
	uint64_t faults;
	bool lost; /* no event has been found since the last fault */
	bool is_json;
	bool has_events;
	struct kt_kineto_event read;
};

static const char *unpacked(const struct reader *reader)
{
	return kt_looks_gzipped(reader->import->head, reader->import->head_bytes) ?
		       " of the unpacked text" :
		       "";
}

static void note_fault(struct reader *reader)
{
	const struct kt_scanner *scanner = reader->scanner;
	struct kt_import *import = reader->import;

	if (reader->lost || reader->faults++)
		return;
	if (scanner->cut)
		snprintf(import->fault, sizeof(import->fault),
			 "the JSON is cut: it stops at byte %" PRIu64 "%s", scanner->fault_offset,
			 unpacked(reader));
	else
		snprintf(import->fault, sizeof(import->fault),
			 "the JSON is damaged at byte %" PRIu64 "%s: expected %s",
			 scanner->fault_offset, unpacked(reader), scanner->expected);
}

static void name_process(struct reader *reader)
{
	const struct kt_kineto_event *read = &reader->read;
	void **slot = kt_map_slot(&reader->process_names, &read->pid, sizeof(read->pid));

	if (slot && !*slot)
		*slot = strdup(read->label);
	reader->profile.out_of_memory |= !slot || !*slot;
}

/* A kernel that says itself what it is gets an id of its own, as an operator may have several. */
static void take_collective(struct reader *reader)
{
	struct kt_kineto_event *read = &reader->read;
	struct kt_profile *profile = &reader->profile;
	const char *name = *read->collective_name ? read->collective_name : read->name;
	uint64_t *id = &read->event.external_id;

	if (read->event.type == KT_PROFILE_RUN &&
	    (!*id || read->collective.sequence != KT_COLLECTIVE_NO_SEQUENCE))
		*id = FIRST_SPARE_EXTERNAL_ID + profile->collectives.count;
	read->collective.name = kt_profile_name(profile, name, strlen(name));
	if (*id)
		kt_profile_add_collective(profile, *id, read->collective);
}

static void take_event(struct reader *reader)
{
	struct kt_kineto_event *read = &reader->read;
	struct kt_profile *profile = &reader->profile;

	reader->has_events = true;
	reader->lost = false;
	if (read->phase == 'M' && !strcmp(read->name, "process_name") &&
	    reader->process_names.count < KT_MAX_GPU_PROCESSES)
		name_process(reader);
	if (!read->event.type)
		return;
	if (read->collective.communicator &&
	    (read->event.type == KT_PROFILE_RUN || read->event.type == KT_PROFILE_OPERATOR))
		take_collective(reader);
	if (read->event.type == KT_PROFILE_OPERATOR)
		return;
	if (read->event.type == KT_PROFILE_MARK && kt_is_gloo_label(read->name)) {
		profile->activities++;
		reader->gloo_pid = read->pid;
	}
	if (read->event.type == KT_PROFILE_CALL && read->pid != KT_KINETO_NO_ID) {
		if (reader->pid == KT_KINETO_NO_ID)
			reader->pid = read->pid;
		else if (reader->pid != read->pid)
			reader->second_pid = read->pid;
	}
	read->event.name = kt_profile_name(profile, read->name, read->name_bytes);
	read->event.remark = kt_profile_name(profile, read->remark, strlen(read->remark));
	kt_profile_add(profile, read->event);
}

/* Some versions of kineto leave quotes unescaped, so one bad event must not cost the rest. */
static bool recover(struct reader *reader)
{
	note_fault(reader);
	reader->lost = true;
	return kt_scan_recover(reader->scanner);
}

static void read_items(struct reader *reader)
{
	struct kt_scanner *scanner = reader->scanner;

	do {
		while (kt_scan_item(scanner)) {
			if (kt_kineto_read(scanner, &reader->read) && reader->read.phase)
				take_event(reader);
			else if (reader->lost)
				break;
		}
	} while ((scanner->expected || reader->lost) && recover(reader));
}

static void read_events(struct reader *reader)
{
	if (kt_scan_enter(reader->scanner, '['))
		read_items(reader);
}

static void read_device(struct reader *reader, int64_t number)
{
	struct kt_scanner *scanner = reader->scanner;
	uint32_t model = 0;

	if (!kt_scan_enter(scanner, '{'))
		return;
	while (kt_scan_key(scanner)) {
		if (kt_scan_is(scanner, "id"))
			kt_scan_number(scanner, 0, &number);
		else if (!kt_scan_is(scanner, "name"))
			kt_scan_skip(scanner);
		else if (kt_scan_scalar(scanner))
			model = kt_profile_name(&reader->profile, scanner->text,
						scanner->text_bytes);
	}
	if (number >= 0 && number < KT_GPU_NO_DEVICE)
		kt_profile_set_model(&reader->profile, number, model);
}

static void read_devices(struct reader *reader)
{
	if (!kt_scan_enter(reader->scanner, '['))
		return;
	for (int64_t number = 0; kt_scan_item(reader->scanner); number++)
		read_device(reader, number);
}

static int32_t read_rank(struct kt_scanner *scanner)
{
	int64_t rank;

	return kt_scan_number(scanner, 0, &rank) && rank >= 0 && rank <= INT32_MAX ? rank :
										     KT_GPU_NO_RANK;
}

static void read_job(struct reader *reader)
{
	struct kt_scanner *scanner = reader->scanner;
	int32_t size = 0;

	if (!kt_scan_enter(scanner, '{'))
		return;
	while (kt_scan_key(scanner)) {
		if (kt_scan_is(scanner, "rank"))
			reader->read.rank = reader->profile.process.rank = read_rank(scanner);
		else if (kt_scan_is(scanner, "world_size"))
			size = read_rank(scanner);
		else
			kt_scan_skip(scanner);
	}
	reader->profile.world_size = size > 0 ? size : 0;
}

static void read_host(struct reader *reader)
{
	struct kt_session_chunk *session = &reader->profile.session;

	if (kt_scan_scalar(reader->scanner))
		memccpy(session->host, reader->scanner->text, '\0', sizeof(session->host) - 1);
}

static void read_members(struct reader *reader)
{
	struct kt_scanner *scanner = reader->scanner;

	while (kt_scan_key(scanner)) {
		reader->has_events |= kt_scan_is(scanner, "traceEvents");
		if (kt_scan_is(scanner, "traceEvents"))
			read_events(reader);
		else if (kt_scan_is(scanner, "deviceProperties"))
			read_devices(reader);
		else if (kt_scan_is(scanner, "distributedInfo"))
			read_job(reader);
		else if (kt_scan_is(scanner, "host_name"))
			read_host(reader);
		else if (kt_scan_is(scanner, "baseTimeNanoseconds"))
			kt_scan_number(scanner, 0, &reader->profile.base_ns);
		else
			kt_scan_skip(scanner);
	}
}

static void read_object(struct reader *reader)
{
	kt_scan_enter(reader->scanner, '{');
	read_members(reader);
	if (reader->scanner->expected && !reader->has_events && recover(reader)) {
		read_items(reader);
		read_members(reader);
	}
}

static void read_file(struct reader *reader)
{
	struct kt_scanner *scanner = reader->scanner;
	struct kt_import *import = reader->import;
	int first = kt_scan_peek(scanner);
	size_t used;

	reader->is_json = first == '{' || first == '[';
	if (first == '{')
		read_object(reader);
	else if (first == '[')
		read_events(reader);

	if (scanner->expected)
		note_fault(reader);
	else if (reader->is_json && kt_scan_peek(scanner) != KT_SCAN_END && !reader->faults)
		snprintf(import->fault, sizeof(import->fault),
			 "more follows the end of the JSON, from byte %" PRIu64 "%s; ignoring it",
			 kt_scan_offset(scanner), unpacked(reader));
	used = strlen(import->fault);
	if (reader->faults > 1)
		snprintf(import->fault + used, sizeof(import->fault) - used,
			 " (the first of %" PRIu64 " faults)", reader->faults);
	/* That is the cause of whatever was wrong with the text. */
	if (kt_source_fault(reader->source))
		snprintf(import->fault, sizeof(import->fault), "%s",
			 kt_source_fault(reader->source));
}

static bool is_usable(const struct reader *reader)
{
	const char *path = reader->import->path, *fault = reader->import->fault;

	if (reader->second_pid != KT_KINETO_NO_ID)
		kt_say("%s mixes the calls of processes %" PRId64 " and %" PRId64
		       ", so its kernels cannot be told apart; "
		       "give each process's own profile to \"kutrace merge\"",
		       path, reader->pid, reader->second_pid);
	else if (kt_profile_has_too_many_names(&reader->profile))
		kt_say("%s has more than the limit of %s different names, or %d MiB of them; profile fewer steps",
		       path, KT_COUNT(KT_MAX_GPU_NAMES), KT_MAX_GPU_NAME_MIB);
	else if (reader->profile.activities)
		return true;
	else if (*fault)
		kt_say("%s: %s, and no CUDA activity could be read; copy or export the profile again",
		       path, fault);
	else if (!reader->is_json)
		kt_say("%s holds no JSON, so it is no PyTorch profile%s", path,
		       *unpacked(reader) ? "; if it is a gzipped trace, gunzip it first" :
					   "; give a .trace file or a profile");
	else if (reader->has_events)
		kt_say("%s has no CUDA activity; profile with activities=[ProfilerActivity.CPU, "
		       "ProfilerActivity.CUDA], and see that the profiler does not warn of CUPTI",
		       path);
	else
		kt_say("%s is JSON with no \"traceEvents\", so it is no PyTorch profile; "
		       "give a .trace file, or what the profiler's export_chrome_trace() wrote",
		       path);
	return false;
}

/* For a profile that states no rank, people put it in the name: "rank3", "rank-3". */
static int32_t rank_in_name(const char *path)
{
	const char *at = strcasestr(strrchr(path, '/') ?: path, "rank");
	long rank;

	if (!at)
		return KT_GPU_NO_RANK;
	at += strlen("rank");
	at += *at == '-' || *at == '_';
	rank = isdigit((unsigned char)*at) ? strtol(at, NULL, 10) : -1;
	return rank >= 0 && rank <= INT32_MAX ? rank : KT_GPU_NO_RANK;
}

static void identify_process(struct reader *reader)
{
	int64_t pid = reader->pid == KT_KINETO_NO_ID ? reader->gloo_pid : reader->pid;
	const char *name = kt_map_get(&reader->process_names, &pid, sizeof(pid));
	struct kt_gpu_packet *process = &reader->profile.process;

	if (process->rank == KT_GPU_NO_RANK)
		process->rank = rank_in_name(reader->import->path);
	if (pid > 0 && pid <= UINT32_MAX)
		process->ns_pid = pid;
	if (name)
		memcpy(process->name, name, strlen(name));
}

static bool transcode(struct reader *reader)
{
	struct kt_import *import = reader->import;

	reader->source = kt_source_open(import->path, import->fd, import->head, import->head_bytes);
	if (!reader->source || !kt_profile_init(&reader->profile))
		return false;
	reader->scanner = kt_scanner_new(reader->source);
	if (!reader->scanner) {
		kt_say("%s: out of memory", import->path);
		return false;
	}
	read_file(reader);
	identify_process(reader);
	return is_usable(reader) && kt_profile_write(&reader->profile, import->out);
}

bool kt_import_pytorch(struct kt_import *import)
{
	struct reader *reader = calloc(1, sizeof(*reader));
	bool done;

	if (!reader) {
		kt_say("%s: out of memory", import->path);
		return false;
	}
	import->fault[0] = '\0';
	reader->import = import;
	reader->pid = reader->second_pid = reader->gloo_pid = KT_KINETO_NO_ID;
	reader->read.rank = KT_GPU_NO_RANK;
	done = transcode(reader);
	kt_map_clear(&reader->process_names, free);
	kt_profile_clear(&reader->profile);
	free(reader->scanner);
	kt_source_close(reader->source);
	free(reader);
	return done;
}
