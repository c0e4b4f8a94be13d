// SPDX-License-Identifier: BSD-3-Clause
/*
 * Each box is an <svg> of its own, placed in percent. So it clips its name, and the graph
 * fills any window, with or without the script.
 */
#include "postproc/report/flame.h"

#include <inttypes.h>

#include "base/array.h"
#include "base/text.h"

#define ROW_PX 18
#define HEADER_PX 64
#define FOOTER_PX 28
#define FINEST_SHARE 50000 /* a box narrower than this part of the whole is left out */

extern const char kt_flame_script[];
__asm__(".pushsection .rodata\n"
	"kt_flame_script: .incbin \"postproc/report/flame.js\"\n"
	".byte 0\n"
	".popsection");

static const char style[] = "text, input { font: 12px sans-serif }\n"
			    "#title { font-size: 17px; font-weight: bold }\n"
			    ".box { cursor: pointer }\n"
			    ".box rect { stroke: #fff }\n"
			    ".box:hover rect { stroke: #000; stroke-width: 2 }\n"
			    ".box.outer { opacity: 0.55 }\n"
			    ".box.hit rect { fill: #f0f }\n"
			    "input { box-sizing: border-box; width: 100%; height: 24px }\n";

struct canvas {
	FILE *out;
	uint64_t total_ns;
	size_t rows;
};

static void put_xml(const char *text, FILE *out)
{
	for (size_t len = strlen(text), count; len; text += count, len -= count) {
		count = kt_utf8_length(text, len) ?: 1;
		if (strchr("<>&", *text))
			fprintf(out, "&#%d;", *text);
		else if (count == 3 &&
			 memcmp(text, "\xef\xbf\xbe", 3) >= 0) /* XML has no U+FFFE/F */
			fprintf(out, "\\xef\\xbf\\x%02x", (unsigned char)text[2]);
		else
			kt_put_printable(out, text, count);
	}
}

/* The kind sets the hue, and the name varies it so that neighbours differ. */
static void put_colour(const struct kt_flame_name *name, FILE *out)
{
	static const struct {
		int hue, saturation;
	} tints[KT_FLAME_KINDS] = {
		[KT_FLAME_USER] = { 38, 90 },	   [KT_FLAME_KERNEL] = { 145, 45 },
		[KT_FLAME_ACTIVITY] = { 175, 45 }, [KT_FLAME_BLOCKED] = { 212, 80 },
		[KT_FLAME_RUNNABLE] = { 0, 80 },
	};
	unsigned int hash = 0;

	for (const char *c = name->text; *c; c++)
		hash = hash * 31 + (unsigned char)*c;
	fprintf(out, "hsl(%u,%d%%,%u%%)", tints[name->kind].hue + hash % 13,
		tints[name->kind].saturation, 68 + hash / 13 % 14);
}

static void put_box(const struct canvas *canvas, const struct kt_flame_name *name, size_t row,
		    uint64_t start_ns, uint64_t ns)
{
	double percent = 100 / (double)(canvas->total_ns ?: 1);
	FILE *out = canvas->out;

	fprintf(out,
		"<svg class=\"box\" x=\"%.4f%%\" y=\"%zu\" width=\"%.4f%%\" height=\"%d\" data-row=\"%zu\" data-start=\"%" PRIu64
		"\" data-ns=\"%" PRIu64 "\"><title>",
		(double)start_ns * percent, HEADER_PX + (canvas->rows - 1 - row) * ROW_PX,
		(double)ns * percent, ROW_PX, row, start_ns, ns);
	put_xml(name->text, out);
	fprintf(out, ": %s, %.2f%%</title><rect width=\"100%%\" height=\"100%%\" fill=\"",
		KT_DURATION(ns), (double)ns * percent);
	put_colour(name, out);
	fputs("\"/><text x=\"4\" y=\"13\">", out);
	put_xml(name->text, out);
	fputs("</text></svg>\n", out);
}

static size_t shared_depth(const struct kt_flame_line *a, const struct kt_flame_line *b)
{
	size_t depth = 0;

	while (depth < a->depth && depth < b->depth && a->names[depth] == b->names[depth])
		depth++;
	return depth;
}

/*
 * With the lines in order of name, a box lasts while they share it. Returns the rows that
 * the boxes need; it draws them only if the canvas has rows already.
 */
static size_t lay_out(const struct kt_flame *flame, const struct canvas *canvas, uint64_t *starts)
{
	size_t open = 0, rows = 1;
	uint64_t at_ns = 0;

	for (size_t i = 0; i < flame->line_count; i++) {
		const struct kt_flame_line *line = &flame->lines[i];
		size_t staying = i + 1 < flame->line_count ? shared_depth(line, line + 1) : 0;

		for (; open < line->depth; open++)
			starts[open] = at_ns;
		at_ns += line->ns;
		for (; open > staying; open--) {
			uint64_t ns = at_ns - starts[open - 1];

			if (ns < flame->total_ns / FINEST_SHARE)
				continue;
			rows = open + 1 > rows ? open + 1 : rows;
			if (canvas->rows)
				put_box(canvas, line->names[open - 1], open, starts[open - 1], ns);
		}
	}
	return rows;
}

bool kt_flame_print_svg(struct kt_flame *flame, const char *title, const char *subtitle, FILE *out)
{
	uint64_t *starts = calloc(flame->path_room + 1, sizeof(*starts));
	struct canvas canvas = { out, flame->total_ns, 0 };
	size_t height;

	if (!starts)
		return false;
	kt_flame_sort_by_name(flame);
	canvas.rows = lay_out(flame, &canvas, starts);
	height = HEADER_PX + canvas.rows * ROW_PX + FOOTER_PX;
	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%zu\">\n"
		"<style>\n%s</style>\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
		"<text id=\"title\" x=\"8\" y=\"24\">",
		height, style);
	put_xml(title, out);
	fputs("</text>\n<text x=\"8\" y=\"46\">", out);
	put_xml(subtitle, out);
	fputs("</text>\n", out);
	put_box(&canvas, &(struct kt_flame_name){ "all", KT_FLAME_THREAD }, 0, 0, flame->total_ns);
	lay_out(flame, &canvas, starts);
	fprintf(out,
		"<foreignObject x=\"74%%\" y=\"6\" width=\"25%%\" height=\"26\"><input xmlns=\"http://www.w3.org/1999/xhtml\" id=\"search\" placeholder=\"Search by regular expression\"/></foreignObject>\n"
		"<text id=\"found\" x=\"99%%\" y=\"46\" text-anchor=\"end\"/>\n"
		"<text id=\"detail\" x=\"8\" y=\"%zu\"/>\n<script><![CDATA[\n%s]]></script>\n</svg>\n",
		height - FOOTER_PX / 3, kt_flame_script);
	free(starts);
	return true;
}
