// SPDX-License-Identifier: BSD-3-Clause
/* kutrace export: a trace in another tool's format. */
#include <unistd.h>

#include "base/message.h"
#include "base/outfile.h"
#include "base/text.h"
#include "base/usage.h"
#include "postproc/cli/command.h"
#include "postproc/edit/inputs.h"
#include "postproc/export/tables.h"

#define FORMAT_LIST_BYTES 256

static const char help[] = "Usage: kutrace export TRACE --format F [-o FILE] [SELECTOR...]\n"
			   "Write TRACE, which may be - for standard input, for another tool.\n"
			   "\n"
			   "      --format F        one of the formats below\n"
			   "      --table T,...     for csv and sqlite, which of the tables below\n"
			   "  -o, --output FILE     where to write; by default, standard output\n"
			   "\n" KT_SELECTORS_HELP;

struct request {
	const char *input;
	const char *output;
	const struct kt_export_format *format;
	unsigned int tables;
	struct kt_selectors selectors;
};

static int show_help(void)
{
	printf("%s\nFormats:\n", help);
	for (const struct kt_export_format *format = kt_export_formats; format->name; format++)
		printf("  %-22s%s\n", format->name, format->summary);
	puts("\nTables:");
	for (const struct kt_table_schema *const *table = kt_tables; *table; table++)
		printf("  %-22s%s\n", (*table)->name, (*table)->summary);
	return kt_finish_stdout(KT_EXIT_DONE);
}

/* Returns NULL after a usage error. */
static const struct kt_export_format *find_format(const char *name)
{
	char list[FORMAT_LIST_BYTES] = "";

	for (const struct kt_export_format *format = kt_export_formats; format->name; format++) {
		if (name && !strcmp(name, format->name))
			return format;
		snprintf(list + strlen(list), sizeof(list) - strlen(list), "%s%s",
			 *list ? ", " : "", format->name);
	}
	if (name)
		kt_usage_error(help, "there is no format '%s'; the formats are %s", name, list);
	else
		kt_usage_error(help, "--format is missing; the formats are %s", list);
	return NULL;
}

/* Returns false after a usage error. */
static bool take_tables(struct request *request, const char *list)
{
	for (;; list++) {
		size_t len = strcspn(list, ",");
		const struct kt_table_schema *table = kt_table_named(list, len);

		if (!table) {
			kt_usage_error(help, "there is no table '%.*s'; the tables are %s",
				       (int)len, list,
				       kt_table_names((char[KT_TABLE_NAMES_BYTES]){ 0 }));
			return false;
		}
		request->tables |= kt_table_bit(table);
		list += len;
		if (!*list)
			return true;
	}
}

/* Likewise. */
static bool settle_tables(struct request *request)
{
	enum kt_tables_held holds = request->format->holds;

	if (request->tables && holds == KT_NO_TABLES) {
		kt_usage_error(help, "%s has no tables; leave out --table", request->format->name);
		return false;
	}
	if (holds == KT_ONE_TABLE && __builtin_popcount(request->tables) > 1) {
		kt_usage_error(help, "%s holds one table; export each to a file of its own",
			       request->format->name);
		return false;
	}
	if (!request->tables)
		request->tables = holds == KT_ONE_TABLE ? kt_table_bit(&kt_spans_table) : ~0U;
	return true;
}

/* The export has no room for them, or is not where one would look. */
static void say_notes(struct kt_trace *trace)
{
	const char *note;

	for (unsigned int i = 0; (note = kt_trace_note(trace, i)); i++) {
		fputs("Note: ", stderr);
		kt_put_printable(stderr, note, strlen(note));
		fputc('\n', stderr);
	}
}

static int write_export(const struct request *request, struct kt_export *export)
{
	struct kt_outfile out;
	int err = kt_outfile_open(&out, request->output);

	if (err)
		return kt_say_cannot_write(request->output, err);
	export->out = out.stream;
	if (!request->format->write(export)) {
		kt_outfile_abort(&out);
		return KT_EXIT_FAILED;
	}
	err = kt_outfile_commit(&out);
	if (err)
		return kt_say_cannot_write(request->output, err);
	say_notes(export->trace);
	return kt_trace_info(export->survey)->faults ? KT_EXIT_FAILED : KT_EXIT_DONE;
}

static int run(const struct request *request)
{
	struct kt_export export = { .tables = request->tables };
	int status = KT_EXIT_FAILED;

	if (request->format->lack)
		kt_say("%s", request->format->lack);
	else if (kt_export_open(&export, request->input, &request->selectors,
				request->format->surveys_gpu))
		status = write_export(request, &export);
	kt_export_close(&export);
	return status;
}

int kt_cmd_export(int argc, char **argv)
{
	static const struct option options[] = {
		{ "format", required_argument, NULL, 'f' },
		{ "table", required_argument, NULL, 'T' },
		{ "output", required_argument, NULL, 'o' },
		{ "help", no_argument, NULL, 'h' },
		KT_SELECTOR_OPTIONS,
		{ 0 },
	};
	struct request request = { .output = "-" };
	const char *format = NULL;
	int option;

	while ((option = getopt_long(argc, argv, ":o:h" KT_SELECTOR_LETTERS, options, NULL)) !=
	       -1) {
		if (option == 'f')
			format = optarg;
		else if (option == 'o')
			request.output = optarg;
		else if (option == 'h')
			return show_help();
		else if (option != 'T' && !kt_is_selector(option))
			return kt_usage_option(help, option, argv);
		else if (option == 'T' ?
				 !take_tables(&request, optarg) :
				 !kt_selectors_take(&request.selectors, help, option, optarg))
			return KT_EXIT_USAGE;
	}
	request.input = kt_usage_operand(help, "TRACE", argc, argv);
	request.format = request.input ? find_format(format) : NULL;
	if (!request.format || !settle_tables(&request))
		return KT_EXIT_USAGE;
	if (kt_overwrites_input(request.output, request.input))
		return kt_usage_error(help, "%s is the trace itself; name another file",
				      request.output);
	if (request.format->binary && kt_is_stdout(request.output) && isatty(STDOUT_FILENO))
		return kt_usage_error(help, "%s is not for a terminal; give -o FILE", format);
	return run(&request);
}
