/* SPDX-License-Identifier: BSD-3-Clause */
/* Works out what every thread is doing when the window opens. */
#ifndef KT_CONTROL_OPENING_H
#define KT_CONTROL_OPENING_H

#include "control/lib/dump.h"

/* A machine in the state at @begin, with the dump played up to there. If NULL, see dump->err. */
struct kt_machine *kt_open_window(struct kt_dump *dump, uint64_t begin, uint32_t classes_off);

#endif
