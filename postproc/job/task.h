/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The work on one file, as bytes in and bytes out, so that it gives the same wherever it runs:
 * on a thread of ours, or through a helper in "kutrace stragglers --task" on another machine.
 *
 * A helper is started once, and reads batches from its standard input: a count, then so many
 * requests, each a length and its bytes. Numbers have 64 bits, and are little-endian. When it has
 * read a whole batch, it writes each reply in the same way, in order. An empty reply leaves the
 * task to us. It exits at the end of its input.
 */
#ifndef KT_JOB_TASK_H
#define KT_JOB_TASK_H

#include <stdio.h>
#include <sys/types.h>

#include "postproc/job/digest.h"
#include "postproc/job/probe.h"

struct kt_job_task {
	struct kt_wire request;
	struct kt_wire reply;
};

/* Each fills a zeroed task. @path is absolute. */
void kt_ask_digest(struct kt_job_task *task, const char *path, const char *step);
void kt_ask_probe(struct kt_job_task *task, const char *path, struct kt_probe *probe);

/* Each empties the task. False, having said why, if the reply makes no sense. */
bool kt_take_digest(struct kt_job_task *task, struct kt_digest *digest);
bool kt_take_probe(struct kt_job_task *task, struct kt_probe *probe);

void kt_job_tasks_free(struct kt_job_task *tasks, size_t count);

/* Reads a request to its end, and writes the reply. False, having said why. */
bool kt_job_task_serve(FILE *in, FILE *out);

/* Set @argv, or leave it NULL for no helper, and zero the rest. */
struct kt_helper {
	char *const *argv;
	pid_t pid;
	int socket;
};

/* Gives every task its reply. False, having said why. */
bool kt_job_tasks_run(struct kt_helper *helper, struct kt_job_task *tasks, size_t count);

/* helper.c */
bool kt_helper_run(struct kt_helper *helper, struct kt_job_task *tasks, size_t count);
void kt_helper_stop(struct kt_helper *helper);

#endif
