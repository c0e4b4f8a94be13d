// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/html/job_page.h"

#include "base/json.h"
#include "base/message.h"
#include "base/text.h"
#include "postproc/html/embed.h"
#include "postproc/html/job_excerpts.h"
#include "postproc/html/job_grid.h"
#include "postproc/html/page.h"

/* The map leaves the rest of the page to timelines. */
#define GRID_SHARE_DIVISOR 3
#define CLOSING_BYTES 256

struct writer {
	const struct kt_job_page *page;
	const struct kt_stragglers *job;
	struct kt_packer *packer;
	struct kt_scenes scenes;
	struct kt_job_grid grid;
	struct kt_json json;
	char *manifest;
	size_t manifest_len;
};

static void put_number(struct kt_json *json, const char *key, int64_t value)
{
	kt_json_known(json, key, value, value != KT_JOB_UNKNOWN);
}

static void put_index(struct kt_json *json, const char *key, uint32_t index)
{
	kt_json_known(json, key, index, index != KT_JOB_NONE);
}

/* A page's numbers are too short for Unix time. */
static void put_time(struct writer *writer, const char *key, int64_t ns)
{
	put_number(&writer->json, key, ns - writer->job->begin_ns);
}

static bool put_answer(struct writer *writer)
{
	char *text = NULL;
	size_t len = 0;
	FILE *out = open_memstream(&text, &len);
	bool whole;

	if (!out)
		return false;
	kt_stragglers_print_answer(writer->job, out);
	whole = !(ferror(out) | fclose(out));
	if (whole)
		kt_json_text(&writer->json, "answer", text);
	free(text);
	return whole;
}

static void put_facts(struct writer *writer)
{
	static const char *const sources[] = {
		[KT_STEPS_NONE] = "none",
		[KT_STEPS_MARKED] = "marked",
		[KT_STEPS_INFERRED] = "inferred",
	};
	const struct kt_stragglers *job = writer->job;
	struct kt_json *json = &writer->json;

	kt_json_text(json, "folder", writer->page->folder);
	kt_json_text(json, "stepPattern", writer->page->step_pattern);
	kt_json_text(json, "name", job->name);
	kt_json_text(json, "stepSource", sources[job->step_source]);
	kt_json_count(json, "worldSize", job->world_size);
	kt_json_count(json, "mostBytes", writer->page->most_bytes);
	put_number(json, "usualStepNs", job->usual_step_ns);
	put_number(json, "clockErrorNs", job->clock_error_ns);
	kt_json_begin_section(json, "problems", '[');
	for (size_t i = 0; i < job->problems.count; i++)
		kt_json_text(json, NULL, job->problems.items[i].text);
	kt_json_end(json, ']');
	kt_json_begin_section(json, "notes", '[');
	for (size_t i = 0; i < job->notes.count; i++)
		kt_json_text(json, NULL, job->notes.items[i]);
	kt_json_end(json, ']');
}

static void put_hosts(struct kt_json *json, const struct kt_stragglers *job)
{
	kt_json_begin_section(json, "hosts", '[');
	for (size_t i = 0; i < job->hosts.count; i++) {
		const struct kt_job_host *host = &job->hosts.items[i];

		kt_json_begin(json, NULL, '{');
		kt_json_text(json, "name", host->name);
		put_number(json, "errorNs", host->error_ns);
		put_number(json, "driftPpb", (int64_t)(host->drift * 1e9));
		kt_json_end(json, '}');
	}
	kt_json_end(json, ']');
	kt_json_begin_section(json, "fileHosts", '[');
	for (size_t i = 0; i < job->files.count; i++)
		kt_json_count(json, NULL, job->files.items[i].host);
	kt_json_end(json, ']');
}

static void put_ranks(struct kt_json *json, const struct kt_stragglers *job)
{
	kt_json_begin_section(json, "ranks", '[');
	for (size_t i = 0; i < job->ranks.count; i++) {
		const struct kt_job_rank *rank = &job->ranks.items[i];

		kt_json_begin(json, NULL, '{');
		put_number(json, "number", rank->rank);
		kt_json_count(json, "file", rank->file);
		put_number(json, "costNs", rank->cost_ns);
		if (rank->is_straggler)
			kt_json_count(json, "lateSteps", rank->late_steps);
		if (rank->cause_count)
			kt_json_text(json, "cause", rank->causes->sentence);
		kt_json_end(json, '}');
	}
	kt_json_end(json, ']');
	kt_json_begin_section(json, "stragglers", '[');
	for (size_t i = 0; i < job->straggler_count; i++)
		kt_json_count(json, NULL, job->ranking[i]);
	kt_json_end(json, ']');
}

static void put_steps(struct writer *writer)
{
	const struct kt_job_grid *grid = &writer->grid;
	struct kt_json *json = &writer->json;

	kt_json_count(json, "allSteps", writer->job->steps.count);
	kt_json_count(json, "precision", grid->precision);
	put_number(json, "noiseNs", grid->noise_ns);
	put_number(json, "leastNs", grid->least_ns);
	kt_json_begin_section(json, "steps", '[');
	for (size_t i = 0; i < grid->step_count; i++) {
		const struct kt_job_step *step = &writer->job->steps.items[grid->first_step + i];

		kt_json_begin(json, NULL, '{');
		put_number(json, "number", step->number);
		put_time(writer, "startNs", step->begin_ns);
		put_time(writer, "endNs", kt_end_of_step(writer->job, grid->first_step + i));
		put_number(json, "costNs", step->cost_ns);
		put_index(json, "worst", step->worst);
		kt_json_end(json, '}');
	}
	kt_json_end(json, ']');
}

