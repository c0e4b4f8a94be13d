/* SPDX-License-Identifier: BSD-3-Clause */
/* The tables of the drivers' report, which drivers.c fills and drivers_print.c shows. */
#ifndef KT_REPORT_DRIVERS_ROWS_H
#define KT_REPORT_DRIVERS_ROWS_H

#include "postproc/report/drivers.h"

/* A trace with more names than this gets a row that adds up the rest. */
#define KT_DRIVER_MAX_ROWS 4096
#define KT_DRIVER_MAX_XIDS 1000

enum kt_driver_table {
	KT_DRIVER_IOCTLS,
	KT_DRIVER_REQUESTS, /* the ioctls that have a detail, by that */
	KT_DRIVER_INTERRUPTS,
	KT_DRIVER_THREADS,
	KT_DRIVER_FENCES,
	KT_DRIVER_JOBS,
	KT_DRIVER_TABLES,
};

/* Unknown while @count is 0. */
struct kt_durations {
	uint64_t count;
	uint64_t total_ns;
	uint64_t longest_ns;
};

/* Each table uses the figures that its columns name. */
struct kt_driver_row {
	char name[2 * KT_NAME_BYTES + 16]; /* any bytes */
	uint64_t number; /* irq or tid */
	uint64_t count;
	uint64_t failed;
	uint64_t unfinished;
	uint64_t emitted;
	uint64_t held;
	uint64_t started;
	uint64_t done;
	uint64_t waits;
	uint64_t cpu_ns;
	uint64_t runnable_ns;
	struct kt_durations elapsed; /* of an ioctl, a wait for a fence, or a job's run */
	struct kt_durations queued;
};

struct kt_driver_rows {
	struct kt_driver_row **rows;
	size_t count;
	size_t room;
};

struct kt_driver_xid {
	uint64_t time_ns; /* since the window's start */
	struct kt_xid xid;
};

struct kt_driver_report {
	struct kt_driver_rows tables[KT_DRIVER_TABLES]; /* most time first */
	struct kt_driver_xid *xids; /* the first KT_DRIVER_MAX_XIDS */
	size_t listed_xids;
	uint64_t xid_count;
};

/* Call after the trace is played. NULL if memory ran out. */
const struct kt_driver_report *kt_drivers_report(struct kt_drivers *drivers);

#endif
