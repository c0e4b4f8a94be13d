"""Drivers' events in generated traces, whose every time is known."""

import json
import struct

import pytest

import tracegen
from spans import LAST, Dump
from tools import run, summary
from tracegen import Trace

IOCTL = 16
TEXTS = ["nvidia", "RM_CONTROL", "RM_FREE", "vgem", "unbound", "gfx"]
NVIDIA, CONTROL, FREE, VGEM, UNBOUND, GFX = range(1, 7)
INIT, EMIT, SIGNAL, WAIT_BEGIN, WAIT_END = range(5)
QUEUE, HOLD, RUN, DONE = range(4)
GPU_HANDLER, OTHER_HANDLER = 7 << 20 | 1 << 19 | 24, 8 << 20 | 24


@pytest.fixture(autouse=True)
def names(monkeypatch):
    added = {(6, number): text for number, text in enumerate(TEXTS, 1)}
    added |= {(0, IOCTL): "ioctl", (5, GPU_HANDLER): "amdgpu", (5, OTHER_HANDLER): "eth0"}
    added |= {(7, 20): "UVM deferred release queue", (7, 21): "a name of an earlier thread"}
    for key, text in added.items():
        monkeypatch.setitem(tracegen.NAME_TABLE, key, text)


def ioctl(cpu, time, command, detail=None):
    payload = struct.pack("<4I", 0, 0, NVIDIA << 16 | command, detail or 0)
    return cpu.call(time, IOCTL, 3).record(time + 10, 0x348, detail is not None, payload)


def fence(cpu, time, change, named=True):
    cpu.record(time, 0x349, change, struct.pack("<QQII", 1, 1, VGEM * named, UNBOUND * named))


def job(cpu, time, change, seqno, context=9):
    cpu.record(time, 0x34A, change, struct.pack("<QQII", context, seqno, 0, GFX))


def xid(cpu, time, code, message):
    cpu.record(time, 0x34B, 0, struct.pack("<I20s200s", code, b"0000:3b:00.0", message))


def one_thread(end=10_000, **options):
    trace = Trace(cpus=1, end=end, **options)
    trace.thread(7, "worker", cpu=0)
    return trace, trace.cpu(0)


def drivers(path, status=0):
    return json.loads(run("kutrace", "gpu", "--json", path, status=status).stdout)["drivers"]


def figures(rows, *keys):
    return {row["name"]: tuple(row[key] for key in keys) for row in rows}


@pytest.fixture
def ioctls(tmp_path):
    trace, cpu = one_thread()
    ioctl(cpu, 100, CONTROL, 0x2080).irq(200).irq_exit(250)
    cpu.schedule(300, 310, 320, 0, blocked=True).wakeup(1000, 7).schedule(1100, 1110, 1120, 7)
    cpu.ret(1200, 5)
    ioctl(cpu, 2000, CONTROL).ret(2030, -22)
    ioctl(cpu, 9000, FREE)
    return trace.write(tmp_path / "t.trace")


def test_an_ioctl_is_a_frame_that_its_call_s_return_ends(ioctls):
    spans = Dump(ioctls).of(7)
    assert [(s.start, s.label) for s in spans if s.start < 300] == [
        *((0, "user"), (100, "ioctl"), (110, "nvidia RM_CONTROL")),
        *((200, "local_timer_vector"), (250, "nvidia RM_CONTROL")),
    ]
    ends = [(s.end, s.value) for s in spans if s.label == "nvidia RM_CONTROL" and s.flags & LAST]
    assert ends == [(1200, 5), (2030, -22)]
    report = summary(ioctls)
    assert report["syscalls"] == {"ioctl": 3}
    assert report["ioctls"] == {"nvidia RM_CONTROL": 2, "nvidia RM_FREE": 1}
    assert b"nvidia RM_CONTROL" in run("kutrace", "summary", ioctls).stdout
    run("kutrace", "check", ioctls)


def test_ioctl_times(ioctls):
    report, keys = drivers(ioctls), ("count", "failed", "unfinished", "total_ns", "cpu_ns")
    assert figures(report["ioctls"], *keys, "longest_ns") == {
        "nvidia RM_CONTROL": (2, 1, 0, 1090 + 20, 90 + 50 + 80 + 20, 1090),
        "nvidia RM_FREE": (1, 0, 1, 990, 990, 990),
    }
    assert figures(report["requests"], *keys) == {"nvidia RM_CONTROL 0x2080": (1, 0, 0, 1090, 220)}
    assert b"nvidia RM_CONTROL 0x2080" in run("kutrace", "gpu", ioctls).stdout


def test_the_classic_filters_see_one_plain_call(ioctls, tmp_path):
    trace, cpu = one_thread()
    cpu.call(100, IOCTL, 3).irq(200).irq_exit(250)
    cpu.schedule(300, 310, 320, 0, blocked=True).wakeup(1000, 7).schedule(1100, 1110, 1120, 7)
    cpu.ret(1200, 5).call(2000, IOCTL, 3).ret(2030, -22).call(9000, IOCTL, 3)
    plain = trace.write(tmp_path / "plain.trace")
    assert run("rawtoevent", ioctls).stdout == run("rawtoevent", plain).stdout


def test_an_ioctl_whose_return_is_lost_has_no_time(tmp_path):
    first, cpu = one_thread(end=1000)
    ioctl(cpu, 100, FREE)
    last, cpu = one_thread(begin=5000)
    cpu.call(6000, tracegen.READ).ret(6100)
    path = tmp_path / "t.trace"
    path.write_bytes(tracegen.assemble(first.head(), [first.slice(1), last.slice(2)]))
    rows = drivers(path, status=None)["ioctls"]
    assert figures(rows, "count", "timed", "total_ns") == {"nvidia RM_FREE": (1, 0, None)}


