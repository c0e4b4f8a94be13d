/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Names that are met while a session runs. They are kept apart from the events, so
 * they outlast both a wrap of the ring and the driver that they came from.
 *
 * All but the first two may be called in any context, and take no lock. Once the
 * lexicon is full, a new text is 0 and a new handler has no serial number.
 */
#ifndef KT_LEXICON_H
#define KT_LEXICON_H

#include "uapi/kutrace_event.h"

#define KT_LEXICON_NAMES ((1U << (32 - KT_HANDLER_SERIAL_SHIFT)) - 1)

/* While no hook is attached. @names has room for KT_LEXICON_NAMES. */
void kt_lexicon_reset(struct kt_name *names);
size_t kt_lexicon_count(void);

/* The number of @text in KT_NAME_TEXT. */
u32 kt_lexicon_text(const char *text);

/* The same for a text of which users can make any number. Those get only half the room. */
u32 kt_lexicon_user_text(const char *text);

/* The argument of KT_EV_HANDLER_ENTER. @is_gpu is asked only about a new handler. */
u32 kt_lexicon_handler(u32 irq, const char *name, bool (*is_gpu)(u32 irq, const char *name));

void kt_lexicon_add_thread(u32 tid, const char *name);
void kt_lexicon_add_idle_state(u32 index, const char *name);

#endif
