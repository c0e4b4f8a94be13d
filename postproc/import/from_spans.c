// SPDX-License-Identifier: BSD-3-Clause
/*
 * Makes a recording of KUtrace's span JSON. Waits, arcs and the spans of locks are left out,
 * since they follow from the execution and the points.
 */
#include <ctype.h>
#include <inttypes.h>
#include <time.h>

#include "base/array.h"
#include "base/message.h"
#include "base/text.h"
#include "postproc/classic/nibble.h"
#include "postproc/classic/numbers.h"
#include "postproc/import/rows.h"
#include "postproc/spans/reader.h"

#define C_STATE_EXIT 0x20000
#define NIBBLE_MASK 0xfU
#define LEAST_ADDRESS_DIGITS 12
#define FIRST_ALIAS 1024 /* for calls that share a number */

/* Times are moved by this much, so that none is negative. No span may lie farther from 0. */
#define FARTHEST_NS (100000000 * KT_SPAN_NS_PER_SECOND)

struct reader {
	struct kt_recording recording;
	struct kt_span_rows rows;
	uint64_t begin; /* of spans of any sort */
	uint64_t end;
	uint64_t far_spans;
};

static uint64_t time_of(int64_t ns)
{
	return (uint64_t)(ns + 2 * FARTHEST_NS + KT_UNIT_NS / 2) / KT_UNIT_NS;
}

static uint32_t keep(struct reader *r, const char *text)
{
	return kt_recording_keep(&r->recording, text, strlen(text));
}

