/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * KUtrace's C++ interface, over libkutrace. Link with -lkutrace, or compile kutrace_lib.cc beside
 * the program, as KUtrace's build lines do. New programs are better served by kutrace.h.
 */
#ifndef KUTRACE_LIB_H
#define KUTRACE_LIB_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define KUTRACE_CMD_OFF 0
#define KUTRACE_CMD_ON 1
#define KUTRACE_CMD_FLUSH 2
#define KUTRACE_CMD_RESET 3
#define KUTRACE_CMD_STAT 4
#define KUTRACE_CMD_GETCOUNT 5
#define KUTRACE_CMD_GETWORD 6
#define KUTRACE_CMD_INSERT1 7
#define KUTRACE_CMD_INSERTN 8
#define KUTRACE_CMD_GETIPCWORD 9
#define KUTRACE_CMD_TEST 10
#define KUTRACE_CMD_VERSION 11
#define KUTRACE_CMD_SET4KB 12
#define KUTRACE_CMD_GET4KB 13
#define KUTRACE_CMD_GETIPC4KB 14

/* Types of names. */
#define KUTRACE_FILENAME 0x001
#define KUTRACE_PIDNAME 0x002
#define KUTRACE_METHODNAME 0x003
#define KUTRACE_TRAPNAME 0x004
#define KUTRACE_INTERRUPTNAME 0x005
#define KUTRACE_TIMEPAIR 0x006
#define KUTRACE_LOCKNAME 0x007
#define KUTRACE_SYSCALL64NAME 0x008
#define KUTRACE_SYSCALL32NAME 0x00c
#define KUTRACE_ERRNONAME 0x00e
#define KUTRACE_PACKETNAME 0x100
#define KUTRACE_PC_TEMP 0x101
#define KUTRACE_KERNEL_VER 0x102
#define KUTRACE_MODEL_NAME 0x103
#define KUTRACE_HOST_NAME 0x104
#define KUTRACE_QUEUE_NAME 0x105
#define KUTRACE_RES_NAME 0x106

/* Events. */
#define KUTRACE_USERPID 0x200
#define KUTRACE_RPCIDREQ 0x201
#define KUTRACE_RPCIDRESP 0x202
#define KUTRACE_RPCIDMID 0x203
#define KUTRACE_RPCIDRXMSG 0x204
#define KUTRACE_RPCIDTXMSG 0x205
#define KUTRACE_RUNNABLE 0x206
#define KUTRACE_IPI 0x207
#define KUTRACE_MWAIT 0x208
#define KUTRACE_PSTATE 0x209
#define KUTRACE_MARKA 0x20a
#define KUTRACE_MARKB 0x20b
#define KUTRACE_MARKC 0x20c
#define KUTRACE_MARKD 0x20d
#define KUTRACE_LEFTMARK 0x20e
#define KUTRACE_RIGHTMARK 0x20f
#define KUTRACE_LOCKNOACQUIRE 0x210
#define KUTRACE_LOCKACQUIRE 0x211
#define KUTRACE_LOCKWAKEUP 0x212
#define KUTRACE_RX_PKT 0x214
#define KUTRACE_TX_PKT 0x215
#define KUTRACE_RX_USER 0x216
#define KUTRACE_TX_USER 0x217
#define KUTRACE_MBIT_SEC 0x218
#define KUTRACE_RESOURCE 0x219
#define KUTRACE_ENQUEUE 0x21a
#define KUTRACE_DEQUEUE 0x21b
#define KUTRACE_PSTATE2 0x21c
#define KUTRACE_TSDELTA 0x21d
#define KUTRACE_MONITORSTORE 0x21e
#define KUTRACE_MONITOREXIT 0x21f
#define KUTRACE_PC_U 0x280
#define KUTRACE_PC_K 0x281
#define KUTRACE_LOCK_HELD 0x282
#define KUTRACE_LOCK_TRY 0x283
#define KUTRACE_WAITA 0x300
#define KUTRACE_WAITZ 0x319
#define KUTRACE_TRAP 0x400
#define KUTRACE_IRQ 0x500
#define KUTRACE_TRAPRET 0x600
#define KUTRACE_IRQRET 0x700
#define KUTRACE_SYSCALL64 0x800
#define KUTRACE_SYSRET64 0xa00
#define KUTRACE_SYSCALL32 0xc00
#define KUTRACE_SYSRET32 0xe00

/* The argument of KUTRACE_CMD_RESET. */
#define KUTRACE_RESET_IPC 1
#define KUTRACE_RESET_WRAP 2
#define KUTRACE_RESET_LLC 4

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* KUtrace's system call. It returns -1 on failure, and for the commands that read the buffer. */
uint64_t kutrace_classic_control(uint64_t command, uint64_t arg);

/* A mark with all of its label, where KUtrace keeps six characters. It returns as an insert does. */
uint64_t kutrace_classic_mark(const char *label);

/* Writes the trace and says so on stdout. Returns 0, or -1 having said why on stderr. */
uint64_t kutrace_classic_dump(const char *path);

#pragma GCC visibility pop

#ifdef __cplusplus
}

typedef int8_t int8;
typedef uint8_t uint8;
typedef int16_t int16;
typedef uint16_t uint16;
typedef int32_t int32;
typedef uint32_t uint32;
typedef long long int64;
typedef unsigned long long uint64;
typedef uint32 u32;
typedef uint64 u64;
typedef int64 s64;

typedef struct {
	int number;
	const char *name;
} NumNamePair;

