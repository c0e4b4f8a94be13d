// SPDX-License-Identifier: BSD-3-Clause
#include "control/daemon/config.h"

#include <ctype.h>
#include <stdarg.h>
#include <stddef.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "format/classes.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
#define MIB (1ULL << 20)
#define DAY_NS KT_MAX_HISTORY_NS
#define QUOTED "'%.64s'"
#define LIST_BYTES 160

enum section {
	RING,
	SNAPSHOTS,
	STREAM,
	METRICS,
	TRIGGER,
	NO_SECTION
};
enum type {
	SIZE,
	TIME,
	TEXT,
	YES_OR_NO,
	CLASSES,
	KIND,
	CHOICE
};

static const char *const sections[] = { "ring", "snapshots", "stream", "metrics", "trigger", NULL };
static const char *const resources[] = { "cpu", "memory", "io", NULL };
static const char *const stalls[] = { "some", "full", NULL };
static const char *const unwinders[] = { "no", "fp", "dwarf", NULL }; /* enum kutrace_stacks */
static const char *const answers[] = { "no", "yes", "off", "on", "false", "true", NULL };

static const char *const kinds[KT_TRIGGER_KINDS + 1] = {
	[KT_RULE_CALL] = "call",
	[KT_RULE_GPU_HANG] = "gpu-hang",
	[KT_RULE_INTERVAL] = "interval",
	[KT_RULE_RUN_QUEUE] = "run-queue",
	[KT_RULE_THROTTLE] = "throttle",
	[KT_RULE_OOM_KILL] = "oom-kill",
	[KT_RULE_XID] = "xid",
	[KT_TRIGGER_SIGNAL] = "signal",
	[KT_TRIGGER_PRESSURE] = "pressure",
};

static const uint32_t needed_class[KT_TRIGGER_KINDS] = {
	[KT_RULE_CALL] = KT_CLASS_MARKS,
	[KT_RULE_GPU_HANG] = KT_CLASS_MARKS,
	[KT_RULE_INTERVAL] = KT_CLASS_MARKS,
	[KT_RULE_XID] = KT_CLASS_FENCES,
};

#define BIT(kind) (1U << (kind))
#define PRESSURE BIT(KT_TRIGGER_PRESSURE)
#define TIMED (BIT(KT_RULE_INTERVAL) | BIT(KT_RULE_RUN_QUEUE) | BIT(KT_RULE_THROTTLE) | PRESSURE)
#define LABELLED (BIT(KT_RULE_INTERVAL) | BIT(KT_RULE_CALL) | BIT(KT_RULE_XID))
#define OF_A_TASK (~(BIT(KT_TRIGGER_SIGNAL) | BIT(KT_RULE_XID)))

#define GLOBAL(member) offsetof(struct kt_config, member)
#define OWN(member) offsetof(struct kt_trigger_config, member)
#define ANY_SIZE .least = MIB, .most = (1ULL << 50)
#define ANY_PATH .most = (KT_CONFIG_LINE_BYTES - 1)

