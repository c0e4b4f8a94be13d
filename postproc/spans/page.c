// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/spans/page.h"

#include <errno.h>
#include <unistd.h>

#include "base/message.h"
#include "base/outfile.h"
#include "base/tempfile.h"
#include "base/text.h"
#include "postproc/html/embed.h"
#include "postproc/html/page.h"
#include "postproc/import/import.h"
#include "postproc/spans/document.h"
#include "postproc/spans/template.h"
#include "postproc/spans/text.h"
#include "postproc/spans/writer.h"

/* A line break would end the string, and only "</" and "<!" mean anything inside a script. */
static bool put_json(const struct kt_span_document *document, FILE *out)
{
	FILE *json = document->json;

	if (!kt_rewind_tempfile(json))
		return false;
	fputs(KT_PAGE_JSON_START, out);
	for (int byte = getc_unlocked(json), next; byte != EOF; byte = next) {
		next = getc_unlocked(json);
		if (byte == '\'' || byte == '\\' || (byte == '<' && (next == '/' || next == '!')))
			fprintf(out, KT_PAGE_ESCAPE, byte);
		else if (byte != '\r' || next != '\n')
			putc_unlocked(byte == '\n' || byte == '\r' ? ' ' : byte, out);
	}
	fputs("';\n", out);
	if (ferror(json))
		kt_say_tempfile_failed("read");
	return !ferror(json);
}

static bool put_template_page(const struct kt_template *template,
			      const struct kt_span_document *document, FILE *out)
{
	if (document->first_out_of_order) {
		kt_say("%s is not sorted: span %s starts before the one above it. Pass it through "
		       "'LC_ALL=C sort', or give it the key \"unsorted\"",
		       document->name, KT_COUNT(document->first_out_of_order));
		return false;
	}
	kt_template_put_start(template, out);
	if (!put_json(document, out))
		return false;
	kt_template_put_end(template, out);
	return true;
}

/* The timeline shows @name where it would show a file's. */
static struct kt_trace *import_trace(const struct kt_span_document *document, const char *name)
{
	char head[BUFSIZ];
	struct kt_import import = { document->name, head, .fd = dup(fileno(document->json)) };
	ssize_t got = read(import.fd, head, sizeof(head));
	struct kt_trace *trace = NULL;

	if (got < 0) {
		kt_say_tempfile_failed("read");
	} else {
		import.head_bytes = got;
		if (kt_import(&import))
			trace = kt_trace_open_copy(import.fd, name);
	}
	if (trace && import.fault[0])
		kt_say("%s: %s", document->name, import.fault);
	if (import.fd >= 0)
		close(import.fd);
	return trace;
}

/* The JSON rides along, where the browser does not run it and a saved copy keeps it. */
static bool put_own_page(const struct kt_span_document *document, FILE *out)
{
	struct kt_trace *trace;
	int err;

	if (!kt_page_viewer()) {
		kt_say("there is no " KT_USUAL_TEMPLATE
		       " here, and this build has no viewer of its "
		       "own; install esbuild (Debian: apt install esbuild) and run make again");
		return false;
	}
	trace = import_trace(document, *document->title ? document->title : document->name);
	if (!trace)
		return false;
	err = kt_embed_page(out, trace, UINT64_MAX);
	kt_trace_close(trace);
	if (err)
		return false;
	fputs("<script type=\"kutrace/spans\">\n" KT_PAGE_JSON_MARKER "\n", out);
	if (!put_json(document, out))
		return false;
	fputs("</script>\n", out);
	return true;
}

/* @template is NULL for our own page. */
static int write_page(const struct kt_template *template, const struct kt_span_document *document,
		      const char *path)
{
	struct kt_outfile out;
	int err;

	if (document->bytes > KT_MAX_PAGE_JSON_BYTES) {
		kt_say("%s has %s bytes of JSON, and the limit is %s; make it smaller with spantotrim "
		       "or spantospan, or see all of it with 'kutrace view'",
		       document->name, KT_COUNT(document->bytes), KT_COUNT(KT_MAX_PAGE_JSON_BYTES));
		return KT_EXIT_FAILED;
	}
	err = kt_outfile_open(&out, path);
	if (!err && !(template ? put_template_page(template, document, out.stream) :
				 put_own_page(document, out.stream))) {
		kt_outfile_abort(&out);
		return KT_EXIT_FAILED;
	}
	if (!err)
		err = kt_outfile_commit(&out);
	if (err) {
		kt_say("cannot write %s: %s", kt_is_stdout(path) ? "the output" : path,
		       strerror(-err));
		return KT_EXIT_FAILED;
	}
	kt_say("%s spans%s", KT_COUNT(document->spans),
	       template ? "" : ", in kutrace-ng's timeline, as there is no " KT_USUAL_TEMPLATE);
	return document->damaged ? KT_EXIT_FAILED : KT_EXIT_DONE;
}

int kt_make_page(const char *template_path, const char *input, const char *output)
{
	bool own = !strcmp(basename(template_path), KT_USUAL_TEMPLATE) &&
		   access(template_path, F_OK) && errno == ENOENT;
	struct kt_span_document document = { 0 };
	struct kt_template template = { 0 };
	int status = KT_EXIT_FAILED;

	if ((own || kt_template_load(&template, template_path)) &&
	    kt_document_load(&document, input))
		status = write_page(own ? NULL : &template, &document, output);
	kt_document_free(&document);
	kt_template_free(&template);
	return status;
}

int kt_unmake_page(const char *input, FILE *out)
{
	struct kt_span_document document;
	bool done = kt_document_load(&document, input);

	if (done && !document.was_in_page) {
		kt_say("%s is span JSON already, and not a page; use it as it is", document.name);
		done = false;
	}
	done = done && kt_copy_tempfile(document.json, out);
	if (done && !fflush(out))
		kt_say("%s spans", KT_COUNT(document.spans));
	kt_document_free(&document);
	return done && !document.damaged ? KT_EXIT_DONE : KT_EXIT_FAILED;
}
