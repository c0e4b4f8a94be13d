/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes JSON, with each section and each row of a list on a line of its own. */
#ifndef KT_BASE_JSON_H
#define KT_BASE_JSON_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct kt_json {
	FILE *out;
	bool first; /* the next value needs no comma before it */
};

/* Every @key is NULL for an item of a list. After this one, the caller writes the value. */
void kt_json_key(struct kt_json *json, const char *key);
void kt_json_new_line(struct kt_json *json, int indent);

void kt_json_begin(struct kt_json *json, const char *key, char bracket);
void kt_json_begin_section(struct kt_json *json, const char *key, char bracket);
void kt_json_begin_row(struct kt_json *json);
void kt_json_end(struct kt_json *json, char bracket);

void kt_json_count(struct kt_json *json, const char *key, uint64_t count);
void kt_json_bool(struct kt_json *json, const char *key, bool value);

/* These write null if the value is not @known, or if @text, of any bytes, is NULL or empty. */
void kt_json_known(struct kt_json *json, const char *key, int64_t value, bool known);
void kt_json_text(struct kt_json *json, const char *key, const char *text);

#endif
