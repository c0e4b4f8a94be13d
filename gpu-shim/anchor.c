// SPDX-License-Identifier: BSD-3-Clause
#include "gpu-shim/anchor.h"

#include "format/gpu.h"
#include "gpu-shim/shim.h"

#define TRIES 4
#define SPIN_NS (100 * KT_US)
#define MAX_WAIT_NS (100 * KT_MS)
#define RESOLUTION_NS 500.0 /* of cuEventElapsedTime() */
#define FLOAT_PRECISION 0x1p-22
#define MAX_DRIFT 200e-6
#define STEADY_NS 1e9 /* how long we trust the two clocks to keep their ratio */

/* In nanoseconds from the beginning of the newer anchor. */
struct interval {
	double from;
	double to;
};

static uint64_t width(const struct kt_anchor *anchor)
{
	return anchor->to_ns - anchor->from_ns;
}

static void swap(struct kt_anchor *a, struct kt_anchor *b)
{
	struct kt_anchor held = *a;

	*a = *b;
	*b = held;
}

/* A fresh anchor that is wider than this says less than the old one. */
static uint64_t useful_width(const struct kt_anchors *anchors, uint64_t now)
{
	double drift = 2 * MAX_DRIFT * (double)(now - anchors->newer.to_ns);

	if (!anchors->newer.to_ns || drift > MAX_WAIT_NS)
		return MAX_WAIT_NS;
	return width(&anchors->newer) + (uint64_t)drift;
}

/* The device may have put our stream behind the program's work, so there is a deadline. */
static bool try_anchor(struct kt_anchors *anchors, uint64_t patience_ns)
{
	static const struct timespec nap = { 0, SPIN_NS };
	struct kt_anchor *trial = &anchors->trial;
	CUresult result;

	if (!trial->event && kt_driver.cuEventCreate(&trial->event, 0)) {
		trial->event = NULL;
		return false;
	}
	if (anchors->trial_is_queued &&
	    kt_driver.cuEventQuery(trial->event) == CUDA_ERROR_NOT_READY)
		return false;
	trial->from_ns = kt_now();
	if (kt_driver.cuEventRecord(trial->event, anchors->stream))
		return false;
	do {
		result = kt_driver.cuEventQuery(trial->event);
		trial->to_ns = kt_now();
		if (result && width(trial) > SPIN_NS)
			nanosleep(&nap, NULL);
	} while (result == CUDA_ERROR_NOT_READY && width(trial) < patience_ns);
	anchors->trial_is_queued = result;
	return !result;
}

bool kt_anchors_renew(struct kt_anchors *anchors)
{
	uint64_t useful_ns;

	anchors->tried_ns = kt_now();
	useful_ns = useful_width(anchors, anchors->tried_ns);
	if (!anchors->stream && kt_driver.cuStreamCreate(&anchors->stream, CU_STREAM_NON_BLOCKING))
		anchors->stream = NULL;
	anchors->best.to_ns = 0;
	for (int i = 0; anchors->stream && i < TRIES; i++) {
		if (try_anchor(anchors, useful_ns + SPIN_NS) &&
		    (!anchors->best.to_ns || width(&anchors->trial) < width(&anchors->best)))
			swap(&anchors->best, &anchors->trial);
	}
	if (anchors->best.to_ns && (!anchors->newer.to_ns || width(&anchors->best) <= useful_ns)) {
		swap(&anchors->older, &anchors->newer);
		swap(&anchors->newer, &anchors->best);
	}
	return anchors->newer.to_ns;
}

static bool measure(CUevent from, CUevent to, double *ns)
{
	float ms = 0;

	if (kt_driver.cuEventElapsedTime(&ms, from, to))
		return false;
	*ns = (double)ms * KT_MS;
	return __builtin_isfinite(*ns);
}

static struct interval bracket(const struct kt_anchors *anchors, const struct kt_anchor *anchor)
{
	return (struct interval){ (double)(int64_t)(anchor->from_ns - anchors->newer.from_ns),
				  (double)(int64_t)(anchor->to_ns - anchors->newer.from_ns) };
}

static struct interval extrapolate(struct interval anchor, double distance)
{
	double margin = RESOLUTION_NS + MAX_DRIFT * __builtin_fabs(distance);

	return (struct interval){ anchor.from + distance - margin, anchor.to + distance + margin };
}

static struct interval interpolate(struct interval a, struct interval b, double after_a,
				   double before_b)
{
	double share = after_a / (after_a + before_b);
	double margin = RESOLUTION_NS + FLOAT_PRECISION * (after_a + before_b);

	return (struct interval){ a.from + share * (b.from - a.from) - margin,
				  a.to + share * (b.to - a.to) + margin };
}

static struct interval narrower(struct interval a, struct interval b)
{
	return a.to - a.from <= b.to - b.from ? a : b;
}

bool kt_anchors_place(const struct kt_anchors *anchors, CUevent event, uint64_t *ns,
		      uint32_t *error_ns)
{
	struct interval newer = bracket(anchors, &anchors->newer), older, when;
	double before_newer, after_older, error;

	if (!measure(event, anchors->newer.event, &before_newer))
		return false;
	when = extrapolate(newer, -before_newer);
	if (anchors->older.to_ns && measure(anchors->older.event, event, &after_older)) {
		older = bracket(anchors, &anchors->older);
		when = narrower(when, extrapolate(older, after_older));
		if (after_older > 0 && before_newer > 0 && after_older + before_newer < STEADY_NS)
			when = narrower(when, interpolate(older, newer, after_older, before_newer));
	}
	error = (when.to - when.from) / 2 + 1;
	if (error >= KT_GPU_NO_BOUND)
		return false;
	*ns = anchors->newer.from_ns + (int64_t)((when.from + when.to) / 2);
	*error_ns = (uint32_t)error + 1;
	return true;
}