static const char *after(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

/* "bash.12" is bash. */
static uint32_t keep_without_id(struct reader *r, const char *name)
{
	const char *dot = strrchr(name, '.');

	if (!dot || !dot[1] || dot[1 + strspn(dot + 1, "0123456789")])
		return keep(r, name);
	return kt_recording_keep(&r->recording, name, dot - name);
}

/* Only a softirq's first piece is sure to have its number. */
static uint32_t softirq_named(const char *name, uint32_t otherwise)
{
	const char *word = after(name, "BH:");

	for (uint32_t i = 0; word && i < KT_SOFTIRQ_WORDS; i++)
		if (kt_softirq_word(i) && !strcmp(word, kt_softirq_word(i)))
			return i;
	return otherwise;
}

/* What eventtospan writes for the events that KUtrace lacks. Returns the frame's name. */
static const char *take_extension(struct reader *r, const struct kt_text_span *span,
				  struct kt_foreign *piece)
{
	static const struct {
		int32_t event;
		enum kt_kind kind;
	} plain[] = {
		{ KT_CL_EXIT_WORK, KT_EXIT_WORK },
		{ KT_CL_SWAPIN, KT_SWAPIN },
		{ KT_CL_RECLAIM, KT_RECLAIM },
		{ KT_CL_COMPACTION, KT_COMPACTION },
	};
	char *rest;

	for (size_t i = 0; span->name[0] == '-' && i < ARRAY_SIZE(plain); i++) {
		if (span->event == plain[i].event) {
			piece->kind = plain[i].kind;
			piece->id = piece->kind == KT_RECLAIM ? KT_NO_ID : 0;
		}
	}
	if (span->event == KT_CL_OTHER_CALL)
		piece->id = FIRST_ALIAS + keep(r, span->name);
	if (span->event != KT_CL_HANDLER || !after(span->name, "irq") ||
	    !isdigit((unsigned char)span->name[strlen("irq")]))
		return span->name;
	piece->kind = KT_HANDLER;
	piece->id = strtoul(after(span->name, "irq"), &rest, 10) & KT_HANDLER_IRQ_MASK;
	return rest;
}

static void describe_kernel_piece(struct reader *r, const struct kt_text_span *span,
				  struct kt_foreign *piece)
{
	const char *name;

	kt_foreign_set_frame(piece, after(span->name, "BH:") ? KT_EV_SOFTIRQ : span->event);
	piece->value = kt_widen_value((uint32_t)span->retval);
	if (piece->kind == KT_SOFTIRQ) {
		piece->id = softirq_named(span->name, piece->id);
		return;
	}
	name = take_extension(r, span, piece);
	kt_recording_name(&r->recording, kt_name_space_of(piece->kind), piece->id, keep(r, name));
}

static void describe_user_piece(struct reader *r, const struct kt_text_span *span,
				struct kt_foreign *piece)
{
	piece->kind = KT_USER;
	if (span->event == C_STATE_EXIT ||
	    (span->event == KT_CL_USER && after(span->name, "-idle")))
		piece->tid = 0;
	else if (span->pid <= 0 || span->cpu < 0 || piece->tid == KT_F_NO_TID)
		piece->tid = span->event - KT_CL_USER;
	if (piece->tid && !after(span->name, KT_UNKNOWN_NAME))
		piece->text = keep_without_id(r, span->name);
}

static void close_piece(struct reader *r, uint16_t place)
{
	const struct kt_span_row *row = &r->rows.items[place];

	if (row->open_serial)
		kt_recording_add(&r->recording,
				 (struct kt_foreign){ row->open_end + KT_F_SEAM_UNITS,
						      row->open_serial, .cpu = place,
						      .type = KT_F_PIECE_END });
}

static void take_piece(struct reader *r, const struct kt_text_span *span, struct kt_foreign piece,
		       uint64_t end)
{
	struct kt_span_row *row = &r->rows.items[piece.cpu];

	piece.type = KT_F_PIECE;
	piece.tid = (uint32_t)span->pid <= KT_TID_MASK ? (uint32_t)span->pid : KT_F_NO_TID;
	piece.nibble = span->ipc & NIBBLE_MASK;
	piece.flags = (span->lacks_ipc ? 0 : KT_F_HAS_NIBBLE) |
		      (end == piece.time ? KT_F_EMPTY : 0);
	row->has_tids |= piece.tid != KT_F_NO_TID;
	if (span->event >= KT_CL_USER)
		describe_user_piece(r, span, &piece);
	else
		describe_kernel_piece(r, span, &piece);

	/* Nearly always the next piece in the file begins at this one's end, which then needs no event. */
	if (piece.time - row->open_end > KT_F_SEAM_UNITS)
		close_piece(r, piece.cpu);
	kt_recording_add(&r->recording, piece);
	row->open_serial = r->recording.serial;
	row->open_end = end;
	row->begin = kt_earlier(row->begin, piece.time);
	row->end = kt_later(row->end, end);
}

static void take_stay(struct reader *r, const struct kt_text_span *span, struct kt_foreign stay,
		      uint64_t end)
{
	if (end == stay.time)
		return;
	r->recording.has_stays = true;
	stay.id = span->rpc & KT_LOW_16;
	stay.text = keep(r, span->name);
	stay.type = KT_F_STAY;
	kt_recording_add(&r->recording, stay);
	stay.time = end;
	stay.type = KT_F_STAY_END;
	kt_recording_add(&r->recording, stay);
}

/* A sample is stretched back to the one before it. */
static void take_sample(struct reader *r, const struct kt_text_span *span, struct kt_foreign sample,
			uint64_t end)
{
	const char *name = after(span->name, "PC=") ?: span->name;
	size_t digits = strspn(name, "0123456789abcdef");
	char address[sizeof("0x0123456789abcdef")];

	if (digits >= LEAST_ADDRESS_DIGITS && !name[digits]) {
		snprintf(address, sizeof(address), "0x%llx", strtoull(name, NULL, 16));
		name = address;
	}
	sample.time = end;
	sample.type = KT_F_SAMPLE;
	sample.kind = span->event == KT_CL_PC_USER ? KT_USER : KT_KERNEL;
	sample.text = keep(r, name);
	kt_recording_add(&r->recording, sample);
}

static void take_point(struct reader *r, const struct kt_text_span *span, struct kt_foreign event,
		       uint64_t end)
{
	struct kt_span_row *row = &r->rows.items[event.cpu];
	const char *name = span->name;

	/* The window leaves out its own end, where a file that was trimmed to a mark has that. */
	if (row->end && event.time == row->end && end == event.time + 1)
		row->end++;
	switch (span->event) {
	case KT_CL_PC_USER:
	case KT_CL_PC_KERNEL:
		take_sample(r, span, event, end);
		return;
	case KT_EV_FREQUENCY:
		event.type = KT_F_FREQUENCY;
		kt_recording_add(&r->recording, event);
		return;
	case KT_CL_MARK_A ... KT_CL_MARK_D - 1:
		event.text = keep(r, after(name, "mark_") && strchr(name, '=') ?
					     strchr(name, '=') + 1 :
					     name);
		break;
	case KT_CL_RPC_REQUEST ... KT_CL_RPC_RESUME:
		event.text = keep_without_id(r, name);
		break;
	case KT_CL_LOCK_TRY ... KT_CL_LOCK_RELEASE:
		event.text = keep(r, after(name, "try_")	 ?:
					     after(name, "acq_") ?:
					     after(name, "rel_") ?:
								   name);
		break;
	default:
		break;
	}
	kt_recording_add_point(&r->recording, event, span->event);
}

static bool is_execution(int32_t event)
{
	if (event >= KT_CL_USER)
		return event <= C_STATE_EXIT;
	return event > 0 && event < KT_CL_EVENTS && kt_is_entry(event);
}

static void take_span(struct reader *r, const struct kt_text_span *span)
{
	struct kt_foreign event = { time_of(span->start_ns), .arg = (uint32_t)span->arg };
	uint64_t end = time_of(span->start_ns + (span->duration_ns > 0 ? span->duration_ns : 0));

	r->recording.provenance.entries++;
	if (llabs(span->start_ns) > FARTHEST_NS || span->duration_ns > FARTHEST_NS) {
		r->far_spans++;
		return;
	}
	r->begin = kt_earlier(r->begin, event.time);
	r->end = kt_later(r->end, end);
	if (span->event == KT_CL_ENQUEUE && span->cpu < 0 && span->pid < 0) {
		take_stay(r, span, event, end);
		return;
	}
	if (span->cpu < 0 && !is_execution(span->event))
		return;
	event.cpu = kt_span_rows_find(&r->rows, span);
	if (event.cpu == KT_F_NO_CPU)
		return;
	if (is_execution(span->event))
		take_piece(r, span, event, end);
	else if (span->event == KT_CL_ROW_LABEL)
		kt_span_rows_label(&r->rows, event.cpu, span->name);
	else
		take_point(r, span, event, end);
}

static bool revise(struct kt_recording *recording, struct kt_foreign *event)
{
	const struct reader *r = container_of(recording, struct reader, recording);
	bool is_profile = recording->session.basis.session_flags & KT_SESSION_TOTALS;

	if (event->type == KT_F_STAY || event->type == KT_F_STAY_END)
		return !is_profile;
	event->cpu = r->rows.items[event->cpu].cpu;
	if (is_profile && event->tid == KT_F_NO_TID)
		event->tid = 0;
	return !is_profile || event->type == KT_F_PIECE || event->type == KT_F_PIECE_END;
}

/* It is in the local time of whoever made the file, which we take to be ours. */
static void take_date(struct reader *r, const char *tracebase)
{
	int64_t origin_ns = (int64_t)(r->recording.begin - time_of(0)) * KT_UNIT_NS;
	struct tm date = { .tm_isdst = -1 };

	if (tracebase && strptime(tracebase, "%Y-%m-%d_%H:%M:%S", &date))
		kt_recording_date(&r->recording,
				  (__int128)mktime(&date) * KT_SPAN_NS_PER_SECOND + origin_ns);
}

#define copy_member(field, header, key) \
	snprintf(field, sizeof(field), "%s", kt_spans_text(header, key) ?: "")

static void describe(struct reader *r, const struct kt_spans_header *header)
{
	struct kt_recording *recording = &r->recording;
	struct kt_basis *basis = &recording->session.basis;
	const struct kt_span_rows *rows = &r->rows;

	basis->cpus = rows->cpus ?: 1;
	basis->origin.ticks = recording->begin = rows->cpus ? rows->begin : r->begin;
	recording->end = kt_later(rows->cpus ? rows->end : r->end, recording->begin + 1);
	basis->session_flags |= KT_SESSION_FROM_SPANS;
	if (rows->cpus &&
	    (!rows->has_tids || (rows->kind != KT_ROW_CPU && rows->begin == time_of(0)))) {
		basis->session_flags |= KT_SESSION_TOTALS;
		basis->classes_off = KT_ALL_CLASSES;
	} else {
		recording->counter_flags = kt_spans_number(header, "flags", 0) &
					   (KT_CLASSIC_IPC | KT_CLASSIC_LLC);
	}
	take_date(r, kt_spans_text(header, "tracebase"));
	copy_member(recording->session.host, header, "hostName");
	copy_member(recording->session.kernel, header, "kernelVersion");
	copy_member(recording->session.cpu_model, header, "cpuModelName");
	copy_member(recording->provenance.title, header, "title");
}

static void note_fault(const struct reader *r, const char *fault, struct kt_import *import)
{
	if (fault)
		snprintf(import->fault, sizeof(import->fault), "%s", fault);
	else if (r->far_spans)
		snprintf(import->fault, sizeof(import->fault),
			 "%s spans lie years from \"tracebase\"; skipping them",
			 KT_COUNT(r->far_spans));
	else if (r->rows.overflowed)
		snprintf(import->fault, sizeof(import->fault),
			 "it has more than the limit of %s rows; skipping the later ones",
			 KT_COUNT(KT_MAX_CPUS));
}

static bool transcribe(struct reader *r, struct kt_spans_reader *spans, struct kt_import *import)
{
	const struct kt_text_span *span;

	while ((span = kt_spans_next(spans)))
		take_span(r, span);
	for (size_t place = 0; place < r->rows.count; place++)
		close_piece(r, place);
	kt_span_rows_choose(&r->rows);
	note_fault(r, kt_spans_fault(spans), import);
	if (!r->end && import->fault[0]) {
		kt_say("%s: %s, and no span could be read; copy or make the file again",
		       import->path, import->fault);
		return false;
	}
	if (!r->end) {
		kt_say("%s has no spans; if it was trimmed, choose a range that has some",
		       import->path);
		return false;
	}
	if (!r->rows.cpus)
		kt_say("%s has no spans of execution, so all its time is unknown", import->path);
	else if (r->rows.kind == KT_ROW_AVERAGE)
		kt_say("%s has only the average of its CPUs, which is read as one CPU",
		       import->path);
	else if (r->rows.kind >= KT_ROW_THREAD)
		kt_say("%s has no rows of CPUs, so each of its other rows stands for one",
		       import->path);
	describe(r, kt_spans_header(spans));
	return kt_recording_write(&r->recording, import->out);
}

bool kt_import_spans(struct kt_import *import)
{
	struct kt_source *source =
		kt_source_open(import->path, import->fd, import->head, import->head_bytes);
	struct kt_spans_reader *spans = source ? kt_spans_open(import->path, source) : NULL;
	struct reader r = { .begin = UINT64_MAX };
	bool done;

	kt_recording_init(&r.recording, import->path);
	r.recording.revise = revise;
	done = spans && transcribe(&r, spans, import);
	kt_span_rows_free(&r.rows);
	kt_recording_free(&r.recording);
	kt_spans_close(spans);
	kt_source_close(source);
	return done;
}
