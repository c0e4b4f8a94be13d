// SPDX-License-Identifier: BSD-3-Clause
#include <getopt.h>
#include <string.h>

#include "base/array.h"
#include "base/json.h"
#include "base/message.h"
#include "base/text.h"
#include "base/usage.h"
#include "control/cli/checkup.h"
#include "control/cli/command.h"

static const char help[] =
	"Usage: kutrace doctor [--json]\n"
	"Says what this machine lacks for tracing, and the command that fixes it. It changes\n"
	"nothing, and any user may run it. The status is 1 if this user cannot trace the kernel.\n";

static const struct {
	const char *name;
	void (*run)(struct kt_finding *finding);
} checks[] = {
	{ "patch", kt_check_patch },
	{ "module", kt_check_module },
	{ "permissions", kt_check_permissions },
	{ "clock", kt_check_clock },
	{ "lockdown", kt_examine_lockdown },
	{ "secure-boot", kt_check_secure_boot },
	{ "gpu-driver", kt_check_gpu_driver },
	{ "libcuda", kt_check_libcuda },
	{ "shim", kt_check_shim },
	{ "psi", kt_check_pressure },
	{ "cgroup", kt_check_cgroups },
};

static const char *const verdicts[] = {
	[KT_VERDICT_OK] = "ok",
	[KT_VERDICT_UNKNOWN] = "unknown",
	[KT_VERDICT_WARNING] = "warning",
	[KT_VERDICT_FAULT] = "fault",
};

static void print_text(const struct kt_finding *findings, bool can_trace)
{
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		const struct kt_finding *finding = &findings[i];

		printf("%-9s%-13s", verdicts[finding->verdict], checks[i].name);
		kt_put_printable(stdout, finding->text, strlen(finding->text));
		if (*finding->fix)
			printf("\n%22sfix: %s", "", finding->fix);
		putchar('\n');
	}
	printf("\nKernel tracing %s.\n",
	       can_trace ? "works" : "cannot work until each fault is fixed");
}

static void print_json(const struct kt_finding *findings, bool can_trace)
{
	struct kt_json json = { stdout, true };

	kt_json_begin(&json, NULL, '{');
	kt_json_bool(&json, "can_trace", can_trace);
	kt_json_begin_section(&json, "checks", '[');
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		kt_json_begin_row(&json);
		kt_json_text(&json, "name", checks[i].name);
		kt_json_text(&json, "verdict", verdicts[findings[i].verdict]);
		kt_json_text(&json, "finding", findings[i].text);
		kt_json_text(&json, "fix", findings[i].fix);
		kt_json_end(&json, '}');
	}
	kt_json_end(&json, ']');
	puts("}");
}

int kt_cmd_doctor(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct kt_finding findings[ARRAY_SIZE(checks)] = { 0 };
	bool json = false, can_trace = true;
	int option;

	while ((option = getopt_long(argc, argv, ":h", options, NULL)) == 'j')
		json = true;
	if (option != -1)
		return kt_usage_option(help, option, argv);
	if (optind < argc)
		return kt_usage_error(help, "unexpected '%s'", argv[optind]);
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		checks[i].run(&findings[i]);
		can_trace &= findings[i].verdict != KT_VERDICT_FAULT;
	}
	(json ? print_json : print_text)(findings, can_trace);
	return kt_finish_stdout(can_trace ? KT_EXIT_DONE : KT_EXIT_FAILED);
}
