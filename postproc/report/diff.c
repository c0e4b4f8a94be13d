// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/report/diff.h"

#include "base/clock.h"
#include "base/message.h"
#include "format/classes.h"

/* Beside the kinds of change, the map keeps these. */
enum {
	ENTRY_BY = KT_CHANGE_KINDS, /* one waker's or holder's part of a change in time */
	ENTRY_NAME, /* what is known of the threads with one name */
};

struct entry {
	struct kt_change change;
	int kind;
	struct entry *whole; /* for ENTRY_BY */
	bool present[KT_SIDES]; /* these two for ENTRY_NAME */
	bool ran;
	bool off_cpu;
	bool lingers[KT_SIDES]; /* a call, such as wait4, whose length follows the trace's */
	struct entry *next;
};

struct tally {
	struct kt_diff *diff;
	enum kt_side_name side;
	struct entry *entries; /* all of them */
	struct entry spare; /* takes what is added once memory has run out */
};

static double magnitude(double value)
{
	return value < 0 ? -value : value;
}

static struct entry *entry_of(struct tally *tally, int kind, const char *who, const char *what,
			      const char *where, const char *by)
{
	struct entry *entry = NULL;
	char *key = NULL;
	int len = asprintf(&key, "%c%s%c%s%c%s%c%s", kind, who, 0, what, 0, where, 0, by);
	void **slot = len < 0 ? NULL : kt_map_slot(&tally->diff->entries, key, len);

	if (len >= 0)
		free(key);
	if (slot && *slot)
		return *slot;
	if (slot)
		entry = *slot = calloc(1, sizeof(*entry));
	if (!entry) {
		tally->diff->out_of_memory = true;
		return &tally->spare;
	}
	*entry = (struct entry){ .change.who = kt_map_key(slot) + 1,
				 .kind = kind,
				 .next = tally->entries };
	entry->change.what = entry->change.who + strlen(who) + 1;
	entry->change.where = entry->change.what + strlen(what) + 1;
	entry->change.by = *by ? entry->change.where + strlen(where) + 1 : NULL;
	return tally->entries = entry;
}

static struct kt_side *side_of(const struct tally *tally)
{
	return &tally->diff->sides[tally->side];
}

static struct entry *add(const struct tally *tally, struct entry *entry, uint64_t amount)
{
	entry->change.amounts[tally->side] += (double)amount / side_of(tally)->seconds;
	return entry;
}

/* Kernel threads come one for each CPU or at need, as kworker/3:1, and go by what is before that. */
static const char *name_of(const struct tally *tally, const struct kt_thread *thread,
			   char buffer[KT_LABEL_BYTES])
{
	snprintf(buffer, KT_LABEL_BYTES, "%s", KT_THREAD_NAME(side_of(tally)->scope.trace, thread));
	if (thread && thread->task.flags & KT_TASK_KTHREAD && strncmp(buffer, "irq/", 4) != 0)
		buffer[strcspn(buffer, "/")] = '\0';
	return buffer;
}

#define NAME_OF(tally, thread) name_of(tally, thread, (char[KT_LABEL_BYTES]){ 0 })

static bool is_comparable(const struct tally *tally, struct kt_frame frame)
{
	const struct kt_event entry = { .type = KT_ENTER, .kind = frame.kind };
	uint32_t class = kt_class_of(&entry);

	if (frame.kind == KT_IOCTL || frame.kind == KT_EXIT_WORK)
		class = KT_CLASS_SYSCALLS;
	else if (frame.kind == KT_HANDLER)
		class = KT_CLASS_INTERRUPTS;
	else if (frame.kind == KT_SWAPIN || frame.kind == KT_RECLAIM || frame.kind == KT_COMPACTION)
		class = KT_CLASS_FAULTS;
	return !(class & tally->diff->classes_off);
}

