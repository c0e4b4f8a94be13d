/* SPDX-License-Identifier: BSD-3-Clause */
/* Messages and exit statuses of the commands. */
#ifndef KT_BASE_MESSAGE_H
#define KT_BASE_MESSAGE_H

#include <stdio.h>

enum kt_exit {
	KT_EXIT_DONE,
	KT_EXIT_FAILED, /* or the input is damaged */
	KT_EXIT_USAGE,
};

/* Prints "PROGRAM: message" on stderr. */
void kt_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* For a message in several parts: where it goes, and its "PROGRAM: ". */
FILE *kt_messages(void);
void kt_begin_message(void);

/* Sends the calling thread's messages to @file, or with NULL to stderr again. */
void kt_divert_messages(FILE *file);

/* Returns @status, or KT_EXIT_FAILED, having said why, if stdout was not written. */
int kt_finish_stdout(int status);

#endif
