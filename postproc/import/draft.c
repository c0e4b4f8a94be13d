// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/import/draft.h"

#include <errno.h>
#include <unistd.h>

#include "base/array.h"
#include "base/message.h"
#include "base/tempfile.h"

#define HELD_EVENTS (1U << 17)

static void fail(struct kt_draft *draft, const char *action)
{
	if (!draft->failed && action)
		kt_say_tempfile_failed(action);
	else if (!draft->failed)
		kt_say("out of memory");
	draft->failed = true;
}

static void store(struct kt_draft *draft)
{
	draft->file = draft->file ?: kt_tempfile();
	if (!draft->file)
		fail(draft, "create");
	else if (fwrite(draft->held, sizeof(*draft->held), draft->count, draft->file) !=
			 draft->count ||
		 fflush(draft->file))
		fail(draft, "write");
	draft->stored += draft->count;
	draft->count = 0;
}

uint64_t kt_draft_add(struct kt_draft *draft, const struct kt_foreign *event)
{
	if (draft->count == HELD_EVENTS)
		store(draft);
	if (kt_reserve(draft->held, draft->room, draft->count + 1))
		draft->held[draft->count++] = *event;
	else
		fail(draft, NULL);
	return draft->stored + draft->count;
}

void kt_draft_write_at(struct kt_draft *draft, uint64_t place, size_t offset, const void *bytes,
		       size_t count)
{
	if (draft->failed)
		return;
	if (place > draft->stored)
		memcpy((char *)&draft->held[place - draft->stored - 1] + offset, bytes, count);
	else if (pwrite(fileno(draft->file), bytes, count,
			(off_t)((place - 1) * sizeof(*draft->held) + offset)) != (ssize_t)count)
		fail(draft, "write");
}

static void play_held(struct kt_draft *draft, void (*take)(void *, const struct kt_foreign *),
		      void *context)
{
	for (size_t i = 0; i < draft->count && !draft->failed; i++)
		take(context, &draft->held[i]);
}

bool kt_draft_play(struct kt_draft *draft,
		   void (*take)(void *context, const struct kt_foreign *event), void *context)
{
	if (!draft->file) {
		play_held(draft, take, context);
		return !draft->failed;
	}
	store(draft);
	for (uint64_t done = 0; done < draft->stored && !draft->failed; done += draft->count) {
		size_t bytes;

		draft->count = kt_earlier(draft->stored - done, HELD_EVENTS);
		bytes = draft->count * sizeof(*draft->held);
		errno = EIO;
		if (pread(fileno(draft->file), draft->held, bytes,
			  (off_t)(done * sizeof(*draft->held))) != (ssize_t)bytes)
			fail(draft, "read");
		play_held(draft, take, context);
	}
	return !draft->failed;
}

void kt_draft_free(struct kt_draft *draft)
{
	if (draft->file)
		fclose(draft->file);
	free(draft->held);
}
