/* SPDX-License-Identifier: BSD-3-Clause */
/* Handles. Their memory is never freed, so that a stale one can be told. */
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "tests/fake-cuda/driver/driver.h"

static struct object *spare[OBJECT_TYPES];

void *object_new(enum object_type type, size_t bytes, struct object *owner)
{
	struct object *object = spare[type] ?: calloc(1, bytes);

	if (!object)
		err(1, "fake CUDA");
	spare[type] = object->next;
	memset(object, 0, bytes);
	object->type = type;
	object->owner = owner;
	if (owner) {
		object->next = owner->children;
		if (object->next)
			object->next->link = &object->next;
		object->link = &owner->children;
		owner->children = object;
	}
	return object;
}

void object_destroy_children(struct object *object)
{
	while (object->children) {
		struct object *child = object->children;
		bool is_event = child->type == EVENT_OBJECT;

		object_destroy(child);
		/* Were it reused, a later use of the stale handle would pass for a good one. */
		if (is_event)
			spare[EVENT_OBJECT] = child->next;
	}
}

void object_destroy(struct object *object)
{
	object_destroy_children(object);
	if (object->link) {
		*object->link = object->next;
		if (object->next)
			object->next->link = object->link;
	}
	object->next = spare[object->type];
	spare[object->type] = object;
	object->type = DESTROYED;
}

bool object_is(const void *handle, enum object_type type)
{
	const struct object *object = handle;

	if (object && object->type == DESTROYED)
		fake_cuda_misuse("the handle, or its context, has been destroyed");
	return object && object->type == type;
}
