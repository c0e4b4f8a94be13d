/* SPDX-License-Identifier: BSD-3-Clause */
/* Works out what every thread is doing when the window opens. */
#ifndef KT_CONTROL_OPENING_H
#define KT_CONTROL_OPENING_H

#include "control/lib/dump.h"

/* Brings the dump and the new machine @m to the window's beginning. 0 or a negative errno. */
int kt_open_window(struct kt_dump *dump, struct kt_machine *m);

#endif
