/* SPDX-License-Identifier: BSD-3-Clause */
/* Contrasts the slowest interval with the median, and decides what, if anything, is to blame. */
#ifndef KT_WHY_VERDICT_H
#define KT_WHY_VERDICT_H

#include "postproc/why/question.h"
#include "postproc/why/why.h"

/* One cause in both intervals, for which different threads may have played the same part. */
struct kt_contrast {
	const struct kt_share *share; /* the largest of the slowest's, or else of the median's */
	uint64_t slowest_ns;
	uint64_t median_ns;
};

struct kt_verdict {
	const struct kt_question *question;
	const struct kt_answer *slowest;
	const struct kt_answer *median; /* NULL if there is only one interval */
	struct kt_contrast *contrasts; /* largest excess first */
	size_t contrast_count;
	bool stands_out; /* the slowest, from the median */
	const struct kt_share *blamed; /* or NULL */
	struct kt_answer *answers;
};

/* Returns false, having said why. Free the verdict either way. */
bool kt_verdict_reach(struct kt_verdict *verdict, const struct kt_question *question);
void kt_verdict_free(struct kt_verdict *verdict);

/* With @path, these list every step of the slowest interval's. */
void kt_verdict_print_text(const struct kt_verdict *verdict, bool all, bool path, FILE *out);
void kt_verdict_print_json(const struct kt_verdict *verdict, bool path, FILE *out);

static inline uint64_t kt_length_of(const struct kt_interval *interval)
{
	return interval->end - interval->start;
}

#endif
