// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/report/heading.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "base/text.h"
#include "format/classes.h"
#include "format/unseen.h"

#define NS_PER_S 1000000000

static uint64_t lost_events(const struct kt_trace_info *info)
{
	return info->lost.full + info->lost.nmi + info->lost.marks;
}

static int64_t begin_wall_ns(const struct kt_trace_info *info)
{
	return info->wall_ns + (int64_t)info->begin_ns;
}

static bool has_date(const struct kt_trace_info *info)
{
	return info->wall_ns || !kt_is_classic(info);
}

static void put_known(FILE *out, const char *text, size_t len)
{
	if (len)
		kt_put_printable(out, text, len);
	else
		fputs("unknown", out);
}

void kt_print_heading(struct kt_trace *trace, FILE *out)
{
	const struct kt_trace_info *info = kt_trace_info(trace);
	time_t seconds = begin_wall_ns(info) / NS_PER_S;
	char date[64];
	const char *note;

	strftime(date, sizeof(date), "%F %T %Z", localtime(&seconds));
	fprintf(out, "%s: host ", info->path);
	put_known(out, info->host, strlen(info->host));
	fputs(", Linux ", out);
	put_known(out, info->kernel, strcspn(info->kernel, " "));
	fprintf(out, ", %s\n%s", has_date(info) ? date : "date unknown",
		KT_DURATION(info->end_ns - info->begin_ns));
	if (info->cpus)
		fprintf(out, " on %u CPU%s", info->cpus, info->cpus == 1 ? "" : "s");
	fprintf(out, ", %s events, %s lost\n", KT_COUNT(info->events),
		info->lost_known ? KT_COUNT(lost_events(info)) : "an unknown number");
	for (unsigned int i = 0; (note = kt_trace_note(trace, i)); i++)
		fprintf(out, "Note: %s\n", note);
}

void kt_put_count_member(FILE *out, const char *key, uint64_t count, bool known)
{
	fprintf(out, ", \"%s\": ", key);
	if (known)
		fprintf(out, "%" PRIu64, count);
	else
		fputs("null", out);
}

static void put_text_member(FILE *out, const char *key, const char *text)
{
	fprintf(out, ",\n \"%s\": ", key);
	if (*text)
		kt_put_json_string(out, text, strlen(text));
	else
		fputs("null", out);
}

static void put_classes(FILE *out, const char *key, uint32_t classes)
{
	fprintf(out, ", \"%s\": [", key);
	for (uint32_t class = 1; class & KT_ALL_CLASSES; class <<= 1)
		if (classes & class)
			fprintf(out, "%s\"%s\"", classes & (class - 1) ? ", " : "",
				kt_class_name(class));
	fputc(']', out);
}

static void put_unseen(FILE *out, const struct kt_trace_info *info)
{
	bool from_tracepoints = info->session_flags & KT_SESSION_TRACEPOINTS;

	fprintf(out, ",\n \"from_tracepoints\": %s, \"unseen\": [",
		from_tracepoints ? "true" : "false");
	for (int i = 0; from_tracepoints && i < KT_UNSEEN_KINDS; i++)
		fprintf(out, "%s\"%s\"", i ? ", " : "", kt_unseen[i].key);
	if (info->session_flags & KT_SESSION_NO_IPI_SENDS)
		fprintf(out, "%s\"ipi_sends\"", from_tracepoints ? ", " : "");
	fputc(']', out);
}

static void put_trigger(FILE *out, const struct kt_trace_info *info)
{
	const struct kt_trigger *trigger = info->trigger;

	fputs(",\n \"trigger\": ", out);
	if (!trigger) {
		fputs("null", out);
		return;
	}
	fprintf(out, "{\"begin_ns\": %" PRId64 ", \"end_ns\": %" PRId64,
		trigger->begin_ns - (int64_t)info->begin_ns,
		trigger->end_ns - (int64_t)info->begin_ns);
	kt_put_count_member(out, "tid", trigger->tid, trigger->tid);
	fputs(", \"text\": ", out);
	kt_put_json_string(out, trigger->text, strlen(trigger->text));
	fputc('}', out);
}

static void put_provenance(FILE *out, const struct kt_trace_info *info)
{
	const struct kt_provenance_chunk *told = info->provenance;
	bool from_spans = info->session_flags & KT_SESSION_FROM_SPANS;

	fputs(",\n \"imported\": ", out);
	if (!kt_is_classic(info)) {
		fputs("null", out);
		return;
	}
	fprintf(out, "{\"format\": \"kutrace-%s\", \"profile\": %s", from_spans ? "json" : "raw",
		info->session_flags & KT_SESSION_TOTALS ? "true" : "false");
	kt_put_count_member(out, "events", told ? told->entries : 0, told && !from_spans);
	kt_put_count_member(out, "spans", told ? told->entries : 0, told && from_spans);
	put_text_member(out, "title", told ? told->title : "");
	fputc('}', out);
}

void kt_print_heading_json(struct kt_trace *trace, FILE *out)
{
	const struct kt_trace_info *info = kt_trace_info(trace);
	const char *note;

	fprintf(out, "\"events\": %" PRIu64, info->events);
	kt_put_count_member(out, "lost", lost_events(info), info->lost_known);
	fprintf(out, ", \"duration_ns\": %" PRIu64, info->end_ns - info->begin_ns);
	kt_put_count_member(out, "start_unix_ns", begin_wall_ns(info), has_date(info));
	fprintf(out, ", \"buffer_bytes\": %" PRIu64 ", \"damaged\": %s",
		info->words * sizeof(uint64_t), info->faults ? "true" : "false");
	kt_put_count_member(out, "gpu_markers", info->gpu_markers,
			    info->gpu_markers || kt_class_was_on(info, KT_CLASS_MARKS));
	put_classes(out, "classes_on", info->cpus ? info->classes_on : 0);
	put_classes(out, "classes_off", info->classes_off);
	put_unseen(out, info);
	put_trigger(out, info);
	put_provenance(out, info);
	put_text_member(out, "host", info->host);
	put_text_member(out, "kernel", info->kernel);
	put_text_member(out, "architecture", info->architecture);
	fputs(",\n \"notes\": [", out);
	for (unsigned int i = 0; (note = kt_trace_note(trace, i)); i++) {
		fputs(i ? ", " : "", out);
		kt_put_json_string(out, note, strlen(note));
	}
	fputc(']', out);
}
