/* SPDX-License-Identifier: BSD-3-Clause */
/* For a program of KUtrace's that is built away from its own copy of this header. */
#include "kutrace_lib.h"
