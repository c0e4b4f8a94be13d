// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/classic/raw_internal.h"

#include <errno.h>
#include <string.h>

#define END_OF_BLOCK UINT64_MAX
#define EVENT_MASK (KT_CL_EVENTS - 1)
#define STAMP_MASK (KT_EPOCH_TICKS - 1)
#define MAX_NAME_WORDS 8
/* A step this long is one backwards: an entry stamped before an interrupt, and stored after it. */
#define LATE_STORE_TICKS 0xe0000
#define FIRST_NEGATIVE_DELTA 2000000000U

struct decoder {
	struct kt_raw *raw;
	const struct kt_raw_block *block;
	bool *reported;
	struct kt_raw_contents *contents;
	struct kt_raw_entry *next;
	struct kt_raw_cpu cpu;
	int64_t ticks;
};

static void fault(struct decoder *d, size_t word, const char *what)
{
	if (!*d->reported)
		kt_raw_fault(d->raw, d->block->number, d->block->offset + 8 * word,
			     "%s; skipping the rest of the block", what);
	*d->reported = true;
}

static uint16_t pid_of(const struct kt_raw *raw, uint32_t id)
{
	uint16_t pid = (uint16_t)id;

	return raw->idle_pids[pid / 8] >> pid % 8 & 1 ? 0 : pid;
}

static inline struct kt_raw_entry *add(struct decoder *d, uint32_t event, uint32_t arg)
{
	struct kt_raw_entry *entry = d->next++;

	*entry = (struct kt_raw_entry){
		.ticks = d->ticks > 0 ? (uint64_t)d->ticks : 0,
		.arg = arg,
		.event = (uint16_t)event,
		.pid = d->cpu.pid,
		.rpc = d->cpu.rpc,
		.cpu = d->block->cpu,
	};
	return entry;
}

static struct kt_raw_entry *add_name(struct decoder *d, uint32_t type, uint32_t number,
				     const char *text, size_t room)
{
	size_t len = strnlen(text, room);
	struct kt_raw_entry *entry;

	if (type == KT_TYPE_THREAD) {
		size_t prefix = strlen(KT_RAW_FREEBSD_IDLE);

		number &= KT_LOW_16;
		if (d->raw->info.freebsd && len >= prefix &&
		    !memcmp(text, KT_RAW_FREEBSD_IDLE, prefix)) {
			d->raw->idle_pids[number / 8] |= (uint8_t)(1U << number % 8);
			number = 0;
		}
	}
	entry = add(d, type, number);
	entry->text = text;
	entry->text_len = (uint8_t)len;
	return entry;
}

/* In words; 0 for a word that is no entry. */
static inline size_t length_of(uint64_t word)
{
	uint32_t event = word >> KT_EVENT_SHIFT & EVENT_MASK;
	size_t words = event >> KT_TYPE_WORDS_SHIFT & 0xf;

	if (event >= KT_EV_TRAP)
		return word >> KT_EVENT_SHIFT != UINT32_MAX;
	if (event == KT_CL_PC_USER || event == KT_CL_PC_KERNEL || event == KT_TYPE_OLD_SAMPLE)
		return 2;
	if (event >= KT_CL_FIRST_EVENT)
		return 1;
	return words <= MAX_NAME_WORDS ? words : 0;
}

static int64_t step_to(int64_t ticks, uint64_t word)
{
	int64_t step = (int64_t)(((word >> KT_TIME_SHIFT) - (uint64_t)ticks) & STAMP_MASK);

	return ticks + (step < LATE_STORE_TICKS ? step : step - (int64_t)KT_EPOCH_TICKS);
}

/* A large delta is a step back, unless only a long idle time can explain it. */
static int64_t jump(const struct decoder *d, uint32_t delta)
{
	int64_t ahead = d->ticks + delta;
	int64_t behind = ahead - (1LL << 32);

	if (delta < FIRST_NEGATIVE_DELTA)
		return ahead;
	return behind + (int64_t)KT_EPOCH_TICKS < (int64_t)d->block->ticks &&
			       ahead <= (int64_t)d->raw->info.stop_ticks ?
		       ahead :
		       behind;
}

