// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/job/wire.h"

#define MOST_NUMBER_BYTES 10
/* Some 26 days from a trace's start, which leaves room to sum times. */
#define FARTHEST_NS (1LL << 51)

static bool has_room(struct kt_wire *wire, size_t bytes)
{
	wire->failed |= !kt_reserve(wire->data, wire->room, wire->bytes + bytes);
	return !wire->failed;
}

static uint64_t load(struct kt_wire *wire)
{
	uint64_t value = 0;

	for (int shift = 0; !wire->failed && shift < 64 && wire->at < wire->bytes; shift += 7) {
		uint8_t byte = wire->data[wire->at++];

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	wire->failed = true;
	return 0;
}

static void store(struct kt_wire *wire, uint64_t value)
{
	if (!has_room(wire, MOST_NUMBER_BYTES))
		return;
	for (; value >= 0x80; value >>= 7)
		wire->data[wire->bytes++] = value | 0x80;
	wire->data[wire->bytes++] = value;
}

/* The sign goes in the lowest bit, so that small numbers of either sign are short. */
int64_t kt_wire_number(struct kt_wire *wire, int64_t value)
{
	uint64_t folded;

	if (!wire->reading) {
		store(wire, (uint64_t)value << 1 ^ -(uint64_t)(value < 0));
		return value;
	}
	folded = load(wire);
	return (int64_t)(folded >> 1 ^ -(folded & 1));
}

uint64_t kt_wire_below(struct kt_wire *wire, uint64_t value, uint64_t limit)
{
	value = kt_wire_number(wire, (int64_t)value);
	wire->failed |= value >= limit;
	return value < limit ? value : 0;
}

void kt_wire_time(struct kt_wire *wire, int64_t *ns, int64_t *previous_ns)
{
	uint64_t later = kt_wire_number(wire, (int64_t)((uint64_t)*ns - *previous_ns));

	*ns = (int64_t)(*previous_ns + later);
	*ns = *ns > FARTHEST_NS ? FARTHEST_NS : *ns < -FARTHEST_NS ? -FARTHEST_NS : *ns;
	*previous_ns = *ns;
}

/* Every item takes a byte at least, so a few bytes cannot claim much memory. */
static size_t load_count(struct kt_wire *wire)
{
	uint64_t count = load(wire);

	wire->failed |= count > wire->bytes - wire->at;
	return wire->failed ? 0 : count;
}

void kt_wire_text(struct kt_wire *wire, char **text)
{
	size_t bytes = wire->reading ? load_count(wire) : *text ? strlen(*text) : 0;

	if (wire->reading) {
		*text = bytes ? strndup((const char *)wire->data + wire->at, bytes) : NULL;
		wire->failed |= bytes && !*text;
		wire->at += bytes;
		return;
	}
	store(wire, bytes);
	if (bytes && has_room(wire, bytes)) {
		memcpy(wire->data + wire->bytes, *text, bytes);
		wire->bytes += bytes;
	}
}

void kt_wire_items(struct kt_wire *wire, void *items_pointer, size_t *count, size_t item_bytes)
{
	void *items;

	if (!wire->reading) {
		store(wire, *count);
		return;
	}
	*count = load_count(wire);
	items = *count ? calloc(*count, item_bytes) : NULL;
	memcpy(items_pointer, &items, sizeof(items));
	if (*count && !items) {
		wire->failed = true;
		*count = 0;
	}
}

void kt_wire_clear(struct kt_wire *wire)
{
	free(wire->data);
	*wire = (struct kt_wire){ 0 };
}
