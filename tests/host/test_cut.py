"""kutrace cut. The truth is the original's own spans and events, clipped to the range."""

import json
import os
import random
import struct

import pytest

import gpugen
import tracegen as gen
from spans import Dump
from tools import TOP, run, summary, thread_named
from tracegen import Trace

CPUS, SLICE_NS, SLICES, SLICES_PER_KEY = 3, 20_000, 6, 3
END = SLICE_NS * SLICES


def make_slices(seed=1):
    """Each CPU's two threads take turns, and their calls run on from one slice into the next."""
    rng = random.Random(seed)
    slices = [Trace(CPUS, begin=at, end=at + SLICE_NS) for at in range(0, END, SLICE_NS)]
    for cpu in range(CPUS):
        running, waiting = 10 + 2 * cpu, 11 + 2 * cpu
        for number, trace in enumerate(slices):
            trace.thread(running, f"t{running}", cpu=cpu, call=gen.READ)
            trace.thread(waiting, f"t{waiting}", call=gen.READ)
            if number % SLICES_PER_KEY:
                trace.threads = []
            stream = trace.cpu(cpu)
            for turn in range(trace.begin, trace.end, 2000):
                t = [turn + 150 * i + rng.randrange(1, 50) for i in range(13)]
                stream.ret(t[0], 1).folded(t[1], gen.GETPID, 95).trap(t[2]).trap_exit(t[3])
                stream.mark(t[4], f"turn {turn}").call(t[5], gen.READ).irq(t[6])
                stream.wakeup(t[7], waiting, level=2).irq_exit(t[8])
                stream.schedule(t[9], t[10], t[11], waiting, blocked=True)
                running, waiting = waiting, running
    return slices


def write(path, slices, between=b""):
    parts = [trace.slice(number + 1) for number, trace in enumerate(slices)]
    parts[1:1] = [between] if between else []
    path.write_bytes(gen.assemble(slices[0].head(), parts))
    return path


def rotate(folder, slices):
    """The files of a stream, each with an origin of its own, and names out of order."""
    folder.mkdir()
    for first in range(0, SLICES, SLICES_PER_KEY):
        own = slices[first : first + SLICES_PER_KEY]
        for trace in own:
            trace.origin, trace.flags = own[0].begin, gen.EXCERPT
        write(folder / f"{9 - first}.trace", own)
    return folder


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return write(tmp_path_factory.mktemp("cut") / "whole.trace", make_slices())


@pytest.fixture
def cut(tmp_path):
    def run_cut(source, begin=None, end=None, status=0, **options):
        path = tmp_path / "cut.trace"
        times = [
            f"--{option}={time}{'ns' * isinstance(time, int)}"
            for option, time in (("from", begin), ("to", end))
            if time is not None
        ]
        sources = source if isinstance(source, list) else [source]
        done = run("kutrace", "cut", *sources, "-o", path, *times, status=status, **options)
        return path if status == 0 else done.stderr.decode()

    return run_cut


def clipped(dump, begin, end, origin=0):
    spans = (s._replace(start=s.start + origin, end=s.end + origin) for s in dump.spans)
    events = (e._replace(time=e.time + origin) for e in dump.events)
    return (
        sorted(
            (s.cpu, s.tid or 0, max(s.start, begin), min(s.end, end), s.label)
            for s in spans
            if s.start < end and s.end > begin
        ),
        sorted(
            (e.time, e.cpu, e.tid, e.type, e.label or "", e.id, e.arg)
            for e in events
            if begin <= e.time < end and e.type not in ("lost", "resume", "offline")
        ),
    )


def assert_same(path, original, begin, end, origin=0):
    assert clipped(Dump(path), 0, END, origin) == clipped(original, begin, end)
    report = json.loads(run("kutrace", "check", "--json", path).stdout)
    assert (report["start_unix_ns"] - gen.WALL_NS, report["duration_ns"]) == (begin, end - begin)


def ranges(dump):
    rng = random.Random(2)
    times = sorted({event.time for event in dump.events if event.type == "enter"})
    folded = [event.time for event in dump.events if event.label == "getpid"]
    yield from [(0, END), (0, 1), (END - 1, END), (SLICE_NS, 2 * SLICE_NS), (59_999, 60_001)]
    yield from [(60_000, 80_001), (folded[40] + 5, folded[40] + 9), (folded[7] + 1, folded[99] + 1)]
    for _ in range(10):
        yield sorted(rng.sample(range(END), 2))
        yield sorted(rng.sample(times, 2))


def test_a_cut_equals_that_range_of_the_original(whole, cut):
    original = Dump(whole)
    for begin, end in ranges(original):
        assert_same(cut(whole, begin, end), original, begin, end)


