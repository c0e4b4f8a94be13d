/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/* What the module and the tools know of their own age. docs/versions.md has the rules. */
#ifndef KUTRACE_UAPI_VERSION_H
#define KUTRACE_UAPI_VERSION_H

/* For people and for package managers. No decision to work together rests on it. */
#define KT_RELEASE "0.1.0"

/* Goes up with each release that adds to kutrace_ioctl.h. Nothing there is ever taken back. */
#define KT_INTERFACE 1

/* The oldest interface of a program that this module serves. It is meant to stay 1. */
#define KT_OLDEST_PROGRAM 1

/* The oldest interface of a module that these tools can work with. */
#define KT_OLDEST_MODULE 1

/* With the release after it, this is in modules.alias, which is plain even if the module is packed. */
#define KT_RELEASE_ALIAS "kutrace-release-"

#endif
