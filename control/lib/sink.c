// SPDX-License-Identifier: BSD-3-Clause
#include "control/lib/sink.h"

#include <errno.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "control/lib/host.h"
#include "control/lib/mark_device.h"

/* Newer than some of the headers that we build with. */
#define PIDFD_OPEN 434
#define PIDFD_PID_NAMESPACE _IO(0xff, 5)

/* What the packets held is counted again, to be sent with the next. */
static void lose(struct kt_sink_of_packets *sink, const void *packets, size_t bytes, int err)
{
	const struct kt_gpu_packet *packet;

	for (size_t at = 0; at < bytes; at += packet->bytes) {
		packet = (const void *)((const char *)packets + at);
		sink->lost_markers += packet->markers;
		/* The module counts what is over its rate. */
		if (err != ENOBUFS)
			sink->on_loss(KT_GPU_LOST_MARKERS, packet->markers);
		kt_for_each_record(head, packet)
			if (head->type == KT_GPU_LOSS)
				sink->on_loss(head->kind, kt_loss_count(head));
	}
	sink->first_error = sink->first_error ?: err;
}

static void write_buffer(struct kt_sink_of_packets *sink)
{
	int err = 0;

	if (sink->buffered_bytes)
		err = kt_gpu_file_append(&sink->file, sink->buffer, sink->buffered_bytes);
	if (err) {
		lose(sink, sink->buffer, sink->buffered_bytes, err);
		sink->file_audience = sink->file_audience + 1 ?: 1;
	}
	sink->buffered_bytes = 0;
}

static void send_packet(struct kt_packet_builder *builder)
{
	struct kt_sink_of_packets *sink = container_of(builder, struct kt_sink_of_packets, builder);
	struct kt_gpu_packet *header = &builder->header;
	int err;

	if (!kt_sink_audience(sink))
		return;
	header->sent_ns = kt_read_clock(CLOCK_MONOTONIC_RAW);
	if (!sink->to_file) {
		err = kt_mark_ioctl(
			KT_IOC_PACKET,
			&(struct kt_packet){ (uintptr_t)header, header->bytes, header->markers });
		if (err)
			lose(sink, header, header->bytes, err);
		return;
	}
	if (sink->buffered_bytes + header->bytes > sizeof(sink->buffer))
		write_buffer(sink);
	memcpy((char *)sink->buffer + sink->buffered_bytes, header, header->bytes);
	sink->buffered_bytes += header->bytes;
}

void kt_sink_flush(struct kt_sink_of_packets *sink)
{
	kt_packet_flush(&sink->builder);
	write_buffer(sink);
}

/* With its ids, this lets a reader find the process in a trace taken outside its container. */
static uint32_t pid_namespace(void)
{
	struct stat st = { 0 };
	int pidfd, ns;

	if (!stat("/proc/self/ns/pid", &st))
		return st.st_ino;
	pidfd = (int)syscall(PIDFD_OPEN, getpid(), 0);
	ns = pidfd < 0 ? -1 : ioctl(pidfd, PIDFD_PID_NAMESPACE, 0);
	if (ns >= 0) {
		fstat(ns, &st);
		close(ns);
	}
	if (pidfd >= 0)
		close(pidfd);
	return st.st_ino;
}

void kt_identify_sender(struct kt_gpu_packet *header, int32_t rank, int32_t local_rank)
{
	*header = (struct kt_gpu_packet){
		.shift_ns = kt_clock_shift_ns(),
		.ns_pid = getpid(),
		.pid_ns = pid_namespace(),
		.rank = rank,
		.local_rank = local_rank,
	};
	if (getrandom(&header->instance, sizeof(header->instance), GRND_NONBLOCK) < 0)
		header->instance = kt_read_clock(CLOCK_MONOTONIC_RAW) ^ (uint64_t)header->ns_pid
										<< 42;
	snprintf(header->name, sizeof(header->name), "%s", program_invocation_short_name);
}

int kt_sink_open(struct kt_sink_of_packets *sink, const char *folder, int32_t rank,
		 int32_t local_rank)
{
	int err;

	kt_identify_sender(&sink->builder.header, rank, local_rank);
	sink->builder.send = send_packet;
	sink->to_file = folder;
	if (!folder)
		return 0;
	err = kt_gpu_file_create(&sink->file, folder, sink->builder.header.instance);
	sink->file_audience = !err;
	return err;
}

const volatile uint32_t *kt_sink_gate(const struct kt_sink_of_packets *sink)
{
	if (sink->to_file)
		return &sink->file_audience;
	return kt_mark_connect() ? NULL : kt_mark_running();
}

uint32_t kt_sink_audience(const struct kt_sink_of_packets *sink)
{
	const volatile uint32_t *gate = kt_sink_gate(sink);

	return gate ? *gate : 0;
}

const char *kt_sink_name(const struct kt_sink_of_packets *sink)
{
	return sink->to_file ? sink->file.path : KT_MARK_DEVICE;
}

const char *kt_sink_remedy(const struct kt_sink_of_packets *sink)
{
	if (sink->to_file)
		return "make room there";
	return sink->first_error == ENOBUFS ?
		       "raise the module's mark_rate" :
		       "the loaded module may be too old for this shim; upgrade it";
}
