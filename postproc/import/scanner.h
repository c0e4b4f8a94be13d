/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Reads JSON of any size, a value at a time:
 *
 *	if (kt_scan_enter(scanner, '{'))
 *		while (kt_scan_key(scanner))
 *			if (kt_scan_is(scanner, "wanted"))
 *				kt_scan_scalar(scanner);
 *			else
 *				kt_scan_skip(scanner);
 *
 * After a fault every function returns false, so such loops end by themselves.
 * It lets pass what profilers are known to write: a byte order mark, NaN and infinities,
 * a comma before a closing bracket, and any byte or unknown escape inside a string.
 */
#ifndef KT_IMPORT_SCANNER_H
#define KT_IMPORT_SCANNER_H

#include <stdint.h>
#include <string.h>

#include "postproc/import/source.h"

#define KT_SCAN_TEXT_BYTES 65535
#define KT_SCAN_MAX_DEPTH (1 << 20)
#define KT_SCAN_END (-1)
#define KT_SCAN_AHEAD_BYTES 8192

#define KT_BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Returns how much it put in @buffer, or 0 at the end. */
typedef size_t kt_scan_read(void *context, void *buffer, size_t room);

struct kt_scanner {
	/* The last key or scalar, with a NUL after it. A longer one is clipped; null is empty. */
	char text[KT_SCAN_TEXT_BYTES + 1];
	size_t text_bytes;

	const char *expected; /* NULL until a fault; then what should have stood at @fault_offset */
	uint64_t fault_offset;
	bool cut; /* the fault is that the input ended */
	bool saw_last_comma; /* before a closing bracket, which strict readers refuse */

	kt_scan_read *read;
	void *context;
	const unsigned char *at;
	const unsigned char *end;
	uint64_t end_offset;
	bool drained;
	bool just_entered;
	uint8_t in_object[KT_SCAN_MAX_DEPTH / 8]; /* a bit for each level that is being skipped */
	unsigned char buffer[(1 << 16) + 1];
};

/* Whether text that starts so could be an object or an array. */
bool kt_looks_like_json(const void *head, size_t bytes);

/* Release it with free(). NULL if memory runs out. */
struct kt_scanner *kt_scanner_new(struct kt_source *source);
struct kt_scanner *kt_scanner_over(kt_scan_read *read, void *context);

/* The first byte of what comes next, or KT_SCAN_END. */
int kt_scan_peek(struct kt_scanner *scanner);
uint64_t kt_scan_offset(const struct kt_scanner *scanner);

/* These three pass over a value of another type, and return false. */
bool kt_scan_enter(struct kt_scanner *scanner, char bracket);
bool kt_scan_scalar(struct kt_scanner *scanner);
/* A number, quoted or not, times 10^@scale and rounded. It is exact: no double is involved. */
bool kt_scan_number(struct kt_scanner *scanner, int scale, int64_t *value);
void kt_scan_skip(struct kt_scanner *scanner);

/* These move to the next value of the object or array, or else leave it and return false. */
bool kt_scan_key(struct kt_scanner *scanner);
bool kt_scan_item(struct kt_scanner *scanner);

/* Clears a fault, and moves to what looks like the next object of an array, if there is one. */
bool kt_scan_recover(struct kt_scanner *scanner);

/*
 * For a reader with ways of its own to recover. From @at to @end, where a quote stands, there
 * are then KT_SCAN_AHEAD_BYTES or all that is left, and the caller may move @at among them.
 */
void kt_scan_look_ahead(struct kt_scanner *scanner);

/* Clears a fault, and goes back to @offset if the buffer still holds that. */
void kt_scan_rewind(struct kt_scanner *scanner, uint64_t offset);

static inline bool kt_scan_is(const struct kt_scanner *scanner, const char *text)
{
	return scanner->text_bytes == strlen(text) &&
	       memcmp(scanner->text, text, strlen(text)) == 0;
}

#endif
