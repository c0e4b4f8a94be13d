// SPDX-License-Identifier: BSD-3-Clause
/* Writes a recording as a .trace file. */
#include <errno.h>

#include "base/array.h"
#include "base/message.h"
#include "base/tempfile.h"
#include "format/code.h"
#include "format/state.h"
#include "postproc/classic/nibble.h"
#include "postproc/classic/numbers.h"
#include "postproc/import/binder.h"
#include "postproc/import/story.h"

#define FIRST_DEEP_HINT 0x10
#define FIRST_DEEP_STATE 2
#define WFI_HINT 254
#define PORT_HINT 255

/* All user code has one origin, with a site for each text. A kernel text is an origin. */
#define USER_ORIGIN 1

struct scribe {
	struct kt_recording *recording;
	struct kt_story story;
	struct kt_binder binder;
	struct kt_chunk_writer writer;
	struct scribe_cpu {
		uint64_t counted; /* until this time */
		bool has_run;
	} * cpus;
	struct role {
		uint64_t start_ns;
		bool introduced; /* the span builder knows of it */
		bool has_run;
	} * roles; /* by life */
	uint8_t *sampled; /* by text: a bit for each enum kt_word_kind */
	struct kt_code code; /* not yet written */
	uint8_t states[KT_MWAIT_HINTS];
	uint32_t cpu; /* these two are the current event's */
	uint64_t now;
};

static void put(struct scribe *s, uint32_t number, uint32_t arg)
{
	kt_binder_put(&s->binder, s->cpu, number, arg, NULL, 0);
}

#define put_record(s, number, arg, payload) \
	kt_binder_put(&(s)->binder, (s)->cpu, number, arg, &(payload), sizeof(payload))

#define copy_text(s, field, text) \
	memccpy(field, kt_recording_text((s)->recording, text), '\0', sizeof(field))

static uint32_t depth_of_running(const struct scribe *s)
{
	const struct kt_thread *thread = s->binder.machine->cpus[s->cpu].thread;

	return thread ? thread->stack.depth : 0;
}

static uint32_t user_mode_if(const struct scribe *s, uint32_t depth)
{
	const struct kt_thread *thread = s->binder.machine->cpus[s->cpu].thread;

	return thread && thread->task.tid && thread->stack.depth == depth ? KT_USER_MODE : 0;
}

static void put_call(struct scribe *s, enum kt_kind kind, uint32_t id, uint16_t arg)
{
	struct kt_other_call call = { (int32_t)id, kind == KT_COMPAT_CALL };

	if (id < KT_CALL_NUMBERS)
		put(s, (call.compat ? KT_EV_COMPAT_CALL : KT_EV_CALL) + id, arg);
	else
		put_record(s, KT_EV_OTHER_CALL, arg, call);
}

static void put_frame(struct scribe *s, bool enters, enum kt_kind kind, uint32_t id, uint32_t arg)
{
	static const uint16_t pairs[KT_USER][2] = {
		[KT_SWAPIN] = { KT_EV_SWAPIN_EXIT, KT_EV_SWAPIN_ENTER },
		[KT_HANDLER] = { KT_EV_HANDLER_EXIT, KT_EV_HANDLER_ENTER },
		[KT_SOFTIRQ] = { KT_EV_SOFTIRQ_EXIT, KT_EV_SOFTIRQ },
		[KT_EXIT_WORK] = { KT_EV_EXIT_WORK_EXIT, KT_EV_EXIT_WORK_ENTER },
		[KT_RECLAIM] = { KT_EV_RECLAIM_EXIT, KT_EV_RECLAIM_ENTER },
		[KT_COMPACTION] = { KT_EV_COMPACTION_EXIT, KT_EV_COMPACTION_ENTER },
	};

	if (kt_is_call(kind) && enters)
		put_call(s, kind, id, arg);
	else if (kt_is_call(kind))
		put(s, KT_EV_RETURN, arg);
	else if (kind == KT_TRAP)
		put(s, (enters ? KT_EV_TRAP : KT_EV_TRAP_EXIT) + id, user_mode_if(s, !enters));
	else if (kind == KT_IRQ)
		put(s, (enters ? KT_EV_IRQ : KT_EV_IRQ_EXIT) + KT_IRQ_SLOT(id),
		    user_mode_if(s, !enters));
	else if (kind == KT_SCHED)
		put(s, enters ? KT_EV_SCHED : KT_EV_SCHED_EXIT, KT_CONTEXT_KERNEL);
	else
		put(s, pairs[kind][enters], id);
}

