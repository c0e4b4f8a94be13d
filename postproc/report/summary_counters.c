// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/report/summary_counters.h"

#include "base/text.h"
#include "postproc/report/heading.h"
#include "postproc/report/table.h"

void kt_counters_add(struct kt_counter_totals *totals, const struct kt_span *span)
{
	const struct kt_gain *gain = span->gain;

	if (gain->known & KT_COUNTED_IPC) {
		totals->counts.cycles += gain->counts.cycles;
		totals->counts.instructions += gain->counts.instructions;
		totals->ipc_ns += span->end - span->start;
	}
	if (gain->known & KT_COUNTED_MISSES) {
		totals->counts.misses += gain->counts.misses;
		totals->misses_ns += span->end - span->start;
	}
}

void kt_counters_put_json(const struct kt_counter_totals *totals, bool ratio_only, FILE *out)
{
	const struct kt_counts *counts = &totals->counts;

	if (!totals->ipc_ns && !totals->misses_ns) {
		fputs(", \"counters\": null", out);
		return;
	}
	if (counts->cycles)
		fprintf(out, ", \"counters\": {\"ipc\": %.3f", kt_ipc_of(counts));
	else
		fputs(", \"counters\": {\"ipc\": null", out);
	kt_put_count_member(out, "instructions", counts->instructions,
			    totals->ipc_ns && !ratio_only);
	kt_put_count_member(out, "cycles", counts->cycles, totals->ipc_ns && !ratio_only);
	kt_put_count_member(out, "llc_misses", counts->misses, totals->misses_ns);
	kt_put_count_member(out, "ipc_counted_ns", totals->ipc_ns, true);
	kt_put_count_member(out, "llc_counted_ns", totals->misses_ns, true);
	fputc('}', out);
}

void kt_counters_put_heading(FILE *out)
{
	fprintf(out, " %17s %17s %7s %8s %14s %8s\n", "instructions", "cycles", "IPC", "counted",
		"LLC misses", "counted");
}

void kt_counters_put_cells(const struct kt_counter_totals *totals, uint64_t whole_ns,
			   bool ratio_only, FILE *out)
{
	const struct kt_counts *counts = &totals->counts;

	if (totals->ipc_ns && !ratio_only)
		fprintf(out, " %17s %17s", KT_COUNT(counts->instructions),
			KT_COUNT(counts->cycles));
	else
		fprintf(out, " %17s %17s", "unknown", "unknown");
	if (counts->cycles)
		fprintf(out, " %7.2f", kt_ipc_of(counts));
	else
		fprintf(out, " %7s", "unknown");
	kt_put_share_cell(totals->ipc_ns, whole_ns, out);
	fprintf(out, " %14s", totals->misses_ns ? KT_COUNT(counts->misses) : "unknown");
	kt_put_share_cell(totals->misses_ns, whole_ns, out);
	fputc('\n', out);
}
