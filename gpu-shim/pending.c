// SPDX-License-Identifier: BSD-3-Clause
#include "gpu-shim/pending.h"

#include <stdlib.h>

struct kt_pending *kt_pending_get(struct kt_context *context)
{
	struct kt_pending *pending = context->spare;

	if (!pending)
		return calloc(1, sizeof(*pending));
	context->spare = pending->next;
	*pending = (struct kt_pending){ .before = pending->before, .after = pending->after };
	return pending;
}

void kt_pending_put(struct kt_context *context, struct kt_pending *pending)
{
	pending->next = context->spare;
	context->spare = pending;
}

void kt_pending_push(struct kt_shim_stream *stream, struct kt_pending *pending)
{
	pending->earlier.first = stream->untimed.first;
	pending->earlier.last = stream->untimed.last;
	pending->earlier.count = atomic_exchange(&stream->untimed.count, 0);
	if (stream->pending)
		stream->last_pending->next = pending;
	else
		stream->pending = pending;
	stream->last_pending = pending;
	stream->pending_count++;
}

void kt_pending_started(struct kt_shim_stream *stream, struct kt_pending *pending)
{
	if (pending->earlier.count && !pending->started)
		stream->last_finished = pending->earlier.last;
	pending->started = true;
	stream->progress_ns = kt_now();
}

void kt_pending_finished(struct kt_shim_stream *stream, struct kt_pending *pending)
{
	kt_pending_started(stream, pending);
	if (pending->run.head.name)
		stream->last_finished = kt_names[pending->run.head.name];
	pending->finished = true;
}

void kt_pending_pop(struct kt_shim_stream *stream)
{
	struct kt_pending *oldest = stream->pending;

	stream->pending = oldest->next;
	stream->pending_count--;
	kt_pending_put(stream->context, oldest);
}

void kt_pending_finish_through(struct kt_shim_stream *stream, uint64_t id)
{
	if (id > stream->finished_call)
		stream->finished_call = id;
	while (stream->pending && stream->pending->run.call <= id) {
		kt_pending_finished(stream, stream->pending);
		kt_pending_pop(stream);
	}
}