static struct kt_task task_of(const struct scribe *s, const struct kt_life *life, uint32_t name)
{
	struct kt_task task = { .tid = life->tid, .start_ns = s->roles[life->index].start_ns };

	copy_text(s, task.name, name);
	return task;
}

static bool starts_in_call(const struct kt_life *life)
{
	return life->first_depth && kt_is_call(life->first[0].kind);
}

static void introduce(struct scribe *s, const struct kt_life *life)
{
	struct role *role = &s->roles[life->index];
	struct kt_task task;

	if (!life->index || role->introduced)
		return;
	role->introduced = true;
	role->start_ns = 1 + kt_ticks_to_ns(&s->recording->session.basis, s->now);
	task = task_of(s, life, life->first_name);
	put_record(s, KT_EV_TASK, KT_TASK_BIRTH, task);
}

static void enter_first_frames(struct scribe *s, const struct kt_life *life)
{
	for (uint32_t i = depth_of_running(s); i < life->first_depth; i++)
		put_frame(s, true, life->first[i].kind, life->first[i].id, 0);
}

/* Where the span builder takes a thread to be inside more than the story does, it leaves that. */
static void put_switch(struct scribe *s, const struct kt_life *life, const struct kt_foreign *event)
{
	bool is_new = life->index && life->born && !s->roles[life->index].has_run;
	const struct kt_thread *thread;
	bool had_frames;

	introduce(s, life);
	thread = kt_machine_find(s->binder.machine, life->tid);
	had_frames = life->index ? thread && thread->stack.depth : event->flags & KT_F_IN_SCHED;
	put(s, KT_EV_SWITCH, life->tid | event->arg);
	if (is_new) {
		put(s, KT_EV_SCHED_EXIT, KT_CONTEXT_KERNEL);
		if (!starts_in_call(life))
			put(s, KT_EV_RETURN, 0);
		enter_first_frames(s, life);
	} else if (!had_frames) {
		put(s, KT_EV_SCHED_EXIT, KT_CONTEXT_USER);
	}
}

static uint32_t context_of(enum kt_kind kind, uint32_t id)
{
	if (!kt_is_call(kind))
		return KT_CONTEXT_USER;
	if (id >= KT_CALL_NUMBERS)
		return KT_CONTEXT_KERNEL;
	return (kind == KT_CALL ? KT_EV_CALL : KT_EV_COMPAT_CALL) + id;
}

static void put_resume(struct scribe *s, const struct kt_life *life, const struct kt_foreign *event)
{
	bool is_first = !(life->index ? s->roles[life->index].has_run : s->cpus[s->cpu].has_run);

	s->cpus[s->cpu].counted = s->now;
	/* A birth is an event, so it needs a block. */
	if (life->index && !s->roles[life->index].introduced) {
		kt_binder_resume(&s->binder, s->cpu, 0, KT_CONTEXT_USER);
		put_switch(s, life, event);
		return;
	}
	if (!is_first) {
		kt_binder_resume(&s->binder, s->cpu, life->tid, context_of(event->kind, event->id));
		return;
	}
	kt_binder_resume(
		&s->binder, s->cpu, life->tid,
		context_of(life->first_depth ? life->first[0].kind : KT_USER, life->first[0].id));
	enter_first_frames(s, life);
}

