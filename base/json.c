// SPDX-License-Identifier: BSD-3-Clause
#include "base/json.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

void kt_json_key(struct kt_json *json, const char *key)
{
	fputs(json->first ? "" : ", ", json->out);
	if (key)
		fprintf(json->out, "\"%s\": ", key);
	json->first = false;
}

void kt_json_begin(struct kt_json *json, const char *key, char bracket)
{
	kt_json_key(json, key);
	fputc(bracket, json->out);
	json->first = true;
}

void kt_json_end(struct kt_json *json, char bracket)
{
	fputc(bracket, json->out);
	json->first = false;
}

void kt_json_new_line(struct kt_json *json, int indent)
{
	fprintf(json->out, "%s\n%*s", json->first ? "" : ",", indent, "");
	json->first = true;
}

void kt_json_begin_section(struct kt_json *json, const char *key, char bracket)
{
	kt_json_new_line(json, 1);
	kt_json_begin(json, key, bracket);
}

void kt_json_begin_row(struct kt_json *json)
{
	kt_json_new_line(json, 2);
	kt_json_begin(json, NULL, '{');
}

void kt_json_count(struct kt_json *json, const char *key, uint64_t count)
{
	kt_json_key(json, key);
	fprintf(json->out, "%" PRIu64, count);
}

void kt_json_known(struct kt_json *json, const char *key, int64_t value, bool known)
{
	kt_json_key(json, key);
	if (known)
		fprintf(json->out, "%" PRId64, value);
	else
		fputs("null", json->out);
}

void kt_json_bool(struct kt_json *json, const char *key, bool value)
{
	kt_json_key(json, key);
	fputs(value ? "true" : "false", json->out);
}

void kt_json_text(struct kt_json *json, const char *key, const char *text)
{
	kt_json_key(json, key);
	if (text && *text)
		kt_put_json_string(json->out, text, strlen(text));
	else
		fputs("null", json->out);
}
