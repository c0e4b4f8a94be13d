// SPDX-License-Identifier: BSD-3-Clause
#include "control/lib/glossary.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/array.h"
#include "control/lib/mounts.h"

#define FIRST_DIGIT 0xf00
#define STRIDE_WORDS 16

struct batch {
	struct kt_glossary *glossary;
	struct kt_mounts mounts;
	struct kt_code code;
	uint32_t *offsets;
};

static void meet(struct kt_glossary *glossary, uint64_t word)
{
	uint64_t site = KT_WORD(0, KT_WORD_ORIGIN(word), KT_WORD_OFFSET(word));
	void **met;

	if (KT_WORD_KIND(word) > KT_WORD_CODE || !KT_WORD_ORIGIN(word))
		return;
	met = kt_map_slot(&glossary->sites, &site, sizeof(site));
	if (met && *met)
		return;
	if (met && kt_reserve(glossary->fresh, glossary->fresh_room, glossary->fresh_count + 1)) {
		glossary->fresh[glossary->fresh_count++] = site;
		*met = glossary;
	} else {
		glossary->out_of_memory = true;
	}
}

/* Returns the place after the word at @at, and its payload. */
static size_t scan_event(struct kt_glossary *glossary, const __u64 *words, size_t count, size_t at)
{
	uint32_t number = kt_number_of(words[at]);
	size_t end = at + 1 + ((uint32_t)words[at] >> KT_RECORD_WORDS_SHIFT);

	if (number < KT_EV_FIRST_RECORD || number > KT_EV_LAST_RECORD)
		return at + 1;
	if (number == KT_EV_SAMPLE || number == KT_EV_STACK)
		for (size_t i = at + 1; i < end && i < count; i++)
			meet(glossary, words[i]);
	return end;
}

/* Records are rare, and their numbers share a first digit, which this seeks four words at a time. */
static bool may_have_record(const __u64 *words)
{
	typedef int32_t halves __attribute__((vector_size(16), aligned(4), may_alias));
	typedef int64_t wholes __attribute__((vector_size(16)));
	const halves *pairs = (const halves *)words;
	halves found = { 0 };

#pragma GCC unroll 4
	for (size_t i = 0; i < STRIDE_WORDS / 2; i += 2) {
		halves highs = { pairs[i][1], pairs[i][3], pairs[i + 1][1], pairs[i + 1][3] };

		found |= (highs & FIRST_DIGIT) == (KT_EV_FIRST_RECORD & FIRST_DIGIT);
	}
	return ((wholes)found)[0] | ((wholes)found)[1];
}

void kt_glossary_scan(struct kt_glossary *glossary, const __u64 *words, size_t count)
{
	for (size_t at = 0; at < count;) {
		size_t end = at + STRIDE_WORDS;

		if (end <= count && !may_have_record(words + at))
			at = end;
		while (at < end && at < count)
			at = scan_event(glossary, words, count, at);
	}
}

static bool add_unnamed(const struct kt_inquiry *inquiry, struct kt_code *code)
{
	bool added = kt_code_add(code, &inquiry->origin.head, inquiry->path);

	for (size_t i = 0; added && i < inquiry->count; i++) {
		struct kt_code_site site = { { inquiry->origin.head.origin, .type = KT_CODE_SITE },
					     .offset = inquiry->offsets[i] };

		added = kt_code_add(code, &site.head, "");
	}
	return added;
}

static bool add_named(const struct kt_glossary *glossary, const struct kt_origin_request *request,
		      struct kt_inquiry *inquiry, struct kt_code *code)
{
	bool added;

	inquiry->held_fd = ioctl(glossary->fd, KT_IOC_OPEN_ORIGIN, request);
	added = glossary->namer->answer(glossary->namer, inquiry, code);
	if (inquiry->held_fd >= 0)
		close(inquiry->held_fd);
	return added;
}

/* To write an origin again would cancel its earlier sites. */
static bool keep_origin_once(struct batch *batch, uint32_t id, size_t at)
{
	void **written = kt_map_slot(&batch->glossary->origins, &id, sizeof(id));
	struct kt_code *code = &batch->code;
	size_t after = at;

	if (!written)
		return false;
	if (*written && kt_code_next(code->data, code->bytes, &after)) {
		memmove(code->data + at, code->data + after, code->bytes - after);
		code->bytes -= after - at;
	}
	*written = batch->glossary;
	return true;
}

static int add_origin(struct batch *batch, uint32_t id, size_t offset_count)
{
	const struct kt_glossary *glossary = batch->glossary;
	struct kt_origin_request request = { .session = glossary->session, .id = id };
	struct kt_inquiry inquiry = { .is_this_boot = true, .offsets = batch->offsets };
	size_t at = batch->code.bytes;
	bool named;

	if (ioctl(glossary->fd, KT_IOC_ORIGIN, &request))
		return errno == ENOENT ? 0 : -errno;
	inquiry.origin =
		(struct kt_code_origin){ { .origin = id }, request.origin, .pid = request.pid };
	inquiry.count = request.origin.kind == KT_ORIGIN_KERNEL ? 0 : offset_count;
	if (request.origin.kind == KT_ORIGIN_FILE)
		kt_mounts_locate(&batch->mounts, request.origin.file.device, request.name,
				 inquiry.path, sizeof(inquiry.path));
	else
		memcpy(inquiry.path, request.name, sizeof(request.name));
	named = inquiry.count && glossary->namer &&
		add_named(glossary, &request, &inquiry, &batch->code);
	return (named || add_unnamed(&inquiry, &batch->code)) && keep_origin_once(batch, id, at) ?
		       0 :
		       -ENOMEM;
}

static int compare_sites(const void *left, const void *right)
{
	return kt_order(*(const uint64_t *)left, *(const uint64_t *)right);
}

int kt_glossary_write(struct kt_glossary *glossary, struct kt_chunk_writer *writer)
{
	size_t count = glossary->fresh_count;
	struct batch batch = { glossary, .offsets = calloc(count + 1, sizeof(*batch.offsets)) };
	int err = glossary->out_of_memory || !batch.offsets ? -ENOMEM : 0;

	kt_sort(glossary->fresh, count, compare_sites);
	for (size_t at = 0; at < count && !err;) {
		uint32_t id = KT_WORD_ORIGIN(glossary->fresh[at]);
		size_t offset_count = 0;

		for (; at < count && KT_WORD_ORIGIN(glossary->fresh[at]) == id; at++)
			batch.offsets[offset_count++] = KT_WORD_OFFSET(glossary->fresh[at]);
		err = add_origin(&batch, id, offset_count);
	}
	kt_write_code(writer, &batch.code);
	glossary->fresh_count = 0;
	kt_mounts_free(&batch.mounts);
	free(batch.code.data);
	free(batch.offsets);
	return err;
}

void kt_glossary_clear(struct kt_glossary *glossary)
{
	if (glossary->namer)
		glossary->namer->rest(glossary->namer);
	kt_map_clear(&glossary->sites, NULL);
	kt_map_clear(&glossary->origins, NULL);
	free(glossary->fresh);
	*glossary =
		(struct kt_glossary){ glossary->fd, glossary->session, .namer = glossary->namer };
}