static void put_run(struct scribe *s, const struct kt_foreign *event)
{
	const struct kt_life *life = s->story.lives[event->life] ?: &s->story.cpus[s->cpu].idle;

	if (event->type == KT_F_RESUME)
		put_resume(s, life, event);
	else
		put_switch(s, life, event);
	s->roles[life->index].has_run = s->cpus[s->cpu].has_run = true;
}

static void put_wakeup(struct scribe *s, const struct kt_foreign *event)
{
	const struct kt_life *life = s->story.lives[event->life];

	if (!life->seen)
		return;
	introduce(s, life);
	put(s, KT_EV_WAKEUP, life->tid | event->arg << KT_WAKEUP_LEVEL_SHIFT);
}

static void put_name(struct scribe *s, const struct kt_foreign *event)
{
	struct kt_task task = task_of(s, s->story.lives[event->life], event->text);

	put_record(s, KT_EV_TASK, KT_TASK_RENAME, task);
}

static void put_counts(struct scribe *s, uint32_t nibble)
{
	uint64_t ticks = s->now - s->cpus[s->cpu].counted;
	struct kt_gain gain = kt_least_gain(nibble, s->recording->counter_flags);
	struct kt_counts *counts = &gain.counts;

	s->cpus[s->cpu].counted = s->now;
	if (!ticks)
		return;
	counts->cycles *= ticks;
	counts->instructions *= ticks;
	if (gain.known == KT_COUNTED_IPC &&
	    !((counts->cycles | counts->instructions) >> KT_IPC_BITS))
		put(s, KT_EV_IPC, counts->cycles | counts->instructions << KT_IPC_BITS);
	else
		put_record(s, KT_EV_COUNTS, gain.known, *counts);
}

static void put_mark(struct scribe *s, const struct kt_foreign *event)
{
	const char *text = kt_recording_text(s->recording, event->text);
	char number[sizeof("4294967295")];

	if (!*text) {
		snprintf(number, sizeof(number), "%u", event->arg);
		text = number;
	}
	kt_binder_put(&s->binder, s->cpu, KT_EV_MARK, strlen(text), text, strlen(text));
}

static void put_request(struct scribe *s, const struct kt_foreign *event)
{
	struct kt_request request = { .id = event->id };

	copy_text(s, request.name, event->text);
	put_record(s, KT_EV_REQUEST, event->kind, request);
}

static void put_lock(struct scribe *s, const struct kt_foreign *event)
{
	struct kt_lock lock = { .address = event->id };

	copy_text(s, lock.name,
		  event->text ?: kt_recording_name_of(s->recording, KT_NAME_LOCK, event->id));
	put_record(s, KT_EV_LOCK, event->kind, lock);
}

/* A slice is written when it ends, so this comes before the first that uses it. */
static void write_code(struct scribe *s, const struct kt_code_head *entry, const char *name)
{
	s->code.bytes = 0;
	s->recording->out_of_memory |= !kt_code_add(&s->code, entry, name);
	kt_write_code(&s->writer, &s->code);
}

static void write_origin(struct scribe *s, uint32_t id, enum kt_origin_kind kind, const char *name)
{
	struct kt_code_origin origin = { { id, .type = KT_CODE_ORIGIN },
					 .origin.kind = kind,
					 .flags = KT_CODE_READ | KT_CODE_COMPLETE };

	write_code(s, &origin.head, name);
}

static void put_sample(struct scribe *s, const struct kt_foreign *event)
{
	enum kt_word_kind kind = event->kind == KT_USER ? KT_WORD_CODE : KT_WORD_KERNEL;
	struct kt_code_site site = { { USER_ORIGIN, .type = KT_CODE_SITE }, .offset = event->text };
	const char *name = kt_recording_text(s->recording, event->text);
	uint64_t word = KT_WORD(kind, 0, 0);

	if (event->text)
		word = kind == KT_WORD_CODE ? KT_WORD(kind, USER_ORIGIN, event->text) :
					      KT_WORD(kind, USER_ORIGIN + event->text, 0);
	if (event->text && !(s->sampled[event->text] & 1 << kind)) {
		s->sampled[event->text] |= 1 << kind;
		if (kind == KT_WORD_CODE)
			write_code(s, &site.head, name);
		else
			write_origin(s, KT_WORD_ORIGIN(word), KT_ORIGIN_KERNEL, name);
	}
	put_record(s, KT_EV_SAMPLE, s->story.sample_hz << KT_STACK_HZ_SHIFT, word);
}

