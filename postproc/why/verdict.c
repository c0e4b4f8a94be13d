// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/why/verdict.h"

#include "base/message.h"
#include "format/classes.h"

/* To stand out, the slowest takes twice the median. To be blamed, a cause takes a quarter. */
#define OUTLIER_FACTOR 2
#define BLAME_DIVISOR 4

/* The threads of a pool take turns, so a part is known by the thread's name. */
struct part {
	char thread[KT_TASK_NAME_BYTES];
	char by[KT_TASK_NAME_BYTES];
	uint32_t cause;
};

static struct part part_of(const struct kt_answer *answer, const struct kt_share *share)
{
	struct part part = { .cause = share->cause };

	if (share->thread && !share->own && share->thread != answer->interval.thread)
		memcpy(part.thread, share->thread->task.name, sizeof(part.thread));
	if (share->by)
		memcpy(part.by, share->by->task.name, sizeof(part.by));
	return part;
}

static bool add_answer(struct kt_verdict *verdict, struct kt_map *parts,
		       const struct kt_answer *answer)
{
	for (size_t i = 0; i < answer->share_count; i++) {
		const struct kt_share *share = &answer->shares[i];
		struct part part = part_of(answer, share);
		void **slot = kt_map_slot(parts, &part, sizeof(part));
		struct kt_contrast *contrast;

		if (!slot)
			return false;
		if (!*slot) {
			verdict->contrasts[verdict->contrast_count].share = share;
			*slot = &verdict->contrasts[verdict->contrast_count++];
		}
		contrast = *slot;
		if (answer == verdict->slowest)
			contrast->slowest_ns += share->ns;
		else
			contrast->median_ns += share->ns;
	}
	return true;
}

static int compare_excess(const void *left, const void *right)
{
	const struct kt_contrast *a = left, *b = right;

	return kt_order(b->slowest_ns + a->median_ns, a->slowest_ns + b->median_ns) ?:
		       kt_order(b->slowest_ns, a->slowest_ns);
}

static bool contrast(struct kt_verdict *verdict)
{
	struct kt_map parts = { 0 };
	bool done;

	verdict->contrasts =
		calloc(verdict->slowest->share_count + verdict->median->share_count + 1,
		       sizeof(*verdict->contrasts));
	done = verdict->contrasts && add_answer(verdict, &parts, verdict->slowest) &&
	       add_answer(verdict, &parts, verdict->median);
	kt_map_clear(&parts, NULL);
	if (!done) {
		kt_say("out of memory");
		return false;
	}
	qsort(verdict->contrasts, verdict->contrast_count, sizeof(*verdict->contrasts),
	      compare_excess);
	verdict->stands_out = kt_length_of(&verdict->slowest->interval) >
			      OUTLIER_FACTOR * kt_length_of(&verdict->median->interval);
	return true;
}

/* Work is no hindrance, unless it is another thread's and there is no sign that it is usual. */
static bool hinders(const struct kt_verdict *verdict, const struct kt_share *share)
{
	if (share->cause != KT_CAUSE_RUNNING || share->holds_lock)
		return true;
	return !share->own && (!verdict->median || verdict->stands_out);
}

/* A crowd splits its part many ways, so the causes of one kind are weighed together. */
struct suspect {
	const struct kt_share *largest;
	uint64_t ns;
};

/* Takes causes largest first. Work that hinders nothing goes to the place past the last kind. */
static void weigh(const struct kt_verdict *verdict, struct suspect suspects[KT_CAUSES + 1],
		  const struct kt_share *share, uint64_t ns)
{
	struct suspect *suspect = &suspects[hinders(verdict, share) ? share->cause : KT_CAUSES];

	suspect->largest = suspect->largest ?: share;
	suspect->ns += ns;
}

static void blame(struct kt_verdict *verdict)
{
	const struct kt_answer *slowest = verdict->slowest;
	struct suspect suspects[KT_CAUSES + 1] = { 0 };
	const struct suspect *prime = suspects;
	uint64_t whole_ns = 0;

	for (size_t i = 0; !verdict->stands_out && i < slowest->share_count; i++)
		weigh(verdict, suspects, &slowest->shares[i], slowest->shares[i].ns);
	for (size_t i = 0; verdict->stands_out && i < verdict->contrast_count; i++) {
		const struct kt_contrast *row = &verdict->contrasts[i];

		if (row->slowest_ns > row->median_ns)
			weigh(verdict, suspects, row->share, row->slowest_ns - row->median_ns);
	}
	for (size_t i = 0; i <= KT_CAUSES; i++) {
		whole_ns += suspects[i].ns;
		if (i < KT_CAUSES && suspects[i].ns > prime->ns)
			prime = &suspects[i];
	}
	if (prime->ns >= whole_ns / BLAME_DIVISOR || prime->ns > suspects[KT_CAUSES].ns)
		verdict->blamed = prime->largest;
}

static void note_blind_spots(struct kt_trace *trace)
{
	uint32_t missed = kt_trace_info(trace)->classes_off &
			  (KT_CLASS_SYSCALLS | KT_CLASS_FAULTS | KT_CLASS_INTERRUPTS);

	if (missed)
		kt_trace_add_note(
			trace,
			"causes are told apart by classes that were off (%s), so some time reads as running or unknown",
			KT_CLASSES(missed));
}

bool kt_verdict_reach(struct kt_verdict *verdict, const struct kt_question *question)
{
	const struct kt_interval_list *found = &question->found;
	const struct kt_interval pair[] = { found->items[0], found->items[found->count / 2] };

	*verdict = (struct kt_verdict){ .question = question };
	verdict->answers = kt_why(question->trace, pair, found->count > 1 ? 2 : 1);
	if (!verdict->answers)
		return false;
	verdict->slowest = &verdict->answers[0];
	verdict->median = found->count > 1 ? &verdict->answers[1] : NULL;
	if (verdict->median && !contrast(verdict))
		return false;
	blame(verdict);
	note_blind_spots(question->trace);
	return true;
}

void kt_verdict_free(struct kt_verdict *verdict)
{
	kt_answers_free(verdict->answers, verdict->median ? 2 : 1);
	free(verdict->contrasts);
}
