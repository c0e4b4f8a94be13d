// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/classic/raw_internal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/message.h"
#include "base/tempfile.h"
#include "postproc/import/source.h"

#define MAX_MESSAGES 10
#define MAX_US (1ULL << 53) /* the year 2255 */
#define MIN_TICKS_PER_US 0.99
#define MAX_TICKS_PER_US 100.1
#define RASPBERRY_TICKS_PER_US 54
#define BIT_32 (1ULL << 32)
/* Names can be written before the start pair is taken, and events after the stop pair. */
#define SLACK_US (KT_LIMIT_SECONDS * 1e6)
#define SEARCH_BYTES 8192
#define SIDE_FLAGS (KT_RAW_IPC | KT_RAW_LLC)

bool kt_looks_raw(const void *head, size_t bytes)
{
	uint64_t words[KT_RAW_WORD_TASK];
	uint64_t us;

	if (bytes < sizeof(words))
		return false;
	memcpy(words, head, sizeof(words));
	us = words[KT_RAW_WORD_START_US] | words[KT_RAW_WORD_STOP_US];
	return !words[KT_RAW_WORD_ZERO] && !words[KT_RAW_WORD_ZERO + 1] && us && us < MAX_US &&
	       (words[KT_RAW_WORD_START_TICKS] || words[KT_RAW_WORD_STOP_TICKS]);
}

void kt_raw_fault(struct kt_raw *raw, uint32_t block, uint64_t offset, const char *format, ...)
{
	char text[200];
	va_list arguments;

	if (++raw->info.faults > MAX_MESSAGES) {
		if (raw->info.faults == MAX_MESSAGES + 1)
			kt_say("%s: more is damaged, and is skipped too", raw->info.path);
		return;
	}
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	kt_say("%s: block %u, at byte %" PRIu64 ": %s", raw->info.path, block, offset, text);
}

bool kt_raw_read(struct kt_raw *raw, uint64_t offset, void *buffer, size_t bytes)
{
	ssize_t got = 1;
	size_t done = 0;

	while (done < bytes && got > 0) {
		got = TEMP_FAILURE_RETRY(pread(raw->fd, (char *)buffer + done, bytes - done,
					       (off_t)(raw->origin + offset + done)));
		done += got > 0 ? (size_t)got : 0;
	}
	memset((char *)buffer + done, 0, bytes - done);
	return got >= 0;
}

static bool copy_to_tempfile(struct kt_raw *raw, struct kt_source *source)
{
	FILE *copy = kt_tempfile();
	char buffer[KT_RAW_BLOCK_BYTES];
	size_t got;

	if (!copy) {
		kt_say_tempfile_failed("create");
		return false;
	}
	while ((got = kt_source_read(source, buffer, sizeof(buffer))) &&
	       fwrite(buffer, 1, got, copy) == got)
		raw->info.bytes += got;
	if (!fflush(copy) && !ferror(copy))
		raw->fd = fcntl(fileno(copy), F_DUPFD_CLOEXEC, 0);
	if (raw->fd < 0)
		kt_say_tempfile_failed("write");
	fclose(copy);
	if (kt_source_fault(source)) {
		kt_say("%s: %s; using what comes before", raw->info.path, kt_source_fault(source));
		raw->info.faults++;
	}
	return raw->fd >= 0;
}

/* A wrapped trace is not in time order, so the blocks must be readable in any. */
static bool attach(struct kt_raw *raw, int fd, const void *head, size_t head_bytes)
{
	off_t position = lseek(fd, 0, SEEK_CUR);
	struct kt_source *source;
	struct stat status;
	bool copied;

	if (!fstat(fd, &status) && S_ISREG(status.st_mode) && position >= (off_t)head_bytes &&
	    position <= status.st_size && !kt_looks_gzipped(head, head_bytes)) {
		raw->origin = (uint64_t)position - head_bytes;
		raw->info.bytes = (uint64_t)status.st_size - raw->origin;
		raw->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
		if (raw->fd < 0)
			kt_say("%s: %s", raw->info.path, strerror(errno));
		return raw->fd >= 0;
	}
	source = kt_source_open(raw->info.path, fd, head, head_bytes);
	copied = source && copy_to_tempfile(raw, source);
	kt_source_close(source);
	return copied;
}

