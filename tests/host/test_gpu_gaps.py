"""What `kutrace gpu` blames for idle gaps, on traces whose every nanosecond is known."""

import itertools
import random
import struct
from collections import Counter

import pytest

import tracegen
from gpugen import MEMORY, OTHER_CALL, STREAM_SYNC, Process, write
from gpureport import causes, report, squeezed, text
from tracegen import FUTEX, RENAME, RUNNABLE, WRITE, Trace

LAUNCHER, HOG, OTHER = 7, 8, 9
IOCTL, TEXTS = 16, 6
THROTTLE, UNTHROTTLE, GPU_IOCTL = 0x345, 0x346, 0x348
OWN_CGROUP = 77


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.trace"


def machine(cpus=1, **launcher):
    trace = Trace(cpus=cpus, end=20_000)
    trace.thread(LAUNCHER, "train", cgroup=OWN_CGROUP, **(launcher or {"cpu": 0}))
    return trace


def with_gap(*calls):
    """Idle from 1,000 to 11,000. The next launch enters at 10,000 and returns at 10,400."""
    process = Process(pid=LAUNCHER, rank=3)
    process.kernel("before", 0, 10, 20, 1000)
    for call in calls:
        process.call(*call)
    process.kernel("after", 10_000, 10_400, 11_000, 12_000)
    return process


def blame(path, trace, *calls):
    """The causes of with_gap(), apart from the launch itself."""
    (gap,) = report(write(path, [with_gap(*calls)], kernel=trace))["gaps"]
    launch = [("queued", None, 600), ("cuda_call", "cuLaunchKernel", 400)]
    assert set(launch) <= set(causes(gap))
    return [cause for cause in causes(gap) if cause not in launch]


def switch(cpu, time, tid, blocked=False):
    return cpu.schedule(time, time, time, tid, blocked)


def throttle(cpu, time, event, cgroup, target=0):
    return cpu.record(time, event, target, struct.pack("<Q", cgroup))


def test_a_hog_is_named(path):
    trace = machine()
    trace.thread(HOG, "sh", state=RUNNABLE)
    cpu = trace.cpu(0).irq(2000, user=True).schedule(2050, 2100, 2100, HOG)
    cpu.schedule(9100, 9100, 9130, LAUNCHER).irq_exit(9150, user=True)
    switch(cpu, 15_000, HOG).task(16_000, RENAME, HOG, "hog")
    assert blame(path, trace) == [
        ("runnable", "hog", 7000),
        ("computing", None, 1850),
        ("interrupt", "scheduler", 80),
        ("interrupt", "local_timer_vector", 70),
    ]
    (gap,) = report(path)["gaps"]
    keys = ("start_ns", "duration_ns", "next", "rank", "tid", "thread", "estimated")
    assert [gap[key] for key in keys] == [1000, 10_000, "after", 3, LAUNCHER, "train", False]
    assert gap["causes"][0]["by_tid"] == HOG
    assert (
        "  10.00 us from 0.000001 s, until after\n"
        "    Meanwhile its launcher, train (tid 7) of rank 3, was:\n"
        "       7.00 us    70.0%  waiting for a CPU, behind hog (tid 8)\n"
        "       1.85 us    18.5%  computing\n"
        "        600 ns     6.0%  done with the launch, which the device had yet to start\n"
        "        400 ns     4.0%  inside cuLaunchKernel\n"
        "        150 ns     1.5%  2 smaller causes\n"
    ) in text(path)
    assert "70 ns 0.7% interrupted: local_timer_vector" in squeezed(path, "--all")
    assert report("-", input=path.read_bytes())["gaps"] == [gap]


def test_a_preempted_thread_waits_behind_the_cpu_that_it_left(path):
    trace = machine(cpus=2)
    trace.thread(HOG, "hog", state=RUNNABLE)
    trace.thread(OTHER, "bystander", cpu=1)
    switch(trace.cpu(0), 500, HOG)
    switch(trace.cpu(1), 9000, LAUNCHER)
    assert blame(path, trace) == [("runnable", "hog", 8000), ("computing", None, 1000)]


