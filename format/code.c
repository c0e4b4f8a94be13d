// SPDX-License-Identifier: BSD-3-Clause
#include "format/code.h"

#include "base/array.h"

static size_t fixed_bytes(const struct kt_code_head *entry)
{
	switch (entry->type) {
	case KT_CODE_ORIGIN:
		return sizeof(struct kt_code_origin);
	case KT_CODE_SITE:
		return sizeof(struct kt_code_site);
	default:
		return 0;
	}
}

bool kt_code_add(struct kt_code *code, const struct kt_code_head *entry, const char *name)
{
	size_t fixed = fixed_bytes(entry), name_len = strnlen(name, KT_CODE_NAME_BYTES - 1);
	size_t bytes = fixed + (name_len / 8 + 1) * 8;
	char *added;

	if (!kt_reserve(code->data, code->room, code->bytes + bytes))
		return false;
	added = memset(code->data + code->bytes, 0, bytes);
	memcpy(added, entry, fixed);
	memcpy(added + fixed, name, name_len);
	((struct kt_code_head *)added)->bytes = bytes;
	code->bytes += bytes;
	return true;
}

bool kt_code_add_wait(struct kt_code *code, const struct kt_task *task, const uint64_t *words,
		      size_t count)
{
	size_t bytes = sizeof(struct kt_code_wait) + count * sizeof(*words);
	struct kt_code_wait *wait;

	if (!kt_reserve(code->data, code->room, code->bytes + bytes))
		return false;
	wait = (struct kt_code_wait *)(code->data + code->bytes);
	*wait = (struct kt_code_wait){ { task->tid, bytes, KT_CODE_WAIT }, task->start_ns };
	if (count)
		memcpy(wait->words, words, count * sizeof(*words));
	code->bytes += bytes;
	return true;
}

void kt_write_code(struct kt_chunk_writer *writer, const struct kt_code *code)
{
	for (size_t begin = 0, end = 0; begin < code->bytes; begin = end) {
		size_t limit = begin + KT_CHUNK_MAX_BYTES;

		while (kt_code_next(code->data, limit < code->bytes ? limit : code->bytes, &end))
			continue;
		kt_write_chunk(writer, KT_CHUNK_CODE, code->data + begin, end - begin);
	}
}

const struct kt_code_head *kt_code_next(const void *data, size_t bytes, size_t *at)
{
	const struct kt_code_head *entry;

	if (bytes - *at < sizeof(*entry))
		return NULL;
	entry = (const void *)((const char *)data + *at);
	if (entry->bytes % 8 || entry->bytes > bytes - *at || entry->bytes <= fixed_bytes(entry) ||
	    (fixed_bytes(entry) && ((const char *)entry)[entry->bytes - 1]))
		return NULL;
	*at += entry->bytes;
	return entry;
}

const char *kt_code_name(const struct kt_code_head *entry)
{
	return (const char *)entry + fixed_bytes(entry);
}
