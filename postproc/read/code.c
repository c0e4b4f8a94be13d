// SPDX-License-Identifier: BSD-3-Clause
/* Keeps the entries that explain stacks, for postproc/stacks/ to take in. */
#include "postproc/read/internal.h"

#include <inttypes.h>

#include "base/array.h"
#include "postproc/limits.h"

bool kt_code_take(struct kt_trace *trace)
{
	struct kt_chunks *chunks = &trace->chunks;
	struct kt_code *code = &trace->code;
	size_t bytes = 0;

	while (kt_code_next(chunks->payload, chunks->header.bytes, &bytes))
		continue;
	if (bytes < chunks->header.bytes)
		kt_chunks_fault(chunks,
				"the symbols at byte %" PRIu64 " are malformed; skipping some",
				chunks->chunk_offset);
	if (code->bytes + bytes > (size_t)KT_MAX_CODE_MIB << 20) {
		kt_chunks_fault(
			chunks,
			"it has more than the limit of %d MiB of symbols; skipping the later ones",
			KT_MAX_CODE_MIB);
		return true;
	}
	if (!kt_reserve(code->data, code->room, code->bytes + bytes + 1))
		return false;
	memcpy(code->data + code->bytes, chunks->payload, bytes);
	code->bytes += bytes;
	return true;
}

const struct kt_code *kt_trace_code(const struct kt_trace *trace)
{
	return &trace->code;
}
