// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/html/job_excerpts.h"

#include <sys/stat.h>

#include "postproc/html/embed.h"
#include "postproc/html/page.h"
#include "postproc/html/subject.h"

/* A timeline takes about as much as its plain trace, and several times a compressed one. */
#define ROOM_FOR_A_FILE_BYTE 4

/* On each side of a step, as a part of it. */
#define MARGIN_DIVISOR 4

/* A step that does not fit says that the later ones will not, and each try costs time. */
#define MOST_TOO_LARGE 8

enum excerpt_column {
	LENGTHS,
	MANIFEST,
	TILES,
	EXCERPT_COLUMNS,
};

struct gatherer {
	struct kt_tile_sink sink;
	struct kt_column columns[EXCERPT_COLUMNS];
	uint64_t most_bytes;
	bool too_large;
};

static void gather_tile(struct kt_tile_sink *sink, const uint8_t *packed, size_t len)
{
	struct gatherer *gatherer = container_of(sink, struct gatherer, sink);
	struct kt_column *tiles = &gatherer->columns[TILES];

	gatherer->too_large |= tiles->len + len > gatherer->most_bytes;
	if (gatherer->too_large)
		return;
	kt_column_put(tiles, len);
	if (kt_reserve(tiles->bytes, tiles->room, tiles->len + len)) {
		memcpy(tiles->bytes + tiles->len, packed, len);
		tiles->len += len;
	} else {
		tiles->out_of_memory = true;
	}
}

/* Leaves @packed empty if the trace is too large, or after a failure that has been said. */
static void pack_timeline(struct kt_excerpts *excerpts, struct kt_trace *trace,
			  struct kt_column *packed)
{
	struct gatherer gatherer = { { gather_tile }, .most_bytes = excerpts->room_bytes };
	struct kt_column *columns = gatherer.columns;
	char *json = NULL;
	FILE *manifest = open_memstream(&json, &columns[MANIFEST].len);
	bool built = manifest && !kt_page_build(trace, &gatherer.sink, manifest);

	if (manifest && (ferror(manifest) | fclose(manifest)))
		built = false;
	columns[MANIFEST].bytes = (uint8_t *)json;
	kt_column_put(&columns[LENGTHS], columns[MANIFEST].len);
	excerpts->too_large += gatherer.too_large;
	if (built && !gatherer.too_large)
		kt_packer_pack(excerpts->packer, columns, EXCERPT_COLUMNS, packed);
	kt_columns_free(columns, EXCERPT_COLUMNS);
}

/* Returns where the result's time 0 is on the file's own axis in *@origin_ns. */
static struct kt_trace *open_excerpt(const struct kt_stragglers *job,
				     const struct kt_excerpt *wanted, int64_t *origin_ns)
{
	const struct kt_job_file *file = &job->files.items[wanted->file];
	const struct kt_job_host *host = &job->hosts.items[file->host];
	int64_t start_ns = kt_host_time(host, file->begin_ns);
	struct kt_subject subject = { .input = file->path, .is_excerpt = true };
	struct kt_trace *trace;

	if (wanted->begin_ns > file->begin_ns)
		subject.from = (struct kt_moment){
			.kind = KT_MOMENT_FROM_START,
			.ns = kt_host_time(host, wanted->begin_ns) - start_ns,
		};
	if (wanted->end_ns < file->end_ns)
		subject.to = (struct kt_moment){
			.kind = KT_MOMENT_FROM_START,
			.ns = kt_host_time(host, wanted->end_ns) - start_ns,
		};
	trace = kt_subject_open(&subject, "");
	/* Only a cut with no CPUs gets an origin of its own. */
	*origin_ns = trace && !kt_trace_info(trace)->cpus ? subject.from.ns : 0;
	return trace;
}

static bool write_excerpt(struct kt_excerpts *excerpts, struct kt_excerpt excerpt)
{
	const struct kt_job_file *file = &excerpts->job->files.items[excerpt.file];
	const struct kt_job_host *host = &excerpts->job->hosts.items[file->host];
	const struct kt_trace_info *info;
	struct kt_column packed = { 0 };
	struct kt_trace *trace;
	int64_t origin_ns;
	uint64_t bytes;

	if (!kt_reserve(excerpts->written.items, excerpts->written.room,
			excerpts->written.count + 1))
		return false;
	trace = open_excerpt(excerpts->job, &excerpt, &origin_ns);
	if (!trace)
		return true;
	pack_timeline(excerpts, trace, &packed);
	info = kt_trace_info(trace);
	excerpt.begin_ns = kt_job_time(host, file->zero_ns + origin_ns + (int64_t)info->begin_ns);
	kt_trace_close(trace);

	bytes = kt_embedded_bytes(packed.len) + KT_EXCERPT_ENTRY_BYTES;
	if (packed.len && bytes > excerpts->room_bytes) {
		excerpts->too_large++;
	} else if (packed.len) {
		kt_embed_tile(excerpts->out, packed.bytes, packed.len);
		excerpts->room_bytes -= bytes;
		excerpts->written.items[excerpts->written.count++] = excerpt;
	}
	free(packed.bytes);
	return true;
}

/* Takes the file around @step, or all of it for KT_JOB_NONE, unless the page has that already. */
static bool add(struct kt_excerpts *excerpts, uint32_t index, uint32_t step)
{
	const struct kt_stragglers *job = excerpts->job;
	const struct kt_job_file *file = &job->files.items[index];
	struct kt_excerpt excerpt = { index, step, INT64_MIN, INT64_MAX };

	if (step != KT_JOB_NONE) {
		int64_t begin_ns = job->steps.items[step].begin_ns;
		int64_t end_ns = kt_end_of_step(job, step);
		int64_t margin_ns = (end_ns - begin_ns) / MARGIN_DIVISOR + 1;

		excerpt.begin_ns = begin_ns - margin_ns;
		excerpt.end_ns = end_ns + margin_ns;
	}
	if (excerpts->too_large >= MOST_TOO_LARGE || excerpt.begin_ns >= file->end_ns ||
	    excerpt.end_ns <= file->begin_ns)
		return true;
	for (size_t i = 0; i < excerpts->written.count; i++)
		if (excerpts->written.items[i].file == index &&
		    excerpts->written.items[i].step == step)
			return true;
	return write_excerpt(excerpts, excerpt);
}

static bool all_files_fit(const struct kt_excerpts *excerpts)
{
	uint64_t bytes = 0;
	struct stat st;

	for (size_t i = 0; i < excerpts->job->files.count; i++)
		if (!stat(excerpts->job->files.items[i].path, &st))
			bytes += st.st_size;
	return bytes <= excerpts->room_bytes / ROOM_FOR_A_FILE_BYTE;
}

static bool write_scene(struct kt_excerpts *excerpts, const struct kt_scene *scene, bool whole)
{
	for (unsigned int i = 0; i < scene->file_count; i++)
		if (!add(excerpts, scene->files[i], whole ? KT_JOB_NONE : scene->step))
			return false;
	return true;
}

bool kt_excerpts_write(struct kt_excerpts *excerpts, const struct kt_scenes *scenes)
{
	bool whole = all_files_fit(excerpts), enough_memory = true;

	for (size_t i = 0; enough_memory && i < scenes->count; i++)
		enough_memory = write_scene(excerpts, &scenes->items[i], whole);
	for (size_t i = 0; enough_memory && whole && i < excerpts->job->files.count; i++)
		enough_memory = add(excerpts, i, KT_JOB_NONE);
	return enough_memory;
}
