// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/report/stack_options.h"

#include "base/message.h"
#include "base/usage.h"
#include "postproc/edit/inputs.h"

static int take_format(struct kt_stack_view *view, const char *help, enum kt_stack_format format)
{
	if (view->format != KT_AS_TEXT && view->format != format)
		return kt_usage_error(help, "choose one of --json, --folded and --svg");
	view->format = format;
	return KT_GO_ON;
}

int kt_stack_options_take(struct kt_stack_options *options, const char *help, int option,
			  char **argv)
{
	struct kt_stack_view *view = &options->view;

	if (kt_is_selector(option))
		return kt_selectors_take(&options->selectors, help, option, optarg) ? KT_GO_ON :
										      KT_EXIT_USAGE;
	switch (option) {
	case 'j':
		return take_format(view, help, KT_AS_JSON);
	case 'f':
		return take_format(view, help, KT_AS_FOLDED);
	case 's':
		return take_format(view, help, KT_AS_SVG);
	case 'a':
		view->all = true;
		break;
	case 'o':
		view->output = optarg;
		break;
	case 'd':
		view->delimited = true;
		break;
	case 'U':
		view->hide_kernel = true;
		break;
	case 'K':
		view->hide_user = true;
		break;
	default:
		return kt_usage_option(help, option, argv);
	}
	if (view->hide_user && view->hide_kernel)
		return kt_usage_error(help, "choose one of -U and -K");
	return KT_GO_ON;
}

static bool is_svg_path(const char *path)
{
	const char *dot = strrchr(path, '.');

	return dot && !strcasecmp(dot, ".svg");
}

/* Takes "--svg FILE.svg" for "--svg -o FILE.svg". Returns the new count of arguments. */
static int take_svg_operand(struct kt_stack_view *view, int argc, char **argv)
{
	if (view->format != KT_AS_SVG || view->output || argc - optind != 2)
		return argc;
	if (is_svg_path(argv[optind + 1])) {
		view->output = argv[optind + 1];
		return argc - 1;
	}
	if (is_svg_path(argv[optind]))
		view->output = argv[optind++];
	return argc;
}

const char *kt_stack_options_finish(struct kt_stack_options *options, const char *help, int argc,
				    char **argv)
{
	struct kt_stack_view *view = &options->view;
	const char *path =
		kt_usage_operand(help, "TRACE", take_svg_operand(view, argc, argv), argv);

	if (!path || !view->output)
		return path;
	if (view->format == KT_AS_TEXT && is_svg_path(view->output))
		view->format = KT_AS_SVG;
	if (!kt_overwrites_input(view->output, path))
		return path;
	kt_usage_error(help, "%s is the trace itself; name another file", view->output);
	return NULL;
}
