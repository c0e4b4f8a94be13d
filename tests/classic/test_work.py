"""Requests, locks, frequency, samples and reclaim, through both filters."""

import json

import tracegen as gen
from stackgen import Stacks
from tools import run
from tracegen import Trace

ZERO_NS = 20 * 10**9
USER = 0x10000


def spans(trace, *events):
    """(start_ns, end_ns, cpu, pid, rpc, arg, name) of the spans with these event numbers."""
    text = run("rawtoevent", input=trace.encode()).stdout
    return [
        (round(s[0] * 1e9) - ZERO_NS, round((s[0] + s[1]) * 1e9) - ZERO_NS, *s[2:5], s[6], s[9])
        for s in json.loads(run("eventtospan", input=text).stdout)["events"]
        if s[5] in events
    ]


def two_threads():
    trace = Trace(cpus=2, end=10_000)
    trace.thread(7, "client", cpu=0)
    trace.thread(8, "server", cpu=1, pid=7)
    return trace


def test_a_request_is_an_rpc_that_waits_in_its_queue():
    trace = two_threads()
    trace.cpu(0).request(1000, gen.BEGIN, 42, "get").request(2000, gen.ENQUEUE, 42, "inbox")
    trace.cpu(1).request(5000, gen.DEQUEUE, 42, "inbox").request(8000, gen.END_REQUEST, 42)
    assert [s for s in spans(trace, USER + 7, USER + 8) if s[4]] == [
        (1000, 2010, 0, 7, 42, 0, "client.7"),
        (5010, 8000, 1, 8, 42, 0, "server.8"),
    ]
    assert spans(trace, 0x21A, 0x21B) == [
        (2000, 2010, 0, 7, 42, 1, "enq(1)"),
        (2010, 5010, -1, -1, 42, 1, "inbox"),
        (5000, 5010, 1, 8, 0, 1, "deq(1)"),
    ]
    assert [s[5:] for s in spans(trace, 0x201) if s[5]] == [(42, "get.42")] * 2


def test_a_wide_request_id_is_shortened_and_never_to_none():
    trace = two_threads()
    trace.cpu(0).request(1000, gen.BEGIN, 1 << 16).request(2000, gen.BEGIN, 2**64 - 1)
    assert [s[5:] for s in spans(trace, 0x201)] == [(1, "request.1"), (65535, "request.65535")]


def test_a_lock_is_waited_for_and_held_unless_the_wait_was_given_up():
    trace = two_threads()
    cpu = trace.cpu(0).lock(500, gen.WAIT, 0x10, 8, "table").lock(600, gen.GIVE_UP, 0x10)
    cpu.lock(1000, gen.WAIT, 0x10, 8, "table").lock(3000, gen.ACQUIRE, 0x10)
    cpu.lock(4000, gen.RELEASE, 0x10)
    trace.cpu(1).lock(2000, gen.RELEASE, 0x10).lock(5000, gen.WAIT, 0x20)
    trace.cpu(1).lock(6000, gen.ACQUIRE, 0x20)
    found = spans(trace, 0x282, 0x283)
    assert [(*s[:5], s[6]) for s in found] == [
        (1000, 2990, -1, 7, -1, "~table"),
        (3000, 3990, -1, 7, -1, "=table"),
        (5000, 5990, -1, 8, -1, "~0x20"),
    ]
    assert found[0][5] == found[1][5] != found[2][5]


def test_a_frequency_holds_on_its_own_cpu_until_the_next():
    trace = two_threads()
    trace.cpu(0).frequency(1000, 1, 800).frequency(4000, 1, 2400).frequency(5000, 99, 1)
    assert spans(trace, 0x209) == [
        (1000, 4000, 1, 0, 0, 800, "-freq-"),
        (4000, 10_000, 1, 0, 0, 2400, "-freq-"),
    ]


def test_samples_have_their_symbol_in_place_of_an_address():
    trace = two_threads()
    stacks = Stacks(trace)
    for time, kernel in (1000, ()), (2000, "ksys_read;copy_page"), (3000, ()), (4000, ()):
        stacks.sample(0, time, "main;work", kernel)
    in_kernel, in_user = spans(trace, 0x281), spans(trace, 0x280)
    assert [(*s[:4], s[6]) for s in in_kernel + in_user] == [
        (1000, 2000, 0, 7, "PC=copy_page"),
        (2000, 3000, 0, 7, "PC=work"),
        (3000, 4000, 0, 7, "PC=work"),
    ]
    assert in_user[0][5] == in_user[1][5] != in_kernel[0][5]


def test_reclaim_and_compaction_nest_in_their_call():
    trace = two_threads()
    cpu = trace.cpu(0).call(1000, gen.READ).reclaim(2000, gen.CGROUP).reclaim_exit(3000)
    cpu.compaction(4000).compaction_exit(5000).ret(6000)
    assert [(s[0], s[5], s[6]) for s in spans(trace, 0x4FA, 0x4FB, 0x800)] == [
        (1000, 0, "read"),
        (2000, gen.CGROUP, "-reclaim-"),
        (3000, 0, "read"),
        (4000, 0, "-compaction-"),
        (5000, 0, "read"),
    ]