static void keep_name(char *kept, const struct kt_raw_entry *entry)
{
	memcpy(kept, entry->text, entry->text_len);
	kept[entry->text_len] = '\0';
}

/* The clock's repairs depend on the model, so this comes before times mean anything. */
static bool read_machine_names(struct kt_raw *raw)
{
	struct kt_raw_contents *contents = malloc(sizeof(*contents));
	const struct kt_raw_block block = { .bytes = KT_RAW_BLOCK_BYTES };

	if (!contents) {
		kt_say("%s: out of memory", raw->info.path);
		return false;
	}
	kt_raw_decode_names(raw, &block, contents);
	for (size_t i = 0; i < contents->count; i++) {
		const struct kt_raw_entry *entry = &contents->entries[i];

		if (entry->event == KT_TYPE_KERNEL)
			keep_name(raw->info.kernel, entry);
		else if (entry->event == KT_TYPE_CPU_MODEL)
			keep_name(raw->info.cpu_model, entry);
		else if (entry->event == KT_TYPE_HOST)
			keep_name(raw->info.host, entry);
	}
	free(contents);
	raw->info.freebsd = strstr(raw->info.kernel, "FreeBSD");
	return true;
}

/* How many wraps of a 32-bit counter bring @ticks nearest to @expected, in ticks. */
static uint64_t missing_wraps(uint64_t ticks, double expected)
{
	double wraps = (expected - (double)ticks) / (double)BIT_32 + 0.5;

	return wraps >= 1 && wraps < (double)(KT_RAW_TIME_MASK >> 32) ? (uint64_t)wraps * BIT_32 :
									0;
}

static double ticks_per_us(const struct kt_raw_info *info)
{
	return (double)(int64_t)(info->stop_ticks - info->start_ticks) /
	       (double)(info->stop_us - info->start_us);
}

static void repair_clock(struct kt_raw *raw)
{
	struct kt_raw_info *info = &raw->info;
	double elapsed_us = (double)(info->stop_us - info->start_us);

	raw->short_counter = strstr(info->cpu_model, "Raspberry") &&
			     (info->start_ticks | info->stop_ticks) < BIT_32;
	if (raw->short_counter)
		info->stop_ticks += missing_wraps(info->stop_ticks,
						  (double)info->start_ticks +
							  elapsed_us * RASPBERRY_TICKS_PER_US);
	raw->stray_bit = strstr(info->cpu_model, "u74-mc");
	if (raw->stray_bit && ticks_per_us(info) > MAX_TICKS_PER_US)
		info->stop_ticks &= ~BIT_32;
}

static void set_base(struct kt_raw_info *info, uint64_t us)
{
	info->base_us = us - us % KT_MINUTE_US;
	info->base_ticks =
		(int64_t)info->start_ticks +
		(int64_t)((double)(int64_t)(info->base_us - info->start_us) / info->us_per_tick);
}

void kt_raw_rebase(struct kt_raw *raw, uint64_t ticks)
{
	set_base(&raw->info, raw->info.base_us + kt_raw_ns(&raw->info, ticks) / 1000);
}

void kt_raw_keep_blocks(struct kt_raw *raw, uint32_t count)
{
	while (raw->info.block_count > 1 && raw->blocks[raw->info.block_count - 1].number >= count)
		raw->info.block_count--;
}

