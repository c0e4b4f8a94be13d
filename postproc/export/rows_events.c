// SPDX-License-Identifier: BSD-3-Clause
/* The tables of moments: events and marks. */
#include "format/decoder.h"
#include "postproc/export/rows.h"
#include "postproc/export/words.h"
#include "postproc/read/names.h"

/* What differs among events. Its texts may lie in @buffer. */
struct meaning {
	const char *type;
	const char *kind;
	struct kt_cell name;
	int64_t value;
	int64_t other_tid;
	char buffer[KT_INCIDENT_TEXT_BYTES];
};

static void name_frame(const struct kt_rows *rows, enum kt_kind kind, uint32_t id,
		       struct meaning *meaning)
{
	meaning->kind = kt_frame_category(kind, id);
	meaning->name = kt_label_cell(rows, kind, id, meaning->buffer);
}

/* A return does not say what it returns from, but its thread's frames do. */
static void name_exit(const struct kt_rows *rows, const struct kt_event *event,
		      const struct kt_thread *thread, struct meaning *meaning)
{
	const struct kt_stack *stack = thread ? &thread->stack : NULL;

	if (event->flags & KT_EVENT_NMI)
		stack = &rows->machine->cpus[event->cpu].nmi;
	meaning->kind = kt_frame_category(event->kind, KT_NO_ID);
	for (uint32_t i = stack ? stack->depth : 0; i--;) {
		const struct kt_frame *frame = &stack->frames[i];

		if (event->kind == (frame->kind == KT_COMPAT_CALL ? KT_CALL : frame->kind)) {
			name_frame(rows, frame->kind, frame->id, meaning);
			return;
		}
	}
}

static const char *departure_of(const struct kt_event *event)
{
	if (event->flags & KT_EVENT_NO_STATE)
		return NULL;
	if (event->arg & KT_SWITCH_DEAD)
		return "dead";
	return event->arg & KT_SWITCH_BLOCKED ? "blocked" : "runnable";
}

static struct kt_cell work_name(const struct kt_event *event, size_t offset)
{
	const char *name = (const char *)event->payload + offset;

	return kt_bytes_cell(name, strnlen(name, KT_WORK_NAME_BYTES));
}

static void explain_work(const struct kt_event *event, struct meaning *meaning)
{
	static const char *const requests[] = { "begin", "end", "resume", "enqueue", "dequeue" };
	static const char *const locks[] = { "wait", "acquire", "release", "give_up" };
	size_t bytes = event->payload_words * sizeof(uint64_t);

	if (event->id == KT_EV_REQUEST && bytes >= sizeof(struct kt_request)) {
		meaning->kind = event->arg < ARRAY_SIZE(requests) ? requests[event->arg] : NULL;
		meaning->name = work_name(event, offsetof(struct kt_request, name));
	} else if (event->id == KT_EV_LOCK && bytes >= sizeof(struct kt_lock)) {
		meaning->kind = event->arg < ARRAY_SIZE(locks) ? locks[event->arg] : NULL;
		meaning->name = work_name(event, offsetof(struct kt_lock, name));
	} else {
		return;
	}
	memcpy(&meaning->value, event->payload, sizeof(meaning->value));
}

