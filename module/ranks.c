// SPDX-License-Identifier: GPL-2.0-only
#include <linux/highmem.h>
#include <linux/mm.h>
#include <linux/pid_namespace.h>
#include <linux/sched/mm.h>
#include <linux/uaccess.h>

#include "ranks.h"
#include "tasks.h"

#define BUCKETS 2048
#define WAYS 8
#define MOST_ENVIRONMENT_BYTES SZ_256K /* an exec's is read with preemption off */
#define PIECE_BYTES 256
#define ENTRY_BYTES 32

/* Only processes that have a rank. An entry is one word: the flags above the pid. */
static u64 buckets[BUCKETS][WAYS] __cacheline_aligned;
static DEFINE_RAW_SPINLOCK(lock); /* for writers */

void kt_ranks_reset(void)
{
	memset(buckets, 0, sizeof(buckets));
}

static u64 *bucket_of(pid_t pid)
{
	return buckets[(u32)pid % BUCKETS];
}

u32 kt_rank_flags(const struct task_struct *task)
{
	const u64 *bucket = bucket_of(task->tgid);

	for (int i = 0; i < WAYS; i++) {
		u64 entry = READ_ONCE(bucket[i]);

		if ((pid_t)entry == task->tgid)
			return entry >> 32;
	}
	return 0;
}

/* The entry of @pid, or else a free one, or else that of a process that is gone, or NULL. */
static u64 *place_for(pid_t pid)
{
	u64 *bucket = bucket_of(pid), *spare = NULL;

	guard(rcu)();
	for (int i = 0; i < WAYS; i++) {
		pid_t holder = (pid_t)bucket[i];

		if (holder == pid)
			return &bucket[i];
		if (!holder || (!spare && !find_pid_ns(holder, &init_pid_ns)))
			spare = &bucket[i];
	}
	return spare;
}

static void set_flags(const struct task_struct *task, u32 flags)
{
	unsigned long irq_flags;
	u64 *place;

	if (flags == kt_rank_flags(task))
		return;
	raw_spin_lock_irqsave(&lock, irq_flags);
	place = place_for(task->tgid);
	if (place)
		WRITE_ONCE(*place, flags ? (u64)flags << 32 | (u32)task->tgid : 0);
	raw_spin_unlock_irqrestore(&lock, irq_flags);
}

void kt_ranks_inherit(const struct task_struct *child)
{
	if (child->tgid == child->pid)
		set_flags(child, kt_rank_flags(current));
}

static const char *const variables[] = { "RANK=", "RANK_ID=", "KUTRACE_RANK=" };

/* Takes an environment a piece at a time. */
struct scan {
	char entry[ENTRY_BYTES]; /* the beginning of the current one */
	size_t len;
	bool seen[ARRAY_SIZE(variables)]; /* getenv() takes the first of two */
	u32 flags[ARRAY_SIZE(variables)];
};

static u32 flags_of(char *value)
{
	u32 rank;

	if (kstrtou32(strim(value), 10, &rank) || rank > KT_MAX_RANK)
		return 0;
	return (rank + 1) << KT_TASK_RANK_SHIFT;
}

static void end_entry(struct scan *scan)
{
	bool is_whole = scan->len < ENTRY_BYTES;

	scan->entry[is_whole ? scan->len : ENTRY_BYTES - 1] = '\0';
	scan->len = 0;
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		size_t name_len = str_has_prefix(scan->entry, variables[i]);

		if (!name_len || scan->seen[i])
			continue;
		scan->seen[i] = true;
		scan->flags[i] = is_whole ? flags_of(scan->entry + name_len) : 0;
	}
}

static void scan_piece(struct scan *scan, const char *text, size_t bytes)
{
	for (const char *end = text + bytes; text < end; text++) {
		if (!*text)
			end_entry(scan);
		else if (scan->len < ENTRY_BYTES)
			scan->entry[scan->len++] = *text;
	}
}

/* Copies from within one page, which must be in memory. */
typedef bool reader(struct mm_struct *mm, char *to, unsigned long address, size_t bytes);

/* The others count only if there is no RANK anywhere, so they need the whole to be read. */
static u32 scan_environment(struct mm_struct *mm, reader *read)
{
	unsigned long at = READ_ONCE(mm->env_start), end = READ_ONCE(mm->env_end);
	unsigned long limit = min(end, at + MOST_ENVIRONMENT_BYTES);
	struct scan scan = {};
	char piece[PIECE_BYTES];

	while (at < limit && !scan.flags[0]) {
		size_t bytes = min(limit - at, PIECE_BYTES - at % PIECE_BYTES);

		if (!read(mm, piece, at, bytes))
			break;
		scan_piece(&scan, piece, bytes);
		at += bytes;
	}
	if (scan.flags[0] || at < end)
		return scan.flags[0];
	return scan.flags[1] ?: scan.flags[2];
}

static bool read_own(struct mm_struct *mm, char *to, unsigned long address, size_t bytes)
{
	return !copy_from_user_nofault(to, (const void __user *)address, bytes);
}

void kt_ranks_exec(void)
{
	set_flags(current, scan_environment(current->mm, read_own));
}

static bool read_remote(struct mm_struct *mm, char *to, unsigned long address, size_t bytes)
{
	struct page *page;

	if (get_user_pages_remote(mm, address, 1, FOLL_NOFAULT, &page, NULL) != 1)
		return false;
	memcpy_from_page(to, page, offset_in_page(address), bytes);
	put_page(page);
	return true;
}

/* A process that is busy with its mappings holds their lock only briefly, unless it is stuck. */
static bool try_to_lock(struct mm_struct *mm)
{
	for (int try = 0; try < 3; try++) {
		if (mmap_read_trylock(mm))
			return true;
		schedule_timeout_uninterruptible(1);
	}
	return false;
}

static void scan_process(struct task_struct *task)
{
	struct mm_struct *mm = get_task_mm(task);
	u32 flags = 0;

	if (!mm)
		return;
	if (try_to_lock(mm)) {
		flags = scan_environment(mm, read_remote);
		mmap_read_unlock(mm);
	}
	/* An exec changes the address space under this lock, and then has its own say. */
	task_lock(task);
	if (flags && task->mm == mm)
		set_flags(task, flags);
	task_unlock(task);
	mmput(mm);
}

/* Returns false after the last. *@leader is NULL unless the next tid leads a process. */
static bool get_next_leader(int *tid, struct task_struct **leader)
{
	struct pid *pid;

	guard(rcu)();
	pid = kt_next_pid(tid);
	*leader = pid ? get_pid_task(pid, PIDTYPE_TGID) : NULL;
	return pid;
}

void kt_ranks_list(void)
{
	struct task_struct *leader;

	for (int tid = 1; get_next_leader(&tid, &leader); cond_resched()) {
		if (leader) {
			scan_process(leader);
			put_task_struct(leader);
		}
	}
}
