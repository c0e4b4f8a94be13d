"""`kutrace latency`, on generated traces with known durations."""

import math
import random
from collections import Counter

import pytest

import gpugen
import tracegen as tg
from reports import refusal, report, row_named, text
from tools import SAMPLES
from tracegen import FUTEX, GETPID, READ, WALL_NS, Trace


def turn(cpu, time, tid, **how):
    return cpu.schedule(time, time, time, tid, **how)


def latency(trace, *args, **options):
    return report("latency", "-", *args, input=trace.encode(), **options)


def totals(rows):
    return {row["name"]: (row["count"], row["total_ns"]) for row in rows}


@pytest.mark.parametrize("count, error", [(1, 0), (7, 0), (2048, 0), (2049, 0.008), (9000, 0.008)])
def test_percentiles_histogram_and_worst(count, error):
    rng = random.Random(count)
    durations = [int(rng.lognormvariate(9, 3)) for _ in range(count)]
    trace = Trace(cpus=1, end=sum(durations) + 10 * count + 10)
    trace.thread(7, "caller", cpu=0)
    starts, time = [], 10
    for ns in durations:
        trace.cpu(0).call(time, READ).ret(time + ns)
        starts.append(time)
        time += ns + 10
    (row,) = latency(trace)["calls"]
    ordered = sorted(durations)
    assert (row["count"], row["total_ns"], row["exact"]) == (count, sum(durations), not error)
    assert (row["min_ns"], row["max_ns"]) == (ordered[0], ordered[-1])
    for key, per_mille in (("p50", 500), ("p90", 900), ("p99", 990), ("p999", 999)):
        truth = ordered[math.ceil(count * per_mille / 1000) - 1]
        assert abs(row[f"{key}_ns"] - truth) <= truth * error, key
    octaves = Counter(1 << ns.bit_length() for ns in durations)
    assert {bar["to_ns"]: bar["count"] for bar in row["histogram"]} == octaves
    worst = sorted(zip(durations, starts, strict=True), reverse=True)[:5]
    assert [(case["ns"], case["start_ns"]) for case in row["worst"]] == worst
    assert row["worst"][0]["start_unix_ns"] == WALL_NS + worst[0][1]


@pytest.fixture
def scene():
    trace = Trace(cpus=2, end=10_000)
    trace.thread(7, "main", cpu=0, call=READ)
    trace.thread(8, "helper")
    a, b = trace.cpu(0), trace.cpu(1)
    a.ret(50).folded(100, GETPID, 20).call(200, 20, compat=True).ret(230)
    a.trap(300).trap_exit(310).trap(400).swapin(410).swapin_exit(480).trap_exit(500, major=True)
    a.mark(900, "step").request(950, tg.BEGIN, 42, "get").request(960, tg.ENQUEUE, 42, "inbox")
    a.call(1000, READ).irq(1010).handler(1020, 1030, 4).irq_exit(1050)
    turn(a.wakeup(1100, 8), 1200, 0, blocked=True)
    trace.nmi(1).trap(1250, tg.NMI, False).trap_exit(1255, tg.NMI, False)
    turn(b, 1400, 8).request(1500, tg.DEQUEUE, 42, "inbox").lock(1600, tg.WAIT, 0xBEEF)
    b.lock(1700, tg.ACQUIRE, 0xBEEF).lock(1900, tg.RELEASE, 0xBEEF)
    b.request(1950, tg.END_REQUEST, 42).wakeup(2000, 7)
    turn(b.call(2050, FUTEX), 2100, 7, blocked=True).ret(2200).mark(2300, "/step")
    b.mark(3000, "tick").mark(3500, "tick").mark(4200, "tick").mark(9000, "step")
    return trace


