// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/why/why.h"

#include "base/map.h"
#include "base/message.h"
#include "postproc/why/sentence.h"

/* Of the variants of some detail, the one with the most time. */
struct usual {
	struct kt_stride stride;
	uint64_t ns;
};

/* All the strides with one thread, cause and holder. */
struct pile {
	struct kt_share share;
	struct usual deed;
	struct usual waiter;
	uint32_t place; /* in order of first sight */
};

struct tally {
	struct kt_path_sink sink;
	const struct kt_machine *asked; /* the caller's, whose threads the answer names */
	struct kt_answer *answer;
	size_t step_room;
	struct kt_map variants; /* of the details of each pile, with their times */
	struct kt_map piles_by_key;
	struct pile **piles;
	size_t pile_count, pile_room;
};

/* Two plays of one trace meet its threads in the same order. */
static const struct kt_thread *twin_in(const struct kt_machine *m, const struct kt_thread *thread)
{
	return thread && thread->index < m->thread_count ? m->threads[thread->index] : NULL;
}

static struct pile *pile_of(struct tally *tally, const struct kt_stride *stride)
{
	const uintptr_t key[] = { (uintptr_t)stride->thread, (uintptr_t)stride->by,
				  stride->deed.cause };
	void **slot = kt_map_slot(&tally->piles_by_key, key, sizeof(key));
	struct pile *pile;

	if (!slot || *slot)
		return slot ? *slot : NULL;
	if (!kt_reserve(tally->piles, tally->pile_room, tally->pile_count + 1))
		return NULL;
	pile = *slot = calloc(1, sizeof(*pile));
	if (!pile)
		return NULL;
	pile->share.thread = twin_in(tally->asked, stride->thread);
	pile->share.by = twin_in(tally->asked, stride->by);
	pile->share.cause = stride->deed.cause;
	pile->place = tally->pile_count;
	tally->piles[tally->pile_count++] = pile;
	return pile;
}

static uint64_t pack_frame(const struct kt_frame *frame)
{
	return (uint64_t)frame->id << 8 | frame->kind;
}

static bool add_variant(struct tally *tally, struct usual *usual, const void *text,
			uint64_t details, uint64_t more, const struct kt_stride *stride,
			uint64_t ns)
{
	const uint64_t key[] = { (uintptr_t)usual, (uintptr_t)text, details, more };
	uint64_t *total = kt_map_obtain(&tally->variants, key, sizeof(key), sizeof(*total));

	if (!total)
		return false;
	*total += ns;
	if (*total > usual->ns)
		*usual = (struct usual){ *stride, *total };
	return true;
}

static bool add_details(struct tally *tally, struct pile *pile, const struct kt_stride *stride,
			uint64_t ns)
{
	const struct kt_deed *deed = &stride->deed, *wait = &stride->wait;

	return add_variant(tally, &pile->deed, deed->text,
			   pack_frame(&deed->frame) << 8 | deed->waker_kind << 3 |
				   deed->signalled << 2 | deed->blocked << 1 | deed->unfinished,
			   pack_frame(&deed->waker_frame), stride, ns) &&
	       add_variant(tally, &pile->waiter, stride->waiter ? wait->text : stride->queue,
			   wait->cause, (uintptr_t)stride->waiter, stride, ns);
}

static bool take_stride(struct kt_path_sink *sink, uint64_t start, uint64_t end,
			const struct kt_stride *stride)
{
	struct tally *tally = container_of(sink, struct tally, sink);
	struct kt_answer *answer = tally->answer;
	struct pile *pile = pile_of(tally, stride);

	if (!pile || !add_details(tally, pile, stride, end - start) ||
	    !kt_reserve(answer->steps, tally->step_room, answer->step_count + 1))
		return false;
	pile->share.ns += end - start;
	if (answer->step_count && answer->steps[answer->step_count - 1].share == pile->place)
		answer->steps[answer->step_count - 1].start = start;
	else
		answer->steps[answer->step_count++] = (struct kt_step){ start, end, pile->place };
	return true;
}

static int compare_piles(const void *left, const void *right)
{
	const struct pile *a = *(struct pile *const *)left, *b = *(struct pile *const *)right;

	return kt_order(b->share.ns, a->share.ns) ?: kt_order(b->place, a->place);
}

/* A sentence has each detail only if it holds for most of its time. */
static bool word(struct kt_share *share, const struct pile *pile, const struct kt_trace *trace)
{
	struct kt_stride usual = pile->waiter.stride;

	*share = pile->share;
	share->own = !usual.waiter && !usual.queue;
	share->holds_lock = usual.waiter && usual.wait.cause == KT_CAUSE_LOCK;
	usual.deed = pile->deed.stride.deed;
	if (pile->waiter.ns <= share->ns / 2) {
		usual.waiter = NULL;
		usual.queue = NULL;
	}
	share->sentence = kt_sentence(trace, &usual, pile->deed.ns > share->ns / 2);
	return share->sentence;
}

static bool rank(struct tally *tally, const struct kt_trace *trace)
{
	struct kt_answer *answer = tally->answer;
	uint32_t *ranks = calloc(tally->pile_count + 1, sizeof(*ranks));
	bool done;

	answer->shares = calloc(tally->pile_count + 1, sizeof(*answer->shares));
	done = ranks && answer->shares;
	if (tally->pile_count)
		qsort(tally->piles, tally->pile_count, sizeof(struct pile *), compare_piles);
	for (size_t i = 0; done && i < tally->pile_count; i++) {
		ranks[tally->piles[i]->place] = i;
		done = word(&answer->shares[answer->share_count++], tally->piles[i], trace);
	}
	for (size_t i = 0; done && i < answer->step_count; i++)
		answer->steps[i].share = ranks[answer->steps[i].share];
	free(ranks);
	return done;
}

static void reverse_steps(struct kt_answer *answer)
{
	for (size_t i = 0; i < answer->step_count / 2; i++) {
		struct kt_step *mirror = &answer->steps[answer->step_count - 1 - i];
		struct kt_step step = answer->steps[i];

		answer->steps[i] = *mirror;
		*mirror = step;
	}
}

static bool explain(struct kt_answer *answer, const struct kt_history *history,
		    const struct kt_trace *asked)
{
	struct tally tally = { { take_stride }, kt_trace_machine(asked), .answer = answer };
	const struct kt_thread *last = twin_in(history->m, answer->interval.thread);
	bool done = kt_path_walk(history, &answer->interval, last, &tally.sink) &&
		    rank(&tally, history->trace);

	reverse_steps(answer);
	kt_map_clear(&tally.variants, free);
	kt_map_clear(&tally.piles_by_key, free);
	free(tally.piles);
	return done;
}

struct kt_answer *kt_why(struct kt_trace *trace, const struct kt_interval *intervals, size_t count)
{
	struct kt_answer *answers = calloc(count + 1, sizeof(*answers));
	struct kt_history history;
	bool played = kt_history_make(&history, trace, intervals, count);
	bool done = played && answers && !history.m->out_of_memory;

	for (size_t i = 0; done && i < count; i++) {
		answers[i].interval = intervals[i];
		done = explain(&answers[i], &history, trace);
	}
	if (played && !done)
		kt_say("out of memory");
	kt_history_free(&history);
	if (done)
		return answers;
	kt_answers_free(answers, count);
	return NULL;
}

void kt_answers_free(struct kt_answer *answers, size_t count)
{
	for (size_t i = 0; answers && i < count; i++) {
		for (size_t share = 0; share < answers[i].share_count; share++)
			free(answers[i].shares[share].sentence);
		free(answers[i].shares);
		free(answers[i].steps);
	}
	free(answers);
}
