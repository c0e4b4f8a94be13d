/* SPDX-License-Identifier: BSD-3-Clause */
/* The helper that runs a job's tasks on Dask, which is python/kutrace/_dask.py. */
#ifndef KT_JOB_SCHEDULER_H
#define KT_JOB_SCHEDULER_H

#define KT_SCHEDULER_HELP                                                                        \
	"      --scheduler ADDRESS\n"                                                            \
	"                        have the workers of this Dask scheduler read the files; they\n" \
	"                        need DIR at the same path, and the Python package kutrace\n"

#define KT_SCHEDULER_WORDS 7

/* Returns @argv, filled for kt_stragglers_options.helper; or NULL if @address is. */
char *const *kt_scheduler_helper(char *argv[KT_SCHEDULER_WORDS], const char *address,
				 const char *directory);

#endif
