"""Intervals, requests and locks: through kutrace.h, the shell, and `kutrace record --locks`."""

import errno
import struct

import pytest

import tracegen as gen
from spans import Dump
from tools import thread_named

REQUEST, LOCK = 0x34D, 0x34E
ID = 0xFEDCBA9876543210
CALLS = "getppid", "getuid"

SCRIPT = r"""
annotator work >idle
inside='unshare --pid --fork --mount-proc'
kutrace record -o work.trace -- $inside setpriv --reuid 65534 annotator work >work
kutrace record -o refuse.trace -- annotator refuse >refuse
kutrace record --off marks -o off.trace -- annotator work >off
kutrace record -o shell.trace -- sh -c 'kutrace mark --begin 0x10 job; kutrace mark --enqueue 16 q
    kutrace mark --dequeue 16 q; kutrace mark --end 16'
kutrace record --locks -o locks.trace -- $inside contender >locks
kutrace record --locks --off marks -o unmarked.trace -- contender >/dev/null
echo 100 >/sys/module/kutrace_mod/parameters/mark_rate
kutrace record -o flood.trace -- annotator flood 2000 >flood
rmmod kutrace_mod
LD_PRELOAD=$(dirname "$(command -v kutrace)")/../lib/libkutrace_locks.so contender >/dev/null
"""


@pytest.fixture(scope="module")
def guest(module_guest):
    guest = module_guest("library")
    guest(SCRIPT)
    return guest


def results(guest, name):
    return [-int(line) for line in guest.text(name).split()]


def requests(dump):
    return [
        (e.tid, e.arg, e.payload, bytes.fromhex(e.rest).rstrip(b"\0").decode())
        for e in dump.points(REQUEST)
    ]


def locks(dump):
    found = [(e, *struct.unpack("<I4x32s", bytes.fromhex(e.rest))) for e in dump.points(LOCK)]
    return [(e.tid, e.arg, e.payload, holder, name.rstrip(b"\0")) for e, holder, name in found]


def test_any_user_s_work_is_recorded_with_the_host_s_tids(guest):
    report, dump = guest.summary("work.trace"), Dump(guest.folder / "work.trace")
    main, server = (thread_named(report, name)["tid"] for name in ("annotator", "server"))
    assert results(guest, "work") == [0] * 13 and thread_named(report, "annotator")["ns_tid"] == 1
    assert [(mark.tid, mark.label) for mark in dump.marks()] == [(main, "step"), (main, "/step")]
    assert requests(dump) == [
        (main, gen.BEGIN, ID, "a name of more than thirty-two b"),
        (main, gen.ENQUEUE, ID, "inbox"),
        (server, gen.DEQUEUE, ID, "inbox"),
        (server, gen.RESUME, 0, ""),
        (server, gen.RESUME, ID, ""),
        (server, gen.END_REQUEST, ID, ""),
    ]
    assert locks(dump) == [
        (server, gen.WAIT, 0x1234, main, b"table"),
        (server, gen.GIVE_UP, 0x1234, 0, b""),
        (server, gen.WAIT, 0x1234, 0, b""),
        (server, gen.ACQUIRE, 0x1234, 0, b"table"),
        (server, gen.RELEASE, 0x1234, 0, b""),
    ]


def test_with_no_trace_for_them_they_make_no_system_call(guest):
    assert results(guest, "idle") == results(guest, "off") == [errno.ESRCH] * 13
    assert "ioctl" not in thread_named(guest.summary("off.trace"), "server")["syscalls"]
    assert "ioctl" not in thread_named(guest.summary("unmarked.trace"), "waiter")["syscalls"]


def test_bad_ones_are_refused(guest):
    of_device = [errno.EINVAL] * 5 + [errno.EFAULT] * 2
    assert results(guest, "refuse") == [*of_device, errno.EMSGSIZE, errno.EINVAL, errno.EINVAL]
    dump = Dump(guest.folder / "refuse.trace")
    assert requests(dump) == locks(dump) == dump.marks() == []


def test_they_share_the_budget_of_marks_and_drops_are_counted(guest):
    outcomes, dump = results(guest, "flood"), Dump(guest.folder / "flood.trace")
    assert set(outcomes) == {0, errno.ENOBUFS}
    assert len(requests(dump) + locks(dump)) == outcomes.count(0)
    assert guest.summary("flood.trace")["lost"] == outcomes.count(errno.ENOBUFS)


def test_a_shell_can_follow_a_request(guest):
    assert [request[1:] for request in requests(Dump(guest.folder / "shell.trace"))] == [
        (gen.BEGIN, 16, "job"),
        (gen.ENQUEUE, 16, "q"),
        (gen.DEQUEUE, 16, "q"),
        (gen.END_REQUEST, 16, ""),
    ]


def test_exactly_the_contended_locks_of_a_plain_program_are_shown_with_their_holder(guest):
    report, dump = guest.summary("locks.trace"), Dump(guest.folder / "locks.trace")
    main, waiter = (thread_named(report, name)["tid"] for name in ("contender", "waiter"))
    expected = []
    for kind, address in map(str.split, guest.text("locks").splitlines()):
        ends = [gen.GIVE_UP] if kind == "expired" else [gen.ACQUIRE, gen.RELEASE]
        # Readers hold to_write, and they leave no name.
        steps = [(gen.WAIT, 0 if kind == "to_write" else main)] + [(end, 0) for end in ends]
        expected += [(waiter, change, int(address, 16), holder, b"") for change, holder in steps]
    assert locks(dump) == expected and len(expected) == 26


def test_a_hold_outlasts_an_inner_unlock_and_ends_at_a_wait_for_a_condition(guest):
    dump = Dump(guest.folder / "locks.trace")
    waiter = dump.points(LOCK)[0].tid
    steps = [(e.time, e.arg) for e in dump.points(LOCK) if e.arg != gen.WAIT]
    steps += [(e.time, e.label) for e in dump.events if e.tid == waiter and e.label in CALLS]
    take, leave = gen.ACQUIRE, gen.RELEASE
    assert [step for _, step in sorted(steps)][-6:] == [
        take,
        "getppid",
        leave,
        take,
        leave,
        "getuid",
    ]
