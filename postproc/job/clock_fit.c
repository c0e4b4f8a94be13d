// SPDX-License-Identifier: BSD-3-Clause
/*
 * Causality leaves a convex set of lines: those above every floor and below every ceiling. The
 * estimate is the line through the exits, moved into that set, and its error reaches the set's
 * farthest member.
 *
 * That alone can never convict a host that is always last: with its clock set back, it is always
 * first, and leaves at once. So where the set is wide, we assume that members leave together.
 */
#include "postproc/job/clock_fit.h"

/* NTP gives up on a clock that is off by half of this. */
#define MOST_DRIFT 1e-3
#define HALVINGS 36

/* By so much, real clocks may stray from a line, and profilers may misplace a device's times. */
#define STRAY_NS 100e3
#define STRAY_RATE 5e-6
#define ROUNDING_NS 100

/* Members leave no further apart than the usual skew, plus some of their scatter. */
#define SCATTERS 4

/* The assumption is made only where it narrows the bound by this factor. */
#define WORTHWHILE 2

struct problem {
	struct kt_clock_evidence *evidence;
	int64_t begin_ns;
	int64_t base_ns; /* taken off every offset, so that doubles stay exact */
	double slack_ns;
};

/* The offsets, at the window's beginning, that causality allows for one drift. */
struct band {
	double low;
	double high;
	bool widens; /* with more drift */
};

static double larger(double a, double b)
{
	return a > b ? a : b;
}

static double clamp(double value, double low, double high)
{
	return value < low ? low : value > high ? high : value;
}

static double offset_of(const struct problem *problem, const struct kt_clock_sample *sample,
			double drift)
{
	return (double)(sample->ahead_ns - problem->base_ns) -
	       drift * (double)(sample->ns - problem->begin_ns);
}

static struct band band_at(const struct problem *problem, double drift)
{
	struct band band = { -__DBL_MAX__, __DBL_MAX__, false };
	int64_t floor_ns = 0, ceiling_ns = 0;

	kt_each(sample, problem->evidence->floors) {
		double offset = offset_of(problem, sample, drift) - problem->slack_ns;

		if (offset > band.low) {
			band.low = offset;
			floor_ns = sample->ns;
		}
	}
	kt_each(sample, problem->evidence->ceilings) {
		double offset = offset_of(problem, sample, drift) + problem->slack_ns;

		if (offset < band.high) {
			band.high = offset;
			ceiling_ns = sample->ns;
		}
	}
	band.widens = floor_ns > ceiling_ns;
	return band;
}

static double widest_drift(const struct problem *problem)
{
	double low = -MOST_DRIFT, high = MOST_DRIFT;

	for (int i = 0; i < HALVINGS; i++)
		*(band_at(problem, (low + high) / 2).widens ? &low : &high) = (low + high) / 2;
	return (low + high) / 2;
}

/* The allowed drift that is nearest to @limit. */
static double last_drift(const struct problem *problem, double allowed, double limit)
{
	for (int i = 0; i < HALVINGS; i++) {
		double middle = (allowed + limit) / 2;
		struct band band = band_at(problem, middle);

		*(band.low <= band.high ? &allowed : &limit) = middle;
	}
	return allowed;
}

static int compare_samples(const void *left, const void *right)
{
	const struct kt_clock_sample *a = left, *b = right;

	return kt_order(a->ns, b->ns) ?: kt_order(a->ahead_ns, b->ahead_ns);
}

struct line {
	double offset;
	double drift;
	double error;
};

/* Medians, because a member that loses its CPU inside a collective leaves it late. */
static double drift_of_exits(const struct kt_clock_evidence *evidence, int64_t *scratch)
{
	const double parts = 1e12;
	size_t apart = (evidence->exits.count + 1) / 2, count = 0;

	for (size_t i = 0; i + apart < evidence->exits.count; i++) {
		const struct kt_clock_sample *a = &evidence->exits.items[i], *b = a + apart;

		if (b->ns > a->ns)
			scratch[count++] =
				clamp((double)(b->ahead_ns - a->ahead_ns) / (double)(b->ns - a->ns),
				      -MOST_DRIFT, MOST_DRIFT) *
				parts;
	}
	return (double)kt_median(scratch, count) / parts;
}

