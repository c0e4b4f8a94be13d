// SPDX-License-Identifier: GPL-2.0-only
/*
 * A hash table that only grows. A writer fills a name of its own and then offers it to
 * an empty slot, so no reader sees half of one. The loser of a race leaves an unused name.
 */
#include <linux/atomic.h>
#include <linux/hash.h>
#include <linux/string.h>
#include <linux/stringhash.h>

#include "lexicon.h"

#define SLOT_BITS 13
#define SLOTS (1U << SLOT_BITS)
#define USER_NAMES (KT_LEXICON_NAMES / 2)

static_assert(SLOTS > KT_LEXICON_NAMES, "a search must end at an empty slot");

struct name_key {
	enum kt_name_space space;
	u32 subject; /* irq, tid or idle state */
	const char *text;
};

static struct kt_name *names; /* names[serial - 1] */
static u32 subjects[KT_LEXICON_NAMES];
static u32 slots[SLOTS]; /* serial numbers, or 0 */
static atomic_t count;

void kt_lexicon_reset(struct kt_name *room)
{
	names = room;
	memset(slots, 0, sizeof(slots));
	atomic_set(&count, 0);
}

size_t kt_lexicon_count(void)
{
	return atomic_read(&count);
}

static bool matches(u32 serial, const struct name_key *key)
{
	const struct kt_name *name = &names[serial - 1];

	return subjects[serial - 1] == key->subject && name->space == key->space &&
	       !strncmp(name->text, key->text, sizeof(name->text) - 1);
}

/* Returns the name, or NULL with the slot in which it would be. */
static const struct kt_name *find(const struct name_key *key, u32 **slot)
{
	u32 hash = full_name_hash(NULL, key->text, strnlen(key->text, KT_NAME_BYTES - 1));

	for (u32 at = hash_32(hash + key->subject, SLOT_BITS);; at++) {
		u32 serial;

		*slot = &slots[at % SLOTS];
		/* Pairs with publish(). */
		serial = smp_load_acquire(*slot);
		if (!serial)
			return NULL;
		if (matches(serial, key))
			return &names[serial - 1];
	}
}

/* Returns the serial number of a new name that lacks only its number, or 0 past @limit. */
static u32 draft(const struct name_key *key, int limit)
{
	int used = atomic_read(&count);

	do {
		if (used >= limit)
			return 0;
	} while (!atomic_try_cmpxchg(&count, &used, used + 1));
	subjects[used] = key->subject;
	names[used].space = key->space;
	strscpy_pad(names[used].text, key->text, sizeof(names[used].text));
	return used + 1;
}

/* Returns @number, or the number that a faster writer gave the same name. */
static u32 publish(const struct name_key *key, u32 serial, u32 number)
{
	const struct kt_name *known;
	u32 *slot;

	names[serial - 1].number = number;
	do {
		known = find(key, &slot);
	} while (!known && cmpxchg_release(slot, 0, serial));
	return known ? known->number : number;
}

static u32 number_text(const char *text, int limit)
{
	struct name_key key = { .space = KT_NAME_TEXT, .text = text };
	const struct kt_name *known;
	u32 *slot, serial;

	if (!text)
		return 0;
	known = find(&key, &slot);
	if (known)
		return known->number;
	serial = draft(&key, limit);
	return serial ? publish(&key, serial, serial) : 0;
}

u32 kt_lexicon_text(const char *text)
{
	return number_text(text, KT_LEXICON_NAMES);
}

u32 kt_lexicon_user_text(const char *text)
{
	return number_text(text, USER_NAMES);
}

u32 kt_lexicon_handler(u32 irq, const char *name, bool (*is_gpu)(u32 irq, const char *name))
{
	struct name_key key = { .space = KT_NAME_IRQ, .subject = irq, .text = name ?: "" };
	u32 *slot, serial, number;
	const struct kt_name *known = find(&key, &slot);

	if (known)
		return known->number;
	number = (irq & KT_HANDLER_IRQ_MASK) | (is_gpu(irq, key.text) ? KT_HANDLER_GPU : 0);
	serial = draft(&key, KT_LEXICON_NAMES);
	return serial ? publish(&key, serial, number | serial << KT_HANDLER_SERIAL_SHIFT) : number;
}

static void name_subject(const struct name_key *key, int limit)
{
	u32 *slot;
	u32 serial = find(key, &slot) ? 0 : draft(key, limit);

	if (serial)
		publish(key, serial, key->subject);
}

void kt_lexicon_add_thread(u32 tid, const char *name)
{
	name_subject(&(struct name_key){ KT_NAME_THREAD, tid, name }, USER_NAMES);
}

void kt_lexicon_add_idle_state(u32 index, const char *name)
{
	name_subject(&(struct name_key){ KT_NAME_IDLE_STATE, index, name }, KT_LEXICON_NAMES);
}
