// SPDX-License-Identifier: BSD-3-Clause
/* Makes a recording of a raw KUtrace file. */
#include <inttypes.h>

#include "base/array.h"
#include "base/message.h"
#include "postproc/classic/raw.h"
#include "postproc/import/foreign.h"

#define NIBBLE_BITS 4
#define NIBBLE_MASK 0xfU
#define ANDROID_SOFTIRQ 0x5f1
#define BASE_40_DIGITS 6
#define NS_PER_US 1000

/* Old files do not say who ran before a CPU's first switch. Its stand-in has a tid beyond 16 bits. */
#define STRANGER_TID(cpu) (KT_TID_MASK - (cpu))

struct cpu {
	uint64_t first; /* the times of its events; 0 until it has one */
	uint64_t last;
	uint32_t tid; /* KT_F_NO_TID until that is known */
	struct kt_foreign folded_return; /* which must not pass the next event */
	size_t next_block; /* in the reader's order; only while it is this CPU's */
};

struct reader {
	struct kt_recording recording;
	const struct kt_raw_info *info;
	const struct kt_raw_block **blocks; /* by CPU, and then by time */
	bool has_android_softirqs;
	struct cpu cpus[KT_RAW_CPUS];
};

static uint64_t time_of(const struct reader *r, uint64_t ticks)
{
	return 1 + kt_raw_units(r->info, ticks);
}

static void add(struct reader *r, struct kt_foreign event, enum kt_foreign_type type)
{
	event.type = type;
	kt_recording_add(&r->recording, event);
}

static void name_frame(struct reader *r, uint32_t number, uint32_t text)
{
	struct kt_foreign frame = { 0 };

	if (number == ANDROID_SOFTIRQ)
		r->has_android_softirqs = !strncmp(kt_recording_text(&r->recording, text), "BH", 2);
	kt_foreign_set_frame(&frame, number & ~KT_RETURN_BIT);
	if (frame.kind != KT_SOFTIRQ && number < KT_CL_EVENTS && !(number & KT_RETURN_BIT))
		kt_recording_name(&r->recording, kt_name_space_of(frame.kind), frame.id, text);
}

static void take_name(struct reader *r, const struct kt_raw_entry *entry, struct kt_foreign event)
{
	struct kt_recording *recording = &r->recording;
	uint32_t number = entry->arg & KT_LOW_16;

	event.text = kt_recording_keep(recording, entry->text, entry->text_len);
	switch (entry->event & KT_TYPE_MASK) {
	case KT_TYPE_THREAD:
		event.tid = number;
		add(r, event, KT_F_NAME);
		break;
	case KT_TYPE_TRAP:
	case KT_TYPE_IRQ:
	case KT_TYPE_CALL:
	case KT_TYPE_COMPAT_CALL:
		name_frame(r, (entry->event & KT_TYPE_MASK) << KT_TYPE_EVENT_SHIFT | number,
			   event.text);
		break;
	case KT_TYPE_METHOD:
		kt_recording_name(recording, KT_NAME_METHOD, number, event.text);
		break;
	case KT_TYPE_QUEUE:
		kt_recording_name(recording, KT_NAME_QUEUE, number, event.text);
		break;
	case KT_TYPE_LOCK:
		kt_recording_name(recording, KT_NAME_LOCK, number, event.text);
		break;
	default:
		break;
	}
}

static void take_frame(struct reader *r, const struct kt_raw_entry *entry, struct kt_foreign event)
{
	uint32_t number = entry->event & ~KT_RETURN_BIT;
	struct kt_foreign *folded = &r->cpus[entry->cpu].folded_return;

	kt_foreign_set_frame(&event, number == ANDROID_SOFTIRQ && r->has_android_softirqs ?
					     KT_EV_SOFTIRQ :
					     number);
	if (number == entry->event)
		add(r, event, KT_F_ENTER);
	if (event.kind == KT_IRQ && (number != entry->event || entry->fold_ticks))
		r->recording.returns_from[event.id] = true;
	event.arg = kt_widen_value(entry->value);
	if (number != entry->event) {
		add(r, event, KT_F_LEAVE);
	} else if (entry->fold_ticks) {
		*folded = event;
		folded->type = KT_F_LEAVE;
		folded->time =
			kt_later(time_of(r, entry->ticks + entry->fold_ticks), event.time + 1);
		folded->nibble = entry->side >> NIBBLE_BITS;
	}
}

static void take_sample(struct reader *r, const struct kt_raw_entry *entry, struct kt_foreign event)
{
	char text[sizeof("0x0123456789abcdef")];

	event.flags &= ~KT_F_HAS_NIBBLE;
	event.kind = entry->event == KT_CL_PC_USER ? KT_USER : KT_KERNEL;
	event.text = kt_recording_keep(&r->recording, text,
				       snprintf(text, sizeof(text), "0x%" PRIx64, entry->address));
	add(r, event, KT_F_SAMPLE);
	event.flags = 0;
	if (event.arg)
		add(r, event, KT_F_PAST_FREQUENCY);
}