/* What one trace does not show goes, in both, to where that trace has it. */
static struct kt_frame comparable_frame(const struct tally *tally,
					const struct kt_activity_key *key)
{
	bool in_kernel = !key->thread || key->thread->task.flags & KT_TASK_KTHREAD;

	if (key->inner.kind != KT_SCHED && is_comparable(tally, key->inner))
		return key->inner;
	if (key->outer.kind != KT_USER && is_comparable(tally, key->outer))
		return key->outer;
	return kt_plain_frame(key->inner.kind == KT_SCHED ? KT_SCHED :
			      in_kernel			  ? KT_KERNEL :
							    KT_USER,
			      0);
}

static bool is_classic(const struct kt_side *side)
{
	return kt_is_classic(kt_trace_info(side->scope.trace));
}

/* One that KUtrace's tools did not name differs from run to run. */
static bool is_address(const struct kt_side *side, const char *function)
{
	return is_classic(side) && !strncmp(function, "0x", 2);
}

static void add_activity(struct tally *tally, const struct kt_activity *activity)
{
	struct kt_side *side = side_of(tally);
	struct kt_frame frame = comparable_frame(tally, &activity->key);
	const char *name = NAME_OF(tally, activity->key.thread);
	struct entry *known = entry_of(tally, ENTRY_NAME, name, "", "", "");

	known->present[tally->side] = known->ran = true;
	add(tally,
	    entry_of(tally, KT_CHANGE_TIME, name,
		     kt_cause_name(kt_cause_of_frame(frame.kind, frame.id)),
		     KT_FRAME_LABEL(side->scope.trace, frame), ""),
	    activity->ns);
	for (const struct kt_sampled *each = activity->stacks; each; each = each->sibling) {
		const struct kt_stack_frame *frames;
		bool has_frames = kt_stacks_frames(side->scope.stacks, each->stack, &frames);

		if (has_frames && is_address(side, frames->name))
			continue;
		side->has_samples = true;
		if (has_frames)
			add(tally, entry_of(tally, KT_CHANGE_FUNCTION, name, frames->name, "", ""),
			    each->ns);
	}
}

static bool awaits_work(const struct kt_offcpu_key *key)
{
	return key->thread->task.flags & KT_TASK_KTHREAD &&
	       (key->cause == KT_CAUSE_UNKNOWN || key->cause == KT_CAUSE_SLEEP ||
		key->cause == KT_CAUSE_POLL);
}

static void add_wait(struct tally *tally, const struct kt_offcpu_row *row)
{
	const struct kt_offcpu_key *key = &row->key;
	const char *name = NAME_OF(tally, key->thread), *what = kt_cause_name(key->cause);
	const char *where = KT_FRAME_LABEL(side_of(tally)->scope.trace, key->place);
	bool blocked = key->state == KT_BLOCKED;
	struct entry *whole;

	entry_of(tally, ENTRY_NAME, name, "", "", "")->present[tally->side] = true;
	if (blocked && awaits_work(key))
		return;
	if (blocked && tally->diff->classes_off & KT_CLASS_SYSCALLS)
		what = kt_cause_name(KT_CAUSE_UNKNOWN);
	if (!blocked || !kt_is_place(key->place) || !is_comparable(tally, key->place))
		where = "";
	whole = add(tally, entry_of(tally, KT_CHANGE_TIME, name, what, where, ""), row->ns);
	whole->change.blocked |= blocked;
	whole->off_cpu = true;
	if (key->by)
		add(tally, entry_of(tally, ENTRY_BY, name, what, where, NAME_OF(tally, key->by)),
		    row->ns)
			->whole = whole;
}

static void add_figure(struct tally *tally, struct entry *entry, enum kt_latency_kind kind,
		       const struct kt_latency_row *row)
{
	add(tally, entry, entry->kind == KT_CHANGE_RATE ? row->times.count : row->times.total_ns);
	entry->change.group = kind;
	entry->change.times[tally->side] = &row->times;
	entry->lingers[tally->side] = kind == KT_OF_CALLS &&
				      kt_later(row->times.max_ns, row->longest_partial.ns) >
					      kt_scope_ns(&side_of(tally)->scope) / 4;
}

