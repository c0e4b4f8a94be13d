// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/classic/raw_words.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/base40.h"
#include "postproc/classic/raw_internal.h"

#define CALLS_PER_RANGE 0x200
#define VECTORS 0x100
#define SOFTIRQ_AST 15
#define HINT_WFI 254
#define FIRST_UNASSIGNED 0x220

static const struct kt_clean_name plain_names[FIRST_UNASSIGNED - KT_CL_FIRST_EVENT] = {
	[KT_EV_IPI - KT_CL_FIRST_EVENT] = KT_CLEAN_NAME("sendipi"),
	[KT_EV_IDLE_ENTER - KT_CL_FIRST_EVENT] = KT_CLEAN_NAME("mwait"),
	[KT_EV_FREQUENCY - KT_CL_FIRST_EVENT] = KT_CLEAN_NAME(KT_FREQUENCY_NAME),
	[KT_CL_MARK_D - KT_CL_FIRST_EVENT] = KT_CLEAN_NAME("mark_d"),
	[KT_CL_LINK_SPEED - KT_CL_FIRST_EVENT] = KT_CLEAN_NAME("mbs"),
	[KT_CL_RESOURCE - KT_CL_FIRST_EVENT] = KT_CLEAN_NAME("res"),
	[KT_CL_ENQUEUE - KT_CL_FIRST_EVENT] = KT_CLEAN_NAME("enq"),
	[KT_CL_DEQUEUE - KT_CL_FIRST_EVENT] = KT_CLEAN_NAME("deq"),
	[KT_CL_MONITOR_STORE - KT_CL_FIRST_EVENT] = KT_CLEAN_NAME("mon_st"),
	[KT_EV_IDLE_EXIT - KT_CL_FIRST_EVENT] = KT_CLEAN_NAME("mon_ex"),
};

uint32_t kt_raw_named_event(const struct kt_raw_entry *entry)
{
	uint32_t number = entry->arg;

	switch (entry->event) {
	case KT_TYPE_TRAP:
	case KT_TYPE_IRQ:
		return number < VECTORS ? (uint32_t)entry->event << KT_TYPE_EVENT_SHIFT | number :
					  0;
	case KT_TYPE_CALL:
		/* A call from 512 up is named by its number, or by that of its event less 0x800. */
		if (number < CALLS_PER_RANGE)
			return KT_EV_CALL + number;
		return number < 3 * CALLS_PER_RANGE ? KT_EV_COMPAT_CALL + number % CALLS_PER_RANGE :
						      0;
	case KT_TYPE_COMPAT_CALL:
		return number < CALLS_PER_RANGE ? KT_EV_COMPAT_CALL + number : 0;
	default:
		return 0;
	}
}

static void name_frame(struct kt_raw_words *words, uint32_t event, const struct kt_clean_name *name)
{
	static const struct kt_clean_name sched = KT_CLEAN_NAME(KT_SCHED_NAME);
	enum kt_raw_role role = KT_RAW_PLAIN;

	if (event == KT_EV_SCHED || event == KT_CL_OLD_SCHED)
		name = &sched;
	else if (event == KT_EV_SOFTIRQ || kt_name_is(name, "BH", strlen("BH")))
		role = KT_RAW_SOFTIRQ;
	else if (!strncmp(name->text, "local_timer", strlen("local_timer")))
		role = KT_RAW_TIMER;
	words->frames[event] = *name;
	kt_name_of_return(&words->frames[event | KT_RETURN_BIT], name);
	words->roles[event] = words->roles[event | KT_RETURN_BIT] = role;
}

static void learn(struct kt_raw_words *words, const struct kt_raw_entry *entry,
		  const struct kt_clean_name *name, bool replace)
{
	uint32_t event = kt_raw_named_event(entry), id = entry->arg & KT_LOW_16;

	if (event && name->len && (replace || !words->frames[event].len))
		name_frame(words, event, name);
	else if (entry->event == KT_TYPE_THREAD && id && (replace || !words->threads[id].len))
		kt_name_with_pid(&words->threads[id], name->text, id);
	else if (entry->event == KT_TYPE_METHOD && (replace || !words->methods[id].len))
		kt_name_with_pid(&words->methods[id], name->text, id);
	else if (entry->event == KT_TYPE_LOCK && (replace || !words->locks[id].len))
		words->locks[id] = *name;
}

void kt_raw_words_learn(struct kt_raw_words *words, const struct kt_raw_entry *entry,
			const struct kt_clean_name *name)
{
	learn(words, entry, name, true);
}

static void look_ahead(struct kt_raw_words *words)
{
	const struct kt_raw_info *info = kt_raw_info(words->raw);
	struct kt_raw_contents *contents = malloc(sizeof(*contents));

	for (size_t block = 0; contents && block < info->block_count; block++) {
		kt_raw_decode_names(words->raw, &info->blocks[block], contents);
		for (size_t i = 0; i < contents->count; i++) {
			const struct kt_raw_entry *entry = &contents->entries[i];
			struct kt_clean_name name = { .len = 0 };

			kt_name_append(&name, entry->text, entry->text_len, KT_NAME_LIMIT_BYTES);
			learn(words, entry, &name, false);
		}
	}
	free(contents);
}

