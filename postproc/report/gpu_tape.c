// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/report/gpu_tape.h"

#include <string.h>
#include <unistd.h>

#include "base/tempfile.h"

static bool fail(struct kt_tape *tape, const char *action)
{
	if (!tape->failed)
		kt_say_tempfile_failed(action);
	tape->failed = true;
	return false;
}

void kt_tape_add(struct kt_tape *tape, const void *record)
{
	if (tape->failed)
		return;
	if (!tape->file)
		tape->file = kt_tempfile();
	if (!tape->file)
		fail(tape, "create");
	else if (fwrite_unlocked(record, tape->record_bytes, 1, tape->file) != 1)
		fail(tape, "write");
	tape->count++;
}

void kt_tape_free(struct kt_tape *tape)
{
	if (tape->file)
		fclose(tape->file);
}

bool kt_tape_flush(struct kt_tape *tape)
{
	if (tape->file && fflush(tape->file))
		fail(tape, "write");
	return !tape->failed;
}

static bool refill(struct kt_tape_reader *reader)
{
	struct kt_tape *tape = reader->tape;
	size_t bytes = tape->record_bytes;
	ssize_t got = pread(fileno(tape->file), reader->buffer, sizeof(reader->buffer),
			    (off_t)(reader->next * bytes));

	if (got < (ssize_t)bytes)
		return fail(tape, "read");
	reader->used = 0;
	reader->filled = got - got % bytes;
	return true;
}

bool kt_tape_read(struct kt_tape_reader *reader, void *record)
{
	if (reader->next >= reader->end || (reader->used == reader->filled && !refill(reader)))
		return false;
	memcpy(record, reader->buffer + reader->used, reader->tape->record_bytes);
	reader->used += reader->tape->record_bytes;
	reader->next++;
	return true;
}
