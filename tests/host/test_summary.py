"""Summary and check on small traces whose every nanosecond is worked out by hand."""

import json

import pytest

from spans import Dump
from tools import TOP, run, summary, thread_named, threads_named
from tracegen import BIRTH, DYING, EXIT, GETPID, NMI, READ, RENAME, RUNNABLE, WRITE, Trace


def times(row):
    return {key: ns for key, ns in row["time_ns"].items() if ns}


def findings(path):
    report = json.loads(run("kutrace", "check", "--json", path, status=None).stdout)
    keys = ("backward_times", "unmatched_returns", "missing_returns", "double_runs")
    return {key: report[key] for key in (*keys, "gaps_and_overlaps") if report[key]}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.trace"


def test_a_request_between_two_threads(path):
    trace = Trace(cpus=3, end=10_000)
    trace.offline.add(2)
    trace.thread(7, "client", cpu=0)
    trace.thread(8, "server", call=READ)
    trace.thread(9, "starved", state=RUNNABLE)
    client, server = trace.cpu(0), trace.cpu(1)
    client.folded(100, GETPID, 50).call(200, 20, compat=True).ret(300)
    client.trap(400).trap_exit(900).call(1000, WRITE).wakeup(1200, 8).ret(1500, 1)
    client.call(2000, READ).schedule(2100, 2200, 2300, 0, blocked=True)
    server.irq(1300).irq_exit(1400).schedule(1500, 1600, 1700, 8).ret(1800, 1)
    server.irq(5000, user=True).softirq(5100, 1).softirq_exit(5300, 1).irq_exit(5400, user=True)
    trace.nmi(1).trap(6000, NMI).trap_exit(6250, NMI)
    report = summary(trace.write(path))

    assert (report["events"], report["switches"], report["duration_ns"]) == (25, 2, 10_000)
    assert report["syscalls"] == {"getpid": 2, "read": 1, "write": 1}
    assert [times(cpu) for cpu in report["cpus"]] == [
        {"user": 850, "kernel": 1450, "idle": 7700},
        {"user": 7550, "kernel": 1050, "idle": 1400},
        {"offline": 10_000},
    ]
    client, server, starved = (thread_named(report, n) for n in ("client", "server", "starved"))
    assert times(client) == {"user": 850, "kernel": 1350, "blocked": 7800}
    assert times(server) == {"blocked": 1200, "runnable": 400, "kernel": 850, "user": 7550}
    assert times(starved) == {"runnable": 10_000}
    assert (client["page_faults"], client["voluntary_switches"]) == (1, 1)
    assert server["syscalls"] == {}
    assert run("kutrace", "check", path).stdout.decode().endswith(f"PASS {path}\n")


def test_only_the_window_counts(path):
    trace = Trace(cpus=1, begin=1000, end=2000)
    trace.thread(7, "t", cpu=0, call=GETPID)
    trace.cpu(0).folded(900, GETPID, 200).folded(1950, READ, 100).call(2100, WRITE)
    report = summary(trace.write(path))
    assert report["syscalls"] == {"read": 1} and report["events"] == 2
    assert times(report["threads"][0]) == {"kernel": 150, "user": 850}


@pytest.mark.parametrize(
    "wakeup, wait", [(150, {"runnable": 700}), (50, {"unknown": 700}), (None, {"unknown": 700})]
)
def test_a_sleep_that_no_later_wakeup_ends(path, wakeup, wait):
    """A wakeup just before the switch undoes it. One from before the call cannot."""
    trace = Trace(cpus=2, end=1000)
    trace.thread(7, "t", cpu=0)
    trace.cpu(0).call(100, READ).schedule(140, 200, 210, 0, blocked=True)
    trace.cpu(0).schedule(890, 900, 910, 7)
    if wakeup:
        trace.cpu(1).wakeup(wakeup, 7)
    assert times(summary(trace.write(path))["threads"][0]) == {"user": 100, "kernel": 200, **wait}


def test_a_thread_lives_from_birth_to_its_last_switch(path):
    trace = Trace(cpus=1, end=5000)
    trace.thread(7, "parent", cpu=0, call=READ)
    cpu = trace.cpu(0)
    for start, name in ((1000, "first"), (3000, "second")):
        cpu.task(start, BIRTH, 8, "parent").wakeup(start + 10, 8)
        cpu.schedule(start + 90, start + 100, start + 110, 8).ret(start + 200)
        cpu.task(start + 300, RENAME, 8, name, start_ns=start).call(start + 400, 60)
        cpu.schedule(start + 490, start + 500, start + 510, 7, dead=True)
    report = summary(trace.write(path))
    for name in ("first", "second"):
        child = thread_named(report, name)
        assert times(child) == {"blocked": 10, "runnable": 90, "kernel": 200, "user": 200}
    assert threads_named(report, "parent")[0]["involuntary_switches"] == 2
    assert findings(path) == {}