static const struct key {
	enum section section;
	const char *name;
	uint32_t offset;
	enum type type;
	uint64_t least, most; /* of a value, or of a text's length */
	const char *const *choices;
	uint32_t only_for; /* kinds of trigger; 0 for all */
	uint32_t needed_by;
	const char *example; /* if it is needed */
} keys[] = {
	{ RING, "buffer", GLOBAL(ring.buffer_bytes), .type = SIZE, ANY_SIZE },
	{ RING, "history", GLOBAL(ring.history_ns), .type = TIME, .most = DAY_NS },
	{ RING, "off", GLOBAL(ring.classes_off), .type = CLASSES },
	{ RING, "stacks", GLOBAL(stacks), .type = KIND, .choices = unwinders },
	{ SNAPSHOTS, "folder", GLOBAL(snapshots.folder), .type = TEXT, .least = 1, ANY_PATH },
	{ SNAPSHOTS, "before", GLOBAL(snapshots.before_ns), .type = TIME, .most = DAY_NS },
	{ SNAPSHOTS, "after", GLOBAL(snapshots.after_ns), .type = TIME, .most = DAY_NS },
	{ SNAPSHOTS, "quota", GLOBAL(snapshots.quota_bytes), .type = SIZE, ANY_SIZE },
	{ SNAPSHOTS, "html", GLOBAL(snapshots.html), .type = YES_OR_NO },
	{ STREAM, "folder", GLOBAL(stream.folder), .type = TEXT, ANY_PATH },
	{ STREAM, "rotate-size", GLOBAL(stream.rotate_bytes), .type = SIZE, ANY_SIZE },
	{ STREAM, "rotate-time", GLOBAL(stream.rotate_ns), .type = TIME, KT_SECOND, 366 * DAY_NS },
	{ STREAM, "quota", GLOBAL(stream.quota_bytes), .type = SIZE, ANY_SIZE },
	{ METRICS, "file", GLOBAL(metrics.file), .type = TEXT, ANY_PATH },
	{ METRICS, "every", GLOBAL(metrics.period_ns), .type = TIME, 100 * KT_MS, DAY_NS },
	{ TRIGGER, "kind", OWN(kind), .type = KIND, .choices = kinds, .needed_by = ~0U,
	  .example = "interval" },
	{ TRIGGER, "cooldown", OWN(cooldown_ns), .type = TIME, .most = 366 * DAY_NS },
	{ TRIGGER, "threshold", OWN(threshold_ns), .type = TIME, KT_US, DAY_NS, .only_for = TIMED,
	  .needed_by = TIMED, .example = "100ms" },
	{ TRIGGER, "label", OWN(label), .type = TEXT, 1, KT_RULE_LABEL_BYTES - 1,
	  .only_for = LABELLED, .needed_by = BIT(KT_RULE_INTERVAL), .example = "request" },
	{ TRIGGER, "cgroup", OWN(cgroup), .type = TEXT, ANY_PATH, .only_for = OF_A_TASK },
	{ TRIGGER, "resource", OWN(resource), .type = CHOICE, .choices = resources,
	  .only_for = PRESSURE, .needed_by = PRESSURE, .example = "memory" },
	{ TRIGGER, "stalled", OWN(stalled), .type = CHOICE, .choices = stalls,
	  .only_for = PRESSURE },
	/* The kernel's bounds. */
	{ TRIGGER, "window", OWN(window_ns), .type = TIME, 500 * KT_MS, 10 * KT_SECOND,
	  .only_for = PRESSURE },
};

#define for_each_key(each, wanted)                                                        \
	for (const struct key *(each) = keys; (each) < keys + ARRAY_SIZE(keys); (each)++) \
		if ((each)->section == (wanted))

struct parser {
	struct kt_config *config;
	struct kt_config_error *error;
	unsigned int line;
	enum section section;
	struct kt_trigger_config *trigger; /* the latest */
	unsigned int key_lines[ARRAY_SIZE(keys)]; /* where each was set, or 0 */
	unsigned int trigger_lines[KT_MAX_TRIGGERS];
};

static __attribute__((format(printf, 2, 3))) bool refuse(struct parser *p, const char *format, ...)
{
	va_list args;

	p->error->line = p->line;
	va_start(args, format);
	vsnprintf(p->error->text, sizeof(p->error->text), format, args);
	va_end(args);
	return false;
}

static int fold(char letter)
{
	return letter == '_' ? '-' : tolower((unsigned char)letter);
}

static bool is_word(const char *text, const char *word)
{
	while (*text && fold(*text) == fold(*word))
		text++, word++;
	return !*text && !*word;
}

static int find_word(const char *text, const char *const *words)
{
	for (int i = 0; words[i]; i++)
		if (is_word(text, words[i]))
			return i;
	return -1;
}

static const char *join(const char *const *words, char list[LIST_BYTES])
{
	for (int i = 0, len = 0; words[i] && len < LIST_BYTES; i++)
		len += snprintf(list + len, LIST_BYTES - len, "%s%s",
				i ? words[i + 1] ? ", " : " or " : "", words[i]);
	return list;
}

#define ANY_OF(words) join(words, (char[LIST_BYTES]){ 0 })

static char *trim(char *text)
{
	size_t len = strlen(text);

	while (len && strchr(BLANKS, text[len - 1]))
		text[--len] = '\0';
	return text + strspn(text, BLANKS);
}

static bool set_number(struct parser *p, const struct key *key, const char *value, uint64_t *number)
{
	if ((key->type == SIZE ? kt_parse_size : kt_parse_duration)(value, number) &&
	    *number >= key->least && *number <= key->most)
		return true;
	if (key->type == SIZE)
		return refuse(p, "%s expects a size of 1M or more, such as 512M or 2G, not " QUOTED,
			      key->name, value);
	return refuse(p, "%s expects a time from %s to %s, with its unit, such as 2s, not " QUOTED,
		      key->name, KT_DURATION(key->least), KT_DURATION(key->most), value);
}

static bool set_text(struct parser *p, const struct key *key, const char *value, char *text)
{
	size_t len = strlen(value);

	if (len < key->least)
		return refuse(p, "%s is empty; give it a value, or remove the line", key->name);
	if (len > key->most)
		return refuse(p, "%s has %zu bytes; shorten it to %zu", key->name, len,
			      (size_t)key->most);
	memset(text, 0, key->most + 1);
	memcpy(text, value, len + 1);
	return true;
}