def test_each_kind(scene):
    found = latency(scene)
    assert totals(found["calls"]) == {"read": (1, 1200), "getpid": (2, 50), "futex": (0, 0)}
    assert totals(found["faults"]) == {"minor": (1, 10), "major": (1, 100), "swap-in": (1, 70)}
    interrupts = {"local_timer_vector": (1, 40), "irq 4 ttyS0": (1, 10), "nmi": (1, 5)}
    assert totals(found["interrupts"]) == interrupts
    assert totals(found["runqueue"]) == {"(all)": (2, 400), "helper": (1, 300), "main": (1, 100)}
    assert totals(found["marks"]) == {"step": (1, 1400)}
    assert totals(found["periods"]) == {"tick": (2, 1200)}
    assert totals(found["requests"]) == {"get": (1, 1000)}
    assert totals(found["queues"]) == {"inbox": (1, 540)}
    assert totals(found["locks"]) == {"lock 0xbeef": (1, 100)}
    assert totals(found["holds"]) == {"lock 0xbeef": (1, 200)}
    assert found["requests"][0]["worst"][0]["request"] == 42


def test_what_the_end_cuts_off_is_kept_apart(scene):
    futex = row_named(latency(scene)["calls"], "futex")
    assert (futex["partial"], futex["longest_partial"]["ns"], futex["p50_ns"]) == (1, 7950, None)
    assert latency(scene)["marks"][0]["longest_partial"]["ns"] == 1000
    assert "futex (and a partial one of 7.95 us)" in text("latency", "-", input=scene.encode())


def test_selectors(scene):
    helper = latency(scene, "-t", 8)
    assert totals(helper["runqueue"])["(all)"] == (1, 300) and not helper["faults"]
    early = latency(scene, "--from", "210ns", "--to", "1001ns")
    assert totals(early["calls"]) == {"read": (1, 1200), "getpid": (1, 30)}


def test_of(scene, tmp_path):
    path = scene.write(tmp_path / "t.trace")
    found = report("latency", path, "--of", "get*,faults")
    assert set(totals(found["calls"])) == {"getpid"} and len(found["faults"]) == 3
    assert "interrupts" not in found
    lines = text("latency", path, "--of", "read").splitlines()
    assert "1 1.20 us 1.20 us 1.20 us 1.20 us 1.20 us 0.000001s read" in lines
    assert f"1.02 us to 2.05 us 1 {'#' * 40}" in lines and not any("getpid" in x for x in lines)
    assert "calls: read, getpid, futex" in refusal("latency", path, "--of", "fsync")


def test_a_class_that_was_off_is_unknown_and_named(tmp_path):
    trace = Trace(cpus=1, end=1000)
    trace.classes_off = tg.FAULTS
    found = latency(trace)
    assert found["faults"] is None and found["calls"] == []
    said = refusal("latency", trace.write(tmp_path / "t.trace"), "--of", "faults")
    assert "needs the event class 'faults'" in said and "kutrace events --on" in said


def test_a_return_after_lost_time_ends_no_call_from_before_it():
    first, second = Trace(cpus=1, end=1000), Trace(cpus=1, begin=5000, end=6000)
    first.thread(7, "caller", cpu=0)
    first.cpu(0).call(100, READ).ret(150).call(900, READ)
    second.thread(7, "caller", cpu=0, call=READ)
    second.cpu(0).ret(5100).call(5200, READ).ret(5230)
    data = tg.assemble(first.head(), [first.slice(), second.slice(2)])
    assert totals(report("latency", "-", input=data, status=None)["calls"]) == {"read": (2, 80)}


def test_a_trace_of_the_gpu_alone(tmp_path):
    process = gpugen.Process(rank=3)
    process.kernel("gemm", 10, 20, 30, 130)
    process.kernel("gemm", 40, 45, 130, 430)
    process.mark("step", 5, 500)
    path = gpugen.write(tmp_path / "t.trace", [process])
    found = report("latency", path)
    assert totals(found["gpu_work"]) == {"gemm": (2, 400)} and found["calls"] is None
    assert totals(found["gpu_calls"]) == {"cuLaunchKernel": (2, 15)}
    assert totals(found["marks"]) == {"step": (1, 495)}
    assert "train (100), rank 3" in text("latency", path)
    assert "needs kernel events" in refusal("latency", path, "--of", "runqueue")


def test_a_pytorch_profile_s_kernels_equal_the_gpu_report_s():
    sample = SAMPLES / "gpu/a100-nccl.json.gz"
    if not sample.exists():
        pytest.skip(f"{sample} is absent")
    work = totals(report("latency", sample)["gpu_work"])
    kernels = report("gpu", sample)["kernels"]
    assert kernels and all(work[k["name"]] == (k["count"], k["device_ns"]) for k in kernels)