static void add_latencies(struct tally *tally, enum kt_latency_kind kind)
{
	const struct kt_latency_group *group = &side_of(tally)->latency.groups[kind];
	const struct kt_latency_words *words = &kt_latency_words[kind];

	if (words->classes & tally->diff->classes_off ||
	    !kt_latency_was_recorded(&tally->diff->sides[!tally->side].latency, kind))
		return;
	for (size_t i = 0; i < group->count; i++) {
		const struct kt_latency_row *row = group->rows[i];

		if (!row->times.count)
			continue;
		for (int change = KT_CHANGE_LATENCY; change <= KT_CHANGE_RATE; change++)
			add_figure(tally, entry_of(tally, change, words->key, row->name, "", ""),
				   kind, row);
		if (kind == KT_OF_GPU_WORK)
			add_figure(tally,
				   entry_of(tally, KT_CHANGE_TIME, "(GPU)",
					    kt_cause_name(KT_CAUSE_RUNNING), row->name, ""),
				   kind, row);
	}
}

static void add_profile(struct tally *tally, const struct kt_profile_thread *own)
{
	for (const struct kt_activity *each = own->activities; each; each = each->sibling)
		add_activity(tally, each);
}

static void add_side(struct tally *tally)
{
	const struct kt_side *side = side_of(tally);

	for (int kind = 0; kind < KT_LATENCY_KINDS; kind++)
		add_latencies(tally, kind);
	if (!tally->diff->sides[!tally->side].scope.m->cpu_count)
		return;
	for (size_t i = 0; i < side->profile.threads.room; i++)
		add_profile(tally, &side->profile.threads.items[i]);
	add_profile(tally, &side->profile.idle);
	for (size_t i = 0; i < side->offcpu.threads.room; i++)
		for (const struct kt_offcpu_row *row = side->offcpu.threads.items[i].rows; row;
		     row = row->sibling)
			add_wait(tally, row);
}

/* The change in the mean, at the rate of the slower side. Returns the amount that it is part of. */
static double weigh_latency(struct kt_change *change)
{
	double means[KT_SIDES];
	enum kt_side_name slower;

	change->change = 0;
	if (!change->times[KT_GOOD] || !change->times[KT_BAD])
		return 0;
	for (int side = 0; side < KT_SIDES; side++)
		means[side] = (double)change->times[side]->total_ns /
			      (double)change->times[side]->count;
	slower = means[KT_BAD] > means[KT_GOOD] ? KT_BAD : KT_GOOD;
	if (means[slower] > 0)
		change->change = change->amounts[slower] * (means[KT_BAD] - means[KT_GOOD]) /
				 means[slower];
	return change->amounts[slower];
}

/* The waits of a thread that one trace lacks, or that runs in neither, would outrank all that matters. */
static bool is_idle_time(struct tally *tally, const struct entry *entry)
{
	const struct entry *known = entry_of(tally, ENTRY_NAME, entry->change.who, "", "", "");

	return entry->off_cpu && !(known->present[KT_GOOD] && known->present[KT_BAD] && known->ran);
}

/* KUtrace's files lack the threads that slept throughout. */
static bool may_be_unseen(const struct kt_side *sides, const struct kt_change *change)
{
	for (int side = 0; side < KT_SIDES; side++)
		if (change->blocked && !change->amounts[side] && is_classic(&sides[side]))
			return true;
	return false;
}

static bool matters(struct tally *tally, struct entry *entry)
{
	const struct kt_side *sides = tally->diff->sides;
	struct kt_change *change = &entry->change;
	double larger = change->amounts[change->change > 0 ? KT_BAD : KT_GOOD];

	if (entry->kind >= KT_CHANGE_KINDS ||
	    (entry->kind == KT_CHANGE_TIME &&
	     (is_idle_time(tally, entry) || may_be_unseen(sides, change))) ||
	    (entry->kind == KT_CHANGE_FUNCTION &&
	     !(sides[KT_GOOD].has_samples && sides[KT_BAD].has_samples)))
		return false;
	if (entry->kind == KT_CHANGE_LATENCY && entry->lingers[KT_GOOD] && entry->lingers[KT_BAD])
		return false;
	if (entry->kind == KT_CHANGE_LATENCY)
		larger = weigh_latency(change);
	return 100 * magnitude(change->change) > KT_LEAST_CHANGE_PERCENT * larger;
}

