/* SPDX-License-Identifier: BSD-3-Clause */
/* The sink that turns GPU runs and CUDA calls into rows, and what ties them into links. */
#ifndef KT_HTML_GPU_ROWS_H
#define KT_HTML_GPU_ROWS_H

#include "postproc/gpu/gpu.h"
#include "postproc/html/lanes.h"
#include "postproc/html/points.h"
#include "postproc/html/texts.h"

/* A label's frame_kind. A call's id is the text of its function; the flags are the model's. */
enum kt_gpu_span {
	KT_GPU_SPAN_GAP,
	KT_GPU_SPAN_CALL,
	KT_GPU_SPAN_RUN,
};

/* The time that some spans cover, with overlaps counted once. */
struct kt_cover {
	uint64_t ns;
	uint64_t end_ns;
};

struct kt_gpu_row {
	struct kt_lanes lanes;
	struct kt_cover measured;
	struct kt_cover busy; /* with what is estimated */
	bool unfinished; /* it has work that was not seen to finish, which is in neither */
};

/* By the index of a stream or thread. Those past @count have no spans. */
struct kt_gpu_row_list {
	struct kt_gpu_row *items;
	size_t count;
	size_t room;
};

struct kt_gpu_rows {
	struct kt_gpu_sink sink;
	const struct kt_gpu *gpu;
	const struct kt_trace_info *info;
	struct kt_pyramid_output *output;
	struct kt_gpu_row_list streams;
	struct kt_gpu_row_list threads;
	struct kt_gpu_row_list collectives; /* of each thread */
	struct kt_points launches;
	struct kt_points waits;
	const struct kt_gpu_process *waiter; /* of all in the unfinished tile of those */
	struct kt_points marks;
	struct kt_texts texts; /* names of functions, and remarks */
	uint64_t spans;
	uint64_t hidden_spans; /* for which no lane had room */
};

/* Give rows->sink to kt_gpu_play(). */
void kt_gpu_rows_init(struct kt_gpu_rows *rows, const struct kt_gpu *gpu,
		      const struct kt_trace_info *info, struct kt_pyramid_output *output);
void kt_gpu_rows_finish(struct kt_gpu_rows *rows);
void kt_gpu_rows_free(struct kt_gpu_rows *rows);

/* A time of the model, from the start of the window. */
int64_t kt_gpu_rows_time(const struct kt_gpu_rows *rows, int64_t ns);

#endif