static void decode_task(struct decoder *d, const uint64_t *words, uint64_t first_entry)
{
	const char *name = (const char *)words + offsetof(struct kt_raw_task, name);
	struct kt_raw_entry *entry;
	struct kt_raw_task task;
	int64_t opened = d->ticks;

	memcpy(&task, words, sizeof(task));
	if (d->raw->info.freebsd && task.tid >= KT_RAW_FREEBSD_FIRST_TID)
		task.tid -= KT_RAW_FREEBSD_FIRST_TID;
	/* The entry that opened the block was stamped first, and its thread ran by then. */
	if (length_of(first_entry) && step_to(opened, first_entry) < opened)
		d->ticks = step_to(opened, first_entry);
	entry = add_name(d, KT_TYPE_THREAD, task.tid, name, sizeof(task.name));
	entry->pid = d->cpu.pid = (uint16_t)entry->arg;
	entry->from_header = true;
	if (!d->cpu.started) {
		add(d, KT_EV_SWITCH, d->cpu.pid)->from_header = true;
		if (task.mhz)
			add(d, KT_EV_FREQUENCY, task.mhz)->from_header = true;
	}
	d->ticks = opened;
}

static inline void describe_frame(struct kt_raw_entry *entry, uint64_t word, uint8_t side)
{
	entry->event = word >> KT_EVENT_SHIFT & EVENT_MASK;
	entry->side = side;
	if (entry->event & KT_RETURN_BIT) {
		entry->value = (uint16_t)word;
		return;
	}
	entry->arg = (uint16_t)word;
	entry->fold_ticks = (uint8_t)(word >> KT_FOLD_TICKS_SHIFT);
	if (entry->fold_ticks)
		entry->value = (uint16_t)(int8_t)(word >> KT_FOLD_VALUE_SHIFT);
}

static void decode_point(struct decoder *d, uint32_t event, uint32_t arg, uint8_t side)
{
	if (event == KT_EV_SWITCH)
		arg = d->cpu.pid = pid_of(d->raw, arg);
	else if (event == KT_EV_WAKEUP)
		arg = pid_of(d->raw, arg);
	else if (event >= KT_CL_RPC_REQUEST && event <= KT_CL_RPC_RESUME)
		d->cpu.rpc = (uint16_t)arg;
	add(d, event, arg)->side = side;
}

static bool is_sample(uint32_t event)
{
	return event == KT_CL_PC_USER || event == KT_CL_PC_KERNEL ||
	       (event < KT_CL_FIRST_EVENT && (event & KT_TYPE_MASK) == KT_TYPE_OLD_SAMPLE);
}

static void decode_record(struct decoder *d, uint32_t event, const uint64_t *words, size_t length)
{
	if (!is_sample(event)) {
		if ((event & KT_TYPE_MASK) != KT_TYPE_TIME_PAIR)
			add_name(d, event & KT_TYPE_MASK, (uint32_t)*words,
				 (const char *)(words + 1), 8 * (length - 1));
	} else if (length > 1) {
		add(d, words[1] >> 63 ? KT_CL_PC_KERNEL : KT_CL_PC_USER, (uint16_t)*words)
			->address = words[1];
	}
}

static bool is_frame(uint64_t word)
{
	return (word >> KT_EVENT_SHIFT & EVENT_MASK) >= KT_EV_TRAP &&
	       word >> KT_EVENT_SHIFT != UINT32_MAX;
}

/* The hot loop: takes calls and returns for as long as time goes forward. Returns the next word. */
static size_t decode_frames(struct decoder *d, size_t i, size_t end)
{
	const struct kt_raw_contents *contents = d->contents;
	const struct kt_raw_entry blank = { .pid = d->cpu.pid,
					    .rpc = d->cpu.rpc,
					    .cpu = d->block->cpu };
	const int64_t latest = d->raw->latest_ticks;
	struct kt_raw_entry *entry = d->next;
	int64_t ticks = d->ticks;

	for (; i < end && is_frame(contents->words[i]); i++, entry++) {
		uint64_t word = contents->words[i];
		int64_t step = (int64_t)(((word >> KT_TIME_SHIFT) - (uint64_t)ticks) & STAMP_MASK);

		if (step >= LATE_STORE_TICKS || ticks + step > latest)
			break;
		ticks += step;
		*entry = blank;
		entry->ticks = (uint64_t)ticks;
		describe_frame(entry, word, contents->side[i]);
	}
	d->next = entry;
	d->ticks = ticks;
	return i;
}

