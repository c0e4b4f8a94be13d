/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef KT_CONTROL_EVENT_COST_H
#define KT_CONTROL_EVENT_COST_H

/*
 * Nanoseconds that this processor takes to read its counter and store the result, which is
 * nearly all of what the recorder does for an event; see docs/speed.md. NAN if unknown.
 */
double kt_measure_event_cost(void);

#endif