def test_a_dying_leader_runs_under_the_tid_of_a_thread_in_exec(path):
    trace = Trace(cpus=2, end=1000)
    trace.thread(7, "leader", state=RUNNABLE, start_ns=1)
    trace.thread(8, "in exec", cpu=0, call=59, pid=7, start_ns=2)
    trace.cpu(0).word(800, 0x220, 7)
    trace.cpu(1).word(100, 0xDFF).task(105, DYING, 8, "leader", pid=7, start_ns=1)
    trace.cpu(1).word(110, 0x200, 8).word(120, 0xFFF).schedule(190, 200, 210, 0, dead=True)
    report = summary(trace.write(path))
    assert sum(thread_named(report, "leader")["time_ns"].values()) == 200
    survivor = thread_named(report, "in exec")
    assert (survivor["tid"], times(survivor), findings(path)) == (7, {"kernel": 1000}, {})


def test_a_tid_is_reused_before_its_last_switch(path):
    trace = Trace(cpus=2, end=1000)
    trace.thread(7, "old", cpu=0, call=60)
    trace.cpu(1).task(100, BIRTH, 7, "new")
    trace.cpu(0).task(180, EXIT, 7, "old").schedule(190, 200, 210, 0, dead=True)
    report = summary(trace.write(path))
    assert times(thread_named(report, "old")) == {"kernel": 200}
    assert times(thread_named(report, "new")) == {"blocked": 900}


def test_nothing_is_claimed_while_a_cpu_is_missing(path):
    trace = Trace(cpus=2, end=1000)
    trace.thread(7, "seen", cpu=0)
    trace.thread(8, "maybe asleep")
    trace.missing.add(1)
    report = summary(trace.write(path))
    assert times(report["cpus"][1]) == {"unknown": 1000}
    assert times(thread_named(report, "seen")) == {"user": 1000}
    assert times(thread_named(report, "maybe asleep")) == {"unknown": 1000}
    assert b"FAIL" in run("kutrace", "check", path, status=1).stdout


def test_an_unnamed_thread_is_null(path):
    trace = Trace(cpus=1, end=1000)
    trace.cpu(0).schedule(100, 200, 300, 4_000_000)
    (thread,) = summary(trace.write(path))["threads"]
    assert (thread["tid"], thread["pid"], thread["name"]) == (4_000_000, None, None)


def test_unknown_events_and_records_are_skipped(path):
    trace = Trace(cpus=1, end=1000)
    trace.thread(7, "t", cpu=0)
    lookalike = (0x800 + READ << 32).to_bytes(8, "little")
    trace.cpu(0).word(10, 0x27F).record(20, 0x3F0, 0, lookalike * 3).folded(30, GETPID, 5)
    assert summary(trace.write(path))["syscalls"] == {"getpid": 1}


@pytest.mark.parametrize(
    "spoil, finding",
    [
        (lambda t: t.cpu(0).trap_exit(10), "unmatched_returns"),
        (lambda t: t.cpu(0).call(10, READ).call(20, READ), "missing_returns"),
        (lambda t: t.cpu(0).call(20, READ).ret(10), "backward_times"),
        (lambda t: t.cpu(1).schedule(10, 20, 30, 7), "double_runs"),
    ],
)
def test_check_finds_what_does_not_add_up(path, spoil, finding):
    trace = Trace(cpus=2, end=1000)
    trace.thread(7, "t", cpu=0)
    spoil(trace)
    run("kutrace", "check", trace.write(path), status=1)
    assert findings(path) == {finding: 1}
    Dump(path).assert_tiled(summary(path))


def test_the_stored_recording_of_version_1():
    """kutrace record -- sh -c 'scenario calls caller 1000; kutrace mark done', on two CPUs."""
    path = TOP / "tests/recordings/version-1.trace"
    run("kutrace", "check", path)
    report = summary(path)
    assert thread_named(report, "caller")["syscalls"]["getppid"] == 1000
    assert [mark.label for mark in Dump(path).marks()] == ["done"]
    assert len(report["cpus"]) == 2 and report["lost"] == 0
