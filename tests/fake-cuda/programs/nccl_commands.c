/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The script's calls of NCCL. The first is "nccl ROUTE", with one of
 *	dlsym		as ctypes does
 *	local, global	through a library that is linked to NCCL, and loaded with that scope
 *	within		through a library that has NCCL inside, exports it, and makes tail calls
 *	unseen		by names that the shim does not know, as if NCCL were linked statically
 *
 *	init C rank=R ranks=N [id=NAME] [api=config|scalable] [blocking=0]	init-all C ranks=N
 *	split C of=PARENT color=N [key=N]	shrink C of=PARENT without=R
 *	AllReduce C, and so on for each collective, Send and Recv:
 *		[count=1000] [type=7] [peer=0] [stream=S] [connect=TIME]
 *	group-start	group-end [api=simulate]	ready C		(until it is not in progress)
 *	destroy C [api=abort]	where C		(prints its member and members)	has SYMBOL
 *
 * init-all makes C0, C1 and so on.
 */
#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/map.h"
#include "tests/fake-cuda/nccl/nccl.h"
#include "tests/fake-cuda/programs/script.h"

#define MAX_LOCAL_RANKS 8
#define NAME_BYTES 64

#define CALL(function, ...) report_result(line, #function, nccl.function(__VA_ARGS__))

static struct {
#define NCCL(name, ...) __typeof__(name) *(name);
#include "tests/fake-cuda/nccl/functions.def"
#undef NCCL
	__typeof__(fake_nccl_connect_for) *connect_for;
} nccl;

static struct kt_map communicators;

static void *look_up(void *library, const char *prefix, const char *name)
{
	char symbol[NAME_BYTES];
	void *function;

	snprintf(symbol, sizeof(symbol), "%s%s", prefix, name);
	function = dlsym(library, symbol);
	if (!function)
		errx(1, "%s", dlerror());
	return function;
}

static void do_nccl(const struct line *line)
{
	static const struct route {
		const char *name;
		const char *library;
		int scope;
		const char *prefix;
	} routes[] = {
		{ "dlsym", "libnccl.so.2", RTLD_LOCAL, "" },
		{ "unseen", "libnccl.so.2", RTLD_LOCAL, "p" },
		{ "local", "libnccl-user.so", RTLD_LOCAL, "user_" },
		{ "global", "libnccl-user.so", RTLD_GLOBAL, "user_" },
		{ "within", "libnccl-within.so", RTLD_LOCAL, "user_" },
	};
	const struct route *route = routes;
	void *library;

	while (strcmp(route->name, line->operand) != 0)
		if (++route == routes + ARRAY_SIZE(routes))
			errx(2, "there is no route to NCCL called %s", line->operand);
	library = dlopen(route->library, RTLD_NOW | route->scope);
	if (!library)
		errx(1, "%s", dlerror());
#define NCCL(name, ...) nccl.name = look_up(library, route->prefix, #name);
#include "tests/fake-cuda/nccl/functions.def"
#undef NCCL
	nccl.connect_for = look_up(library, "", "fake_nccl_connect_for");
}

static ncclComm_t *comm_named(const char *name)
{
	return named(&communicators, name);
}

static bool has_api(const struct line *line, const char *api)
{
	return !strcmp(text_option(line, "api", ""), api);
}

static void do_init(const struct line *line)
{
	ncclConfig_t config = { .blocking = (int)option(line, "blocking", 1) };
	int rank = (int)option(line, "rank", 0), ranks = (int)option(line, "ranks", 1);
	ncclComm_t *made = comm_named(line->operand);
	ncclUniqueId ids[2] = { { "the first" } };

	snprintf(ids[1].internal, sizeof(ids[1]), "%s", text_option(line, "id", line->operand));
	if (has_api(line, "scalable"))
		CALL(ncclCommInitRankScalable, made, ranks, rank, 2, ids, &config);
	else if (has_api(line, "config") || !config.blocking)
		CALL(ncclCommInitRankConfig, made, ranks, ids[1], rank, &config);
	else
		CALL(ncclCommInitRank, made, ranks, ids[1], rank);
}

static void do_init_all(const struct line *line)
{
	int ranks = (int)option(line, "ranks", 1);
	ncclComm_t made[MAX_LOCAL_RANKS];
	char name[NAME_BYTES];

	if (ranks > MAX_LOCAL_RANKS)
		errx(2, "line %u: there is room for %d ranks", line->number, MAX_LOCAL_RANKS);
	CALL(ncclCommInitAll, made, ranks, NULL);
	for (int i = 0; i < ranks; i++) {
		snprintf(name, sizeof(name), "%s%d", line->operand, i);
		*comm_named(name) = made[i];
	}
}