def test_a_woken_thread_waits_behind_the_cpu_that_it_gets(path):
    trace = machine(cpus=2)
    trace.thread(OTHER, "bystander", state=RUNNABLE)
    trace.thread(HOG, "hog", cpu=1)
    switch(trace.cpu(0).call(500, FUTEX), 500, OTHER, blocked=True).wakeup(3000, LAUNCHER)
    switch(trace.cpu(1), 8500, 0, blocked=True)
    switch(trace.cpu(1), 9000, LAUNCHER).ret(9100)
    assert blame(path, trace, (STREAM_SYNC, "cuStreamSynchronize", 400, 9300)) == [
        ("runnable", "hog", 5500),
        ("blocked", "futex", 2000),
        ("computing", None, 700),
        ("runnable", None, 500),
        ("cuda_call", "cuStreamSynchronize", 200),
        ("syscall", "futex", 100),
    ]
    lines = squeezed(path, "--all")
    assert "2.00 us 20.0% blocked in futex, inside cuStreamSynchronize" in lines
    assert "500 ns 5.0% ready to run, while its CPU was idle" in lines


def test_hogs_of_one_name_are_one_cause(path):
    trace = machine()
    for time, tid in ((1000, HOG), (4000, OTHER)):
        trace.thread(tid, "worker", state=RUNNABLE)
        switch(trace.cpu(0), time, tid)
    switch(trace.cpu(0), 10_000, LAUNCHER)
    assert blame(path, trace) == [("runnable", "worker", 9000)]
    assert "behind worker (several threads)" in text(path)


@pytest.mark.parametrize("cgroup", [OWN_CGROUP, 55], ids=["own group", "a group above"])
def test_throttling_is_not_blamed_on_who_ran_meanwhile(path, cgroup):
    trace = machine(cpus=2)
    trace.cgroup(55, "/pod")
    trace.cgroup(OWN_CGROUP, "/pod/trainer")
    trace.thread(OTHER, "bystander", state=RUNNABLE)
    throttle(trace.cpu(0).word(2000, 0xDFF), 2000, THROTTLE, cgroup)
    trace.cpu(0).word(2000, 0x200, OTHER).word(2000, 0xFFF)
    throttle(trace.cpu(1), 5000, UNTHROTTLE, 99)
    throttle(trace.cpu(1), 8000, UNTHROTTLE, cgroup)
    switch(trace.cpu(0), 8500, LAUNCHER)
    assert blame(path, trace) == [
        ("throttled", None, 6000),
        ("computing", None, 2500),
        ("runnable", "bystander", 500),
    ]


def test_throttling_of_another_group_or_cpu_is_no_cause(path):
    trace = machine(cpus=2)
    trace.thread(HOG, "hog", state=RUNNABLE)
    cpu = throttle(switch(trace.cpu(0), 1000, HOG), 2000, THROTTLE, 55)
    throttle(cpu, 2100, THROTTLE, OWN_CGROUP, target=1)
    throttle(cpu, 2200, THROTTLE, OWN_CGROUP, target=4000)
    switch(cpu, 10_000, LAUNCHER)
    assert blame(path, trace) == [("runnable", "hog", 9000)]


def test_reclaim_compaction_and_the_reason_for_a_sleep_are_causes(path):
    trace = machine()
    cpu = trace.cpu(0).trap(1000).reclaim(1000, tracegen.CGROUP).reclaim_exit(4000)
    cpu.compaction(4000).compaction_exit(6000).trap_exit(6000).call(6000, tracegen.READ)
    cpu.schedule(6000, 6000, 6000, 0, awaits=tracegen.PIPE).wakeup(10_000, LAUNCHER)
    switch(cpu, 10_000, LAUNCHER).ret(10_000)
    assert blame(path, trace) == [
        ("blocked", "read", 4000),
        ("reclaim", "cgroup reclaim", 3000),
        ("compaction", None, 2000),
    ]
    assert report(path)["gaps"][0]["causes"][0]["reason"] == "pipe"
    assert all(s in text(path) for s in ("in read (pipe)", "in cgroup reclaim", "compacting"))


def test_faults_calls_and_ioctls_go_by_name(path, monkeypatch):
    monkeypatch.setitem(tracegen.NAME_TABLE, (0, IOCTL), "ioctl")
    monkeypatch.setitem(tracegen.NAME_TABLE, (TEXTS, 1), "nvidia")
    monkeypatch.setitem(tracegen.NAME_TABLE, (TEXTS, 2), "RM_ALLOC")
    trace = machine()
    cpu = trace.cpu(0).trap(500).trap_exit(2500).call(3000, WRITE).ret(3700)
    cpu.call(4000, IOCTL).record(4050, GPU_IOCTL, 0, struct.pack("<4I", 0, 0, 1 << 16 | 2, 0))
    switch(cpu, 6000, 0, blocked=True).wakeup(9000, LAUNCHER)
    switch(cpu, 9000, LAUNCHER).ret(9100)
    assert blame(path, trace, (MEMORY, "cuMemAlloc", 3900, 9200)) == [
        ("blocked", "nvidia RM_ALLOC", 3000),
        ("ioctl", "nvidia RM_ALLOC", 2050),
        ("computing", None, 1500),
        ("fault", None, 1500),
        ("syscall", "write", 700),
        ("cuda_call", "cuMemAlloc", 200),
        ("syscall", "ioctl", 50),
    ]
    assert "2.05 us 20.5% in the ioctl nvidia RM_ALLOC, inside cuMemAlloc" in squeezed(path)
    assert "RM_ALLOC" in str(report(path)["drivers"])


