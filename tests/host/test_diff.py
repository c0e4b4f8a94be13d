"""`kutrace diff`, on generated traces that differ in one known way."""

import pytest

import gpugen
import tracegen as tg
from reports import refusal, report, row_named, text
from stackgen import Stacks
from tracegen import READ, WRITE, Trace

MS = 10**6
NANOSLEEP = 35


def turn(cpu, time, tid, **how):
    return cpu.schedule(time, time, time, tid, **how)


def server(rounds=10, tid=10, write_ms=1, hog_ms=0, calls=True):
    """Every 10 ms it reads for 1 ms and writes; then it sleeps, and a hog may make it late."""
    trace = Trace(cpus=1, end=rounds * 10 * MS)
    trace.names[0, NANOSLEEP] = "nanosleep"
    trace.classes_off = 0 if calls else tg.SYSCALLS
    trace.thread(tid, "server", cpu=0)
    trace.thread(tid + 1, "hog")
    trace.thread(tid + 2, f"kworker/0:{tid}", kthread=True)
    cpu = trace.cpu(0)
    for start in range(0, trace.end, 10 * MS):
        asleep, awake = start + (2 + write_ms) * MS, start + (9 - hog_ms) * MS
        cpu.mark(start + 1, "serve")
        if calls:
            cpu.call(start + MS, READ).ret(start + 2 * MS).call(start + 2 * MS, WRITE).ret(asleep)
        cpu.mark(asleep, "/serve")
        if calls:
            cpu.call(asleep, NANOSLEEP)
        turn(cpu, asleep, 0, blocked=True).wakeup(awake, tid, level=2, timer=True)
        if hog_ms:
            turn(cpu.wakeup(awake, tid + 1), awake, tid + 1)
        turn(cpu, start + 9 * MS, tid, blocked=bool(hog_ms))
        if calls:
            cpu.ret(start + 9 * MS)
    return trace


@pytest.fixture
def pair(tmp_path):
    return lambda good, bad: (good.write(tmp_path / "good"), bad.write(tmp_path / "bad"))


def changes(found):
    keys = ("thread", "kind", "in", "change_ns_per_s")
    return [tuple(change[key] for key in keys) for change in found["changes"]]


def test_other_ids_and_another_length_are_no_change(pair):
    bad = server(rounds=37, tid=4000)
    bad.thread(5, "sleeps-here")
    paths = pair(server(), bad)
    found = report("diff", *paths)
    assert not any(found[key] for key in ("changes", "functions", "latencies", "rates"))
    assert (found["good"]["duration_ns"], found["bad"]["duration_ns"]) == (100 * MS, 370 * MS)
    assert "Nothing that can be compared changed" in text("diff", *paths)


def test_a_call_that_lasts_as_long_as_the_trace_is_no_slower_in_a_longer_one(pair):
    def waiting(end):
        trace = Trace(cpus=1, end=end)
        trace.thread(7, "parent", cpu=0)
        trace.cpu(0).call(10, READ).ret(end - 10)
        return trace

    assert not report("diff", *pair(waiting(MS), waiting(5 * MS)))["latencies"]


def test_a_slower_call(pair):
    paths = pair(server(), server(rounds=25, tid=99, write_ms=4))
    found = report("diff", *paths)
    assert changes(found) == [
        ("server", "running", "write", 300 * MS),
        ("server", "sleep", "nanosleep", -300 * MS),
    ]
    write = row_named(found["latencies"], "write")
    assert (write["good"]["p50_ns"], write["bad"]["p50_ns"]) == (MS, 4 * MS)
    assert write["change_ns_per_s"] == row_named(found["latencies"], "serve")["change_ns_per_s"]
    assert write["change_ns_per_s"] == 300 * MS and not found["rates"]
    assert "+300.00 ms 100.00 ms 400.00 ms server running in write" in text("diff", *paths)
    backward = report("diff", *reversed(paths))
    assert row_named(backward["latencies"], "write")["change_ns_per_s"] == -300 * MS


