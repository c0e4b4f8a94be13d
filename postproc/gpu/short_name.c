// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/gpu/short_name.h"

#include <ctype.h>
#include <stdio.h>

#include "base/array.h"

#define ELLIPSIS "..."

/* Each also drops what the one before it does. */
enum brevity {
	NO_PARAMETERS,
	NO_NAMESPACES,
	NO_PLAIN_ARGUMENTS,
};

struct draft {
	enum brevity brevity;
	unsigned int depth; /* of template arguments */
	size_t len;
	char text[1024];
};

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

static bool in_word(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c & 0x80;
}

static bool is_plain(const char *word, size_t len)
{
	static const char *const plain[] = { "bool",  "char",	  "const", "double", "false",
					     "float", "int",	  "long",  "short",  "signed",
					     "true",  "unsigned", "void" };

	for (size_t i = 0; i < ARRAY_SIZE(plain); i++)
		if (strlen(plain[i]) == len && starts_with(word, plain[i]))
			return true;
	return isdigit((unsigned char)*word);
}

/* The first of @stops outside any brackets, or the end. */
static const char *skip_to(const char *text, const char *stops)
{
	size_t depth = 0;

	for (; *text && (depth || !strchr(stops, *text)); text++) {
		if (strchr("(<{", *text))
			depth++;
		else if (depth && strchr(")>}", *text))
			depth--;
	}
	return text;
}

static bool ends_in(const struct draft *draft, const char *set)
{
	return draft->len && strchr(set, draft->text[draft->len - 1]);
}

static bool ends_in_word(const struct draft *draft)
{
	return draft->len && in_word(draft->text[draft->len - 1]);
}

static void append(struct draft *draft, const char *text, size_t len)
{
	for (; len && draft->len < sizeof(draft->text) - 1; len--)
		draft->text[draft->len++] = *text++;
}

static const char *take_word(struct draft *draft, const char *word)
{
	const char *end = word;

	while (in_word(*end))
		end++;
	if (draft->brevity >= NO_NAMESPACES && starts_with(end, "::"))
		return end + 2;
	if (draft->brevity < NO_PLAIN_ARGUMENTS || !draft->depth || !is_plain(word, end - word))
		append(draft, word, end - word);
	return end;
}

static void close_arguments(struct draft *draft)
{
	draft->depth--;
	while (ends_in(draft, ", "))
		draft->len--;
	if (ends_in(draft, "<"))
		draft->len--;
	else
		append(draft, ">", 1);
}

static void take_sign(struct draft *draft, char sign)
{
	bool terse = draft->depth && draft->brevity == NO_PLAIN_ARGUMENTS;

	if (sign == '>' && draft->depth) {
		close_arguments(draft);
		return;
	}
	if (terse && (strchr("*&- ", sign) || (sign == ',' && ends_in(draft, "<,"))))
		return;
	if (sign == ' ' && draft->brevity >= NO_NAMESPACES && ends_in(draft, ","))
		return;
	draft->depth += sign == '<';
	append(draft, &sign, 1);
}

/* Parameters follow a function's name, and so does any lambda, which goes by that name. */
static bool ends_function_name(const struct draft *draft, const char *text)
{
	return (*text == '(' && (ends_in_word(draft) || ends_in(draft, ">"))) ||
	       starts_with(text, "::operator(") || starts_with(text, "::{");
}

static void shorten(struct draft *draft, const char *text, enum brevity brevity)
{
	static const char anonymous[] = "(anonymous namespace)::";

	*draft = (struct draft){ .brevity = brevity };
	if (starts_with(text, "void "))
		text += strlen("void ");
	while (*text) {
		if (starts_with(text, anonymous)) {
			text += strlen(anonymous);
		} else if (ends_function_name(draft, text)) {
			text = skip_to(text, ",>");
		} else if (*text == '(' && draft->depth) { /* a cast */
			text = skip_to(text + 1, ")");
			text += *text == ')';
		} else if (in_word(*text)) {
			text = take_word(draft, text);
		} else {
			take_sign(draft, *text++);
		}
	}
	draft->text[draft->len] = '\0';
}

static const char *fit(const char *text, char *buffer, size_t bytes)
{
	size_t len = bytes - sizeof(ELLIPSIS);

	if ((size_t)snprintf(buffer, bytes, "%s", text) < bytes)
		return buffer;
	while (len && (text[len] & 0xc0) == 0x80)
		len--;
	memcpy(buffer + len, ELLIPSIS, sizeof(ELLIPSIS));
	return buffer;
}

const char *kt_function_name(const char *name, char *buffer, size_t bytes)
{
	struct draft draft, terse;

	shorten(&draft, name, NO_PARAMETERS);
	if (draft.len >= bytes)
		shorten(&draft, name, NO_NAMESPACES);
	if (draft.len >= bytes) {
		/* Plain arguments stay if they are all that tells two instances apart. */
		shorten(&terse, name, NO_PLAIN_ARGUMENTS);
		if (strchr(terse.text, '<'))
			return fit(terse.text, buffer, bytes);
	}
	return fit(draft.len ? draft.text : name, buffer, bytes);
}

const char *kt_short_name(const char *name, char *buffer, size_t bytes)
{
	size_t len = strlen(name);

	/* Other long texts, such as "enumerate(DataLoader)#next", have no parts to spare. */
	if (len < bytes || (name[len - 1] != ')' && !strchr(name, '<')))
		return fit(name, buffer, bytes);
	return kt_function_name(name, buffer, bytes);
}
