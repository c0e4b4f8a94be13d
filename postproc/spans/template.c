// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/spans/template.h"

#include <errno.h>

#include "base/array.h"
#include "base/message.h"
#include "postproc/limits.h"
#include "postproc/spans/text.h"

#define D3_MARKER "<!-- selfcontained0 -->"
#define LAST_MARKER "<!-- selfcontained2 -->"
#define READ_BYTES (1 << 16)

/* Returns 0 or an errno. */
static int read_whole(const char *path, char **text, size_t *bytes)
{
	FILE *file = fopen(path, "re");
	size_t room = 0;
	int err = 0;

	if (!file)
		return errno;
	while (!err && !feof(file)) {
		if (*bytes > KT_MAX_PAGE_JSON_BYTES)
			err = EFBIG;
		else if (!kt_reserve(*text, room, *bytes + READ_BYTES))
			err = ENOMEM;
		else
			*bytes += fread(*text + *bytes, 1, READ_BYTES, file);
		if (ferror(file))
			err = errno;
	}
	fclose(file);
	return err;
}

static const char *find(const struct kt_template *template, size_t from, const char *text)
{
	return memmem(template->html + from, template->html_bytes - from, text, strlen(text));
}

static size_t next_line(const struct kt_template *template, size_t from)
{
	const char *end = find(template, from, "\n");

	return end ? (size_t)(end + 1 - template->html) : template->html_bytes;
}

/* Moves *@at to the line after the next one that has @marker. */
static bool pass_marker(const struct kt_template *template, const char *path, const char *marker,
			size_t *at)
{
	const char *found = find(template, *at, marker);

	if (found)
		*at = next_line(template, found - template->html);
	else
		kt_say("%s is not a template such as KUtrace's show_cpu.html: %s is missing or out "
		       "of order. The template is the first argument",
		       path, marker);
	return found;
}

static bool find_places(struct kt_template *template, const char *path)
{
	size_t at = 0;

	if (!pass_marker(template, path, D3_MARKER, &at))
		return false;
	template->d3_at = at;
	template->d3_end = at = next_line(template, at);
	if (!pass_marker(template, path, KT_PAGE_JSON_MARKER, &at))
		return false;
	template->json_at = at;
	if (find(template, at, KT_PAGE_JSON_START) == template->html + at) {
		kt_say("%s is a finished page, not a template; give show_cpu.html first", path);
		return false;
	}
	return pass_marker(template, path, LAST_MARKER, &at);
}

bool kt_template_load(struct kt_template *template, const char *path)
{
	int err;

	*template = (struct kt_template){ 0 };
	err = read_whole(path, &template->html, &template->html_bytes);
	if (err) {
		kt_say("cannot read the template %s: %s", path, strerror(err));
		return false;
	}
	if (!find_places(template, path))
		return false;
	if (!find(template, 0, KT_PAGE_JSON_VARIABLE))
		kt_say("%s never mentions " KT_PAGE_JSON_VARIABLE
		       ", which will hold the JSON; if the "
		       "page opens empty, have it parse that, or move it away to get our timeline",
		       path);
	err = read_whole(KT_D3_FILE, &template->d3, &template->d3_bytes);
	if (err)
		kt_say("cannot read " KT_D3_FILE " in the current directory: %s; copy it here from "
		       "beside KUtrace's template",
		       strerror(err));
	return !err;
}

void kt_template_free(struct kt_template *template)
{
	free(template->html);
	free(template->d3);
}

void kt_template_put_start(const struct kt_template *template, FILE *out)
{
	fwrite(template->html, 1, template->d3_at, out);
	fputs("<script>\n", out);
	fwrite(template->d3, 1, template->d3_bytes, out);
	fputs("\n</script>\n", out);
	fwrite(template->html + template->d3_end, 1, template->json_at - template->d3_end, out);
}

void kt_template_put_end(const struct kt_template *template, FILE *out)
{
	fwrite(template->html + template->json_at, 1, template->html_bytes - template->json_at,
	       out);
}