static void take(void *context, const struct kt_foreign *event)
{
	struct scribe *s = context;

	if (event->time >= s->recording->end)
		return;
	s->cpu = event->cpu;
	s->now = kt_binder_advance(&s->binder, event->cpu, event->time);
	switch (event->type) {
	case KT_F_RESUME:
	case KT_F_SWITCH:
		put_run(s, event);
		break;
	case KT_F_GAP:
		kt_binder_stop(&s->binder, s->cpu);
		break;
	case KT_F_ENTER:
	case KT_F_LEAVE:
		put_frame(s, event->type == KT_F_ENTER, event->kind, event->id, event->arg);
		break;
	case KT_F_WAKEUP:
		put_wakeup(s, event);
		break;
	case KT_F_NAME:
		put_name(s, event);
		break;
	case KT_F_COUNTS:
		put_counts(s, event->nibble);
		break;
	case KT_F_MARK:
		put_mark(s, event);
		break;
	case KT_F_REQUEST:
		put_request(s, event);
		break;
	case KT_F_LOCK:
		put_lock(s, event);
		break;
	case KT_F_SAMPLE:
		put_sample(s, event);
		break;
	case KT_F_FREQUENCY:
		if (event->arg)
			put(s, KT_EV_FREQUENCY,
			    (uint16_t)event->arg | s->cpu << KT_FREQUENCY_CPU_SHIFT);
		break;
	case KT_F_IDLE_ENTER:
		put(s, KT_EV_IDLE_ENTER, s->states[event->arg]);
		break;
	case KT_F_IDLE_EXIT:
		put(s, KT_EV_IDLE_EXIT, 0);
		break;
	default:
		put(s, event->id, event->arg);
	}
}

static void name(struct kt_recording *recording, uint32_t space, uint32_t number, const char *text)
{
	if (text)
		kt_recording_name(recording, space, number,
				  kt_recording_keep(recording, text, strlen(text)));
}

/* Our states count up from the lightest, as the hints do. */
static void name_idle_states(struct scribe *s)
{
	uint32_t state = 0;

	for (uint32_t hint = 0; hint < KT_MWAIT_HINTS; hint++) {
		char text[sizeof("mwait 0x00")];

		if (!s->recording->has_hint[hint])
			continue;
		if (hint >= FIRST_DEEP_HINT && hint != WFI_HINT)
			state = kt_later(state, FIRST_DEEP_STATE);
		snprintf(text, sizeof(text), "mwait 0x%02x", hint);
		name(s->recording, KT_NAME_IDLE_STATE, state,
		     hint == WFI_HINT  ? "wfi" :
		     hint == PORT_HINT ? "I/O port" :
					 text);
		s->states[hint] = state++;
	}
}

static void write_names(struct scribe *s)
{
	const struct kt_recording *recording = s->recording;
	struct kt_name batch[256];
	size_t count = 0;

	for (size_t i = 0; i < recording->name_count; i++) {
		const struct kt_foreign_name *known = &recording->names[i];

		if (known->space < KT_NAME_SPACES) {
			batch[count] = (struct kt_name){ known->space, known->number, "" };
			copy_text(s, batch[count].text, known->text);
			kt_terminate(batch[count].text);
			count++;
		}
		if (count && (count == ARRAY_SIZE(batch) || i + 1 == recording->name_count)) {
			kt_write_chunk(&s->writer, KT_CHUNK_NAMES, batch, count * sizeof(*batch));
			count = 0;
		}
	}
}

