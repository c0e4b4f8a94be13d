// SPDX-License-Identifier: BSD-3-Clause
/* samptoname_u: names for user samples, from copies of /proc/PID/maps and the files they name. */
#include <sys/stat.h>

#include "base/array.h"
#include "base/map.h"
#include "base/message.h"
#include "base/demangle.h"
#include "postproc/classic/name.h"
#include "postproc/gpu/demangler.h"
#include "postproc/gpu/short_name.h"
#include "postproc/spans/samples.h"
#include "symbols/files.h"
#include "symbols/namer.h"

#define HEADING "==== /proc/"
#define FUNCTION_BYTES (KT_NAME_LIMIT_BYTES - sizeof("PC=") + 2)

struct mapping {
	uint64_t begin;
	uint64_t end;
	uint64_t file_offset;
	int32_t pid; /* its low 16 bits, as in spans */
	char *path;
};

struct maps {
	struct kt_sample_namer namer;
	struct mapping *mappings; /* the executable ones */
	size_t count;
	size_t room;
	int32_t heading_pid; /* -1 before the first */
	struct kt_map names; /* by pid and address; empty if there is none */
	struct kt_demangler demangler;
};

static char *after_field(char *text)
{
	text += strcspn(text, " ");
	return text + strspn(text, " ");
}

/* "55d0c0a00000-55d0c0a21000 r-xp 00002000 08:01 1234   /usr/bin/cat" */
static bool take_line(void *context, char *line)
{
	struct maps *maps = context;
	struct mapping mapping = { .pid = maps->heading_pid };
	char *dash, *access = after_field(line), *offset = after_field(access);

	if (!strncmp(line, HEADING, strlen(HEADING))) {
		maps->heading_pid = strtoul(line + strlen(HEADING), NULL, 10) & KT_LOW_16;
		return true;
	}
	mapping.begin = strtoull(line, &dash, 16);
	if (mapping.pid < 0 || *dash != '-' || !memchr(access, 'x', offset - access))
		return true;
	mapping.end = strtoull(dash + 1, NULL, 16);
	mapping.file_offset = strtoull(offset, NULL, 16);
	if (!kt_reserve(maps->mappings, maps->room, maps->count + 1))
		return false;
	mapping.path = strdup(after_field(after_field(after_field(offset))));
	maps->mappings[maps->count++] = mapping;
	return mapping.path;
}

static bool map_alike(const struct mapping *a, const struct mapping *b)
{
	return a->begin - a->file_offset == b->begin - b->file_offset && !strcmp(a->path, b->path);
}

/*
 * A span has a thread's id, and the maps have only processes'. Addresses are randomized, so a
 * thread that is not listed has its code wherever all who map that address agree.
 */
static const struct mapping *mapping_of(const struct maps *maps, int32_t pid, uint64_t address)
{
	const struct mapping *shared = NULL;
	bool unsure = false;

	for (size_t i = 0; i < maps->count; i++) {
		const struct mapping *mapping = &maps->mappings[i];
		bool holds = address >= mapping->begin && address < mapping->end;

		if (holds && mapping->pid == pid)
			return mapping;
		unsure |= mapping->pid == pid || (holds && shared && !map_alike(shared, mapping));
		if (holds)
			shared = mapping;
	}
	return unsure ? NULL : shared;
}

/* Maps say too little to tell whether a file has changed, so today's is taken on trust. */
static bool describe_file(const char *path, struct kt_inquiry *inquiry)
{
	struct stat st;

	if (path[0] != '/' || stat(path, &st))
		return false;
	snprintf(inquiry->path, sizeof(inquiry->path), "%s", path);
	inquiry->origin.origin.kind = KT_ORIGIN_FILE;
	inquiry->origin.origin.file = (struct kt_file_identity){
		.inode = st.st_ino,
		.bytes = st.st_size,
		.modified_ns = kt_timespec_ns(st.st_mtim),
		.changed_ns = kt_timespec_ns(st.st_ctim),
		.device = st.st_dev,
	};
	return true;
}

static void shorten(struct maps *maps, const char *symbol, char name[FUNCTION_BYTES])
{
	char *whole = kt_is_mangled(symbol) ? kt_demangler_run(&maps->demangler, symbol) : NULL;

	kt_function_name(whole ?: symbol, name, FUNCTION_BYTES);
	free(whole);
}

static void look_up(struct maps *maps, const struct mapping *mapping, uint64_t address,
		    char name[FUNCTION_BYTES])
{
	uint64_t whole_offset = address - mapping->begin + mapping->file_offset;
	uint32_t offset = whole_offset;
	struct kt_inquiry inquiry = { .held_fd = -1, .count = 1, .offsets = &offset };
	struct kt_code answer = { 0 };
	size_t at = 0;

	inquiry.origin.origin.base = whole_offset >> 32;
	if (describe_file(mapping->path, &inquiry) &&
	    kt_namer()->answer(kt_namer(), &inquiry, &answer) &&
	    kt_code_next(answer.data, answer.bytes, &at))
		shorten(maps, kt_code_name(kt_code_next(answer.data, answer.bytes, &at)), name);
	free(answer.data);
}

static const char *name_at(struct kt_sample_namer *namer, int32_t pid, uint64_t address)
{
	struct maps *maps = container_of(namer, struct maps, namer);
	const uint64_t key[] = { pid, address };
	char *name = kt_map_get(&maps->names, key, sizeof(key));
	const struct mapping *mapping;

	if (name)
		return *name ? name : NULL;
	if (maps->names.count == KT_MAX_SPAN_SUMS)
		kt_map_clear(&maps->names, free);
	name = kt_map_obtain(&maps->names, key, sizeof(key), FUNCTION_BYTES);
	if (!name) {
		kt_filter_out_of_memory(&namer->filter);
		return NULL;
	}
	mapping = mapping_of(maps, pid, address);
	if (mapping)
		look_up(maps, mapping, address, name);
	return *name ? name : NULL;
}

static bool load(struct maps *maps, const char *path)
{
	if (!kt_namer_reads_binaries()) {
		kt_say("this build lacks libdw, so it cannot read symbols; install it "
		       "(Debian: apt install libdw-dev) and run make again");
		return false;
	}
	if (!kt_read_lines(path, take_line, maps))
		return false;
	if (maps->heading_pid < 0)
		kt_say("%s has no line like '" HEADING "PID/maps'; --help shows how to make it",
		       path);
	return maps->heading_pid >= 0;
}

int kt_name_user_samples(int fd, const char *maps_path, FILE *out)
{
	struct maps maps = {
		.namer = { .event = KT_CL_PC_USER,
			   .name = name_at,
			   .hint = "the others are in no listed mapping, or in files that are "
				   "missing here or have no symbols" },
		.heading_pid = -1,
	};
	int status = KT_EXIT_FAILED;

	if (load(&maps, maps_path))
		status = kt_name_samples(&maps.namer, fd, out);
	kt_namer()->rest(kt_namer());
	kt_demangler_free(&maps.demangler);
	kt_map_clear(&maps.names, free);
	while (maps.count)
		free(maps.mappings[--maps.count].path);
	free(maps.mappings);
	return status;
}
