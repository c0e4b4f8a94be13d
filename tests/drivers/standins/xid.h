/* SPDX-License-Identifier: GPL-2.0-only */
/* A tracepoint with the name and the prototype of NVIDIA's. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM nvidia

#if !defined(STANDIN_XID_H) || defined(TRACE_HEADER_MULTI_READ)
#define STANDIN_XID_H

#include <linux/pci.h>
#include <linux/tracepoint.h>

/* clang-format off */
TRACE_EVENT(nvidia_dev_xid,
	TP_PROTO(const struct pci_dev *device, u32 code, const char *message),
	TP_ARGS(device, code, message),
	TP_STRUCT__entry(__field(u32, code)),
	TP_fast_assign(__entry->code = code;),
	TP_printk("code=%u", __entry->code)
);
/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE xid
#include <trace/define_trace.h>