static bool set_word(struct parser *p, const struct key *key, const char *value, void *field)
{
	const char *const *words = key->choices ?: answers;
	int index = find_word(value, words);

	if (index < 0)
		return refuse(p, "%s expects %s, not " QUOTED, key->name,
			      words == answers ? "yes or no" : ANY_OF(words), value);
	if (key->type == KIND)
		*(unsigned int *)field = index;
	else if (key->type == CHOICE)
		*(const char **)field = words[index];
	else
		*(bool *)field = index % 2;
	return true;
}

static bool set(struct parser *p, const struct key *key, const char *value)
{
	void *field = (p->section == TRIGGER ? (char *)p->trigger : (char *)p->config) +
		      key->offset;
	unsigned int *line = &p->key_lines[key - keys];

	if (*line)
		return refuse(p, "%s is already set on line %u; remove one of the two", key->name,
			      *line);
	*line = p->line;
	switch (key->type) {
	case SIZE:
	case TIME:
		return set_number(p, key, value, field);
	case TEXT:
		return set_text(p, key, value, field);
	case CLASSES:
		return kt_parse_classes(value, field) ||
		       refuse(p, QUOTED " is not a list of classes; there are " KT_CLASS_NAMES,
			      value);
	default:
		return set_word(p, key, value, field);
	}
}

static bool read_setting(struct parser *p, char *line)
{
	const char *known[ARRAY_SIZE(keys) + 1] = { 0 }, **next = known;
	char *value = strchr(line, '=');
	size_t len;

	if (!value)
		return refuse(p, QUOTED " is no setting; write KEY = VALUE, [SECTION] or # COMMENT",
			      line);
	*value++ = '\0';
	line = trim(line);
	value = trim(value);
	len = strlen(value);
	if (p->section == NO_SECTION)
		return refuse(p, QUOTED " is in no section; put a line such as [ring] above it",
			      line);
	if (*value == '"') {
		if (len < 2 || value[len - 1] != '"')
			return refuse(p, "the value opens a quote; end it with one too");
		value[len - 1] = '\0';
		value++;
	}
	for_each_key(key, p->section) {
		if (is_word(line, key->name))
			return set(p, key, value);
		*next++ = key->name;
	}
	return refuse(p, "[%s] has no key " QUOTED "; use %s", sections[p->section], line,
		      ANY_OF(known));
}

/* Keys come in any order, so only the end of the section shows what is amiss. */
static bool end_trigger(struct parser *p)
{
	const struct kt_trigger_config *trigger = p->trigger;
	unsigned int heading = p->trigger_lines[trigger - p->config->triggers];

	for_each_key(key, TRIGGER) {
		unsigned int line = p->key_lines[key - keys];

		p->key_lines[key - keys] = 0;
		p->line = line ?: heading;
		if (!line && (key->needed_by & BIT(trigger->kind)))
			return refuse(p, "trigger '%s' has no %s; add a line such as '%s = %s'",
				      trigger->name, key->name, key->name, key->example);
		if (line && key->only_for && !(key->only_for & BIT(trigger->kind)))
			return refuse(p, "a trigger of kind %s takes no %s; remove this line",
				      kinds[trigger->kind], key->name);
	}
	p->line = heading;
	if (trigger->kind == KT_TRIGGER_PRESSURE && trigger->threshold_ns > trigger->window_ns)
		return refuse(
			p,
			"trigger '%s' can never fire; keep its threshold within its window of %s",
			trigger->name, KT_DURATION(trigger->window_ns));
	if (trigger->kind == KT_RULE_INTERVAL && trigger->label[0] == '/')
		return refuse(
			p,
			"trigger '%s' can never fire, since a slash begins an interval's end; remove it from the label",
			trigger->name);
	return true;
}

static bool begin_trigger(struct parser *p, const char *name)
{
	struct kt_config *config = p->config;
	size_t len = strlen(name);

	if (!len || len >= KT_TRIGGER_NAME_BYTES || name[strspn(name, NAME_LETTERS)])
		return refuse(
			p,
			"a trigger needs a name of up to %d letters, digits, - and _, as in [trigger slow-request]",
			KT_TRIGGER_NAME_BYTES - 1);
	for (size_t i = 0; i < config->trigger_count; i++)
		if (is_word(name, config->triggers[i].name))
			return refuse(p,
				      "line %u already has a trigger '%s'; rename one of the two",
				      p->trigger_lines[i], name);
	if (config->trigger_count == KT_MAX_TRIGGERS)
		return refuse(
			p,
			"there can be %d triggers at most; let one cover several, by a parent cgroup or a label that ends in *",
			KT_MAX_TRIGGERS);
	p->trigger_lines[config->trigger_count] = p->line;
	p->trigger = &config->triggers[config->trigger_count++];
	*p->trigger = (struct kt_trigger_config){ .cooldown_ns = 60 * KT_SECOND,
						  .stalled = stalls[0],
						  .window_ns = 2 * KT_SECOND };
	memcpy(p->trigger->name, name, len + 1);
	return true;
}

