/* SPDX-License-Identifier: BSD-3-Clause */
/* Builds messages in protobuf's wire format. */
#ifndef KT_EXPORT_PROTO_H
#define KT_EXPORT_PROTO_H

#include <stdio.h>

#include "postproc/html/column.h"

enum kt_wire_type {
	KT_WIRE_VARINT,
	KT_WIRE_FIXED64,
	KT_WIRE_BYTES
};

/* Starts as all zeros. */
struct kt_proto {
	struct kt_column wire;
};

static inline void kt_proto_tag(struct kt_proto *proto, unsigned int field, enum kt_wire_type type)
{
	kt_column_put(&proto->wire, field << 3 | type);
}

/* For every type of integer but sint and fixed. Give a negative one as an int64_t. */
static inline void kt_proto_number(struct kt_proto *proto, unsigned int field, uint64_t number)
{
	kt_proto_tag(proto, field, KT_WIRE_VARINT);
	kt_column_put(&proto->wire, number);
}

void kt_proto_fixed64(struct kt_proto *proto, unsigned int field, uint64_t number);

/* A string must be UTF-8, so any other byte becomes \xNN, as in JSON. */
void kt_proto_text(struct kt_proto *proto, unsigned int field, const char *text, size_t len);

static inline void kt_proto_string(struct kt_proto *proto, unsigned int field, const char *text)
{
	kt_proto_text(proto, field, text, strlen(text));
}

/* Begins a message within a message. Pass what it returns to kt_proto_close(). */
static inline size_t kt_proto_open(struct kt_proto *proto, unsigned int field)
{
	kt_proto_tag(proto, field, KT_WIRE_BYTES);
	kt_column_put(&proto->wire, 0);
	return proto->wire.len;
}

void kt_proto_close(struct kt_proto *proto, size_t opened);

/* Writes what there is, in which no message may be open. False once memory has run out. */
bool kt_proto_flush(struct kt_proto *proto, FILE *out);
void kt_proto_free(struct kt_proto *proto);

#endif