static bool set_clock(struct kt_raw *raw, const uint64_t *words)
{
	struct kt_raw_info *info = &raw->info;
	int64_t slack_ticks;

	info->start_ticks = words[KT_RAW_WORD_START_TICKS] & KT_RAW_TIME_MASK;
	info->stop_ticks = words[KT_RAW_WORD_STOP_TICKS] & KT_RAW_TIME_MASK;
	info->start_us = words[KT_RAW_WORD_START_US];
	info->stop_us = words[KT_RAW_WORD_STOP_US];
	if (!info->start_us) {
		kt_say("%s: block 0 has no start time, so the counter's rate is unknown. KUtrace's "
		       "'kutrace_control 1' and then '0' write such a file; record again with "
		       "'go' and 'stop' at its prompt",
		       info->path);
		return false;
	}
	if (info->stop_us <= info->start_us) {
		kt_say("%s: block 0 is damaged: the trace stops before it starts, so the counter's "
		       "rate is unknown; copy the file again, or record again",
		       info->path);
		return false;
	}
	repair_clock(raw);
	if (ticks_per_us(info) < MIN_TICKS_PER_US || ticks_per_us(info) > MAX_TICKS_PER_US) {
		kt_say("%s: block 0 is damaged: its times give %.4g ticks a microsecond, and KUtrace's "
		       "counters have 1 to 100; copy the file again, or record again",
		       info->path, ticks_per_us(info));
		return false;
	}
	info->us_per_tick = (double)(info->stop_us - info->start_us) /
			    (double)(info->stop_ticks - info->start_ticks);
	set_base(info, info->start_us);
	slack_ticks = (int64_t)(SLACK_US / info->us_per_tick);
	raw->earliest_ticks = (int64_t)info->start_ticks - slack_ticks;
	raw->latest_ticks = (int64_t)info->stop_ticks + slack_ticks;
	return true;
}

static bool is_in_trace(const struct kt_raw *raw, uint64_t ticks)
{
	return (int64_t)ticks >= raw->earliest_ticks && (int64_t)ticks <= raw->latest_ticks;
}

static bool is_near_trace(const struct kt_raw_info *info, uint64_t us)
{
	return us + KT_MINUTE_US >= info->start_us && us <= info->stop_us + KT_MINUTE_US;
}

static double ticks_at(const struct kt_raw_info *info, uint64_t us)
{
	return (double)info->start_ticks +
	       (double)(int64_t)(us - info->start_us) / info->us_per_tick;
}

/* The counter in a block's header, with the repairs that the time pairs needed. */
static uint64_t opening_ticks(const struct kt_raw *raw, const uint64_t *header)
{
	uint64_t ticks = header[KT_RAW_WORD_TICKS] & KT_RAW_TIME_MASK;

	if (raw->stray_bit && !is_in_trace(raw, ticks))
		return ticks & ~BIT_32;
	if (!raw->short_counter || ticks >= BIT_32)
		return ticks;
	ticks += missing_wraps(ticks,
			       ticks_at(&raw->info, header[KT_RAW_WORD_US] & KT_RAW_TIME_MASK));
	if (ticks + RASPBERRY_TICKS_PER_US * 1000000ULL < raw->info.start_ticks &&
	    ticks + BIT_32 <= raw->info.stop_ticks)
		ticks += BIT_32;
	return ticks;
}

/* False if no block starts at @offset. One that is not @expected there must be the more like one. */
static bool read_header(struct kt_raw *raw, uint64_t offset, bool expected,
			struct kt_raw_block *block)
{
	struct {
		uint64_t words[2];
		struct kt_raw_task task;
	} header;
	uint64_t us;

