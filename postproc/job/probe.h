/* SPDX-License-Identifier: BSD-3-Clause */
/* Asks "why" about stretches of threads' time in one file, and sums up what it says. */
#ifndef KT_JOB_PROBE_H
#define KT_JOB_PROBE_H

#include "postproc/job/wire.h"
#include "postproc/model/cause.h"

struct kt_stretch {
	uint32_t topic; /* the caller's; the stretches of one are summed */
	uint32_t thread; /* its index in the trace */
	int64_t begin_ns;
	int64_t end_ns;
	bool is_stuck; /* as KT_INTERVAL_STUCK */
};

/* One cause, for which different threads of one name may have played the same part. */
struct kt_finding {
	uint32_t topic;
	enum kt_cause cause;
	bool own; /* @thread is the one that was asked about */
	char *thread; /* these two may be NULL */
	char *by;
	char *sentence;
	int64_t ns;
};

struct kt_probe {
	KT_JOB_LIST(struct kt_stretch) stretches;
	KT_JOB_LIST(struct kt_finding) findings;
};

/* Adds the findings. If the file cannot be read, it says why and adds none. */
void kt_probe_answer(struct kt_probe *probe, const char *path);
void kt_probe_wire_stretches(struct kt_wire *wire, struct kt_probe *probe);
void kt_probe_wire_findings(struct kt_wire *wire, struct kt_probe *probe);
void kt_probe_clear(struct kt_probe *probe);

/* Whether two findings, perhaps of different hosts, tell of the same thing. */
bool kt_findings_agree(const struct kt_finding *a, const struct kt_finding *b);

#endif
