/* SPDX-License-Identifier: BSD-3-Clause */
/* Time by stack, where a stack is a list of names: what folded text and flame graphs show. */
#ifndef KT_REPORT_FLAME_H
#define KT_REPORT_FLAME_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/map.h"

enum kt_flame_kind {
	KT_FLAME_THREAD,
	KT_FLAME_USER, /* these two are functions */
	KT_FLAME_KERNEL,
	KT_FLAME_DELIMITER,
	KT_FLAME_ACTIVITY, /* a call, fault or interrupt, known from the events */
	KT_FLAME_BLOCKED,
	KT_FLAME_RUNNABLE,
	KT_FLAME_KINDS,
};

/* There is one for each kind and text. */
struct kt_flame_name {
	const char *text; /* any bytes */
	enum kt_flame_kind kind;
};

struct kt_flame_line {
	const struct kt_flame_name *const *names; /* outermost first */
	size_t depth;
	uint64_t ns;
};

/* Starts as all zeros. */
struct kt_flame {
	struct kt_flame_line *lines; /* all different */
	size_t line_count;
	size_t line_room;
	uint64_t total_ns;
	bool out_of_memory;

	struct kt_map names;
	struct kt_map places; /* of lines */
	const struct kt_flame_name **path;
	size_t depth;
	size_t path_room;
	char *key;
	size_t key_room;
};

static inline bool kt_is_function(const struct kt_flame_name *name)
{
	return name->kind == KT_FLAME_USER || name->kind == KT_FLAME_KERNEL;
}

/* A stack is pushed from its outermost name inward, and then given its time. */
void kt_flame_push(struct kt_flame *flame, enum kt_flame_kind kind, const char *text);
void kt_flame_add(struct kt_flame *flame, uint64_t ns);
void kt_flame_free(struct kt_flame *flame);

/* After either of these, nothing more may be added. */
void kt_flame_sort_by_name(struct kt_flame *flame);
void kt_flame_sort_by_time(struct kt_flame *flame);

/* "thread;outer;inner MICROSECONDS", rounded so that each thread's lines add up to its time. */
void kt_flame_print_folded(struct kt_flame *flame, FILE *out);

/* A picture that needs no other file. Both titles are any bytes. False if memory runs out. */
bool kt_flame_print_svg(struct kt_flame *flame, const char *title, const char *subtitle, FILE *out);

#endif
