// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/html/page.h"

#include "base/message.h"
#include "postproc/html/manifest.h"

/* viewer/viewer.mk names the file, which is the page up to where the data starts. */
#ifdef KT_VIEWER_FILE
__asm__(".pushsection .rodata\n"
	"kt_viewer_text:\n"
	".incbin \"" KT_VIEWER_FILE "\"\n"
	".byte 0\n"
	".popsection");
extern const char kt_viewer_text[] __attribute__((visibility("hidden")));
#else
static const char kt_viewer_text[] = "";
#endif

const char *kt_page_viewer(void)
{
	return kt_viewer_text[0] ? kt_viewer_text : NULL;
}

static int say_out_of_memory(const struct kt_trace *trace)
{
	kt_say("%s: out of memory while building the timeline", kt_trace_info(trace)->path);
	return -1;
}

static int play(FILE *out, struct kt_trace *trace, struct kt_gpu *gpu, struct kt_timeline *timeline,
		struct kt_gpu_rows *gpu_rows)
{
	if (kt_trace_play(trace, &timeline->sink) || kt_gpu_play(gpu, &gpu_rows->sink))
		return -1;
	kt_gpu_rows_finish(gpu_rows);
	if (!kt_timeline_finish(timeline) || kt_put_manifest(out, timeline, gpu_rows))
		return -1;
	return kt_tiles_flush(&timeline->output.tiles) ? 0 : say_out_of_memory(trace);
}

int kt_page_build(struct kt_trace *trace, struct kt_tile_sink *tiles, FILE *manifest)
{
	const struct kt_trace_info *info = kt_trace_info(trace);
	struct kt_timeline *timeline = kt_timeline_new(trace, tiles);
	struct kt_gpu *gpu = kt_gpu_new(trace);
	struct kt_gpu_rows gpu_rows;
	int err;

	if (timeline && gpu) {
		kt_gpu_rows_init(&gpu_rows, gpu, info, &timeline->output);
		err = play(manifest, trace, gpu, timeline, &gpu_rows);
		kt_gpu_rows_free(&gpu_rows);
	} else {
		err = say_out_of_memory(trace);
	}
	kt_gpu_free(gpu);
	kt_timeline_free(timeline);
	return err;
}