	if (!kt_raw_read(raw, offset, &header, sizeof(header)))
		return false;
	*block = (struct kt_raw_block){
		.offset = offset,
		.ticks = opening_ticks(raw, header.words),
		.header = { header.words[0], header.words[1] },
		.cpu = (uint8_t)(header.words[KT_RAW_WORD_TICKS] >> KT_RAW_TOP_SHIFT),
		.flags = (uint8_t)(header.words[KT_RAW_WORD_US] >> KT_RAW_TOP_SHIFT),
	};
	us = header.words[KT_RAW_WORD_US] & KT_RAW_TIME_MASK;
	if (!(header.words[0] | header.words[1]) || !is_in_trace(raw, block->ticks))
		return false;
	if (!expected && !is_near_trace(&raw->info, us))
		return false;
	if (offset && raw->info.version >= KT_RAW_TASK_VERSION && !*raw->info.kernel &&
	    header.task.tid >= KT_RAW_FREEBSD_FIRST_TID &&
	    !strncmp(header.task.name, KT_RAW_FREEBSD_IDLE, strlen(KT_RAW_FREEBSD_IDLE)))
		raw->info.freebsd = true;
	return true;
}

/* One of KUtrace's two libraries writes no side blocks when it counts only cache misses. */
static bool has_side_blocks(struct kt_raw *raw, uint8_t flags)
{
	struct kt_raw_block next;

	if ((flags & SIDE_FLAGS) != KT_RAW_LLC)
		return flags & SIDE_FLAGS;
	return raw->info.bytes != KT_RAW_BLOCK_BYTES &&
	       !read_header(raw, KT_RAW_BLOCK_BYTES, false, &next);
}

static bool add_block(struct kt_raw *raw, const struct kt_raw_block *block)
{
	struct kt_raw_info *info = &raw->info;

	if (!kt_reserve(raw->blocks, raw->block_room, info->block_count + 1)) {
		kt_say("%s: out of memory", info->path);
		return false;
	}
	raw->blocks[info->block_count++] = *block;
	info->blocks = raw->blocks;
	info->flags |= block->flags & ~KT_RAW_VERSION_MASK;
	if (block->cpu >= info->cpus)
		info->cpus = block->cpu + 1U;
	return true;
}

/*
 * No block starts at @due. Returns where one does, or the file's size. Bytes may have been lost or
 * added, so that can be at any byte, and inside the block before.
 */
static uint64_t find_header(struct kt_raw *raw, uint64_t due, uint32_t stride)
{
	const uint8_t side_flags = raw->blocks[0].flags & SIDE_FLAGS;
	uint8_t window[SEARCH_BYTES + sizeof(raw->blocks->header)];
	struct kt_raw_block block;

	for (uint64_t from = due - stride / 2; from < raw->info.bytes; from += SEARCH_BYTES) {
		kt_raw_read(raw, from, window, sizeof(window));
		for (uint64_t at = from; at < from + SEARCH_BYTES; at++) {
			bool expected = at > due && (at - due) % stride == 0;
			uint64_t words[2];

			memcpy(words, window + (at - from), sizeof(words));
			if (!expected &&
			    (!is_near_trace(&raw->info, words[KT_RAW_WORD_US] & KT_RAW_TIME_MASK) ||
			     (words[KT_RAW_WORD_US] >> KT_RAW_TOP_SHIFT & SIDE_FLAGS) !=
				     side_flags))
				continue;
			if (read_header(raw, at, expected, &block))
				return at;
		}
	}
	return raw->info.bytes;
}

/* Returns where to go on. */
static uint64_t skip_damage(struct kt_raw *raw, uint32_t number, uint64_t offset, uint32_t stride)
{
	struct kt_raw_block *before = &raw->blocks[raw->info.block_count - 1];
	uint64_t next = find_header(raw, offset, stride);

	if (next > offset) {
		kt_raw_fault(raw, number, offset,
			     "its header is damaged; skipping %" PRIu64 " bytes", next - offset);
		return next;
	}
	/* Nothing shows where its words go astray. */
	kt_raw_fault(raw, before->number, before->offset, "it lacks %" PRIu64 " bytes; skipping %s",
		     offset - next, before->offset ? "it" : "all but its names");
	if (before->offset) {
		raw->info.block_count--;
	} else {
		before->bytes = (uint32_t)next;
		raw->first_block_is_names = true;
	}
	return next;
}