def test_time_that_the_kernel_lost_is_unknown(path):
    trace = machine()
    trace.missing.add(0)
    assert blame(path, trace) == [("unknown", None, 9000)]


def test_without_kernel_events_the_calls_and_marks_still_tell(path):
    process = with_gap(
        (MEMORY, "cudaMalloc", 2000, 6000),
        (MEMORY, "cuMemAlloc", 2100, 5900),
        (OTHER_CALL, "cuEventQuery", 7000, 7050),
    )
    process.call(MEMORY, "cuMemFree", 1000, 10_000, tid=99)
    for mark in (("step", 0, 12_000), ("load", 1500, 9000), ("too short", 2000, 6000)):
        process.mark(*mark)
    process.mark("another thread's", 1500, 8000, tid=99)
    (gap,) = report(write(path, [process]))["gaps"]
    assert causes(gap) == [
        ("unknown", None, 4950),
        ("cuda_call", "cudaMalloc", 4000),
        ("queued", None, 600),
        ("cuda_call", "cuLaunchKernel", 400),
        ("cuda_call", "cuEventQuery", 50),
    ]
    assert gap["mark"] == "load"
    assert "4.95 us 49.5% outside CUDA calls" in squeezed(path)
    assert "To get them, run" in text(path)


def test_a_launch_made_before_the_gap_or_never_seen_blames_no_thread(path):
    process = Process(pid=LAUNCHER)
    process.kernel("first", 0, 10, 20, 1000)
    process.kernel("waiting", 100, 110, 6000, 7000)
    process.run(0, 9000, 9500, "orphan")
    queued, orphan = report(write(path, [process], kernel=machine()))["gaps"]
    assert causes(queued) == [("queued", None, 5000)]
    assert (causes(orphan), orphan["tid"], orphan["thread"]) == (
        [("unknown", None, 2000)],
        None,
        None,
    )
    assert "already queued: train (tid 7) launched it 900 ns before the gap began" in text(path)
    assert "that launch is not in the trace" in text(path)


@pytest.mark.parametrize("seed", range(3))
def test_overlapping_gaps_agree_with_a_count_of_every_nanosecond(path, seed):
    """Three threads take turns on one CPU. Two of them launch on two devices."""
    dice, end = random.Random(seed), 20_000
    names = {LAUNCHER: "main", OTHER: "second", HOG: "hog"}
    trace, process = Trace(cpus=1, end=end), Process(pid=LAUNCHER)
    for tid, name in names.items():
        trace.thread(
            tid,
            name,
            cpu=0 if tid == LAUNCHER else None,
            state=RUNNABLE,
            pid=HOG if tid == HOG else LAUNCHER,
        )
    running, in_call, launches = [], set(), {}
    for begin, stop in itertools.pairwise([0, *sorted(dice.sample(range(1, end), 80)), end]):
        tid = dice.choice([t for t in names if t != running[-1]]) if running else LAUNCHER
        if running:
            switch(trace.cpu(0), begin, tid)
        running += [tid] * (stop - begin)
        if tid != HOG and stop - begin > 20:
            start = begin + dice.randrange(5, 200)
            process.kernel(
                f"k{begin}",
                begin + 2,
                begin + 12,
                start,
                start + 30,
                tid=tid,
                device=dice.randrange(2),
            )
            launches[f"k{begin}"] = tid, begin + 12
            in_call.update(range(begin + 2, begin + 12))
    gaps = report(write(path, [process], kernel=trace), "--gaps", 100)["gaps"]

    def cause_at(time, tid, returned):
        if time >= returned:
            return "queued", None
        if running[time] != tid:
            return "runnable", names[running[time]]
        return ("cuda_call", "cuLaunchKernel") if time in in_call else ("computing", None)

    assert len(gaps) > 30
    for gap in gaps:
        times = range(gap["start_ns"], gap["start_ns"] + gap["duration_ns"])
        expected = Counter(cause_at(time, *launches[gap["next"]]) for time in times)
        assert {(kind, by): ns for kind, by, ns in causes(gap)} == expected
