// SPDX-License-Identifier: BSD-3-Clause
#include "gpu-shim/sink.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"
#include "control/lib/host.h"
#include "control/lib/mark_device.h"
#include "gpu-shim/output.h"
#include "gpu-shim/settings.h"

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
			kt_output_loss(KT_GPU_LOST_MARKERS, packet->markers);
		kt_for_each_record(head, packet)
			if (head->type == KT_GPU_LOSS)
				kt_output_loss(head->kind, kt_loss_count(head));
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
	header->sent_ns = kt_now();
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

static void identify(struct kt_gpu_packet *header)
{
	*header = (struct kt_gpu_packet){
		.shift_ns = kt_clock_shift_ns(),
		.ns_pid = getpid(),
		.pid_ns = pid_namespace(),
		.rank = kt_settings.rank,
		.local_rank = kt_settings.local_rank,
	};
	if (getrandom(&header->instance, sizeof(header->instance), GRND_NONBLOCK) < 0)
		header->instance = kt_now() ^ (uint64_t)header->ns_pid << 42;
	snprintf(header->name, sizeof(header->name), "%s", program_invocation_short_name);
}

static void open_file(struct kt_sink_of_packets *sink)
{
	int err =
		kt_gpu_file_create(&sink->file, kt_settings.folder, sink->builder.header.instance);

	sink->file_audience = !err;
	if (err)
		kt_shim_say(
			"cannot write GPU markers in %s: %s; this process is not traced, so set %s to a folder that it can write to",
			kt_settings.folder, strerror(err), KT_GPU_DIR_VARIABLE);
}

void kt_sink_open(struct kt_sink_of_packets *sink)
{
	identify(&sink->builder.header);
	sink->builder.send = send_packet;
	sink->to_file = kt_settings.folder;
	if (sink->to_file)
		open_file(sink);
	else if (kt_settings.verbose && kt_mark_connect())
		kt_shim_say(
			"cannot open %s, so markers go nowhere; use 'kutrace record --gpu', or set %s",
			KT_MARK_DEVICE, KT_GPU_DIR_VARIABLE);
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

void kt_sink_report(const struct kt_sink_of_packets *sink)
{
	if (!sink->lost_markers)
		return;
	kt_shim_say("%s GPU markers were lost, writing to %s: %s; %s", KT_COUNT(sink->lost_markers),
		    sink->to_file ? sink->file.path : KT_MARK_DEVICE, strerror(sink->first_error),
		    sink->to_file ? "make room there" :
		    sink->first_error == ENOBUFS ?
				    "raise the module's mark_rate" :
				    "the loaded module may be too old for this shim; upgrade it");
}