def test_so_does_a_cut_of_a_recording(cut):
    path = TOP / "tests/recordings/version-1.trace"
    original = Dump(path)
    start = min(span.start for span in original.spans)
    times = sorted({event.time for event in original.events})
    begin, end = times[len(times) // 3], times[2 * len(times) // 3]
    result = Dump(cut(path, begin - start, end - start))
    assert clipped(result, 0, 2**62) == clipped(original, begin, end)


def test_a_range_may_span_the_files_of_a_stream(whole, cut, tmp_path):
    original, folder = Dump(whole), rotate(tmp_path / "stream", make_slices())
    for begin, end in ranges(original):
        origin = 60_000 if begin >= 60_000 else 0
        assert_same(cut(folder, begin, end), original, begin, end, origin)
    assert_same(cut(sorted(folder.iterdir()), 50_123, "-1us"), original, 50_123, END - 1000)


def test_overlapping_files_are_joined_and_a_missing_one_is_named(whole, cut, tmp_path):
    early = cut(whole, 1000, 50_500).rename(tmp_path / "early.trace")
    late = cut(whole, 30_300, 90_000).rename(tmp_path / "late.trace")
    assert_same(cut([late, early]), Dump(whole), 1000, 90_000)
    apart = cut(whole, 70_500, 90_000).rename(tmp_path / "apart.trace")
    done = run("kutrace", "cut", early, apart, "-o", tmp_path / "out.trace")
    assert b"no file covers the 20.00 us" in done.stderr
    assert summary(tmp_path / "out.trace")["cpus"][0]["time_ns"]["unknown"] == 20_000


def test_files_of_two_boots_are_refused(cut, tmp_path):
    slices = make_slices()
    slices[3].boot = "second-boot"
    folder = rotate(tmp_path / "stream", slices)
    assert "different machines or boots" in cut(folder, status=1)
    assert summary(cut(folder, "-10us"))["duration_ns"] == 10_000


@pytest.mark.parametrize(
    "time",
    [
        "20.5us",
        "-99.5 us",
        "2023-11-14T22:13:20.0000205Z",
        "20231114T221320.0000205Z",
        "2023-11-15 00:13:20.0000205",
        "2023-11-14T16:43:20,0000205-05:30",
        "0:13:20.0000205",
        "22:13:20.0000205z",
    ],
)
def test_ways_to_give_a_time(whole, cut, time):
    report = summary(cut(whole, time, env={**os.environ, "TZ": "EET-2"}))
    assert (report["start_unix_ns"], report["duration_ns"]) == (gen.WALL_NS + 20_500, 99_500)


@pytest.mark.parametrize("time", ["", "15", "1215", "soon", "25:00", "2023-02-30T01:00", "1:00+"])
def test_other_times_are_refused(whole, cut, time):
    assert "takes a time such as" in cut(whole, time, status=2)


@pytest.mark.parametrize(
    ("begin", "end"),
    [("1s", None), (None, "-1s"), (9, 9), (9, 8), ("22:14", None), ("9000d", None)],
)
def test_a_range_outside_gets_the_trace_s_range(whole, cut, tmp_path, begin, end):
    said = cut(whole, begin, end, status=1, env={**os.environ, "TZ": "UTC"})
    assert "from 2023-11-14T22:13:20.000000+0000 to 2023-11-14T22:13:20.000120+0000" in said
    assert not (tmp_path / "cut.trace").exists()


def test_pipes_work_and_the_input_is_never_replaced(whole, cut):
    assert_same(cut("-", 777, 88_888, input=whole.read_bytes()), Dump(whole), 777, 88_888)
    assert b"the trace itself" in run("kutrace", "cut", whole, "-o", whole, status=2).stderr


def test_a_tick_longer_than_a_nanosecond_rounds_up(cut, tmp_path):
    slices = make_slices()
    for trace in slices:
        trace.tick_ns = 2.5
    report = summary(cut(write(tmp_path / "slow.trace", slices), 1001, 2000))
    assert (report["start_unix_ns"] - gen.WALL_NS, report["duration_ns"]) == (1002, 998)


def test_only_the_slices_that_are_needed_are_read(whole, cut, tmp_path):
    data = bytearray(whole.read_bytes())
    for chunk in gen.split(bytes(data)):
        if chunk.kind == gen.BLOCK and chunk.number in (1, 2, 3, 6):
            data[chunk.offset + 100] ^= 1
    damaged = tmp_path / "damaged.trace"
    damaged.write_bytes(data)
    assert_same(cut(damaged, 85_000, 100_000), Dump(whole), 85_000, 100_000)
    assert "wrong checksum" in cut(damaged, 85_000, 100_001, status=1)
    assert summary(tmp_path / "cut.trace", status=1)["lost"] is None


def test_a_stream_that_is_still_being_written_can_be_cut(whole, cut, tmp_path):
    (index,) = [chunk for chunk in gen.split(whole.read_bytes()) if chunk.kind == gen.INDEX]
    live = tmp_path / "live.trace"
    live.write_bytes(whole.read_bytes()[: index.offset])
    assert_same(cut(live, "-5us"), Dump(whole), END - 5000, END)


@pytest.mark.parametrize(
    ("begin", "end", "lost"),
    [(0, 40, 0), (60, 70, 0), (30, 70, 9), (45, 70, 9), (30, 45, 9), (45, 50, 9), (45, 60, 9)],
)
def test_a_gap_s_losses_go_with_the_gap(cut, tmp_path, begin, end, lost):
    slices = make_slices()
    slices[3].lost = (9, 0, 0)
    path = cut(write(tmp_path / "gap.trace", slices[:2] + slices[3:]), f"{begin}us", f"{end}us")
    report = summary(path)
    assert (report["lost"], report["duration_ns"]) == (lost, (end - begin) * 1000)
    assert report["cpus"][0]["time_ns"]["unknown"] == max(0, min(end, 60) - max(begin, 40)) * 1000
    run("kutrace", "check", path)


def test_what_the_head_says_is_kept_where_it_applies(cut, tmp_path):
    slices = make_slices()
    for trace in slices:
        trace.flags, trace.classes_off = gen.FILLED | gen.WRAPPED, gen.IDLE
    slices[0].trigger = (30_000, 35_000, 10, "slow")
    slices[0].stop = gen.clocks(END)
    slices[-1].lost = (5, 2, 0)
    path = write(tmp_path / "full.trace", slices, gen.names({(0, gen.READ): "renamed"}))

    early = summary(cut(path, 32_000, 50_000))
    assert early["trigger"] == {"begin_ns": -2000, "end_ns": 3000, "tid": 10, "text": "slow"}
    assert (early["lost"], early["classes_off"]) == (2, ["idle"])
    assert "renamed" in early["syscalls"]
    assert not [note for note in early["notes"] if "filled" in note or "wrapped" in note]
    session = gen.split((tmp_path / "cut.trace").read_bytes())[0]
    assert struct.unpack_from("<I", session.payload, 52) == (gen.EXCERPT,)

    late = summary(cut(path, 36_000))
    assert (late["trigger"], late["lost"]) == (None, 7)
    assert [note for note in late["notes"] if "filled" in note]


def test_a_class_turned_off_before_the_range_is_off_in_it(cut, tmp_path):
    trace = Trace(cpus=1, end=1000)
    trace.thread(7, "worker", cpu=0)
    trace.cpu(0).trap(100).trap_exit(200).classes(300, gen.FAULTS)
    path = trace.write(tmp_path / "run.trace")
    assert thread_named(summary(cut(path, 400)), "worker")["page_faults"] is None
    assert summary(cut(path, 0, 250))["classes_off"] == []


def test_times_of_day_follow_a_step_of_the_wall_clock(cut, tmp_path):
    step = gen.chunk(gen.CLOCKS, gen.clocks(SLICE_NS, 60 * 10**9))
    path = write(tmp_path / "stepped.trace", make_slices(), step)
    report = summary(cut(path, "22:14:20.00003Z"))
    assert report["start_unix_ns"] == gen.WALL_NS + 60 * 10**9 + 30_000
    assert (report["duration_ns"], report["notes"]) == (END - 30_000, [])
    assert "stepped forward" in summary(cut(path, 10_000))["notes"][0]


def launch(process, step):
    """Step N launches at 10 N us, and its kernel runs from 2 to 8 us after that."""
    at = step * 10_000
    process.kernel("early" if step < 2 else "gemm", at, at + 500, at + 2000, at + 8000)
    process.call(gpugen.DEVICE_SYNC, "cuCtxSynchronize", at + 600, at + 8500)


@pytest.mark.parametrize("place", ["blocks", "chunks", "alone"])
def test_gpu_markers_keep_their_names_and_launches(cut, tmp_path, place):
    process, trace = gpugen.Process(pid=7), Trace(cpus=1, end=END)
    trace.thread(7, "train", cpu=0)
    process.device(model="Cut GPU")
    for step in range(12):
        launch(process, step)
        if place == "blocks":
            process.send(trace.cpu(0), step * 10_000 + 9000)
    path = tmp_path / "gpu.trace"
    if place == "blocks":
        trace.write(path)
    else:
        gpugen.write(path, [process], end=END, kernel=trace if place == "chunks" else None)

    result = cut(path, 51_000, 78_800)
    text = run("kutrace", "gpu", "--json", result).stdout.decode()
    report = json.loads(text)
    assert (report["duration_ns"], report["start_unix_ns"]) == (27_800, gen.WALL_NS + 51_000)
    assert [(k["name"], k["count"]) for k in report["kernels"]] == [("gemm", 3)]
    assert len(report["processes"]) == 1 and "Cut GPU" in text
    assert not [note for note in report["notes"] if "lost" in note]
    assert result.stat().st_size < path.stat().st_size


def test_a_pytorch_profile_can_be_cut(cut, tmp_path):
    kernels = [
        {"ph": "X", "cat": "kernel", "name": f"k{n}", "pid": 0, "tid": 7, "dur": 5}
        | {"ts": 1.7e15 + 10 * n, "args": {"device": 0, "stream": 7, "correlation": n + 1}}
        for n in range(10)
    ]
    path = tmp_path / "profile.json"
    path.write_text(json.dumps({"traceEvents": kernels}))
    report = json.loads(run("kutrace", "gpu", "--json", cut(path, "27us", "48us")).stdout)
    assert sorted(kernel["name"] for kernel in report["kernels"]) == ["k3", "k4"]
    assert (report["duration_ns"], report["gpu_markers"]) == (21_000, 2)
