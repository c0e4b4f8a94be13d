/* SPDX-License-Identifier: GPL-2.0-only */
/* The machine's one session. These sleep, and return what their ioctls do. */
#ifndef KT_SESSION_H
#define KT_SESSION_H

#include <linux/list.h>

#include "tasks.h"

/* An open /dev/kutrace. */
struct kt_client {
	struct list_head link;
	u32 wanted; /* classes */
	u32 wanted_extras;
	struct kt_task_table tasks;
};

void kt_session_join(struct kt_client *client);
void kt_session_leave(struct kt_client *client);

int kt_session_start(const struct kt_start *request);

/* An @id of 0 is any session. @reason is 0, or a KT_SESSION_* flag that says why. */
int kt_session_stop(u64 id, u32 reason);

/* Going to sleep stops the session, and none starts until the machine is awake. */
void kt_session_set_asleep(bool asleep);

int kt_session_status(struct kt_status *status);
int kt_session_sync(struct kt_client *client, struct kt_sync *request);
int kt_session_set_classes(struct kt_client *client, const struct kt_classes *request);
int kt_session_read(struct kt_client *client, struct kt_read *request);
int kt_session_read_block(const struct kt_read_block *request);
int kt_session_read_origin(struct kt_origin_request *request);
int kt_session_open_origin(const struct kt_origin_request *request);
int kt_session_discard(u64 id);

#endif