static uint32_t keep_label(struct reader *r, uint32_t value)
{
	static const char digits[] = "\0abcdefghijklmnopqrstuvwxyz0123456789-./";
	char text[BASE_40_DIGITS];

	for (size_t i = 0; i < sizeof(text); i++, value /= sizeof(digits) - 1)
		text[i] = digits[value % (sizeof(digits) - 1)];
	return kt_recording_keep(&r->recording, text, sizeof(text));
}

static void take_point(struct reader *r, const struct kt_raw_entry *entry, struct kt_foreign event)
{
	uint32_t low = entry->arg & KT_LOW_16;

	switch (entry->event) {
	case KT_EV_SWITCH:
		event.tid = r->cpus[entry->cpu].tid = low;
		add(r, event, KT_F_SWITCH);
		return;
	case KT_EV_FREQUENCY:
	case KT_CL_NEW_FREQUENCY:
		add(r, event,
		    entry->event == KT_EV_FREQUENCY ? KT_F_PAST_FREQUENCY : KT_F_FREQUENCY);
		return;
	case KT_CL_PC_USER:
	case KT_CL_PC_KERNEL:
		take_sample(r, entry, event);
		return;
	case KT_CL_MARK_A ... KT_CL_MARK_D - 1:
		event.text = keep_label(r, entry->arg);
		break;
	case KT_CL_RPC_REQUEST ... KT_CL_RPC_RESUME:
		event.text = kt_recording_name_of(&r->recording, KT_NAME_METHOD, low);
		break;
	default:
		break;
	}
	kt_recording_add_point(&r->recording, event, entry->event);
}

static void end_folded_call(struct reader *r, struct cpu *cpu, uint64_t latest)
{
	if (!cpu->folded_return.type)
		return;
	cpu->last = cpu->folded_return.time = kt_earlier(cpu->folded_return.time, latest);
	kt_recording_add(&r->recording, cpu->folded_return);
	cpu->folded_return.type = KT_F_NOTHING;
}

/* An old file's first thread on a CPU shows only by what it does. */
static void guess_first_thread(struct reader *r, const struct kt_raw_entry *entry)
{
	struct cpu *cpu = &r->cpus[entry->cpu];
	struct kt_foreign event = { cpu->first, .cpu = entry->cpu };

	if (entry->event >= KT_EV_CALL)
		kt_foreign_set_frame(&event, entry->event & ~KT_RETURN_BIT);
	if (entry->event == KT_EV_IDLE_ENTER)
		cpu->tid = 0;
	else if ((entry->event >= KT_EV_CALL && event.kind != KT_SCHED) ||
		 (entry->event >= KT_CL_MARK_A && entry->event <= KT_CL_MARK_D))
		cpu->tid = STRANGER_TID(entry->cpu);
	else
		return;
	event.tid = cpu->tid;
	add(r, event, KT_F_RESUME);
}

static size_t skipped_before(const struct reader *r, const struct kt_raw_block *block)
{
	return block->number - (block - r->info->blocks);
}

/* Whether the CPU has come to a block before which some of its events may be missing. */
static bool passes_damage(struct reader *r, const struct kt_raw_entry *entry)
{
	size_t *next = &r->cpus[entry->cpu].next_block;
	bool passes = false;

	for (; *next < r->info->block_count && r->blocks[*next]->cpu == entry->cpu &&
	       r->blocks[*next]->ticks <= entry->ticks;
	     (*next)++) {
		const struct kt_raw_block *before = r->blocks[*next - 1];

		passes |= before->reported ||
			  skipped_before(r, before) != skipped_before(r, r->blocks[*next]);
	}
	return passes;
}

static void add_gap(struct reader *r, uint32_t cpu)
{
	add(r, (struct kt_foreign){ r->cpus[cpu].last + 1, .cpu = cpu }, KT_F_GAP);
}

/* A block's header can name a thread that no switch did. */
static void follow_thread(struct reader *r, const struct kt_raw_entry *entry, uint64_t time)
{
	struct cpu *cpu = &r->cpus[entry->cpu];
	struct kt_foreign event = { time, .tid = entry->pid, .cpu = entry->cpu };
	bool after_gap = passes_damage(r, entry) && time > cpu->last + 1;

	if (after_gap)
		add_gap(r, entry->cpu);
	if (entry->event == KT_EV_SWITCH)
		return;
	if (cpu->tid == KT_F_NO_TID) {
		guess_first_thread(r, entry);
	} else if (cpu->tid != STRANGER_TID(entry->cpu) && (after_gap || cpu->tid != entry->pid)) {
		cpu->tid = entry->pid;
		add(r, event, KT_F_SWITCH);
	}
}

