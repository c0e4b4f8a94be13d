// SPDX-License-Identifier: GPL-2.0-only
#include <linux/nospec.h>
#include <linux/uaccess.h>

#include "pool.h"
#include "readout.h"
#include "recorder.h"

int kt_copy_array(struct kt_read *request, const void *items, size_t count, size_t item_bytes)
{
	size_t first = min_t(u64, request->first, count);
	size_t wanted = min_t(size_t, request->count, count - first);

	request->count = count;
	if (wanted && copy_to_user(u64_to_user_ptr(request->items), items + first * item_bytes,
				   wanted * item_bytes))
		return -EFAULT;
	return 0;
}

int kt_copy_headers(struct kt_read *request)
{
	struct kt_block_header __user *to = u64_to_user_ptr(request->items);
	size_t count = kt_pool_count();

	for (u64 i = request->first; i < count && i - request->first < request->count; i++) {
		struct kt_block_header header;

		kt_recorder_peek(kt_pool_block(i), &header);
		if (copy_to_user(to++, &header, sizeof(header)))
			return -EFAULT;
		cond_resched();
	}
	request->count = count;
	return 0;
}

static bool still_holds(const struct kt_block *block, const struct kt_block_header *listed)
{
	struct kt_block_header now;

	kt_recorder_peek(block, &now);
	return now.sequence && now.sequence == listed->sequence && now.cpu == listed->cpu &&
	       now.stream == listed->stream && now.words >= listed->words;
}

/* Writers wait for no reader, so the copy is good only if the block outlasted it. */
int kt_copy_block(const struct kt_read_block *request)
{
	const struct kt_block *block;

	if (request->position >= kt_pool_count())
		return -EINVAL;
	block = kt_pool_block(array_index_nospec(request->position, kt_pool_count()));
	if (!still_holds(block, &request->header))
		return -ENODATA;
	if (copy_to_user(u64_to_user_ptr(request->words), block->words,
			 request->header.words * sizeof(*block->words)))
		return -EFAULT;
	/* Pairs with the barrier in change_block(). */
	smp_rmb();
	return still_holds(block, &request->header) ? 0 : -ENODATA;
}
