// SPDX-License-Identifier: BSD-3-Clause
/*
 * Usage: ledger
 * Stops the trace, decodes every block, and prints the events found beside the module's counts.
 */
#include <inttypes.h>
#include <stdio.h>

#include "control/lib/blocks.h"
#include "control/lib/session.h"
#include "tests/programs/must.h"

static uint64_t count_events(const struct kt_block *block)
{
	struct kt_decoder decoder = { 0 };
	uint64_t events = 0;

	kt_decoder_load(&decoder, block);
	while (kt_decoder_advance(&decoder))
		events += kt_event_counts(&decoder.head);
	return events;
}

int main(void)
{
	struct kutrace_session *session = kutrace_session_open();
	static struct kt_block block;
	const struct kt_status *status;
	struct kt_blocks blocks;
	uint64_t read = 0, lost;

	if (!session || kutrace_session_stop(session))
		errx(1, "%s", kutrace_error());
	status = &session->status;
	blocks = (struct kt_blocks){ .fd = session->fd, .session = status->session };
	if (kt_blocks_list(&blocks, 0))
		errx(1, "cannot list the blocks");
	for (size_t i = 0; i < blocks.count; i++) {
		if (kt_blocks_read(&blocks, &blocks.places[i], &block))
			errx(1, "cannot read block %zu", i);
		read += count_events(&block);
	}
	lost = status->lost.full + status->lost.nmi + status->lost.marks;
	printf("{\"written\": %llu, \"read\": %" PRIu64 ", \"lost\": %" PRIu64
	       ", \"overwritten\": %llu}\n",
	       status->written_events + lost, read, lost, status->overwritten_events);
	kt_blocks_free(&blocks);
	kutrace_session_close(session);
	return 0;
}