/* Sets the line's offset, and returns the exits' median distance from it. */
static double center(const struct problem *problem, struct line *line, int64_t *scratch)
{
	const struct kt_clock_sample *exits = problem->evidence->exits.items;
	size_t count = problem->evidence->exits.count;

	for (size_t i = 0; i < count; i++)
		scratch[i] = offset_of(problem, &exits[i], line->drift);
	line->offset = kt_median(scratch, count);
	for (size_t i = 0; i < count; i++)
		scratch[i] = llabs(scratch[i] - (int64_t)line->offset);
	return kt_median(scratch, count);
}

/* The stays have served once their median is known, and lend their room. */
static struct line line_of_exits(const struct problem *problem, double least_drift,
				 double most_drift, double window_ns)
{
	struct kt_clock_evidence *evidence = problem->evidence;
	int64_t *scratch = evidence->skews.items;
	struct kt_clock_sample *exits = evidence->exits.items;
	size_t count = evidence->exits.count;
	struct line line = { .error = larger(kt_median(scratch, count), 0) };
	double span_ns;

	kt_sort(exits, count, compare_samples);
	span_ns = (double)(exits[count - 1].ns - exits[0].ns);
	line.drift = drift_of_exits(evidence, scratch);
	/* A drift that is lost in the scatter is more likely none. */
	if (larger(line.drift, -line.drift) * span_ns < SCATTERS * center(problem, &line, scratch))
		line.drift = 0;
	line.drift = clamp(line.drift, least_drift, most_drift);
	line.error += SCATTERS * center(problem, &line, scratch);
	line.error += (window_ns - span_ns) *
		      clamp(2 * line.error / (span_ns + 1), 0, 2 * MOST_DRIFT);
	return line;
}

/* The steepest and the flattest line are the farthest at either end of the window. */
static double causal_error(const struct problem *problem, struct line line, double least_drift,
			   double most_drift, double window_ns)
{
	struct band flat = band_at(problem, least_drift), steep = band_at(problem, most_drift);
	double at_begin = larger(flat.high - line.offset, line.offset - steep.low);
	double at_end = larger(steep.high - line.offset + (most_drift - line.drift) * window_ns,
			       line.offset - flat.low + (line.drift - least_drift) * window_ns);

	return larger(at_begin, at_end) + problem->slack_ns + ROUNDING_NS;
}

enum kt_fit_outcome kt_fit_clock(struct kt_clock_evidence *evidence, int64_t begin_ns,
				 int64_t end_ns, struct kt_clock_fit *fit)
{
	struct problem problem = { evidence, begin_ns, 0, 0 };
	double window_ns = (double)(end_ns - begin_ns), widest, least, most, wished, causal;
	struct line line;
	struct band band;

	if (!evidence->floors.count || !evidence->ceilings.count)
		return KT_FIT_TOO_LITTLE;
	problem.base_ns = evidence->ceilings.items[0].ahead_ns;
	widest = widest_drift(&problem);
	band = band_at(&problem, widest);
	if (band.low - band.high > STRAY_NS + STRAY_RATE * window_ns)
		return KT_FIT_CONTRADICTED;
	problem.slack_ns = larger(0, band.low - band.high) + 1;
	least = last_drift(&problem, widest, -MOST_DRIFT);
	most = last_drift(&problem, widest, MOST_DRIFT);
	if (evidence->exits.count)
		line = line_of_exits(&problem, least, most, window_ns);
	else
		line = (struct line){ 0, clamp(0, least, most), __DBL_MAX__ / WORTHWHILE };
	band = band_at(&problem, line.drift);
	wished = evidence->exits.count ? line.offset : (band.low + band.high) / 2;
	line.offset = clamp(wished, band.low, band.high);
	line.error += larger(line.offset - wished, wished - line.offset) + problem.slack_ns +
		      ROUNDING_NS;
	causal = causal_error(&problem, line, least, most, window_ns);
	*fit = (struct kt_clock_fit){
		.offset_ns = problem.base_ns + (int64_t)line.offset,
		.drift = line.drift,
		.error_ns = causal / WORTHWHILE > line.error ? line.error : causal,
		.causal_error_ns = causal,
	};
	return KT_FIT_DONE;
}

void kt_clock_evidence_clear(struct kt_clock_evidence *evidence)
{
	free(evidence->floors.items);
	free(evidence->ceilings.items);
	free(evidence->exits.items);
	free(evidence->skews.items);
	*evidence = (struct kt_clock_evidence){ 0 };
}
