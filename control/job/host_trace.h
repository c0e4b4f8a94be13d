/* SPDX-License-Identifier: BSD-3-Clause */
/* One host's file of a job: the kernel's events if they can be had, and packets. */
#ifndef KT_JOB_HOST_TRACE_H
#define KT_JOB_HOST_TRACE_H

#include "control/collect/stream.h"
#include "control/job/claim.h"
#include "control/job/inbox.h"
#include "control/lib/gpu_file.h"
#include "format/gpu.h"

struct kt_host_trace {
	struct kt_claim claim;
	struct kt_inbox inbox;
	struct kutrace_session *session; /* these three are NULL without kernel events */
	struct kt_streamer *streamer;
	struct kt_encoder *encoder;
	struct kt_stream_totals totals;
	struct kt_gpu_file packets_alone;
	uint64_t collected_ns;
	size_t calibrated_slices;
	bool has_members;
	bool is_threatened; /* we may be killed at any time */
	int write_error; /* the latest that was said */
};

/* Failures are said here. After this one, too, kt_host_trace_release() is due. */
bool kt_host_trace_open(struct kt_host_trace *trace, const char *folder,
			const struct kt_job_place *place, const struct kutrace_options *options);

/* Writes what is due. It wants to be called every KT_STREAM_POLL_NS. */
void kt_host_trace_step(struct kt_host_trace *trace);

/* Writes all up to the present, and from now on leaves the file whole whatever that costs. */
void kt_host_trace_brace(struct kt_host_trace *trace);

void kt_host_trace_add_member(struct kt_host_trace *trace, const struct kt_gpu_packet *packet);

/* Ends the file. Returns false if there is none, since no command ever ran. */
bool kt_host_trace_close(struct kt_host_trace *trace);

/* Ends a session that we started. Returns false if another job needs it, unless @waits. */
bool kt_host_trace_release(struct kt_host_trace *trace, bool waits);

#endif