static void blame(const struct entry *part)
{
	struct kt_change *whole = &part->whole->change;
	double share = whole->change ? part->change.change / whole->change : 0;

	if (share > 0.5 && magnitude(part->change.change) > magnitude(whole->by_change)) {
		whole->by = part->change.by;
		whole->by_change = part->change.change;
	}
}

/* Where a thread's loss equals its gain, the gain is the news. */
static int largest_first(const void *left, const void *right)
{
	const struct kt_change *a = *(const struct kt_change *const *)left;
	const struct kt_change *b = *(const struct kt_change *const *)right;
	int order = kt_order(magnitude(b->change), magnitude(a->change)) ?:
			    kt_order(b->change, a->change);

	return order				?:
		       strcmp(a->who, b->who)	?:
		       strcmp(a->what, b->what) ?:
						  strcmp(a->where, b->where);
}

static void compare(struct kt_diff *diff)
{
	struct tally tally = { .diff = diff };

	for (tally.side = 0; tally.side < KT_SIDES; tally.side++)
		add_side(&tally);
	if (diff->out_of_memory)
		return;
	for (struct entry *entry = tally.entries; entry; entry = entry->next)
		entry->change.change = entry->change.amounts[KT_BAD] -
				       entry->change.amounts[KT_GOOD];
	for (struct entry *entry = tally.entries; entry; entry = entry->next) {
		struct kt_changes *list;

		if (entry->kind == ENTRY_BY)
			blame(entry);
		if (!matters(&tally, entry))
			continue;
		list = &diff->changes[entry->kind];
		if (kt_reserve(list->items, list->room, list->count + 1))
			list->items[list->count++] = &entry->change;
		else
			diff->out_of_memory = true;
	}
	for (int kind = 0; kind < KT_CHANGE_KINDS; kind++)
		kt_sort(diff->changes[kind].items, diff->changes[kind].count, largest_first);
}

static bool measure(struct kt_side *side, const char *path, const struct kt_selectors *selectors)
{
	static const struct kt_latency_filter everything;
	struct kt_scope *scope = &side->scope;

	if (!kt_scope_open(scope, path, selectors, true))
		return false;
	kt_offcpu_init(&side->offcpu, scope, &(struct kt_offcpu_filter){ .most_ns = UINT64_MAX });
	kt_cpu_profile_init(&side->profile, scope);
	kt_latencies_init(&side->latency, scope, &everything);
	if (!kt_scope_play(scope))
		return false;
	side->seconds = ((double)kt_scope_ns(scope) -
			 (double)side->profile.unknown_ns / (scope->m->cpu_count ?: 1)) /
			KT_SECOND;
	if (side->seconds <= 0)
		kt_say("%s has no recorded time to compare; record again",
		       kt_trace_info(scope->trace)->path);
	return side->seconds > 0;
}

bool kt_diff_make(struct kt_diff *diff, char *const paths[KT_SIDES],
		  const struct kt_selectors *selectors)
{
	for (int side = 0; side < KT_SIDES; side++) {
		if (!measure(&diff->sides[side], paths[side], selectors))
			return false;
		diff->classes_off |= kt_trace_info(diff->sides[side].scope.trace)->classes_off;
	}
	compare(diff);
	kt_diff_compare_queues(diff);
	if (diff->out_of_memory)
		kt_say("out of memory");
	return !diff->out_of_memory;
}

void kt_diff_free(struct kt_diff *diff)
{
	for (int kind = 0; kind < KT_CHANGE_KINDS; kind++)
		free(diff->changes[kind].items);
	free(diff->queues);
	kt_map_clear(&diff->entries, free);
	for (struct kt_side *side = diff->sides; side < diff->sides + KT_SIDES; side++) {
		kt_offcpu_free(&side->offcpu);
		kt_cpu_profile_free(&side->profile);
		kt_latencies_free(&side->latency);
		kt_scope_close(&side->scope);
	}
}
