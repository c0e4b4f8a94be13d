// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/export/proto.h"

#include <endian.h>

#include "base/text.h"

static bool has_room(struct kt_column *wire, size_t more)
{
	if (!kt_reserve(wire->bytes, wire->room, wire->len + more))
		wire->out_of_memory = true;
	return !wire->out_of_memory;
}

static void put_bytes(struct kt_column *wire, const void *bytes, size_t len)
{
	if (!has_room(wire, len))
		return;
	memcpy(wire->bytes + wire->len, bytes, len);
	wire->len += len;
}

void kt_proto_fixed64(struct kt_proto *proto, unsigned int field, uint64_t number)
{
	uint64_t little = htole64(number);

	kt_proto_tag(proto, field, KT_WIRE_FIXED64);
	put_bytes(&proto->wire, &little, sizeof(little));
}

void kt_proto_text(struct kt_proto *proto, unsigned int field, const char *text, size_t len)
{
	size_t opened = kt_proto_open(proto, field), count;
	char escape[sizeof("\\xff")];

	for (; len; text += count, len -= count) {
		count = kt_utf8_length(text, len);
		if (count) {
			put_bytes(&proto->wire, text, count);
		} else {
			put_bytes(&proto->wire, escape,
				  snprintf(escape, sizeof(escape), "\\x%02x", (uint8_t)*text));
			count = 1;
		}
	}
	kt_proto_close(proto, opened);
}

/* The opening left one byte for the length, which is nearly always enough. */
void kt_proto_close(struct kt_proto *proto, size_t opened)
{
	struct kt_column *wire = &proto->wire;
	uint8_t length[KT_VARINT_MAX_BYTES];
	size_t len = wire->len - opened;
	size_t more = kt_varint_put(length, len) - length - 1;

	if (!has_room(wire, more))
		return;
	if (more)
		memmove(wire->bytes + opened + more, wire->bytes + opened, len);
	kt_varint_put(wire->bytes + opened - 1, len);
	wire->len += more;
}

bool kt_proto_flush(struct kt_proto *proto, FILE *out)
{
	if (proto->wire.len && !proto->wire.out_of_memory)
		fwrite(proto->wire.bytes, 1, proto->wire.len, out);
	proto->wire.len = 0;
	return !proto->wire.out_of_memory;
}

void kt_proto_free(struct kt_proto *proto)
{
	kt_columns_free(&proto->wire, 1);
}
