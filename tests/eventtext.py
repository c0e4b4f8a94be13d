"""Writes lines of KUtrace's event text, and reads the spans that come of them."""

import json

SWITCH, RUNNABLE, SCHED, READ, WRITE, USER = 0x200, 0x206, 0xDFF, 0x800, 0x801, 0x10000
RETURN = 0x200


def line(time, event, name, cpu=0, pid=7, dur=None, arg=0, retval=0, ipc=0):
    dur = int(event < 0x280) if dur is None else dur
    return f"{time} {dur} {event} {cpu}  {pid} 0  {arg} {retval} {ipc} {name} ({event:x})\n"


def switch(time, pid, cpu=0):
    return line(time, SWITCH, f"x.{pid}", cpu, pid, arg=pid)


def schedule(time, old, new, cpu=0, event=SCHED):
    return (
        line(time, event, "-sched-", cpu, old)
        + switch(time + 10, new, cpu)
        + line(time + 20, event | RETURN, "/-sched-", cpu, new)
    )


def spans_in(output):
    """(start, end, cpu, pid, rpc, event, arg, retval, ipc, name), in units of 10 ns."""
    *spans, marker = json.loads(output)["events"]
    assert marker == [999.0, 0.0, 0, 0, 0, 0, 0, 0, 0, ""]
    return [(round(s[0] * 1e8), round((s[0] + s[1]) * 1e8), *s[2:]) for s in spans]


def outline(spans, cpu=0):
    """(start, end, name) of the execution spans of a CPU."""
    return [(s[0], s[1], s[9]) for s in spans if s[2] == cpu and s[5] >= 0x400]
