// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/why/offer.h"

#include "base/message.h"
#include "base/text.h"
#include "postproc/select/task_name.h"
#include "postproc/why/question.h"

#define OFFERED_INTERVALS 5

void kt_offer_add(struct kt_offer *offer, const char *label, size_t len)
{
	uint64_t *count = kt_map_get(&offer->by_label, label, len);

	if (!count && offer->count < KT_OFFERED_LABELS) {
		void **slot = kt_map_slot(&offer->by_label, label, len);

		if (slot) {
			offer->labels[offer->count].text = kt_map_key(slot);
			count = *slot = &offer->labels[offer->count++].count;
		}
	}
	if (count)
		++*count;
	else
		offer->has_more = true;
}

static void list(const struct kt_offer *offer, const char *option)
{
	for (size_t i = 0; i < offer->count; i++) {
		const char *text = *offer->labels[i].text ? offer->labels[i].text : "*";

		fprintf(stderr, "  %s '", option);
		kt_put_printable(stderr, text, strlen(text));
		fprintf(stderr, "'  (%s)\n", KT_COUNT(offer->labels[i].count));
	}
	if (offer->has_more)
		fputs("  and more, which * and ? can match\n", stderr);
}

void kt_offer_instead(const struct kt_question *question)
{
	if (question->mark)
		kt_say("no interval runs from a mark '%s' to '/%s', or to the next '%s'",
		       question->mark, question->mark, question->mark);
	else if (question->request)
		kt_say("no request has the id or name '%s'", question->request);
	else
		kt_say("say what was slow: --mark LABEL, --request ID, or a thread by --tid or --name");
	if (!question->marks.count && !question->requests.count) {
		fputs("The trace has no marks and no requests. Make them with 'kutrace mark' or kutrace.h,\n"
		      "or ask about a thread, which 'kutrace summary' lists.\n",
		      stderr);
		return;
	}
	fputs("The trace has:\n", stderr);
	list(&question->marks, "--mark");
	list(&question->requests, "--request");
}

void kt_offer_unselected(const struct kt_question *question)
{
	uint64_t begin_ns = kt_trace_info(question->trace)->begin_ns;

	kt_say("the selectors rule out all %s of them. The slowest are:",
	       KT_COUNT(question->found.count));
	for (size_t i = 0; i < question->found.count && i < OFFERED_INTERVALS; i++) {
		const struct kt_interval *interval = &question->found.items[i];

		fprintf(stderr, "  %s from %s", KT_DURATION(interval->end - interval->start),
			KT_OFFSET(interval->start - begin_ns));
		if (interval->thread) {
			const char *name = KT_TASK_NAME(question->trace, &interval->thread->task);

			fprintf(stderr, " in thread %u, ", interval->thread->task.tid);
			kt_put_printable(stderr, name, strlen(name));
		}
		fputc('\n', stderr);
	}
}
