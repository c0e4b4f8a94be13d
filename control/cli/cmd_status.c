// SPDX-License-Identifier: BSD-3-Clause
#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/message.h"
#include "base/text.h"
#include "base/usage.h"
#include "control/cli/command.h"
#include "control/cli/event_cost.h"
#include "control/cli/recording.h"
#include "control/lib/diagnosis.h"

#define DEFAULT_INTERVAL_NS (250 * KT_MS)

static const char help[] =
	"Usage: kutrace status [--json] [--interval TIME]\n"
	"Shows the trace's mode, event rate, history and losses, and estimates what it costs.\n\n"
	"      --interval TIME  measure the rate for this long (default: 250ms)\n";

/* An unknown figure is NAN. */
struct report {
	struct kt_status status;
	long online_cpus;
	uint64_t interval_ns;
	double events_per_second;
	double event_ns;
	double cpu_share;
};

/* An event that finds the buffer full costs its CPU all the same. */
static uint64_t events_so_far(const struct kt_status *status)
{
	return status->written_events + status->lost.full;
}

/* Returns -ESTALE if the trace stops meanwhile. */
static int measure_rate(struct kutrace_session *session, uint64_t ns, struct report *report)
{
	struct timespec pause = { (time_t)(ns / KT_SECOND), (long)(ns % KT_SECOND) };
	const struct kt_status *after = &session->status;
	int err = kt_session_sync(session, 0);
	struct kt_status before = *after;
	int64_t events;

	if (err)
		return err;
	nanosleep(&pause, NULL);
	err = kt_session_sync(session, 0);
	if (err)
		return err;
	events = (int64_t)(events_so_far(after) - events_so_far(&before));
	report->interval_ns = after->stop.monotonic_ns - before.stop.monotonic_ns;
	if (report->interval_ns && events >= 0)
		report->events_per_second = (double)events * KT_SECOND /
					    (double)report->interval_ns;
	return 0;
}

static int gather(struct kutrace_session *session, uint64_t interval_ns, struct report *report)
{
	int err = kt_session_refresh(session);

	*report = (struct report){ .events_per_second = NAN, .event_ns = NAN };
	if (!err && session->status.state == KT_SESSION_RUNNING)
		err = measure_rate(session, interval_ns, report);
	if (err == -ESTALE)
		err = kt_session_refresh(session);
	report->status = session->status;
	report->online_cpus = sysconf(_SC_NPROCESSORS_ONLN);
	/* With these, every event takes the slow path, for which the loop is no guide. */
	if (!isnan(report->events_per_second) &&
	    !(report->status.flags & (KT_SESSION_KERNEL_CLOCK | KT_SESSION_COUNTERS)))
		report->event_ns = kt_measure_event_cost();
	report->cpu_share = report->events_per_second * report->event_ns / KT_SECOND /
			    (double)report->online_cpus;
	return err;
}

static const char *mode_of(const struct kt_status *status)
{
	if (status->state != KT_SESSION_RUNNING)
		return status->state == KT_SESSION_IDLE ? "idle" : "stopped";
	return status->flags & KT_SESSION_RING ? "ring" : "until full";
}

static const char *stacks_of(const struct kt_status *status)
{
	if (!(status->flags & KT_SESSION_STACKS))
		return "no";
	return status->flags & KT_SESSION_DWARF ? "dwarf" : "fp";
}

static const char *counters_of(const struct kt_status *status)
{
	if (status->flags & KT_SESSION_IPC)
		return status->flags & KT_SESSION_LLC ? "ipc, llc" : "ipc";
	return status->flags & KT_SESSION_LLC ? "llc" : "no";
}

static uint64_t elapsed_ns(const struct kt_status *status)
{
	return status->stop.monotonic_ns - status->start.monotonic_ns;
}

static void print_history(const struct kt_status *status)
{
	printf("history:     %s", KT_DURATION(kt_status_history_ns(status)));
	if (status->history_ns)
		printf(", of %s wanted", KT_DURATION(status->history_ns));
	if (status->flags & KT_SESSION_CAPPED)
		fputs("; the ring can grow no further, so use a larger --buffer or fewer classes",
		      stdout);
	putchar('\n');
}

static void print_cost(const struct report *report)
{
	if (isnan(report->events_per_second))
		return;
	printf("rate:        %s events a second, over the last %s\n",
	       KT_COUNT((uint64_t)report->events_per_second), KT_DURATION(report->interval_ns));
	if (isnan(report->cpu_share)) {
		puts(report->status.flags & KT_SESSION_COUNTERS ?
			     "overhead:    unknown, since each event reads the hardware counters" :
			     "overhead:    unknown, since the CPUs' counters cannot be used; see 'kutrace doctor'");
		return;
	}
	printf("overhead:    an estimated %.2g%% of %ld CPU%s: that rate, at the %.1f ns that a counter read\n"
	       "             and a store take here; %scache misses and saving are not in it\n",
	       100 * report->cpu_share, report->online_cpus, report->online_cpus == 1 ? "" : "s",
	       report->event_ns,
	       report->status.flags & KT_SESSION_TRACEPOINTS ? "tracepoints, " : "");
}

