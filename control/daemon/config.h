/* SPDX-License-Identifier: BSD-3-Clause */
/* The daemon's settings. packaging/kutrace.conf explains each. */
#ifndef KT_DAEMON_CONFIG_H
#define KT_DAEMON_CONFIG_H

#include "control/lib/session.h"

#define KT_CONFIG_MAX_BYTES (256 << 10)
#define KT_CONFIG_LINE_BYTES 1024
#define KT_MAX_TRIGGERS KT_MAX_RULES
#define KT_TRIGGER_NAME_BYTES 48

/* The kinds of trigger are those of enum kt_rule_kind, and these, which need no module. */
enum {
	KT_TRIGGER_SIGNAL = KT_RULE_KINDS,
	KT_TRIGGER_PRESSURE,
	KT_TRIGGER_KINDS
};

struct kt_trigger_config {
	char name[KT_TRIGGER_NAME_BYTES]; /* safe in a file name and in a metric's label */
	unsigned int kind;
	uint64_t cooldown_ns;
	uint64_t threshold_ns;
	char label[KT_RULE_LABEL_BYTES];
	char cgroup[KT_CONFIG_LINE_BYTES];
	const char *resource; /* these three are for pressure */
	const char *stalled;
	uint64_t window_ns;
};

/* An empty text, or a size or time of 0, is off or the default. */
struct kt_config {
	struct kt_start ring;
	unsigned int stacks; /* enum kutrace_stacks */
	struct {
		char folder[KT_CONFIG_LINE_BYTES];
		uint64_t before_ns;
		uint64_t after_ns;
		uint64_t quota_bytes;
		bool html;
	} snapshots;
	struct kt_stream_config {
		char folder[KT_CONFIG_LINE_BYTES];
		uint64_t rotate_bytes;
		uint64_t rotate_ns;
		uint64_t quota_bytes;
	} stream;
	struct {
		char file[KT_CONFIG_LINE_BYTES];
		uint64_t period_ns;
	} metrics;
	size_t trigger_count;
	struct kt_trigger_config triggers[KT_MAX_TRIGGERS];
};

struct kt_config_error {
	unsigned int line; /* from 1, or 0 for the whole file */
	char text[512]; /* the fault and its fix; it may quote any bytes */
};

/* Takes any bytes, and neither allocates nor looks at the machine. On failure, @config is void. */
bool kt_config_parse(const char *text, size_t bytes, struct kt_config *config,
		     struct kt_config_error *error);

/* The classes of events without which a trigger could not fire. */
uint32_t kt_config_needed_classes(const struct kt_config *config);

#endif