/* A name may come after its first use. Only a trace in which one is missing needs a second pass. */
static bool is_named(struct kt_raw_words *words, const struct kt_clean_name *wanted)
{
	if (!wanted->len && !words->looked_ahead) {
		words->looked_ahead = true;
		look_ahead(words);
	}
	return wanted->len;
}

static void name_by_number(struct kt_raw_words *words, uint32_t event)
{
	struct kt_clean_name name;

	if (event < KT_EV_CALL)
		kt_name_printf(&name, "%s#%u", event < KT_EV_IRQ ? "trp" : "irq", event % VECTORS);
	else
		kt_name_printf(&name, "%s#%u", event < KT_EV_COMPAT_CALL ? "sys" : "s32",
			       event % CALLS_PER_RANGE);
	name_frame(words, event, &name);
}

static void name_softirq(struct kt_raw_words *words, const struct kt_raw_entry *entry,
			 struct kt_clean_name *name)
{
	uint8_t *kind = &words->softirqs[entry->cpu];
	bool is_return = entry->event & KT_RETURN_BIT;

	if (!is_return)
		*kind = (uint8_t)entry->arg;
	if (*kind < KT_SOFTIRQ_KINDS)
		*name = kt_softirq_names[*kind];
	else if (*kind == SOFTIRQ_AST)
		kt_name_set(name, "BH:ast");
	else
		kt_name_printf(name, "BH:%u", *kind);
	if (is_return)
		kt_name_of_return(name, name);
}

void kt_raw_words_frame(struct kt_raw_words *words, const struct kt_raw_entry *entry,
			struct kt_clean_name *name)
{
	uint32_t event = entry->event & ~KT_RETURN_BIT;

	if (!words->frames[event].len && (event == KT_EV_SCHED || event == KT_CL_OLD_SCHED ||
					  !is_named(words, &words->frames[event])))
		name_by_number(words, event);
	if (words->roles[event] == KT_RAW_SOFTIRQ)
		name_softirq(words, entry, name);
	else
		*name = words->frames[entry->event];
}

/* @labels is by id, and @stem serves for an id that has no name. */
static const struct kt_clean_name *label_of(struct kt_raw_words *words,
					    struct kt_clean_name *labels, uint32_t id,
					    const char *stem)
{
	if (!labels[id].len && (!id || !is_named(words, &labels[id])))
		kt_name_with_pid(&labels[id], stem, id);
	return &labels[id];
}

static void name_lock(struct kt_raw_words *words, const struct kt_raw_entry *entry,
		      struct kt_clean_name *name)
{
	static const char *const prefixes[] = { "try_", "acq_", "rel_" };
	const struct kt_clean_name *lock = &words->locks[entry->arg & KT_LOW_16];

	kt_name_set(name, prefixes[entry->event - KT_CL_LOCK_TRY]);
	if (is_named(words, lock))
		kt_name_append(name, lock->text, lock->len, KT_NAME_LIMIT_BYTES);
	else
		kt_name_add_number(name, entry->arg & KT_LOW_16);
}

void kt_raw_words_point(struct kt_raw_words *words, const struct kt_raw_entry *entry,
			struct kt_clean_name *name)
{
	static const char *const packets[] = { "rx", "tx", "urx", "utx" };
	uint32_t event = entry->event, id = entry->arg & KT_LOW_16;
	char label[KT_BASE40_BYTES];

	switch (event) {
	case KT_EV_SWITCH:
		*name = *label_of(words, words->threads, id, id ? KT_UNKNOWN_NAME : KT_IDLE_NAME);
		break;
	case KT_CL_RPC_REQUEST ... KT_CL_MESSAGE_OUT:
		*name = *label_of(words, words->methods, id, "");
		break;
	case KT_EV_WAKEUP:
		kt_name_runnable(name, id);
		break;
	case KT_CL_MARK_A ... KT_CL_MARK_D - 1:
		kt_name_printf(name, "mark_%c=%s", 'a' + (int)(event - KT_CL_MARK_A),
			       kt_from_base40(entry->arg, label));
		break;
	case KT_CL_LOCK_TRY ... KT_CL_LOCK_RELEASE:
		name_lock(words, entry, name);
		break;
	case KT_CL_PACKET_IN ... KT_CL_USER_PACKET_OUT:
		kt_name_printf(name, "%s.%04X", packets[event - KT_CL_PACKET_IN],
			       id ^ entry->arg >> 16);
		break;
	case KT_CL_PC_USER:
	case KT_CL_PC_KERNEL:
		kt_name_printf(name, "PC=%012" PRIx64, entry->address);
		break;
	default:
		if (event == KT_EV_IDLE_ENTER && id == HINT_WFI)
			kt_name_set(name, "wfi");
		else if (event < FIRST_UNASSIGNED && plain_names[event - KT_CL_FIRST_EVENT].len)
			*name = plain_names[event - KT_CL_FIRST_EVENT];
		else
			kt_name_printf(name, "-%03x-", event);
	}
}
