// SPDX-License-Identifier: BSD-3-Clause
#include "format/classes.h"

#include <stdio.h>

#include "base/array.h"
#include "module/uapi/kutrace_event.h"

static const struct {
	const char *name;
	uint32_t classes;
} names[] = {
	{ "syscalls", KT_CLASS_SYSCALLS },
	{ "faults", KT_CLASS_FAULTS },
	{ "interrupts", KT_CLASS_INTERRUPTS },
	{ "idle", KT_CLASS_IDLE },
	{ "fences", KT_CLASS_FENCES },
	{ "marks", KT_CLASS_MARKS },
	{ "samples", KT_CLASS_SAMPLES },
	{ "all", KT_ALL_CLASSES },
	{ "none", 0 },
};

static bool add_named(const char *name, size_t len, uint32_t *classes)
{
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (strlen(names[i].name) == len && !strncasecmp(name, names[i].name, len)) {
			*classes |= names[i].classes;
			return true;
		}
	}
	return false;
}

bool kt_parse_classes(const char *list, uint32_t *classes)
{
	static const char between[] = ", \t";

	*classes = 0;
	for (list += strspn(list, between); *list; list += strspn(list, between)) {
		size_t len = strcspn(list, between);

		if (!add_named(list, len, classes))
			return false;
		list += len;
	}
	return true;
}

const char *kt_class_name(uint32_t class)
{
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (names[i].classes == class)
			return names[i].name;
	return NULL;
}

const char *kt_format_classes(uint32_t classes, char buffer[KT_CLASS_LIST_BYTES])
{
	char *end = buffer;

	for (uint32_t class = 1; class & KT_ALL_CLASSES; class <<= 1)
		if (classes & class)
			end = stpcpy(stpcpy(end, end == buffer ? "" : ", "), kt_class_name(class));
	if (end == buffer)
		stpcpy(buffer, kt_class_name(0));
	return buffer;
}

static uint32_t class_of_point(uint32_t number)
{
	switch (number) {
	case KT_EV_IDLE_ENTER:
	case KT_EV_FREQUENCY:
	case KT_EV_STEAL:
		return KT_CLASS_IDLE;
	case KT_EV_FENCE:
	case KT_EV_JOB:
	case KT_EV_XID:
		return KT_CLASS_FENCES;
	case KT_EV_SAMPLE:
		return KT_CLASS_SAMPLES;
	case KT_EV_GPU:
	case KT_EV_REQUEST:
	case KT_EV_LOCK:
		return KT_CLASS_MARKS;
	default:
		return 0;
	}
}

uint32_t kt_class_of(const struct kt_event *event)
{
	static const uint8_t of_frames[KT_KINDS] = {
		[KT_CALL] = KT_CLASS_SYSCALLS,	    [KT_COMPAT_CALL] = KT_CLASS_SYSCALLS,
		[KT_TRAP] = KT_CLASS_FAULTS,	    [KT_IRQ] = KT_CLASS_INTERRUPTS,
		[KT_SOFTIRQ] = KT_CLASS_INTERRUPTS, [KT_RECLAIM] = KT_CLASS_FAULTS,
		[KT_COMPACTION] = KT_CLASS_FAULTS,
	};

	if (event->type == KT_ENTER)
		return of_frames[event->kind];
	if (event->type == KT_POINT)
		return class_of_point(event->id);
	return event->type == KT_MARK ? KT_CLASS_MARKS : 0;
}
