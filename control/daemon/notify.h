/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef KT_DAEMON_NOTIFY_H
#define KT_DAEMON_NOTIFY_H

/* Lets "systemctl start" return. Outside systemd, it does nothing. */
void kt_notify_ready(void);

#endif
