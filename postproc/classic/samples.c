// SPDX-License-Identifier: BSD-3-Clause
/* What is sampled on each CPU: its frequency, and where it runs. */
#include "postproc/classic/writer.h"

#include "base/array.h"
#include "format/crc32c.h"

/* KUtrace's line gives the frequency of the time before it. */
static void put_frequency(struct kt_writer *w, struct kt_writer_cpu *cpu, uint64_t time)
{
	struct kt_line line;

	kt_writer_start_line(w, cpu, time, &line);
	kt_name_set(&line.name, KT_FREQUENCY_NAME);
	kt_writer_put_point(w, &line, KT_EV_FREQUENCY, cpu->mhz);
}

void kt_writer_on_frequency(struct kt_writer *w, const struct kt_event *event, uint64_t time)
{
	uint32_t number = kt_frequency_cpu(event), mhz = kt_frequency_mhz(event);
	struct kt_writer_cpu *cpu;

	if (number >= w->info->cpus || !w->machine->cpus[number].thread || !mhz)
		return;
	cpu = &w->cpus[number];
	cpu->mhz = cpu->mhz ?: mhz;
	put_frequency(w, cpu, time);
	cpu->mhz = mhz;
}

/* Its line takes its place now, but has to wait for its name until the play is over. */
void kt_writer_on_sample(struct kt_writer *w, struct kt_writer_cpu *cpu, uint32_t stack,
			 uint64_t time)
{
	struct kt_line line;

	if (!kt_reserve(w->samples, w->sample_room, w->sample_count + 1)) {
		w->out_of_memory = true;
		return;
	}
	kt_writer_start_line(w, cpu, time, &line);
	w->samples[w->sample_count++] =
		(struct kt_writer_sample){ line.time, stack, (uint16_t)line.cpu, (uint16_t)line.pid,
					   (uint16_t)line.rpc };
}

static void put_sample(struct kt_writer *w, const struct kt_writer_sample *sample)
{
	struct kt_line line = {
		.time = sample->time,
		.cpu = sample->cpu,
		.pid = sample->pid,
		.rpc = sample->rpc,
		.name = KT_CLEAN_NAME("PC="),
	};
	const struct kt_stack_frame *frame;

	if (!kt_stacks_frames(w->stacks, sample->stack, &frame))
		return;
	kt_name_append(&line.name, frame->name, strlen(frame->name), KT_NAME_LIMIT_BYTES);
	line.event = frame->kernel ? KT_CL_PC_KERNEL : KT_CL_PC_USER;
	line.arg = kt_crc32c(line.name.text, line.name.len) & KT_LOW_16;
	kt_writer_put(w, &line);
}

void kt_writer_end_samples(struct kt_writer *w, uint64_t time)
{
	for (size_t i = 0; i < w->sample_count; i++)
		put_sample(w, &w->samples[i]);
	for (uint32_t i = 0; i < w->info->cpus; i++)
		if (w->cpus[i].mhz && !w->cpus[i].gap)
			put_frequency(w, &w->cpus[i], time);
}
