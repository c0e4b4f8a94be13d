/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes KUtrace's span JSON, in the line layout that its filters rely on. */
#ifndef KT_CLASSIC_JSON_H
#define KT_CLASSIC_JSON_H

#include "postproc/classic/name.h"
#include "postproc/classic/sorter.h"

/* As a cpu, pid or rpc, this keeps a span out of that group of rows. */
#define KT_NO_ROW (-1)

struct kt_json_span {
	uint64_t start;
	uint64_t duration;
	int32_t cpu;
	int32_t pid;
	int32_t rpc;
	int32_t event;
	uint32_t arg;
	uint32_t retval;
	uint32_t ipc;
	const struct kt_clean_name *name;
};

struct kt_json {
	struct kt_sorter *sorter;
	uint64_t spans;
	const char *title;
	const char *base_minute; /* this and the three names are left out if empty */
	struct kt_clean_name kernel;
	struct kt_clean_name cpu_model;
	struct kt_clean_name host;
	uint32_t flags;
	uint32_t link_mbit; /* 0 if not recorded */
	uint32_t view_key; /* tells one trace from another */
};

/* Spans may come in any order. */
void kt_json_add(struct kt_json *json, const struct kt_json_span *span);

/* False, having said why, if the spans could not be sorted. */
bool kt_json_write(struct kt_json *json, FILE *out);

#endif