static bool is_in_grid(const struct kt_job_grid *grid, size_t step)
{
	return step - grid->first_step < grid->step_count;
}

/* It leaves the object open. */
static void begin_place(struct writer *writer, const char *key, struct kt_job_place place)
{
	kt_json_begin(&writer->json, key, '{');
	kt_json_count(&writer->json, "rank", place.rank);
	kt_json_count(&writer->json, "step", place.step - writer->grid.first_step);
}

static void put_hang(struct writer *writer, const struct kt_job_hang *hang)
{
	struct kt_job_place place = { hang->rank, kt_step_of_hang(writer->job, hang) };
	struct kt_json *json = &writer->json;

	if (place.rank == KT_JOB_NONE || !is_in_grid(&writer->grid, place.step))
		return;
	begin_place(writer, NULL, place);
	put_number(json, "ns", hang->ns);
	kt_json_text(json, "doing", hang->doing);
	kt_json_begin(json, "waiters", '[');
	for (size_t i = 0; i < hang->waiter_count; i++)
		kt_json_count(json, NULL, hang->waiters[i]);
	kt_json_end(json, ']');
	kt_json_end(json, '}');
}

static void put_places(struct writer *writer)
{
	const struct kt_stragglers *job = writer->job;

	if (writer->page->opening) {
		begin_place(writer, "opening", *writer->page->opening);
		kt_json_end(&writer->json, '}');
	}
	kt_json_begin_section(&writer->json, "hangs", '[');
	for (size_t i = 0; i < job->hangs.count; i++)
		put_hang(writer, &job->hangs.items[i]);
	kt_json_end(&writer->json, ']');
}

static void put_excerpts(struct writer *writer, const struct kt_excerpts *excerpts)
{
	struct kt_json *json = &writer->json;

	kt_json_bool(json, "isFull", excerpts->too_large);
	kt_json_begin_section(json, "excerpts", '[');
	for (size_t i = 0; i < excerpts->written.count; i++) {
		const struct kt_excerpt *excerpt = &excerpts->written.items[i];

		kt_json_begin(json, NULL, '{');
		kt_json_count(json, "file", excerpt->file);
		put_time(writer, "startNs", excerpt->begin_ns);
		if (excerpt->step != KT_JOB_NONE)
			kt_json_count(json, "step", excerpt->step - writer->grid.first_step);
		kt_json_end(json, '}');
	}
	kt_json_end(json, ']');
}

static int say_out_of_memory(void)
{
	kt_say("out of memory");
	return -1;
}

/* All but the timelines. */
static bool make_map(struct writer *writer)
{
	struct kt_scenes *scenes = &writer->scenes;
	size_t kept = 0;

	if (!kt_scenes_choose(scenes, writer->job, writer->page->opening) ||
	    !kt_job_grid_make(&writer->grid, writer->job, writer->packer, scenes->items[0].step,
			      writer->page->most_bytes / GRID_SHARE_DIVISOR))
		return false;
	for (size_t i = 0; i < scenes->count; i++)
		if (is_in_grid(&writer->grid, scenes->items[i].step))
			scenes->items[kept++] = scenes->items[i];
	scenes->count = kept;

	kt_json_begin(&writer->json, NULL, '{');
	put_facts(writer);
	put_hosts(&writer->json, writer->job);
	put_ranks(&writer->json, writer->job);
	put_steps(writer);
	put_places(writer);
	return put_answer(writer) && !fflush(writer->json.out);
}

static int write_page(FILE *out, struct writer *writer)
{
	struct kt_excerpts excerpts = { .job = writer->job, .packer = writer->packer, .out = out };
	const struct kt_column *cells = &writer->grid.packed;
	uint64_t bytes, most_bytes = writer->page->most_bytes;
	bool whole;

	if (!make_map(writer))
		return say_out_of_memory();
	bytes = strlen(kt_page_viewer()) + kt_embedded_bytes(cells->len) + writer->manifest_len +
		CLOSING_BYTES;
	if (bytes > most_bytes) {
		kt_say("%s: the heat map alone would take %s, and --max-size is %s",
		       writer->page->folder, KT_SIZE(bytes), KT_SIZE(most_bytes));
		return -1;
	}
	fputs(kt_page_viewer(), out);
	kt_embed_tile(out, cells->bytes, cells->len);
	excerpts.room_bytes = most_bytes - bytes;
	whole = kt_excerpts_write(&excerpts, &writer->scenes);
	put_excerpts(writer, &excerpts);
	kt_json_end(&writer->json, '}');
	free(excerpts.written.items);
	if (!whole || fflush(writer->json.out) || ferror(writer->json.out))
		return say_out_of_memory();
	kt_embed_manifest(out, writer->manifest, writer->manifest_len);
	return 0;
}

int kt_job_page_write(FILE *out, const struct kt_job_page *page)
{
	struct writer writer = { .page = page, .job = page->job, .packer = kt_packer_new() };
	int err;

	writer.json = (struct kt_json){ open_memstream(&writer.manifest, &writer.manifest_len),
					.first = true };
	err = writer.packer && writer.json.out ? write_page(out, &writer) : say_out_of_memory();
	if (writer.json.out)
		fclose(writer.json.out);
	free(writer.manifest);
	free(writer.grid.packed.bytes);
	kt_packer_free(writer.packer);
	return err;
}
