/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef KT_DAEMON_LOG_H
#define KT_DAEMON_LOG_H

/* Like kt_say(), for text that others chose: it stays one printable line. */
void kt_log(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