static void do_split(const struct line *line)
{
	CALL(ncclCommSplit, *comm_named(text_option(line, "of", "")), option(line, "color", 0),
	     option(line, "key", 0), comm_named(line->operand), NULL);
}

static void do_shrink(const struct line *line)
{
	int excluded = (int)option(line, "without", 0);

	CALL(ncclCommShrink, *comm_named(text_option(line, "of", "")), &excluded, 1,
	     comm_named(line->operand), NULL, 0);
}

#define COLLECTIVE(name, ...)                                                               \
	static void do_##name(const struct line *line)                                      \
	{                                                                                   \
		if (option(line, "connect", 0))                                             \
			nccl.connect_for(option(line, "connect", 0));                       \
		CALL(nccl##name, __VA_ARGS__, *comm_named(line->operand), stream_of(line)); \
	}
#define ELEMENTS option(line, "count", 1000), option(line, "type", ncclFloat32)
#define PEER option(line, "peer", 0)

COLLECTIVE(AllReduce, NULL, NULL, ELEMENTS, ncclSum)
COLLECTIVE(ReduceScatter, NULL, NULL, ELEMENTS, ncclSum)
COLLECTIVE(AllGather, NULL, NULL, ELEMENTS)
COLLECTIVE(AlltoAll, NULL, NULL, ELEMENTS)
COLLECTIVE(Broadcast, NULL, NULL, ELEMENTS, PEER)
COLLECTIVE(Bcast, NULL, ELEMENTS, PEER)
COLLECTIVE(Scatter, NULL, NULL, ELEMENTS, PEER)
COLLECTIVE(Reduce, NULL, NULL, ELEMENTS, ncclSum, PEER)
COLLECTIVE(Gather, NULL, NULL, ELEMENTS, PEER)
COLLECTIVE(Send, NULL, ELEMENTS, PEER)
COLLECTIVE(Recv, NULL, ELEMENTS, PEER)

static void do_group_start(const struct line *line)
{
	report_result(line, "ncclGroupStart", nccl.ncclGroupStart());
}

static void do_group_end(const struct line *line)
{
	if (has_api(line, "simulate"))
		CALL(ncclGroupSimulateEnd, NULL);
	else
		report_result(line, "ncclGroupEnd", nccl.ncclGroupEnd());
}

static void do_ready(const struct line *line)
{
	ncclResult_t state = ncclInProgress;

	while (!nccl.ncclCommGetAsyncError(*comm_named(line->operand), &state) &&
	       state == ncclInProgress)
		usleep(1000);
	report_result(line, "the state", state);
}

static void do_destroy(const struct line *line)
{
	if (has_api(line, "abort"))
		CALL(ncclCommAbort, *comm_named(line->operand));
	else
		CALL(ncclCommDestroy, *comm_named(line->operand));
}

static void do_where(const struct line *line)
{
	int member = -1, members = -1;

	CALL(ncclCommUserRank, *comm_named(line->operand), &member);
	CALL(ncclCommCount, *comm_named(line->operand), &members);
	printf("%d of %d\n", member, members);
}

static void do_has(const struct line *line)
{
	puts(dlsym(RTLD_DEFAULT, line->operand) ? "yes" : dlerror() ? "no" : "no, with no error");
}

const struct command nccl_commands[] = {
	{ "nccl", do_nccl },
	{ "init", do_init },
	{ "init-all", do_init_all },
	{ "split", do_split },
	{ "shrink", do_shrink },
	{ "AllReduce", do_AllReduce },
	{ "ReduceScatter", do_ReduceScatter },
	{ "AllGather", do_AllGather },
	{ "AlltoAll", do_AlltoAll },
	{ "Broadcast", do_Broadcast },
	{ "Bcast", do_Bcast },
	{ "Scatter", do_Scatter },
	{ "Reduce", do_Reduce },
	{ "Gather", do_Gather },
	{ "Send", do_Send },
	{ "Recv", do_Recv },
	{ "group-start", do_group_start },
	{ "group-end", do_group_end },
	{ "ready", do_ready },
	{ "destroy", do_destroy },
	{ "where", do_where },
	{ "has", do_has },
	{ 0 },
};