namespace kutrace
{

inline u64 DoControl(u64 command, u64 arg)
{
	return kutrace_classic_control(command, arg);
}

inline bool TestModule()
{
	return DoControl(KUTRACE_CMD_VERSION, 0) != ~0ULL;
}

inline bool test()
{
	return TestModule();
}

inline bool DoTest()
{
	return DoControl(KUTRACE_CMD_TEST, 0) == 1;
}

inline void DoReset(u64 flags)
{
	DoControl(KUTRACE_CMD_RESET, flags);
}

/* A trace gets its names and its clock without being asked. */
inline void DoInit(const char *)
{
}

inline bool DoOn()
{
	return DoControl(KUTRACE_CMD_ON, 0) == 1;
}

inline bool DoOff()
{
	return DoControl(KUTRACE_CMD_OFF, 0) == 0;
}

inline void DoFlush()
{
	DoControl(KUTRACE_CMD_FLUSH, 0);
}

inline void DoStat(u64)
{
	u64 blocks = DoControl(KUTRACE_CMD_STAT, 0);

	if (blocks != ~0ULL)
		fprintf(stderr, "Stat: %llu trace blocks used (%.1fMB)\n", blocks,
			(double)blocks / 16);
}

inline void DoDump(const char *fname)
{
	kutrace_classic_dump(fname);
}

inline void DoQuit()
{
	DoOff();
	exit(0);
}

inline void go(const char *)
{
	DoReset(0);
	DoOn();
}

inline void goipc(const char *)
{
	DoReset(KUTRACE_RESET_IPC);
	DoOn();
}

/* Ends the process: with status 1 if the module is there and the trace could not be written. */
inline void stop(const char *fname)
{
	DoOff();
	exit(kutrace_classic_dump(fname) && TestModule());
}

/* These return 1 if the event was stored, 0 if tracing is off, and -1 without the module. */
inline u64 DoEvent(u64 event, u64 arg)
{
	return DoControl(KUTRACE_CMD_INSERT1, (event & 0xfff) << 32 | (arg & 0xffffffff));
}

inline u64 addevent(u64 event, u64 arg)
{
	return DoEvent(event, arg);
}

inline void DoMark(u64 event, u64 arg)
{
	DoEvent(event, arg);
}

inline void mark_a(const char *label)
{
	kutrace_classic_mark(label);
}

inline void mark_b(const char *label)
{
	kutrace_classic_mark(label);
}

inline void mark_c(const char *label)
{
	kutrace_classic_mark(label);
}

inline void mark_d(u64 n)
{
	DoMark(KUTRACE_MARKD, n);
}

inline void addname(u64 type, u64 number, const char *name)
{
	u64 words[8] = { 0 };
	size_t len = strnlen(name, sizeof(words) - sizeof(words[0]) - 1);

	words[0] = ((type & 0xf0f) | (1 + (len + 7) / 8) << 4) << 32 | (number & 0xffffffff);
	memcpy(words + 1, name, len);
	DoControl(KUTRACE_CMD_INSERTN, (uintptr_t)words);
}

inline void EmitNames(const NumNamePair *pair, u64 type)
{
	for (; pair->name; pair++)
		addname(type, (u64)pair->number, pair->name);
}

inline void msleep(int msec)
{
	struct timespec time = { msec / 1000, msec % 1000 * 1000000L };

	nanosleep(&time, NULL);
}

inline u64 GetUsec()
{
	struct timeval now;

	gettimeofday(&now, NULL);
	return (u64)now.tv_sec * 1000000 + (u64)now.tv_usec;
}

/* In KUtrace's ticks. */
inline int64 readtime()
{
#if defined(__x86_64__)
	return (int64)(__builtin_ia32_rdtsc() >> 6);
#elif defined(__aarch64__)
	int64 ticks;

	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
#else
	return (int64)GetUsec();
#endif
}

/* From 1 up; the digit 0 ends a label. */
#define KUTRACE_BASE40_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789-./"

inline u64 CharToBase40(const char *str)
{
	const char *digits = KUTRACE_BASE40_DIGITS;
	u64 value = 0;

	for (size_t i = strnlen(str, 6); i--;) {
		const char *digit = strchr(
			digits, str[i] >= 'A' && str[i] <= 'Z' ? str[i] - 'A' + 'a' : str[i]);

		value = value * 40 + (u64)((digit ? digit : strchr(digits, '.')) - digits) + 1;
	}
	return value;
}

/* @out holds 8 bytes. The first letter is a capital. */
inline const char *Base40ToChar(u64 value, char *out)
{
	bool capital = true;
	char *next = out;

	for (value &= 0xffffffff; value % 40; value /= 40, next++) {
		*next = KUTRACE_BASE40_DIGITS[value % 40 - 1];
		if (capital && *next >= 'a') {
			*next = (char)(*next - 'a' + 'A');
			capital = false;
		}
	}
	*next = '\0';
	return out;
}

/* @out holds 256 bytes. */
inline const char *MakeTraceFileName(const char *name, char *out)
{
	const char *slash = strrchr(name, '/');
	char host[65] = "", stamp[32] = "";
	time_t now = time(NULL);
	struct tm local;

	if (localtime_r(&now, &local))
		strftime(stamp, sizeof(stamp), "%Y%m%d_%H%M%S", &local);
	gethostname(host, sizeof(host) - 1);
	snprintf(out, 256, "%.128s_%s_%s_%d.trace", slash ? slash + 1 : name, stamp, host,
		 (int)getpid());
	return out;
}

} /* namespace kutrace */

#endif

#endif
