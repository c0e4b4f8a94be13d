// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/classic/json.h"

#include "base/text.h"
#include "postproc/classic/numbers.h"
#include "postproc/classic/put.h"

#define DEFAULT_LINK_MBIT 1000

static inline char *put_seconds(char *next, uint64_t units)
{
	next = kt_put_unsigned(next, (uint32_t)(units / KT_UNITS_PER_SECOND));
	*next++ = '.';
	return kt_put_eight_digits(next, units % KT_UNITS_PER_SECOND);
}

void kt_json_add(struct kt_json *json, const struct kt_json_span *span)
{
	char *next = kt_sorter_line(json->sorter);

	/* The padding makes the order of the bytes the order of the times. */
	kt_put_literal(next, "[  ");
	next += 1 + (span->start < 100 * KT_UNITS_PER_SECOND) +
		(span->start < 10 * KT_UNITS_PER_SECOND);
	next = put_seconds(next, span->start);
	next = put_seconds(kt_put_literal(next, ", "), span->duration);
	next = kt_put_signed(kt_put_literal(next, ", "), span->cpu);
	next = kt_put_signed(kt_put_literal(next, ", "), span->pid);
	next = kt_put_signed(kt_put_literal(next, ", "), span->rpc);
	next = kt_put_signed(kt_put_literal(next, ", "), span->event);
	next = kt_put_unsigned(kt_put_literal(next, ", "), span->arg);
	next = kt_put_unsigned(kt_put_literal(next, ", "), span->retval);
	next = kt_put_unsigned(kt_put_literal(next, ", "), span->ipc);
	next = kt_put_name(kt_put_literal(next, ", \""), span->name);
	kt_sorter_add(json->sorter, span->start, kt_put_literal(next, "\"],\n"));
	json->spans++;
	json->view_key = json->view_key * 31 + (uint32_t)span->start;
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
	fprintf(out, " \"mbit_sec\" : %u,\n", json->link_mbit ?: DEFAULT_LINK_MBIT);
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