/* Returns the next word, which is @end or more if the block ends here. */
static size_t decode_any(struct decoder *d, size_t i, size_t end, bool first)
{
	const uint64_t *words = d->contents->words + i;
	uint32_t event = *words >> KT_EVENT_SHIFT & EVENT_MASK;
	size_t length = length_of(*words);

	if (!length)
		return *words == END_OF_BLOCK ? end : i + 1;
	if (length > end - i) {
		if (end == KT_RAW_BLOCK_WORDS)
			fault(d, i, "an entry runs past the block's end");
		return end;
	}
	/* At the start of a block, a delta refers to the CPU's previous one. */
	d->ticks = event == KT_CL_TIME_DELTA && !first ? jump(d, (uint32_t)*words) :
							 step_to(d->ticks, *words);
	if (d->ticks < d->raw->earliest_ticks || d->ticks > d->raw->latest_ticks) {
		fault(d, i, "an entry's time is far outside the trace");
		return end;
	}
	d->contents->disordered |= d->next != d->contents->entries &&
				   d->ticks < (int64_t)d->next[-1].ticks;
	if (event >= KT_EV_TRAP)
		describe_frame(add(d, event, 0), *words, d->contents->side[i]);
	else if (event < KT_CL_FIRST_EVENT || length > 1)
		decode_record(d, event, words, length);
	else if (event != KT_CL_TIME_DELTA)
		decode_point(d, event, (uint32_t)*words, d->contents->side[i]);
	return i + length;
}

static void decode_entries(struct decoder *d, size_t i, size_t end)
{
	for (bool first = true; i < end; first = false) {
		while (!d->contents->words[i] && i + 1 < end)
			i++;
		i = decode_any(d, i, end, first);
		if (d->ticks >= 0)
			i = decode_frames(d, i, end);
	}
}

static void decode_names(struct decoder *d, size_t i, size_t end)
{
	const uint64_t *words = d->contents->words;

	for (; i < end && words[i] != END_OF_BLOCK; i++) {
		uint32_t event = words[i] >> KT_EVENT_SHIFT & EVENT_MASK;
		size_t length;

		if (event > KT_CL_PC_KERNEL || !event || !(length = length_of(words[i])))
			continue;
		if (event < KT_CL_FIRST_EVENT && length <= end - i && !is_sample(event))
			decode_record(d, event, words + i, length);
		i += length - 1;
	}
}

static void keep_only_names(struct kt_raw_contents *contents)
{
	size_t kept = 0;

	for (size_t i = 0; i < contents->count; i++) {
		if (kt_raw_is_name(&contents->entries[i]) ||
		    contents->entries[i].event == KT_CL_LINK_SPEED)
			contents->entries[kept++] = contents->entries[i];
	}
	contents->count = kept;
}

static void decode(struct decoder *d,
		   void (*decode_rest)(struct decoder *d, size_t first, size_t end))
{
	const struct kt_raw_info *info = &d->raw->info;
	struct kt_raw_contents *contents = d->contents;
	size_t first = d->block->offset ? KT_RAW_WORD_START_TICKS : KT_RAW_WORD_TASK;
	size_t end = d->block->bytes < KT_RAW_BLOCK_BYTES ? d->block->bytes / 8 :
							    KT_RAW_BLOCK_WORDS;

	d->next = contents->entries;
	d->ticks = (int64_t)d->block->ticks;
	contents->count = 0;
	contents->disordered = false;
	if (!info->has_side_blocks)
		memset(contents->side, 0, sizeof(contents->side));
	if (!kt_raw_read(d->raw, d->block->offset, contents,
			 KT_RAW_BLOCK_BYTES + (info->has_side_blocks ? KT_RAW_SIDE_BYTES : 0))) {
		fault(d, 0, strerror(errno));
		return;
	}
	if (info->version >= KT_RAW_TASK_VERSION) {
		const uint64_t *task = contents->words + first;

		first += sizeof(struct kt_raw_task) / 8;
		if (first > end)
			return;
		while (first + 1 < end && !contents->words[first])
			first++;
		decode_task(d, task, first < end ? contents->words[first] : 0);
	}
	decode_rest(d, first, end);
	contents->count = (size_t)(d->next - contents->entries);
}

void kt_raw_decode(struct kt_raw *raw, struct kt_raw_block *block, struct kt_raw_cpu *cpu,
		   struct kt_raw_contents *contents)
{
	struct decoder d = { raw, block, &block->reported, contents, .cpu = *cpu };

	decode(&d, decode_entries);
	if (raw->first_block_is_names && !block->offset) {
		keep_only_names(contents);
		return;
	}
	*cpu = d.cpu;
	cpu->started = true;
}

void kt_raw_decode_names(struct kt_raw *raw, const struct kt_raw_block *block,
			 struct kt_raw_contents *contents)
{
	bool reported = true; /* that is left to the full decoding */
	struct decoder d = { raw, block, &reported, contents, .cpu.started = true };

	decode(&d, decode_names);
}
