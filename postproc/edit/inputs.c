// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/edit/inputs.h"

#include <dirent.h>
#include <errno.h>
#include <unistd.h>

#include "base/array.h"
#include "base/message.h"
#include "base/outfile.h"
#include "postproc/read/slice.h"
#include "postproc/read/trace.h"

void kt_input_close(struct kt_input *input)
{
	if (input->chunks)
		kt_chunks_close(input->chunks);
	free(input->chunks);
	input->chunks = NULL;
}

static bool read_session(struct kt_input *input)
{
	if (kt_chunks_next(input->chunks) && kt_session_from_chunk(input->chunks, &input->session))
		return true;
	kt_say("%s has lost its first chunk, so it cannot be placed in time", input->path);
	return false;
}

bool kt_input_open(struct kt_input *input)
{
	if (input->chunks)
		return true;
	input->chunks = malloc(sizeof(*input->chunks));
	if (!input->chunks) {
		kt_say("out of memory");
		return false;
	}
	if (kt_chunks_open(input->chunks, input->path, input->replayable) && read_session(input))
		return true;
	kt_input_close(input);
	return false;
}

/* A pipe cannot be opened twice, an import is slow, and a fault is to be named once. */
void kt_input_put_aside(struct kt_input *input)
{
	struct stat st;

	if (input->chunks && strcmp(input->path, "-") != 0 && !stat(input->path, &st) &&
	    S_ISREG(st.st_mode) && !input->chunks->faults && !input->chunks->imported)
		kt_input_close(input);
}

/* Takes over @path. */
static bool add_file(struct kt_inputs *inputs, char *path)
{
	struct kt_input input = { .path = path, .replayable = inputs->replayable };

	if (!path || !kt_reserve(inputs->items, inputs->room, inputs->count + 1)) {
		kt_say("out of memory");
	} else if (kt_input_open(&input)) {
		kt_input_put_aside(&input);
		inputs->items[inputs->count++] = input;
		return true;
	}
	free(path);
	return false;
}

static int names_a_trace(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && entry->d_name[kt_trace_stem_length(entry->d_name)];
}

/* One process that died as it made its file must not cost the markers of the others. */
static void add_entry(struct kt_inputs *inputs, const char *folder, const char *name,
		      const char *output)
{
	struct stat st;
	char *path;

	if (asprintf(&path, "%s/%s", folder, name) < 0)
		path = NULL;
	if (path && !stat(path, &st) && (!S_ISREG(st.st_mode) || kt_is_same_file(output, &st)))
		free(path);
	else if (!add_file(inputs, path))
		inputs->damaged = true;
}

static bool add_folder(struct kt_inputs *inputs, const char *folder, const char *output)
{
	size_t before = inputs->count;
	struct dirent **entries;
	int count = scandir(folder, &entries, names_a_trace, versionsort);

	if (count < 0) {
		kt_say("cannot read %s: %s", folder, strerror(errno));
		return false;
	}
	for (int i = 0; i < count; i++) {
		add_entry(inputs, folder, entries[i]->d_name, output);
		free(entries[i]);
	}
	free(entries);
	if (inputs->count == before)
		kt_say("%s holds no .trace, .json or .json.gz file that can be read", folder);
	return inputs->count > before;
}

bool kt_inputs_add(struct kt_inputs *inputs, const char *path, const char *output)
{
	const struct kt_input *added;
	struct stat st;

	if (!stat(path, &st) && S_ISDIR(st.st_mode))
		return add_folder(inputs, path, output);
	if (!add_file(inputs, strdup(path)))
		return false;
	added = &inputs->items[inputs->count - 1];
	if (!(kt_input_is_imported(added) || (added->chunks && added->chunks->imported)) ||
	    !kt_overwrites_input(output, path))
		return true;
	kt_say("%s is %s, and a trace keeps only part of one; choose another name with -o", output,
	       kt_input_is_imported(added) ? "a profile" : "a file of KUtrace's");
	return false;
}

void kt_inputs_free(struct kt_inputs *inputs)
{
	for (size_t i = 0; i < inputs->count; i++) {
		kt_input_close(&inputs->items[i]);
		free(inputs->items[i].path);
	}
	free(inputs->items);
}

bool kt_overwrites_input(const char *output, const char *input)
{
	struct stat st;

	if (strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &st) : stat(input, &st))
		return false;
	return kt_is_same_file(output, &st);
}