static void take_entry(struct reader *r, const struct kt_raw_entry *entry)
{
	struct kt_foreign event = { time_of(r, entry->ticks), .arg = entry->arg,
				    .cpu = entry->cpu };
	struct cpu *cpu = &r->cpus[entry->cpu];

	if (kt_raw_is_name(entry)) {
		take_name(r, entry, event);
		return;
	}
	r->recording.provenance.entries += !entry->from_header;
	if (entry->event == KT_CL_LINK_SPEED)
		return;
	end_folded_call(r, cpu, event.time);
	cpu->first = cpu->first ?: event.time;
	follow_thread(r, entry, event.time);
	cpu->last = event.time;
	if (!entry->from_header) {
		event.flags = KT_F_OWN | KT_F_HAS_NIBBLE;
		event.nibble = entry->side & NIBBLE_MASK;
	}
	if (entry->event >= KT_EV_TRAP)
		take_frame(r, entry, event);
	else
		take_point(r, entry, event);
}

static int by_cpu_and_time(const void *left, const void *right)
{
	const struct kt_raw_block *a = *(const struct kt_raw_block *const *)left;
	const struct kt_raw_block *b = *(const struct kt_raw_block *const *)right;

	return kt_order(a->cpu, b->cpu) ?: kt_order(a->ticks, b->ticks);
}

static bool prepare(struct reader *r)
{
	size_t count = r->info->block_count;

	r->blocks = calloc(count + 1, sizeof(const struct kt_raw_block *));
	if (!r->blocks) {
		kt_say("%s: out of memory", r->info->path);
		return false;
	}
	for (size_t i = 0; i < count; i++)
		r->blocks[i] = &r->info->blocks[i];
	qsort(r->blocks, count, sizeof(const struct kt_raw_block *), by_cpu_and_time);
	for (size_t i = 0; i < KT_RAW_CPUS; i++)
		r->cpus[i] = (struct cpu){ .tid = KT_F_NO_TID, .next_block = count };
	while (count--)
		r->cpus[r->blocks[count]->cpu].next_block = count + 1;
	return true;
}

/* A ring has overwritten more of one CPU than of another, and the window is what all of them cover. */
static void find_window(struct reader *r)
{
	struct kt_recording *recording = &r->recording;
	uint64_t earliest = UINT64_MAX, latest_first = 0;

	for (uint32_t i = 0; i < KT_RAW_CPUS; i++) {
		struct cpu *cpu = &r->cpus[i];

		if (!cpu->first)
			continue;
		end_folded_call(r, cpu, UINT64_MAX);
		/* Otherwise a CPU with no more events went on as it was. */
		if (r->info->faults)
			add_gap(r, i);
		earliest = kt_earlier(earliest, cpu->first);
		latest_first = kt_later(latest_first, cpu->first);
		recording->end = kt_later(recording->end, cpu->last + 1);
	}
	recording->begin = r->info->wrapped ? latest_first : earliest;
	recording->session.basis.origin.ticks =
		kt_earlier(earliest, time_of(r, r->info->start_ticks));
}

static void describe(struct reader *r)
{
	struct kt_session_chunk *session = &r->recording.session;
	struct kt_basis *basis = &session->basis;
	const struct kt_raw_info *info = r->info;

	basis->cpus = info->cpus;
	basis->session_flags |= info->wrapped ? KT_SESSION_RING | KT_SESSION_WRAPPED : 0;
	kt_recording_date(&r->recording, (__int128)info->base_us * NS_PER_US +
						 (__int128)(basis->origin.ticks - 1) * KT_UNIT_NS);
	if (info->has_side_blocks)
		r->recording.counter_flags = info->flags & (KT_RAW_IPC | KT_RAW_LLC);
	memcpy(session->host, info->host, sizeof(info->host));
	memcpy(session->kernel, info->kernel, sizeof(info->kernel));
	memcpy(session->cpu_model, info->cpu_model, sizeof(info->cpu_model));
}

static bool transcribe(struct reader *r, struct kt_raw *raw, struct kt_import *import)
{
	struct kt_raw_player *player = prepare(r) ? kt_raw_player_new(raw) : NULL;
	const struct kt_raw_entry *entry;

	if (!player)
		return false;
	while ((entry = kt_raw_next(player)))
		take_entry(r, entry);
	kt_raw_player_free(player);
	find_window(r);
	if (!r->recording.end) {
		kt_say("%s is a raw KUtrace file with no events; record again", import->path);
		return false;
	}
	describe(r);
	import->faults_named = r->info->faults;
	if (r->info->faults)
		snprintf(import->fault, sizeof(import->fault),
			 "the raw file has %" PRIu64 " damaged place%s", r->info->faults,
			 r->info->faults == 1 ? "" : "s");
	return kt_recording_write(&r->recording, import->out);
}

bool kt_import_raw(struct kt_import *import)
{
	struct kt_raw *raw =
		kt_raw_open_fd(import->path, import->fd, import->head, import->head_bytes);
	struct reader *r = raw ? calloc(1, sizeof(*r)) : NULL;
	bool done = false;

	if (r) {
		r->info = kt_raw_info(raw);
		kt_recording_init(&r->recording, import->path);
		done = transcribe(r, raw, import);
		kt_recording_free(&r->recording);
		free(r->blocks);
	} else if (raw) {
		kt_say("%s: out of memory", import->path);
	}
	free(r);
	kt_raw_close(raw);
	return done;
}
