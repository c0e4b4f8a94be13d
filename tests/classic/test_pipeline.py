"""rawtoevent into eventtospan, against known spans and against `kutrace summary`."""

import json
import os
import random
import subprocess
from collections import Counter

import pytest

import tracegen
from tools import run, summary
from tracegen import BIRTH, FUTEX, GETPID, READ, WRITE, Trace

ZERO_NS = 20 * 10**9
USER, OFFLINE, LOST = 0x10000, 0x284, 0x285


def spans_of(text):
    """(start_ns, end_ns, cpu, pid, event, name), from the start of the trace."""
    spans = json.loads(run("eventtospan", input=text).stdout)["events"][:-1]
    return [
        (round(s[0] * 1e9) - ZERO_NS, round((s[0] + s[1]) * 1e9) - ZERO_NS, *s[2:4], s[5], s[9])
        for s in spans
    ]


def row(spans, cpu):
    tiles = (s for s in spans if s[2] == cpu and (s[4] >= 0x400 or s[4] in (OFFLINE, LOST)))
    return [(s[0], s[1], s[5]) for s in tiles]


def test_threads_that_are_inside_a_call_at_the_start():
    trace = Trace(cpus=2, end=5000)
    trace.thread(7, "writer", cpu=0, call=WRITE)
    trace.thread(8, "reader", call=READ)
    trace.thread(9, "stuck", cpu=1, call=FUTEX)
    cpu = trace.cpu(0)
    cpu.wakeup(100, 8).word(200, 0xDFF).word(300, 0x200, 8).irq(400).irq_exit(500)
    cpu.word(600, 0xFFF).irq(700).irq_exit(800).ret(900, 1)
    spans = spans_of(run("rawtoevent", input=trace.encode()).stdout)
    assert row(spans, 0) == [
        (0, 200, "write"),
        (200, 300, "-sched-"),
        (300, 400, "-sched-"),
        (400, 500, "local_timer_vector"),
        (500, 600, "-sched-"),
        (600, 700, "read"),
        (700, 800, "local_timer_vector"),
        (800, 900, "read"),
        (900, 5000, "reader.8"),
    ]
    assert row(spans, 1) == [(0, 5000, "futex")]


def test_a_new_thread_starts_in_the_kernel():
    trace = Trace(cpus=1, end=1000)
    trace.cpu(0).task(100, BIRTH, 70_000, "child").wakeup(110, 70_000)
    trace.cpu(0).schedule(200, 300, 400, 70_000)
    trace.cpu(0).trap(430, user=False).trap_exit(460, user=False).ret(500)
    spans = spans_of(run("rawtoevent", input=trace.encode()).stdout)
    assert row(spans, 0)[-4:] == [
        (400, 430, "-kernel-"),
        (430, 460, "page_fault"),
        (460, 500, "-kernel-"),
        (500, 1000, "child.65535"),
    ]
    assert [s for s in spans if s[2] == -1] == [(120, 300, -1, 65535, 0x302, "wait_cpu")]


def test_lost_and_offline_time_is_not_execution():
    first, second = Trace(cpus=2, end=1000), Trace(cpus=2, begin=3000, end=4000)
    first.thread(7, "worker", cpu=0, call=READ)
    first.thread(8, "other", call=READ)
    first.cpu(0).schedule(100, 200, 300, 8)
    second.thread(7, "worker", cpu=0, call=WRITE)
    first.offline.add(1)
    data = tracegen.assemble(first.head(), [first.slice(1), second.slice(2)])
    spans = spans_of(run("rawtoevent", input=data, status=None).stdout)
    assert row(spans, 0)[-3:] == [
        (300, 1000, "read"),
        (1000, 3010, "-lost-"),
        (3010, 4000, "write"),
    ]
    assert row(spans, 1) == [(0, 1010, "-offline-"), (1010, 3010, "-lost-"), (3010, 4000, "-idle-")]
    assert {s[3] for s in spans if s[4] in (OFFLINE, LOST)} == {-1}
    assert not [s for s in spans if s[2] == -1]


def busy_trace(seed, step_ns):
    """Six threads that call, fault, block, wake each other and migrate over three CPUs."""
    rng = random.Random(seed)
    trace = Trace(cpus=3, end=0)
    running, runnable, blocked = [0, 0, 0], [], list(range(11, 17))
    for tid in blocked:
        trace.thread(tid, f"thread{tid}", call=READ)
    now = 0

    def tick():
        nonlocal now
        now += step_ns * rng.randint(1, 3)
        return now

    for _ in range(3000):
        number = rng.randrange(3)
        cpu, tid, choice = trace.cpu(number), running[number], rng.random()
        if choice < 0.3 and blocked:
            runnable.append(blocked.pop(rng.randrange(len(blocked))))
            cpu.irq(tick(), user=bool(tid)).wakeup(tick(), runnable[-1])
            cpu.irq_exit(tick(), user=bool(tid))
        elif choice < 0.6 and (tid or runnable):
            running[number] = runnable.pop(0) if runnable else 0
            if tid:
                cpu.call(tick(), READ)
                blocked.append(tid)
            cpu.schedule(tick(), tick(), tick(), running[number], blocked=bool(tid))
            if running[number]:
                cpu.ret(tick(), 1)
        elif choice < 0.8 and tid:
            start = tick()
            cpu.folded(start, GETPID, tick() - start, value=tid)
        elif tid:
            cpu.trap(tick()).trap_exit(tick())
    trace.end = tick()
    return trace


def test_counts_and_times_are_the_summarys(tmp_path):
    path = busy_trace(seed=1, step_ns=80).write(tmp_path / "busy.trace")
    report = summary(path)
    text = run("rawtoevent", path).stdout
    names = Counter(line.split()[-2] for line in text.decode().splitlines() if line[-1] == ")")
    assert report["syscalls"] == {"read": names["read"], "getpid": names["getpid"]}

    by_cpu, by_thread = Counter(), Counter()
    for start, end, cpu, pid, event, _ in spans_of(text):
        if event >= 0x400:
            kind = "kernel" if event < USER else "user" if pid else "idle"
            by_cpu[cpu, kind] += end - start
            by_thread[pid, kind] += end - start
    for cpu in report["cpus"]:
        assert cpu["time_ns"] == {kind: by_cpu[cpu["cpu"], kind] for kind in cpu["time_ns"]}
    assert len(report["threads"]) == 6
    for thread in report["threads"]:
        for kind in ("user", "kernel"):
            assert thread["time_ns"][kind] == by_thread[thread["tid"], kind] > 0


@pytest.mark.parametrize("step_ns", [1, 4, 80])
def test_spans_tile_and_sorting_changes_nothing(step_ns):
    text = run("rawtoevent", input=busy_trace(step_ns, step_ns).encode()).stdout
    env = {**os.environ, "LC_ALL": "C"}
    resorted = subprocess.run(["sort", "-n"], input=text, env=env, capture_output=True).stdout
    assert run("eventtospan", input=resorted).stdout == run("eventtospan", input=text).stdout

    spans = spans_of(text)
    assert not [s for s in spans if s[4] == LOST]
    rows = [row(spans, cpu) for cpu in range(3)]
    for tiles in rows:
        assert [s[0] for s in tiles] == [0] + [s[1] for s in tiles[:-1]]
        assert tiles[-1][1] == rows[0][-1][1]
    for tid in range(11, 17):
        own = [s for s in spans if s[3] == tid and s[4] >= 0x300]
        assert len(own) > 100
        assert all(own[i][1] <= own[i + 1][0] for i in range(len(own) - 1))