static const char *type_of_point(uint32_t number)
{
	static const struct {
		uint32_t number;
		const char *type;
	} types[] = {
		{ KT_EV_IPI, "ipi" },
		{ KT_EV_IDLE_ENTER, "idle_enter" },
		{ KT_EV_IDLE_EXIT, "idle_exit" },
		{ KT_EV_FREQUENCY, "frequency" },
		{ KT_EV_CLASSES, "classes" },
		{ KT_EV_OOM_KILL, "oom_kill" },
		{ KT_EV_STEAL, "steal" },
		{ KT_EV_THROTTLE, "throttle" },
		{ KT_EV_UNTHROTTLE, "unthrottle" },
		{ KT_EV_FENCE, "fence" },
		{ KT_EV_JOB, "job" },
		{ KT_EV_XID, "xid" },
		{ KT_EV_MIGRATE, "migrate" },
		{ KT_EV_REQUEST, "request" },
		{ KT_EV_LOCK, "lock" },
		{ KT_EV_SAMPLE, "sample" },
		{ KT_EV_STACK, "stack" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (types[i].number == number)
			return types[i].type;
	return NULL;
}

static void explain_point(const struct kt_rows *rows, const struct kt_event *event,
			  struct meaning *meaning)
{
	meaning->type = type_of_point(event->id);
	meaning->value = event->arg;
	meaning->name = kt_text_cell(kt_incident_text(rows->machine, event, meaning->buffer));
	if (event->id == KT_EV_OOM_KILL || event->id == KT_EV_MIGRATE)
		meaning->other_tid = event->arg & KT_TID_MASK;
	explain_work(event, meaning);
	if (meaning->type)
		return;
	meaning->type = "other";
	snprintf(meaning->buffer, sizeof(meaning->buffer), "event_%#x", event->id);
	meaning->name = kt_text_cell(meaning->buffer);
}

static void explain(const struct kt_rows *rows, const struct kt_event *event,
		    const struct kt_thread *thread, struct meaning *meaning)
{
	switch (event->type) {
	case KT_ENTER:
		meaning->type = "enter";
		name_frame(rows, event->kind, event->id, meaning);
		if (kt_is_call(event->kind))
			meaning->value = (uint16_t)event->arg;
		break;
	case KT_LEAVE:
		meaning->type = "leave";
		name_exit(rows, event, thread, meaning);
		if (event->kind == KT_CALL && !(event->flags & KT_EVENT_WIDE))
			meaning->value = (int32_t)event->arg;
		break;
	case KT_SWITCH:
		meaning->type = "switch";
		meaning->kind = departure_of(event);
		meaning->other_tid = event->id;
		break;
	case KT_WAKEUP:
		meaning->type = "wakeup";
		meaning->other_tid = event->id;
		break;
	case KT_MARK:
		meaning->type = "mark";
		meaning->name = kt_bytes_cell(event->payload, event->arg);
		break;
	default:
		explain_point(rows, event, meaning);
	}
}

KT_TABLE(events, "every entry, exit, switch, wakeup, mark and other event",
	 KT_INTEGER_COLUMN("time_ns"), KT_INTEGER_COLUMN("cpu"), KT_WHO_COLUMNS,
	 KT_TEXT_COLUMN("type"), KT_TEXT_COLUMN("kind"), KT_TEXT_COLUMN("name"),
	 KT_INTEGER_COLUMN("value"), KT_INTEGER_COLUMN("other_tid"));

void kt_rows_event(struct kt_rows *rows, const struct kt_event *event,
		   const struct kt_thread *thread)
{
	struct kt_who who = kt_rows_who(rows, thread);
	struct meaning meaning;

	/* The GPU's tables have what those packets hold. */
	if (!kt_event_counts(event) || (event->type == KT_POINT && event->id == KT_EV_GPU))
		return;
	meaning.kind = NULL;
	meaning.name = kt_text_cell(NULL);
	meaning.value = meaning.other_tid = KT_NO_VALUE;
	explain(rows, event, thread, &meaning);
	KT_PUT_ROW(rows, events, kt_time_cell(rows, event->time), kt_cpu_cell(event->cpu),
		   KT_WHO_CELLS(who), kt_text_cell(meaning.type), kt_text_cell(meaning.kind),
		   meaning.name, kt_number_cell(meaning.value), kt_number_cell(meaning.other_tid));
}

KT_TABLE(marks, "the marks alone", KT_INTEGER_COLUMN("time_ns"), KT_INTEGER_COLUMN("cpu"),
	 KT_WHO_COLUMNS, KT_TEXT_COLUMN("name"));

void kt_rows_mark(struct kt_rows *rows, const struct kt_event *event,
		  const struct kt_thread *thread)
{
	struct kt_who who = kt_rows_who(rows, thread);

	KT_PUT_ROW(rows, marks, kt_time_cell(rows, event->time), kt_cpu_cell(event->cpu),
		   KT_WHO_CELLS(who), kt_bytes_cell(event->payload, event->arg));
}
