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

bool kt_page_has_viewer(void)
{
	return kt_viewer_text[0];
}

static int say_out_of_memory(const struct kt_trace *trace)
{
	kt_say("%s: out of memory while building the timeline", kt_trace_info(trace)->path);
	return -1;
}

int kt_page_write(FILE *out, struct kt_trace *trace)
{
	struct kt_timeline *timeline;
	int err;

	timeline = kt_timeline_new(kt_trace_machine(trace), kt_trace_info(trace)->begin_ns, out);
	if (!timeline)
		return say_out_of_memory(trace);
	fputs(kt_viewer_text, out);
	err = kt_trace_play(trace, &timeline->sink);
	if (!err && !kt_timeline_finish(timeline))
		err = say_out_of_memory(trace);
	if (!err) {
		/* It comes last, so a page that has it is whole. */
		fputs("<script type=\"application/json\" id=\"manifest\">", out);
		kt_put_manifest(out, trace, timeline);
		fputs("</script>\n", out);
	}
	kt_timeline_free(timeline);
	return err;
}