static bool read_heading(struct parser *p, char *line)
{
	char *end = line + strlen(line) - 1, *name;
	unsigned int here = p->line;
	int section;

	if (p->section == TRIGGER && !end_trigger(p))
		return false;
	p->line = here;
	if (*end != ']')
		return refuse(p, QUOTED " is no heading; end it with ]", line);
	*end = '\0';
	line = trim(line + 1);
	name = line + strcspn(line, BLANKS);
	if (*name)
		*name++ = '\0';
	section = find_word(line, sections);
	if (section < 0)
		return refuse(p, "there is no section " QUOTED "; use %s", line, ANY_OF(sections));
	p->section = section;
	if (section == TRIGGER)
		return begin_trigger(p, trim(name));
	return !*name || refuse(p, "only triggers have names; write [%s]", sections[section]);
}

/* A comment begins a line or follows a blank, outside quotes. */
static void cut_comment(char *line)
{
	bool quoted = false;

	for (char *c = line; *c; c++) {
		quoted ^= *c == '"';
		if (!quoted && (*c == '#' || *c == ';') && (c == line || strchr(BLANKS, c[-1]))) {
			*c = '\0';
			return;
		}
	}
}

static bool read_line(struct parser *p, const char *text, size_t len)
{
	char copy[KT_CONFIG_LINE_BYTES + 1], *line;

	len -= len && text[len - 1] == '\r';
	for (size_t i = 0; i < len; i++)
		if (iscntrl((unsigned char)text[i]) && text[i] != '\t')
			return refuse(
				p,
				"the line has the control character 0x%02x; save the file as UTF-8 text",
				text[i]);
	if (len > KT_CONFIG_LINE_BYTES)
		return refuse(p, "the line has %zu bytes; shorten it to %d", len,
			      KT_CONFIG_LINE_BYTES);
	memcpy(copy, text, len);
	copy[len] = '\0';
	cut_comment(copy);
	line = trim(copy);
	return !*line || (*line == '[' ? read_heading(p, line) : read_setting(p, line));
}

static bool check_classes(struct parser *p)
{
	for (size_t i = 0; i < p->config->trigger_count; i++) {
		const struct kt_trigger_config *trigger = &p->config->triggers[i];
		uint32_t missing = needed_class[trigger->kind] & p->config->ring.classes_off;

		p->line = p->trigger_lines[i];
		if (missing)
			return refuse(
				p,
				"trigger '%s' needs the class %s; take that out of 'off' in [ring], or remove the trigger",
				trigger->name, kt_class_name(missing));
	}
	return true;
}

bool kt_config_parse(const char *text, size_t bytes, struct kt_config *config,
		     struct kt_config_error *error)
{
	struct parser p = { config, error, .section = NO_SECTION };
	size_t at = sizeof(BYTE_ORDER_MARK) - 1;

	*config = (struct kt_config){
		.ring.flags = KT_SESSION_RING | KT_SESSION_DAEMON,
		.snapshots = { "/var/lib/kutrace", 2 * KT_SECOND, 500 * KT_MS, 2048 * MIB, true },
		.metrics.period_ns = 15 * KT_SECOND,
	};
	if (bytes > KT_CONFIG_MAX_BYTES)
		return refuse(&p, "the file is larger than %s; shorten it, if it is the right one",
			      KT_SIZE(KT_CONFIG_MAX_BYTES));
	if (bytes < at || memcmp(text, BYTE_ORDER_MARK, at) != 0)
		at = 0;
	while (at < bytes) {
		const char *end = memchr(text + at, '\n', bytes - at) ?: text + bytes;
		size_t len = end - (text + at);

		p.line++;
		if (!read_line(&p, text + at, len))
			return false;
		at += len + 1;
	}
	return (p.section != TRIGGER || end_trigger(&p)) && check_classes(&p);
}

uint32_t kt_config_needed_classes(const struct kt_config *config)
{
	uint32_t classes = 0;

	for (size_t i = 0; i < config->trigger_count; i++)
		classes |= needed_class[config->triggers[i].kind];
	return classes;
}