/* Those that are not born in the recording are there from its start, in a state that is unknown. */
static bool list_threads(struct scribe *s)
{
	struct kt_thread_record *records = calloc(s->story.life_count, sizeof(*records));
	size_t count = 0;

	for (size_t i = 1; records && i < s->story.life_count; i++) {
		const struct kt_life *life = s->story.lives[i];

		if (life->born)
			continue;
		s->roles[i].introduced = true;
		records[count].task = task_of(s, life, life->first_name);
		records[count].flags = life->first_name ? KT_RECORD_NAMED : 0;
		records[count].depth = life->first_depth;
		memcpy(records[count++].frames, life->first, sizeof(life->first));
	}
	if (records)
		kt_state_restore(s->binder.machine, 0, records, count, true);
	free(records);
	return records;
}

/* The count of events is known last, and a reader needs the chunk first. */
static void rewrite_provenance(struct scribe *s, uint64_t offset)
{
	struct kt_recording *recording = s->recording;

	if (recording->session.basis.session_flags & KT_SESSION_FROM_SPANS)
		recording->provenance.events = s->binder.events;
	if (!s->writer.err && fseeko(s->writer.out, (off_t)offset, SEEK_SET))
		s->writer.err = -errno;
	kt_write_chunk(&s->writer, KT_CHUNK_PROVENANCE, &recording->provenance,
		       sizeof(recording->provenance));
}

static bool write_file(struct scribe *s)
{
	struct kt_recording *recording = s->recording;
	uint64_t provenance_offset;

	kt_write_signature(&s->writer);
	kt_write_chunk(&s->writer, KT_CHUNK_SESSION, &recording->session,
		       sizeof(recording->session));
	write_names(s);
	provenance_offset = s->writer.offset;
	kt_write_chunk(&s->writer, KT_CHUNK_PROVENANCE, &recording->provenance,
		       sizeof(recording->provenance));
	write_origin(s, USER_ORIGIN, KT_ORIGIN_MEMORY, "");
	if (!kt_draft_play(&s->story.draft, take, s))
		return false;
	kt_binder_finish(&s->binder, recording->end);
	rewrite_provenance(s, provenance_offset);

	errno = -s->writer.err;
	if (s->writer.err)
		kt_say_tempfile_failed("write");
	else if (s->binder.out_of_memory || recording->out_of_memory)
		kt_say("%s: out of memory", recording->path);
	else
		return true;
	return false;
}

static bool prepare(struct scribe *s)
{
	struct kt_recording *recording = s->recording;
	struct kt_basis *basis = &recording->session.basis;

	basis->session_flags |= (recording->counter_flags & KT_CLASSIC_IPC ? KT_SESSION_IPC : 0) |
				(recording->counter_flags & KT_CLASSIC_LLC ? KT_SESSION_LLC : 0);
	name_idle_states(s);
	s->cpus = calloc(basis->cpus, sizeof(*s->cpus));
	s->roles = calloc(s->story.life_count, sizeof(*s->roles));
	s->sampled = calloc(recording->text_count + 1, sizeof(*s->sampled));
	if (s->cpus && s->roles && s->sampled &&
	    kt_binder_init(&s->binder, basis, recording->begin, &s->writer) && list_threads(s))
		return true;
	kt_say("%s: out of memory", recording->path);
	return false;
}

bool kt_recording_write(struct kt_recording *recording, FILE *out)
{
	struct scribe s = { recording, .writer.out = out };
	bool done;

	for (uint32_t i = 0; i < KT_SOFTIRQ_WORDS; i++)
		name(recording, KT_NAME_SOFTIRQ, i, kt_softirq_word(i));
	done = kt_story_tell(&s.story, recording) && prepare(&s) && write_file(&s);
	kt_binder_free(&s.binder);
	kt_story_free(&s.story);
	free(s.code.data);
	free(s.sampled);
	free(s.roles);
	free(s.cpus);
	return done;
}
