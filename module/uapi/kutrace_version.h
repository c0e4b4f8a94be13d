/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/* What the module and the tools know of their own age. docs/versions.md has the rules. */
#ifndef KUTRACE_UAPI_VERSION_H
#define KUTRACE_UAPI_VERSION_H

/* For people and for package managers. No decision to work together rests on it. */
#define KT_RELEASE "0.1.0"

#endif
