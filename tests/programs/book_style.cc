// SPDX-License-Identifier: BSD-3-Clause
/* Uses kutrace_lib.h as the programs of KUtrace's book do. Its argument is the trace to write. */
#include <stdio.h>

#include "basetypes.h"
#include "kutrace_lib.h"

static const NumNamePair queues[] = { { 2, "work" }, { -1, NULL } };

static void serve(uint32 rpc)
{
	kutrace::addname(KUTRACE_METHODNAME, rpc, "ping");
	kutrace::addevent(KUTRACE_RPCIDREQ, 100 << 16 | rpc);
	kutrace::addevent(KUTRACE_ENQUEUE, 2);
	kutrace::addevent(KUTRACE_RPCIDREQ, 0);
	kutrace::msleep(20);
	kutrace::addevent(KUTRACE_DEQUEUE, 2);
	kutrace::addevent(KUTRACE_RPCIDREQ, rpc);
	kutrace::addname(KUTRACE_LOCKNAME, 9, "db.cc:12");
	kutrace::addevent(KUTRACE_LOCKNOACQUIRE, 9);
	kutrace::addevent(KUTRACE_LOCKACQUIRE, 9);
	kutrace::addevent(KUTRACE_LOCKWAKEUP, 9);
	kutrace::addevent(KUTRACE_RPCIDREQ, 0);
}

int main(int, const char **argv)
{
	char label[8], name[256];
	int64 before = kutrace::readtime();
	u64 usec = kutrace::GetUsec();

	kutrace::msleep(2);
	printf("%llu %s %s\n", kutrace::CharToBase40("PSeud"),
	       kutrace::Base40ToChar(1567496359, label),
	       kutrace::MakeTraceFileName("/bin/demo", name));
	printf("%d %d\n", kutrace::readtime() > before, kutrace::GetUsec() >= usec + 2000);
	printf("%d %lld\n", kutrace::test(), (s64)kutrace::addevent(KUTRACE_MARKD, 1));
	kutrace::EmitNames(queues, KUTRACE_QUEUE_NAME);
	kutrace::goipc(argv[0]);
	kutrace::mark_a("hello");
	kutrace::mark_b("a long label");
	kutrace::DoMark(KUTRACE_MARKC, kutrace::CharToBase40("c"));
	kutrace::mark_d(100000);
	printf("%d %lld\n", kutrace::DoTest(), (s64)kutrace::addevent(KUTRACE_RX_USER, 1030645311));
	serve(5);
	kutrace::mark_a("/hello");
	kutrace::stop(argv[1]);
	return 3;
}
