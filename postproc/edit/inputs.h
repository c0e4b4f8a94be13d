/* SPDX-License-Identifier: BSD-3-Clause */
/* The files that go into a merge or a cut. Few are open at once, since a job may leave thousands. */
#ifndef KT_EDIT_INPUTS_H
#define KT_EDIT_INPUTS_H

#include "postproc/read/chunks.h"

struct kt_input {
	char *path;
	bool replayable;
	struct kt_session_chunk session;
	struct kt_chunks *chunks; /* while it is open: at the chunk after the session */
};

struct kt_inputs {
	struct kt_input *items;
	size_t count;
	size_t room;
	bool replayable; /* set first, to have pipes copied */
	bool damaged; /* something was left out, and that was said */
};

/*
 * Adds a file, or a folder's traces and profiles other than @output. Returns false, having
 * said why, if the command should not go on without it.
 */
bool kt_inputs_add(struct kt_inputs *inputs, const char *path, const char *output);
void kt_inputs_free(struct kt_inputs *inputs);

/* Returns false, having said why, if input->chunks cannot be had. */
bool kt_input_open(struct kt_input *input);
void kt_input_close(struct kt_input *input);

/* Closes it only if it can be opened again at little cost. */
void kt_input_put_aside(struct kt_input *input);

/* Whether @output names the file @input, which may be "-". */
bool kt_overwrites_input(const char *output, const char *input);

static inline bool kt_input_is_imported(const struct kt_input *input)
{
	return input->session.basis.session_flags & KT_SESSION_IMPORTED;
}

#endif
