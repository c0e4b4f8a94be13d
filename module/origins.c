// SPDX-License-Identifier: GPL-2.0-only
/*
 * A book is a hash table that only grows, and its writers take no lock: each fills an entry
 * of its own and then offers it to an empty slot. When the book is nearly full, a worker opens
 * a new one, in which origins get new ids. The oldest book is then forgotten.
 */
#include <linux/capability.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/hash.h>
#include <linux/mutex.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>
#include <linux/workqueue.h>

#include "origins.h"
#include "perf_map.h"
#include "recorder.h"

#define BOOKS 8
#define SLOT_BITS 15
#define SLOTS (1U << SLOT_BITS)
#define LAST_SERIAL ((1U << (KT_ORIGIN_BITS - SLOT_BITS)) - 1)
#define ARENA_BYTES SZ_2M
#define NEARLY_FULL_BYTES (ARENA_BYTES / 4 * 3)
#define ORIGIN_WORDS (sizeof(struct kt_origin) / sizeof(u64))

#define TENDING_PERIOD (HZ / 4)
#define COARSE_SHIFT 28 /* about a second */
#define COARSE_GRACE 8 /* for a reader that has its copy of the ring, and is yet to ask */

static_assert(ARENA_BYTES / sizeof(struct kt_origin_entry) <= SLOTS,
	      "a search must end at an empty slot");

struct book {
	u32 serial; /* from 1; the high bits of its ids */
	atomic_t used_bytes;
	struct kt_origin_entry *slots[SLOTS];
	char arena[ARENA_BYTES] __aligned(8);
};

atomic_t kt_origins_changes __read_mostly;
bool kt_origins_hold_files __read_mostly;

static DEFINE_MUTEX(lock); /* guards @books, and the taking away of a held file */
static struct book *books[BOOKS]; /* newest first */
static struct book __rcu *open_book __read_mostly;

static void tend(struct work_struct *work);
static DECLARE_DELAYED_WORK(tending, tend);

static void tend_soon(void)
{
	mod_delayed_work(system_unbound_wq, &tending, 0);
}

static bool is_same(const struct kt_origin *left, const struct kt_origin *right)
{
	const u64 *a = (const u64 *)left, *b = (const u64 *)right;
	u64 difference = 0;

	for (size_t i = 0; i < ORIGIN_WORDS; i++)
		difference |= a[i] ^ b[i];
	return !difference;
}

/* Returns the entry, or NULL with the slot in which it would be. */
static struct kt_origin_entry *search(struct book *book, const struct kt_origin *origin, u32 *slot)
{
	const u64 *words = (const u64 *)origin;
	u64 hash = 0;

	for (size_t i = 0; i < ORIGIN_WORDS; i++)
		hash = (hash + words[i]) * GOLDEN_RATIO_64;
	for (*slot = hash >> (64 - SLOT_BITS);; *slot = (*slot + 1) % SLOTS) {
		/* Pairs with kt_origin_add(). */
		struct kt_origin_entry *entry = smp_load_acquire(&book->slots[*slot]);

		if (!entry || is_same(&entry->origin, origin))
			return entry;
	}
}

static u32 coarse_now(void)
{
	return kt_clock_ticks() >> COARSE_SHIFT;
}

struct kt_origin_entry *kt_origin_find(const struct kt_origin *origin)
{
	u32 slot;
	struct kt_origin_entry *entry = search(rcu_dereference_sched(open_book), origin, &slot);

	if (entry && READ_ONCE(entry->held) && READ_ONCE(entry->seen) != coarse_now())
		WRITE_ONCE(entry->seen, coarse_now());
	return entry;
}

static struct kt_origin_entry *make_room(struct book *book, size_t name_bytes)
{
	int bytes = ALIGN(sizeof(struct kt_origin_entry) + name_bytes, 8);
	int used = atomic_read(&book->used_bytes);

	do {
		if (used + bytes > ARENA_BYTES)
			return NULL;
	} while (!atomic_try_cmpxchg(&book->used_bytes, &used, used + bytes));
	if (used < NEARLY_FULL_BYTES && used + bytes >= NEARLY_FULL_BYTES)
		tend_soon();
	return (struct kt_origin_entry *)(book->arena + used);
}

struct kt_origin_entry *kt_origin_add(const struct kt_origin *origin, const char *name)
{
	struct book *book = rcu_dereference_sched(open_book);
	size_t name_len = strnlen(name, KT_ORIGIN_NAME_BYTES - 1);
	struct kt_origin_entry *known, *entry = make_room(book, name_len + 1);
	u32 slot;

	if (!entry)
		return NULL;
	entry->origin = *origin;
	entry->pid = current->tgid;
	memcpy(entry->name, name, name_len);
	do {
		known = search(book, origin, &slot);
		entry->id = book->serial << SLOT_BITS | slot;
	} while (!known && cmpxchg_release(&book->slots[slot], NULL, entry));
	if (origin->kind == KT_ORIGIN_MEMORY && READ_ONCE(kt_origins_hold_files))
		tend_soon();
	return known ?: entry;
}

void kt_origin_hold(struct kt_origin_entry *entry, struct file *file)
{
	WRITE_ONCE(entry->seen, coarse_now());
	if (cmpxchg(&entry->held, NULL, file))
		fput(file);
}