def test_only_a_gpu_s_handler_counts_on_a_shared_irq(tmp_path):
    trace, cpu = one_thread()
    cpu.irq(100, 0x22, user=True).word(110, 0x223, GPU_HANDLER).word(140, 0x224, 24)
    cpu.word(150, 0x223, OTHER_HANDLER).word(190, 0x224, 24).irq_exit(200, 0x22, user=True)
    path = trace.write(tmp_path / "t.trace")
    rows = drivers(path)["interrupts"]
    assert figures(rows, "irq", "count", "cpu_ns") == {"irq 24 amdgpu": (24, 1, 30)}
    assert summary(path)["cpus"][0]["interrupts"]["irq 24 eth0"] == 1
    assert run("rawtoevent", path).stdout.count(b"amdgpu") == 2


def test_only_drivers_kernel_threads_are_listed(tmp_path):
    threads = {20: "UVM deferred re", 21: "nv_queue", 22: "irq/24-amdgpu", 23: "irq/24-eth0"}
    trace = Trace(cpus=5, end=1000)
    for cpu, (tid, name) in enumerate(threads.items()):
        trace.thread(tid, name, cpu=cpu, kthread=True)
    trace.thread(30, "nvidia-smi", cpu=4)
    trace.thread(31, "nv_open_q", kthread=True)
    assert figures(drivers(trace.write(tmp_path / "t.trace"))["threads"], "tid", "cpu_ns") == {
        "UVM deferred release queue": (20, 1000),
        "nv_queue": (21, 1000),
        "irq/24-amdgpu": (22, 1000),
    }


def test_fence_waits(tmp_path):
    trace, cpu = one_thread()
    fence(cpu, 50, WAIT_END, named=False)  # it began before the trace
    changes = [INIT, EMIT, WAIT_BEGIN, WAIT_BEGIN, WAIT_END, SIGNAL]
    for time, change in zip(range(100, 700, 100), changes, strict=True):
        fence(cpu, time, change)
    for time, change in ((700, WAIT_END), (800, WAIT_BEGIN), (810, WAIT_END)):
        fence(cpu, time, change, named=False)
    fence(cpu, 9900, WAIT_BEGIN)
    rows = drivers(trace.write(tmp_path / "t.trace"))["fences"]
    assert figures(rows, "created", "emitted", "signalled", "waits", "unfinished", "wait_ns") == {
        "vgem unbound": (1, 1, 1, 3, 1, 400 + 100),
        "(signalled before)": (0, 0, 0, 1, 0, 10),
    }


def test_jobs_are_timed_only_between_events_that_the_trace_has(tmp_path):
    trace, cpu = one_thread()
    for time, change, seqno in [
        *((100, DONE, 1), (200, RUN, 2), (300, QUEUE, 3), (350, QUEUE, 4), (500, DONE, 2)),
        *((600, HOLD, 3), (1000, RUN, 3), (1100, DONE, 3)),
    ]:
        job(cpu, time, change, seqno)
    job(cpu, 2000, RUN, 4, context=10)
    assert drivers(trace.write(tmp_path / "t.trace"))["jobs"] == [
        {"name": "gfx", "queued": 2, "held": 1, "started": 3, "done": 3}
        | {"queue_timed": 1, "queue_ns": 700, "longest_queue_ns": 700}
        | {"run_timed": 2, "run_ns": 400, "longest_run_ns": 300}
    ]


def test_thousands_of_jobs_in_flight_are_all_timed(tmp_path):
    trace, cpu = one_thread(end=100_000)
    for start, change in ((0, QUEUE), (10_000, RUN)):
        for n in range(5000):
            job(cpu, start + n, change, n // 50, context=n % 50)
    rows = drivers(trace.write(tmp_path / "t.trace"))["jobs"]
    assert figures(rows, "queue_timed", "queue_ns", "run_ns") == {"gfx": (5000, 50_000_000, None)}


def test_endless_control_commands_share_a_row(tmp_path):
    trace, cpu = one_thread(end=1_000_000)
    for n in range(4200):
        ioctl(cpu, 100 * n, CONTROL, n).ret(100 * n + 20)
    rows = figures(drivers(trace.write(tmp_path / "t.trace"))["requests"], "count")
    assert len(rows) == 4097 and rows["(all others)"] == (104,)


def test_an_xid_is_a_note_and_a_mark_whatever_its_bytes(tmp_path):
    trace, cpu = one_thread(begin=1000)
    xid(cpu, 1500, 79, b"\x1b[2J\xff".ljust(200, b"x"))
    xid(cpu, 2000, 13, b"Graphics Exception")
    path = trace.write(tmp_path / "t.trace")
    text = "Xid 79 on 0000:3b:00.0: ?[2J?" + "x" * 195
    assert (
        f"NVIDIA's driver reported 2 GPU errors, the first at 500 ns: {text}"
        in (summary(path)["notes"])
    )
    xids = drivers(path)["xids"]
    assert [(x["time_ns"], x["code"]) for x in xids] == [(500, 79), (1000, 13)]
    report = run("kutrace", "gpu", path).stdout
    assert b"Graphics Exception" in report and b"\x1b" not in report
    assert run("rawtoevent", path).stdout.count(b"mark_a=Xid") == 2


@pytest.mark.parametrize("number", [0x348, 0x349, 0x34A, 0x34B])
def test_a_short_record_is_damage(tmp_path, number):
    trace, cpu = one_thread()
    cpu.record(100, number, 0, bytes(8))
    done = run("kutrace", "gpu", trace.write(tmp_path / "t.trace"), status=1)
    assert b"wrong length" in done.stderr