static bool find_blocks(struct kt_raw *raw)
{
	struct kt_raw_info *info = &raw->info;
	const uint32_t stride = KT_RAW_BLOCK_BYTES +
				(info->has_side_blocks ? KT_RAW_SIDE_BYTES : 0);
	struct kt_raw_block block = { 0 };
	uint64_t offset = 0;

	while (offset < info->bytes) {
		uint32_t number = (uint32_t)((offset + stride / 2) / stride);
		uint64_t left = info->bytes - offset;

		if (left >= sizeof(block.header) && !read_header(raw, offset, true, &block)) {
			if (offset) {
				offset = skip_damage(raw, number, offset, stride);
				continue;
			}
			/* It has the names, and it was opened as the trace started. */
			kt_raw_fault(raw, 0, 0, "its counter is damaged; using the start time");
			block.ticks = info->start_ticks;
		}
		if (left < stride)
			kt_raw_fault(raw, number, info->bytes,
				     "the file is cut, %" PRIu64 " bytes into a block of %u; "
				     "using what is whole",
				     left, stride);
		if (left < sizeof(block.header))
			break;
		block.number = number;
		block.bytes = left < stride ? (uint32_t)left : stride;
		if (!add_block(raw, &block))
			return false;
		offset += stride;
	}
	return true;
}

static bool read_layout(struct kt_raw *raw)
{
	struct kt_raw_info *info = &raw->info;
	uint64_t words[KT_RAW_WORD_TASK];
	uint8_t flags;

	if (!kt_raw_read(raw, 0, words, sizeof(words))) {
		kt_say("%s: %s", info->path, strerror(errno));
		return false;
	}
	if (info->bytes < sizeof(words) || !kt_looks_raw(words, sizeof(words))) {
		kt_say("%s is %s; name a .trace file that kutrace_control wrote", info->path,
		       info->bytes ? "not a raw KUtrace file, or its first 64 bytes are damaged" :
				     "empty");
		return false;
	}
	flags = (uint8_t)(words[KT_RAW_WORD_US] >> KT_RAW_TOP_SHIFT);
	info->flags = info->version = flags & KT_RAW_VERSION_MASK;
	if (!read_machine_names(raw) || !set_clock(raw, words))
		return false;
	info->wrapped = flags & KT_RAW_WRAP;
	raw->first_block_is_names = info->wrapped;
	info->has_side_blocks = has_side_blocks(raw, flags);
	return find_blocks(raw);
}

struct kt_raw *kt_raw_open_fd(const char *path, int fd, const void *head, size_t head_bytes)
{
	struct kt_raw *raw = calloc(1, sizeof(*raw));

	if (!raw) {
		kt_say("%s: out of memory", path);
		return NULL;
	}
	raw->fd = -1;
	raw->info.path = path;
	if (attach(raw, fd, head, head_bytes) && read_layout(raw))
		return raw;
	kt_raw_close(raw);
	return NULL;
}

struct kt_raw *kt_raw_open(const char *path)
{
	bool is_stdin = !strcmp(path, "-");
	int fd = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
	struct kt_raw *raw = NULL;
	char head[2]; /* enough to tell gzip */
	size_t head_bytes = 0;
	ssize_t got = fd < 0 ? -1 : 1;

	if (is_stdin)
		path = "standard input";
	while (got > 0 && head_bytes < sizeof(head)) {
		got = TEMP_FAILURE_RETRY(read(fd, head + head_bytes, 1));
		head_bytes += got > 0;
	}
	if (got < 0)
		kt_say("cannot read %s: %s", path, strerror(errno));
	else
		raw = kt_raw_open_fd(path, fd, head, head_bytes);
	if (fd >= 0 && !is_stdin)
		close(fd);
	return raw;
}

void kt_raw_close(struct kt_raw *raw)
{
	if (!raw)
		return;
	if (raw->fd >= 0)
		close(raw->fd);
	free(raw->blocks);
	free(raw);
}

const struct kt_raw_info *kt_raw_info(const struct kt_raw *raw)
{
	return &raw->info;
}