def test_a_hog_is_named(pair):
    paths = pair(server(), server(rounds=20, hog_ms=2))
    found = report("diff", *paths)
    assert changes(found)[:2] == [
        ("hog", "running", "user", 200 * MS),
        ("server", "runnable", None, 200 * MS),
    ]
    assert found["changes"][1]["by"] == "hog"
    assert row_named(found["rates"], "server")["bad_per_s"] == 100
    only = report("diff", *paths, "--name", "server")
    assert {change["thread"] for change in only["changes"]} == {"server"}
    assert "hog (11)" in refusal("diff", *paths, "--name", "nobody")


def test_what_one_trace_did_not_record_is_no_change(pair):
    paths = pair(server(), server(calls=False))
    found = report("diff", *paths)
    assert not any(found[key] for key in ("changes", "latencies", "rates"))
    assert "Not compared, since not always recorded in both: syscalls" in text("diff", *paths)


def test_a_function_that_grew(pair):
    def sampled(*functions):
        trace = Trace(cpus=1, end=len(functions) * MS)
        trace.thread(7, "app", cpu=0)
        stacks = Stacks(trace, recorded=False)
        for number, function in enumerate(functions):
            stacks.sample(0, number * MS + 1, function)
        return trace

    found = report("diff", *pair(sampled("parse", "sort"), sampled(*["sort"] * 3, "parse")))
    grown = [(change["name"], change["change_ns_per_s"]) for change in found["functions"]]
    assert grown == [("sort", 250 * MS), ("parse", -250 * MS)] and not found["changes"]


def test_traces_of_the_gpu_alone(tmp_path):
    def steps(name, count, gemm_ns):
        process = gpugen.Process(pid=count)
        for start in range(0, 1000 * count, 1000):
            process.kernel("gemm", start, start + 5, start + 10, start + 10 + gemm_ns)
            process.kernel("norm", start + 6, start + 9, start + 800, start + 900)
        return gpugen.write(tmp_path / name, [process], end=1000 * count)

    found = report("diff", steps("good", 10, 200), steps("bad", 30, 700))
    assert changes(found) == [("(GPU)", "running", "gemm", 500 * MS)]
    (gemm,) = found["latencies"]
    assert (gemm["of"], gemm["name"], gemm["change_ns_per_s"]) == ("gpu_work", "gemm", 500 * MS)
    kernel = server().write(tmp_path / "kernel")
    assert "only the GPU's side" in text("diff", tmp_path / "good", kernel)
    assert {change[0] for change in changes(report("diff", tmp_path / "good", kernel))} == {"(GPU)"}


def test_an_empty_trace_is_refused(pair):
    assert "no recorded time" in refusal("diff", *pair(server(), Trace(cpus=1, end=0)))


def queueing(stays_ms):
    trace = Trace(cpus=1, end=100 * MS)
    trace.thread(10, "server", cpu=0)
    cpu, time = trace.cpu(0), MS
    for number, (name, ms) in enumerate(stays_ms, 1):
        cpu.request(time, tg.BEGIN, number, "get").request(time, tg.ENQUEUE, number, name)
        time += ms * MS
        cpu.request(time, tg.DEQUEUE, number, name).request(time, tg.END_REQUEST, number)
    return trace


def test_each_queue_s_total_is_compared(tmp_path):
    good, bad = tmp_path / "good.trace", tmp_path / "bad.trace"
    good.write_bytes(queueing([("disk", 10), ("disk", 10), ("net", 1), ("gone", 3)]).encode())
    bad.write_bytes(queueing([("disk", 30), ("net", 5), ("fresh", 2)]).encode())
    rows = report("diff", good, bad)["queues"]
    assert [(row["name"], row["change_ns"] / MS, row["ratio"]) for row in rows] == [
        ("disk", 10, 1.5),
        ("net", 4, 5),
        ("fresh", 2, None),
        ("gone", -3, 0),
    ]
    shown = text("diff", good, bad)
    assert "+10.00 ms 1.50x 20.00 ms 30.00 ms 2 1 disk" in shown
    assert "Grew by the largest factor: net, from 1.00 ms to 5.00 ms (5.00x)." in shown
