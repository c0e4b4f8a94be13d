/* SPDX-License-Identifier: BSD-3-Clause */
/* Why kernel tracing does or does not work here. These only look, and need no privilege. */
#ifndef KT_CONTROL_DIAGNOSIS_H
#define KT_CONTROL_DIAGNOSIS_H

#include <stdbool.h>

#define KT_MODULE_NAME "kutrace_mod"
#define KT_MODULE_FILE KT_MODULE_NAME ".ko"
#define KT_LOCKDOWN_FILE "/sys/kernel/security/lockdown"

enum kt_verdict {
	KT_VERDICT_OK,
	KT_VERDICT_UNKNOWN,
	KT_VERDICT_WARNING, /* kernel tracing works, but something else does not */
	KT_VERDICT_FAULT,
};

/* Starts as zero. */
struct kt_finding {
	enum kt_verdict verdict;
	char text[768];
	char fix[2048]; /* a command for the shell, or empty */
};

void kt_find(struct kt_finding *finding, enum kt_verdict verdict, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* These add to the fix: text, and a word that is quoted if the shell needs it to be. */
void kt_fix(struct kt_finding *finding, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void kt_fix_word(struct kt_finding *finding, const char *word);

/* Sets the fix to a change of the kernel's command line. Either parameter may be empty. */
void kt_fix_at_boot(struct kt_finding *finding, const char *removed, const char *added);

enum kt_answer {
	KT_NO,
	KT_YES,
	KT_CANNOT_TELL, /* the file cannot be read, or is empty */
};

/* The file may be binary. */
enum kt_answer kt_file_holds(const char *path, const char *text);

bool kt_module_is_loaded(void);

/* Whether the module is loaded, and was built for a kernel without the patch. */
bool kt_module_uses_tracepoints(void);

void kt_examine_lockdown(struct kt_finding *finding);

/* @built is the module's file, or NULL if none is known. */
void kt_examine_module(struct kt_finding *finding, const char *device, const char *built);

void kt_find_no_permission(struct kt_finding *finding, const char *device);

#endif
