// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/classic/json.h"

#include "base/text.h"
#include "postproc/classic/numbers.h"
#include "postproc/classic/put.h"

/* Padded to three places, which makes the order of the bytes the order of the times. */
static inline char *put_start(char *next, uint64_t units)
{
	uint32_t seconds = (uint32_t)(units / KT_UNITS_PER_SECOND);

	kt_put_four_digits(next, seconds);
	next[0] = '[';
	if (seconds < 100) {
		next[1] = ' ';
		if (seconds < 10)
			next[2] = ' ';
	}
	next[4] = '.';
	return kt_put_eight_digits(next + 5, (uint32_t)(units - seconds * KT_UNITS_PER_SECOND));
}

static inline char *put_duration(char *next, uint64_t units)
{
	if (units < 10000)
		return kt_put_four_digits(kt_put_literal(next, ", 0.0000"), (uint32_t)units);
	next = kt_put_unsigned(kt_put_literal(next, ", "), (uint32_t)(units / KT_UNITS_PER_SECOND));
	*next++ = '.';
	return kt_put_eight_digits(next, units % KT_UNITS_PER_SECOND);
}

/* Most fields are a single digit, which one store writes with its separator. */
static inline __attribute__((always_inline)) char *put_field(char *next, int64_t value)
{
	uint32_t text = (',' | ' ' << 8 | '0' << 16) + ((uint32_t)value << 16);

	if ((uint64_t)value < 10) {
		memcpy(next, &text, sizeof(text));
		return next + 3;
	}
	next = kt_put_literal(next, ", ");
	if ((uint64_t)value < 10000)
		return kt_put_short(next, (uint32_t)value);
	return value < 0 ? kt_put_signed(next, (int32_t)value) : kt_put_long(next, (uint32_t)value);
}

void kt_json_add(struct kt_json *json, const struct kt_json_span *span)
{
	const uint64_t start = span->start;
	char *next = kt_sorter_line(json->sorter);

	next = put_duration(put_start(next, start), span->duration);
	next = put_field(next, span->cpu);
	next = put_field(next, span->pid);
	next = put_field(next, span->rpc);
	next = put_field(next, span->event);
	next = put_field(next, span->arg);
	next = put_field(next, span->retval);
	next = put_field(next, span->ipc);
	next = kt_put_name(kt_put_literal(next, ", \""), span->name);
	kt_sorter_add(json->sorter, start, kt_put_literal(next, "\"],\n"));
	json->spans++;
	json->view_key = json->view_key * 31 + (uint32_t)start;
}

static void put_name_key(FILE *out, const char *key, const struct kt_clean_name *name)
{
	if (name->len)
		fprintf(out, " \"%s\" : \"%s\",\n", key, name->text);
}

/* The keys are in byte order, so that sort(1) leaves them where they are. */
static void put_header(const struct kt_json *json, FILE *out)
{
	fputs("  {\n"
	      " \"Comment\" : \"V2 with IPC field\",\n"
	      " \"axisLabelX\" : \"Time (sec)\",\n"
	      " \"axisLabelY\" : \"CPU Number\",\n",
	      out);
	put_name_key(out, "cpuModelName", &json->cpu_model);
	fprintf(out, " \"flags\" : %u,\n", json->flags);
	put_name_key(out, "hostName", &json->host);
	put_name_key(out, "kernelVersion", &json->kernel);
	fprintf(out, " \"mbit_sec\" : %u,\n", json->link_mbit ?: KT_DEFAULT_LINK_MBIT);
	fprintf(out, " \"randomid\" : %u,\n", json->view_key & INT32_MAX);
	fputs(" \"shortMulX\" : 1,\n"
	      " \"shortUnitsX\" : \"s\",\n"
	      " \"thousandsX\" : 1000,\n"
	      " \"title\" : ",
	      out);
	kt_put_json_string(out, json->title, strlen(json->title));
	fputs(",\n", out);
	if (*json->base_minute)
		fprintf(out, " \"tracebase\" : \"%s:00\",\n", json->base_minute);
	fprintf(out, " \"version\" : %d,\n\"events\" : [\n", KT_CLASSIC_VERSION);
}

bool kt_json_write(struct kt_json *json, FILE *out)
{
	if (!kt_sorter_close(json->sorter))
		return false;
	put_header(json, out);
	if (!kt_sorter_write(json->sorter, out))
		return false;
	fprintf(out, "[%d.0, 0.0, 0, 0, 0, 0, 0, 0, 0, \"\"]\n]}\n", KT_LIMIT_SECONDS);
	return true;
}