static void print_text(const struct report *report)
{
	const struct kt_status *status = &report->status;
	const struct kt_losses *lost = &status->lost;

	printf("mode:        %s", mode_of(status));
	if (status->state == KT_SESSION_IDLE) {
		puts("; start a trace with 'kutrace_control gowrap' or 'kutrace daemon'");
		return;
	}
	printf("%s, after %s%s\n", status->flags & KT_SESSION_DAEMON ? " (the daemon's)" : "",
	       KT_DURATION(elapsed_ns(status)),
	       status->state == KT_SESSION_STOPPED || status->flags & KT_SESSION_FILLED ?
		       "; save it with 'kutrace_control stop FILE'" :
		       "");
	printf("classes on:  %s\nclasses off: %s\n", KT_CLASSES(~status->classes_off),
	       KT_CLASSES(status->classes_off));
	if (status->flags & KT_SESSION_TRACEPOINTS)
		puts("source:      tracepoints, which see less and cost more; see 'kutrace doctor'");
	printf("stacks:      %s\n", stacks_of(status));
	printf("counters:    %s\n", counters_of(status));
	printf("buffer:      %s of %s used%s\n", KT_SIZE(status->used_blocks * KT_BLOCK_BYTES),
	       KT_SIZE(status->blocks * KT_BLOCK_BYTES),
	       status->flags & KT_SESSION_FILLED ? "; it filled up, which ended the trace" : "");
	print_history(status);
	printf("events:      %s written, of which %s overwritten\n",
	       KT_COUNT(status->written_events), KT_COUNT(status->overwritten_events));
	printf("lost:        %s to a full buffer, %s in nested NMIs, %s to the limit on marks\n",
	       KT_COUNT(lost->full), KT_COUNT(lost->nmi), KT_COUNT(lost->marks));
	print_cost(report);
}

static void put_real(struct kt_json *json, const char *key, double value)
{
	kt_json_key(json, key);
	if (isnan(value))
		fputs("null", json->out);
	else
		fprintf(json->out, "%.9g", value);
}

static void put_classes(struct kt_json *json, const char *key, uint32_t classes)
{
	kt_json_begin(json, key, '[');
	for (uint32_t class = 1; class & KT_ALL_CLASSES; class <<= 1)
		if (classes & class)
			kt_json_text(json, NULL, kt_class_name(class));
	kt_json_end(json, ']');
}

/* With no trace, every figure is null. */
static void print_json(const struct report *report)
{
	const struct kt_status *status = &report->status;
	const struct kt_losses *lost = &status->lost;
	bool exists = status->state != KT_SESSION_IDLE;
	struct kt_json json = { stdout, true };

	kt_json_begin(&json, NULL, '{');
	kt_json_text(&json, "mode", mode_of(status));
	kt_json_bool(&json, "daemon", status->flags & KT_SESSION_DAEMON);
	kt_json_bool(&json, "from_tracepoints", kt_module_uses_tracepoints());
	kt_json_known(&json, "elapsed_ns", elapsed_ns(status), exists);
	kt_json_new_line(&json, 1);
	put_classes(&json, "classes_on", exists ? ~status->classes_off : 0);
	put_classes(&json, "classes_off", status->classes_off);
	kt_json_text(&json, "stacks", exists ? stacks_of(status) : NULL);
	kt_json_text(&json, "counters", exists ? counters_of(status) : NULL);
	kt_json_new_line(&json, 1);
	kt_json_known(&json, "buffer_bytes", status->blocks * KT_BLOCK_BYTES, exists);
	kt_json_known(&json, "used_bytes", status->used_blocks * KT_BLOCK_BYTES, exists);
	kt_json_bool(&json, "filled", status->flags & KT_SESSION_FILLED);
	kt_json_new_line(&json, 1);
	kt_json_known(&json, "history_ns", kt_status_history_ns(status), exists);
	kt_json_known(&json, "wanted_history_ns", status->history_ns, status->history_ns);
	kt_json_bool(&json, "capped", status->flags & KT_SESSION_CAPPED);
	kt_json_new_line(&json, 1);
	kt_json_known(&json, "written_events", status->written_events, exists);
	kt_json_known(&json, "overwritten_events", status->overwritten_events, exists);
	kt_json_begin(&json, "lost", '{');
	kt_json_known(&json, "full", lost->full, exists);
	kt_json_known(&json, "nmi", lost->nmi, exists);
	kt_json_known(&json, "marks", lost->marks, exists);
	kt_json_end(&json, '}');
	kt_json_new_line(&json, 1);
	put_real(&json, "events_per_second", report->events_per_second);
	kt_json_begin(&json, "estimated_overhead", '{');
	put_real(&json, "cpu_share", report->cpu_share);
	put_real(&json, "event_ns", report->event_ns);
	kt_json_count(&json, "cpus", report->online_cpus);
	kt_json_end(&json, '}');
	puts("}");
}

int kt_cmd_status(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "interval", required_argument, NULL, 'i' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	uint64_t interval_ns = DEFAULT_INTERVAL_NS;
	struct kutrace_session *session;
	struct report report;
	bool json = false, failed;
	int option;

	while ((option = getopt_long(argc, argv, ":h", options, NULL)) != -1) {
		if (option == 'j')
			json = true;
		else if (option != 'i')
			return kt_usage_option(help, option, argv);
		else if (!kt_usage_duration(help, "--interval", optarg, &interval_ns))
			return KT_EXIT_USAGE;
	}
	if (optind < argc)
		return kt_usage_error(help, "unexpected '%s'", argv[optind]);
	session = kutrace_session_open();
	failed = !session || gather(session, interval_ns, &report);
	kutrace_session_close(session);
	if (failed)
		return kt_report_failure();
	(json ? print_json : print_text)(&report);
	return kt_finish_stdout(KT_EXIT_DONE);
}
