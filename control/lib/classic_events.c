// SPDX-License-Identifier: BSD-3-Clause
/* KUtrace's user events, as our marks, requests and locks. */
#include "control/lib/classic.h"

#include <errno.h>
#include <pthread.h>

#include "base/base40.h"
#include "control/kutrace.h"
#include "control/lib/mark_device.h"

#define IDS 0x10000
#define EVENT_MASK 0xfff
#define TYPE_MASK 0xf0f
#define MAX_NAME_WORDS 8

typedef char name_t[KT_WORK_NAME_BYTES + 1];

/* KUtrace names an id once, and each of our events carries its name. */
static struct names {
	name_t methods[IDS];
	name_t queues[IDS];
	name_t locks[IDS];
} * names;
static pthread_once_t names_once = PTHREAD_ONCE_INIT;

static __thread struct {
	uint16_t rpc; /* or 0 */
	uint16_t queue;
	bool dequeued; /* KUtrace tells which RPC that was only with the next change */
} thread;

static void allocate_names(void)
{
	names = calloc(1, sizeof(*names));
}

/* NULL if nothing uses names of this type. A name's last byte stays NUL, so a race is harmless. */
static char *name_of(uint32_t type, uint16_t id)
{
	pthread_once(&names_once, allocate_names);
	if (!names)
		return NULL;
	if (type == KUTRACE_METHODNAME)
		return names->methods[id];
	if (type == KUTRACE_QUEUE_NAME)
		return names->queues[id];
	return type == KUTRACE_LOCKNAME ? names->locks[id] : NULL;
}

static const char *queue_name(uint16_t queue, name_t buffer)
{
	const char *name = name_of(KUTRACE_QUEUE_NAME, queue);

	if (name && *name)
		return name;
	snprintf(buffer, sizeof(name_t), "queue(%u)", queue);
	return buffer;
}

static int check_running(void)
{
	return kutrace_is_running() ? 0 : -ESRCH;
}

static int change_rpc(uint16_t rpc)
{
	uint16_t before = thread.rpc;
	bool dequeued = thread.dequeued;
	name_t buffer;
	int err = 0;

	thread.rpc = rpc;
	thread.dequeued = false;
	if (rpc == before)
		return rpc ? kutrace_request_resume(rpc) : check_running();
	if (before)
		err = kutrace_request_end(before);
	if (!rpc)
		return err;
	return dequeued ? kutrace_request_dequeue(rpc, queue_name(thread.queue, buffer)) :
			  kutrace_request_begin(rpc, name_of(KUTRACE_METHODNAME, rpc));
}

static int enqueue(uint16_t queue)
{
	uint16_t rpc = thread.rpc;
	name_t buffer;

	thread.rpc = 0;
	return kutrace_request_enqueue(rpc, queue_name(queue, buffer));
}

static int report_lock(uint32_t event, uint16_t id)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): it only names the lock */
	const void *lock = (const void *)(uintptr_t)id;

	if (event == KUTRACE_LOCKNOACQUIRE)
		return kutrace_lock_wait(lock, name_of(KUTRACE_LOCKNAME, id), 0);
	if (event == KUTRACE_LOCKACQUIRE)
		return kutrace_lock_acquire(lock, name_of(KUTRACE_LOCKNAME, id));
	return kutrace_lock_release(lock);
}

/* An event that we have no counterpart of becomes a mark too. */
static int mark(uint32_t event, uint32_t arg)
{
	char text[32];

	if (event >= KUTRACE_MARKA && event <= KUTRACE_MARKC)
		kt_from_base40(arg, text);
	else if (event == KUTRACE_MARKD)
		snprintf(text, sizeof(text), "%u", arg);
	else if (event == KUTRACE_RX_USER || event == KUTRACE_TX_USER)
		snprintf(text, sizeof(text), "u%cx.%04X", event == KUTRACE_RX_USER ? 'r' : 't',
			 (uint16_t)(arg ^ arg >> 16));
	else
		snprintf(text, sizeof(text), "event_%03x=%u", event, arg);
	return kutrace_mark(*text ? text : ".");
}

static int insert(uint32_t event, uint32_t arg)
{
	switch (event) {
	case KUTRACE_RPCIDREQ ... KUTRACE_RPCIDMID:
		return change_rpc((uint16_t)arg);
	case KUTRACE_LOCKNOACQUIRE ... KUTRACE_LOCKWAKEUP:
		return report_lock(event, (uint16_t)arg);
	case KUTRACE_ENQUEUE:
		return thread.rpc ? enqueue((uint16_t)arg) : mark(event, arg);
	case KUTRACE_DEQUEUE:
		thread.queue = (uint16_t)arg;
		thread.dequeued = true;
		return check_running();
	default:
		return mark(event, arg);
	}
}

static uint64_t result_of(int err, uint64_t stored)
{
	if (!err)
		return stored;
	return kt_mark_connect() ? KT_CLASSIC_FAILED : 0;
}

uint64_t kt_classic_insert(uint64_t word)
{
	return result_of(insert(word >> KT_EVENT_SHIFT & EVENT_MASK, (uint32_t)word), 1);
}

uint64_t kt_classic_insert_long(const uint64_t *words)
{
	uint32_t event = *words >> KT_EVENT_SHIFT & EVENT_MASK, length = event >> 4 & 0xf;
	char *name;

	if (event >= KUTRACE_USERPID)
		return kt_classic_insert(*words);
	if (!length || length > MAX_NAME_WORDS)
		return 0;
	name = name_of(event & TYPE_MASK, (uint16_t)*words);
	if (name) {
		name_t text = "";
		size_t room = 8 * ((size_t)length - 1);

		memcpy(text, words + 1, room < KT_WORK_NAME_BYTES ? room : KT_WORK_NAME_BYTES);
		memcpy(name, text, sizeof(text));
	}
	return result_of(check_running(), length);
}

uint64_t kutrace_classic_mark(const char *label)
{
	return result_of(kutrace_mark(*label ? label : "."), 1);
}