static void let_go(struct kt_origin_entry *entry)
{
	struct file *file = xchg(&entry->held, NULL);

	if (file)
		fput(file);
}

static void visit_entries(struct book *book, void (*visit)(struct kt_origin_entry *entry))
{
	for (u32 slot = 0; book && slot < SLOTS; slot++) {
		/* Pairs with kt_origin_add(). */
		struct kt_origin_entry *entry = smp_load_acquire(&book->slots[slot]);

		if (!entry || entry->origin.kind == KT_ORIGIN_KERNEL)
			continue;
		visit(entry);
		cond_resched();
	}
}

static void free_book(struct book *book)
{
	visit_entries(book, let_go);
	vfree(book);
}

static int open_new_book(void)
{
	struct book *oldest = books[BOOKS - 1], *book = vzalloc(sizeof(*book));

	if (!book)
		return -ENOMEM;
	book->serial = books[0] ? books[0]->serial % LAST_SERIAL + 1 : 1;
	memmove(books + 1, books, (BOOKS - 1) * sizeof(*books));
	books[0] = book;
	rcu_assign_pointer(open_book, book);
	kt_origins_end_era();
	if (oldest) {
		synchronize_rcu();
		free_book(oldest);
	}
	return 0;
}

static u32 coarse_window_begin; /* as of this round of tending */

static void tend_entry(struct kt_origin_entry *entry)
{
	struct file *map;

	if (READ_ONCE(entry->held)) {
		if (coarse_window_begin &&
		    (s32)(coarse_window_begin - READ_ONCE(entry->seen)) > COARSE_GRACE)
			let_go(entry);
	} else if (entry->origin.kind == KT_ORIGIN_MEMORY) {
		map = kt_perf_map_open(&entry->origin.process);
		if (map)
			kt_origin_hold(entry, map);
	}
}

static void tend(struct work_struct *work)
{
	struct kt_status status = {};
	bool again;

	guard(mutex)(&lock);
	again = atomic_read(&books[0]->used_bytes) >= NEARLY_FULL_BYTES && open_new_book();
	if (kt_origins_hold_files) {
		kt_recorder_report(&status);
		coarse_window_begin = status.begin_ticks >> COARSE_SHIFT;
		for (int i = 0; i < BOOKS; i++)
			visit_entries(books[i], tend_entry);
	}
	if (again || kt_origins_hold_files)
		queue_delayed_work(system_unbound_wq, &tending, TENDING_PERIOD);
}

int kt_origins_create(void)
{
	guard(mutex)(&lock);
	return open_new_book();
}

void kt_origins_set_holding(bool on)
{
	guard(mutex)(&lock);
	if (on == kt_origins_hold_files)
		return;
	WRITE_ONCE(kt_origins_hold_files, on);
	if (on) {
		kt_origins_end_era();
		tend_soon();
		return;
	}
	synchronize_rcu();
	for (int i = 0; i < BOOKS; i++)
		visit_entries(books[i], let_go);
}

void kt_origins_stop(void)
{
	cancel_delayed_work_sync(&tending);
	guard(mutex)(&lock);
	WRITE_ONCE(kt_origins_hold_files, false);
}

void kt_origins_destroy(void)
{
	guard(mutex)(&lock);
	RCU_INIT_POINTER(open_book, NULL);
	for (int i = 0; i < BOOKS; i++) {
		free_book(books[i]);
		books[i] = NULL;
	}
}

static struct kt_origin_entry *entry_of(u32 id)
{
	for (int i = 0; i < BOOKS && books[i]; i++)
		if (books[i]->serial == id >> SLOT_BITS)
			/* Pairs with kt_origin_add(). */
			return smp_load_acquire(&books[i]->slots[id % SLOTS]);
	return NULL;
}

int kt_origin_read(struct kt_origin_request *request)
{
	const struct kt_origin_entry *entry;

	guard(mutex)(&lock);
	entry = entry_of(request->id);
	if (!entry)
		return -ENOENT;
	request->origin = entry->origin.kind == KT_ORIGIN_KERNEL ? kt_kernel_origin(0, 0) :
								   entry->origin;
	request->pid = entry->pid;
	strscpy_pad(request->name, entry->name, sizeof(request->name));
	return 0;
}

static struct file *open_held(u32 id)
{
	const struct kt_origin_entry *entry;
	struct file *held;

	guard(mutex)(&lock);
	entry = entry_of(id);
	held = entry ? READ_ONCE(entry->held) : NULL;
	return held ? dentry_open(&held->f_path, O_PATH, current_cred()) : ERR_PTR(-ENOENT);
}

/* This passes by the permissions of folders, as /proc/PID/map_files does, and so has its rule. */
int kt_origin_open(u32 id)
{
	struct file *file;
	int fd;

	if (!checkpoint_restore_ns_capable(&init_user_ns))
		return -EPERM;
	file = open_held(id);
	if (IS_ERR(file))
		return PTR_ERR(file);
	fd = get_unused_fd_flags(O_CLOEXEC);
	if (fd < 0)
		fput(file);
	else
		fd_install(fd, file);
	return fd;
}
