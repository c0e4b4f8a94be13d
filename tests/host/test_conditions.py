"""What `summary` and `check` make of faults, reclaim, CPUs' conditions, cgroups and ranks."""

import json

import pytest

import tracegen as gen
from spans import Dump
from tools import run, summary, thread_named
from tracegen import Trace


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.trace"


def lines(path):
    return [
        " ".join(line.split())
        for line in run("kutrace", "summary", path).stdout.decode().splitlines()
    ]


def test_faults_reclaim_and_compaction_are_counted_and_timed(path):
    trace = Trace(cpus=1, end=10_000)
    trace.thread(7, "worker", cpu=0)
    cpu = trace.cpu(0).trap_exit(50, major=True).trap(100).trap_exit(200)
    cpu.trap(1000).reclaim(1100, gen.CGROUP).irq(1200).irq_exit(1300).reclaim_exit(2100)
    cpu.compaction(2200).compaction_exit(2500).trap_exit(3000, major=True)
    report = summary(trace.write(path))
    worker = thread_named(report, "worker")
    for counts in report, worker:
        assert [counts[key] for key in ("page_faults", "minor_faults", "major_faults")] == [2, 1, 1]
    assert (worker["reclaim_ns"], worker["compaction_ns"]) == (900, 300)
    assert worker["time_ns"]["kernel"] == 2100
    assert report["memory"] == {"cgroup reclaim": 1, "compaction": 1}
    assert "cgroup reclaim 1 900 ns" in lines(path)


def test_what_was_not_recorded_is_unknown(path):
    trace = Trace(cpus=1, end=1000)
    trace.thread(7, "worker", cpu=0, cgroup=99)
    trace.classes_off = gen.FAULTS | gen.IDLE
    report = summary(trace.write(path))
    (cpu,), (worker,) = report["cpus"], report["threads"]
    assert cpu["steal_ns"] is cpu["frequency_mhz"] is cpu["idle_states"] is report["memory"] is None
    assert (
        worker["major_faults"] is worker["reclaim_ns"] is worker["cgroup"] is worker["rank"] is None
    )


def test_a_kernel_thread_leaves_compaction_when_its_class_goes_off(path):
    trace = Trace(cpus=1, end=1000, flags=gen.CLASSES_CHANGED)
    trace.thread(7, "kcompactd0", cpu=0, kthread=True)
    trace.cpu(0).compaction(100).classes(400, gen.FAULTS)
    assert [(s.start, s.label) for s in Dump(trace.write(path)).of(7)] == [
        (0, "kernel"),
        (100, "compaction"),
        (400, "kernel"),
    ]


def test_frequency_steal_and_idle_states_add_up_for_each_cpu(path):
    trace = Trace(cpus=2, end=10_000)
    trace.idle_state(2, "C6")
    trace.cpu(0).frequency(2000, 1, 1000).frequency(8000, 1, 3000).steal(9000, 700).steal(9500, 300)
    cpu = trace.cpu(1).idle(1000, 2).irq(3000).irq_exit(3500).idle_exit(4000)
    cpu.idle(5000, 1).idle_exit(5100).idle(9000, 2)
    first, second = summary(trace.write(path))["cpus"]
    assert (first["steal_ns"], first["frequency_mhz"], first["idle_states"]) == (1000, None, [])
    assert second["steal_ns"] == 0
    assert second["frequency_mhz"] == {"min": 1000, "mean": 1500, "max": 3000}
    assert second["idle_states"] == [
        {"index": 1, "name": None, "entries": 1, "ns": 100},
        {"index": 2, "name": "C6", "entries": 2, "ns": 3500},
    ]
    assert {"0 10.0% unknown", "1 - 1000 1500 3000 state 1 1.0%, C6 35.0%"} <= set(lines(path))


@pytest.mark.parametrize("length", [2, 39, 40, 41, 80, 1023])
def test_a_cgroup_s_path_is_whole_and_follows_a_move(path, length):
    trace = Trace(cpus=1, end=1000)
    name = ("/abcdefg" * 128)[:length]
    trace.cgroup(5, name)
    trace.thread(7, "worker", cpu=0, rank=0)
    trace.cpu(0).task(500, gen.MOVE, 7, "worker", cgroup=5, rank=0)
    (worker,) = summary(trace.write(path))["threads"]
    assert (worker["cgroup"], worker["rank"]) == (name, 0)


@pytest.mark.parametrize("lost", [0, 1, 2])
def test_a_path_that_lacks_a_piece_is_unknown(path, lost):
    trace = Trace(cpus=1, end=1000)
    trace.cgroup(5, "/" + "x" * 100)
    del trace.names[gen.CGROUP_NAMES | lost << 16, 5]
    trace.names[gen.CGROUP_NAMES | 60000 << 16, 5] = "far"
    trace.thread(7, "worker", cpu=0, cgroup=5)
    assert summary(trace.write(path))["threads"][0]["cgroup"] is None


def test_events_about_cpus_that_do_not_exist_fail_the_check_and_nothing_else(path):
    trace = Trace(cpus=1, end=1000)
    cpu = trace.cpu(0).frequency(100, 1, 800).migrate(200, 7, 0, 2**31).throttle(300, 9, 5)
    cpu.idle(400, 2**32 - 1).frequency(500, 0, 800)
    check = json.loads(run("kutrace", "check", "--json", trace.write(path), status=1).stdout)
    assert check["stray_cpus"] == 3 and summary(path)["cpus"][0]["idle_states"] == []
