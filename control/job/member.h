/* SPDX-License-Identifier: BSD-3-Clause */
/* What "kutrace record --job" does around one command. Failures are said here. */
#ifndef KT_JOB_MEMBER_H
#define KT_JOB_MEMBER_H

#include <stdbool.h>
#include <sys/types.h>

#include "control/kutrace.h"

struct kt_member;

/* Returns once this host is being recorded, or else NULL. The first member's @options count. */
struct kt_member *kt_member_join(const char *folder, const struct kutrace_options *options,
				 char *const *command);

/* Has programs started from now on record their part. */
bool kt_member_set_environment(const struct kt_member *member);

void kt_member_began(struct kt_member *member, pid_t command_pid);
void kt_member_ended(struct kt_member *member, int status);

/* Frees it. For the last on this host, it returns once the file is complete. */
void kt_member_leave(struct kt_member *member);

#endif
