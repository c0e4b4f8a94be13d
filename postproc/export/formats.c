// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/export/export.h"

const struct kt_export_format kt_export_formats[] = {
	{
		.name = "perfetto",
		.summary = "Perfetto's protobuf, for its UI and its trace processor",
		.binary = true,
		.write = kt_export_perfetto,
	},
	{
		.name = "chrome",
		.summary = "Chrome's trace event JSON",
		.write = kt_export_chrome,
	},
	{
		.name = "kutrace-json",
		.summary = "KUtrace's span JSON",
		.write = kt_export_kutrace_json,
	},
	{
		.name = "csv",
		.summary = "one table, by default the spans",
		.holds = KT_ONE_TABLE,
		.write = kt_export_csv,
	},
	{
		.name = "sqlite",
		.summary = "a database, by default of all the tables",
		.binary = true,
		.holds = KT_MANY_TABLES,
#ifdef KT_HAVE_SQLITE
		.write = kt_export_sqlite,
#else
		.lack = "this build has no SQLite; install it (Debian: apt install libsqlite3-dev) and run make again, or use --format csv",
#endif
	},
	{
		.name = "systrace",
		.summary = "the records of sysTrace's OS probe, as lines of JSON",
		.surveys_gpu = true,
		.write = kt_export_systrace,
	},
	{
		.name = "systrace-pb",
		.summary = "the same, as protobuf",
		.binary = true,
		.surveys_gpu = true,
		.write = kt_export_systrace_pb,
	},
	{ 0 },
};
