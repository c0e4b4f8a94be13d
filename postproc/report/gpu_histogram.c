// SPDX-License-Identifier: BSD-3-Clause
/* Launch latencies as text. */
#include "postproc/report/gpu_words.h"

#define BAR_COLUMNS 60

static const char *bin_edge(unsigned int bin, char buffer[KT_NUMBER_BYTES])
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	int64_t value = kt_latency_bin_end_ns(bin);
	int unit = 0;

	for (; unit < 3 && value >= 1000; unit++)
		value /= 1000;
	snprintf(buffer, KT_NUMBER_BYTES, "%d %s", (int)value, units[unit]);
	return buffer;
}

static void put_bin(const struct kt_latency *latency, unsigned int index, uint64_t tallest,
		    FILE *out)
{
	const struct kt_latency_bin *bin = &latency->bins[index];
	uint64_t bar = (bin->count * BAR_COLUMNS + tallest - 1) / tallest;
	uint64_t solid = bin->count ? bar * (bin->count - bin->estimated) / bin->count : 0;
	char from[KT_NUMBER_BYTES], to[KT_NUMBER_BYTES];

	if (index == KT_LATENCY_NEGATIVE_BIN)
		fprintf(out, "%18s", "negative");
	else if (index == KT_LATENCY_BINS - 1)
		fprintf(out, "%8s %-9s", bin_edge(index - 1, from), "or more");
	else
		fprintf(out, "%8s to %6s", bin_edge(index - 1, from), bin_edge(index, to));
	fprintf(out, " %10s", bin->count ? KT_COUNT(bin->count) : "-");
	if (latency->all.estimated)
		fprintf(out, " %10s", bin->estimated ? KT_COUNT(bin->estimated) : "-");
	fputs(bar ? "  " : "", out);
	for (uint64_t i = 0; i < bar; i++)
		fputc(i < solid ? '#' : '~', out);
	fputc('\n', out);
}

static void put_histogram(const struct kt_latency *latency, FILE *out)
{
	unsigned int first = KT_LATENCY_BINS, last = 0;
	uint64_t tallest = 1;

	for (unsigned int i = 0; i < KT_LATENCY_BINS; i++) {
		tallest = kt_later(tallest, latency->bins[i].count);
		if (i == KT_LATENCY_NEGATIVE_BIN || !latency->bins[i].count)
			continue;
		first = i < first ? i : first;
		last = i;
	}
	if (latency->bins[KT_LATENCY_NEGATIVE_BIN].count)
		put_bin(latency, KT_LATENCY_NEGATIVE_BIN, tallest, out);
	for (unsigned int i = first; i <= last; i++)
		put_bin(latency, i, tallest, out);
}

void kt_put_latency(const struct kt_gpu_report *report, FILE *out)
{
	const struct kt_latency *latency = &report->latency;

	if (!latency->all.count && !report->unknown_latencies)
		return;
	fprintf(out, "\n%-18s %10s%s\n", "launch latency", "launches",
		latency->all.estimated ? "  estimated" : "");
	put_histogram(latency, out);
	if (report->unknown_latencies)
		fprintf(out, "%18s %10s\n", "unknown", KT_COUNT(report->unknown_latencies));
	if (!latency->all.count)
		return;
	fprintf(out, "From call entry to start: least %s, median %s, p99 %s, most %s; ",
		KT_SIGNED(latency->min_ns), KT_SIGNED(kt_latency_median_ns(latency)),
		KT_SIGNED(kt_latency_p99_ns(latency)), KT_SIGNED(latency->max_ns));
	if (report->latency_error_ns == KT_GPU_UNBOUNDED)
		fputs("no known bound.\n", out);
	else
		fprintf(out, "+/- %s at worst.\n", KT_DURATION(report->latency_error_ns));
	if (latency->all.estimated)
		fputs("Estimated (~): the stream was ready before the launch returned. \"kutrace record --gpu=cupti\" sees true starts.\n",
		      out);
	if (latency->bins[KT_LATENCY_NEGATIVE_BIN].count)
		fputs("No work starts before its call: a negative latency shows the error between the device's clock and the host's.\n",
		      out);
}
