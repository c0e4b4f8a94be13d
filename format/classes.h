/* SPDX-License-Identifier: BSD-3-Clause */
/* The names of the KT_CLASS_* of events. */
#ifndef KT_FORMAT_CLASSES_H
#define KT_FORMAT_CLASSES_H

#include "format/event.h"

#define KT_CLASS_NAMES "syscalls, faults, interrupts, idle, fences, marks and samples"
#define KT_CLASS_LIST_BYTES 128

/* Takes names with commas or blanks between, in any case; also "all" and "none". */
bool kt_parse_classes(const char *list, uint32_t *classes);

/* The name of one class, or NULL. */
const char *kt_class_name(uint32_t class);

/* The class that had to be on for @event to be recorded, or 0. */
uint32_t kt_class_of(const struct kt_event *event);

/* Returns @buffer, holding "syscalls, faults" or "none". */
const char *kt_format_classes(uint32_t classes, char buffer[KT_CLASS_LIST_BYTES]);
#define KT_CLASSES(classes) kt_format_classes(classes, (char[KT_CLASS_LIST_BYTES]){ 0 })

#endif
