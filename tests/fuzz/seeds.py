"""Writes the inputs that each fuzz target starts from: seeds.py FOLDER"""

import gzip
import json
import re
import struct
import sys
import tempfile
from pathlib import Path

import foreign
import gpugen
import jobgen
import rawgen
import spanjson
import tracegen
from perfetto import varint
from stackgen import Stacks
from tools import TOP, run
from tracegen import FUTEX, GETPID, READ, Trace


def threads(begin=0):
    trace = Trace(cpus=2, begin=begin, end=begin + 3_000_000, lost=(1, 2, 3))
    trace.thread(7, "worker", cpu=0)
    trace.thread(8, "sleeper", call=FUTEX, pid=7)
    a, b, t = trace.cpu(0), trace.cpu(1), begin
    a.folded(t + 10, GETPID, 5).call(t + 20, READ).trap(t + 30, user=False).word(t + 31, 0x225)
    a.word(t + 32, 0x226).trap_exit(t + 40, user=False).irq(t + 50).handler(t + 52, t + 54, 4)
    a.wakeup(t + 55, 8, 2).ipi(t + 56, 1).softirq(t + 57, 1).softirq_exit(t + 58, 1)
    a.irq_exit(t + 60).ret(t + 70, 5, wide=True).mark(t + 80, "x").call(t + 90, 600)
    a.task(t + 95, tracegen.BIRTH, 9, "child").wakeup(t + 96, 9).ret(t + 100)
    a.exit_work(t + 110).exit_work_exit(t + 120).mark(t + 130, "/x")
    a.record(t + 140, 0x345, 0, bytes(8)).record(t + 150, 0x346, 0, bytes(8))
    a.word(t + 160, 0x227, 2).word(t + 170, 0x228, 7).call(t + 2_000_000, 20, compat=True)
    a.task(t + 2_000_010, tracegen.EXIT, 7, "worker")
    a.schedule(t + 2_000_020, t + 2_000_030, t + 2_000_040, 9, dead=True)
    a.task(t + 2_000_050, tracegen.EXEC, 9, "other").word(t + 2_000_060, 0x220, 10)
    b.word(t + 5, 0x208, 1).word(t + 58, 0x21F).schedule(t + 60, t + 70, t + 80, 8).ret(t + 90)
    trace.nmi(1).trap(t + 85, tracegen.NMI, False).trap_exit(t + 87, tracegen.NMI, False)
    return trace


def drivers():
    trace = Trace(cpus=1, end=1000)
    trace.thread(7, "worker", cpu=0)
    cpu = trace.cpu(0).call(10, 16).record(20, 0x348, 1, struct.pack("<4I", 0, 0, 1 << 16 | 2, 3))
    for change in range(5):
        cpu.record(30 + change, 0x349, change, struct.pack("<QQII", 1, 1, 1, 2))
    for change in range(4):
        cpu.record(40 + change, 0x34A, change, struct.pack("<QQII", 1, 2, 0, 2))
    cpu.ret(50, -22).irq(60).handler(61, 62, 1 << 19 | 4).irq_exit(63)
    cpu.record(70, 0x34B, 0, struct.pack("<I20s200s", 79, b"0000:3b:00.0", b"fallen off"))
    return trace


def service():
    """A request that passes a queue and a lock, in a container whose memory and CPU are short."""
    trace = Trace(cpus=2, end=3_000_000)
    trace.cgroup(2, f"/pod/docker-{'ab' * 32}.scope")
    trace.thread(7, "worker", cpu=0, cgroup=2, ns=(1, 1, 5), rank=0)
    trace.thread(8, "waiter", call=READ, pid=7, cgroup=2, ns=(7, 1, 5))
    a, b = trace.cpu(0), trace.cpu(1)
    a.request(10, tracegen.BEGIN, 1, "get").mark(15, "x").lock(20, tracegen.ACQUIRE, 64)
    a.request(30, tracegen.ENQUEUE, 1, "inbox").wakeup(40, 8).migrate(45, 8, 0, 1)
    b.throttle(41, 1, 2).unthrottle(50, 1, 2).schedule(60, 61, 62, 8).ret(63).frequency(64, 1, 900)
    b.request(70, tracegen.DEQUEUE, 1, "inbox").lock(80, tracegen.WAIT, 64, 7, "table")
    b.call(81, FUTEX).schedule(82, 83, 84, 0, blocked=True).steal(90, 5)
    a.trap(100).reclaim(101).reclaim_exit(110).compaction(111).compaction_exit(120)
    a.trap_exit(130, major=True).lock(140, tracegen.RELEASE, 64).wakeup(141, 8).mark(150, "/x")
    b.schedule(160, 161, 162, 8).ret(163).lock(164, tracegen.ACQUIRE, 64)
    b.request(170, tracegen.END_REQUEST, 1).call(180, READ)
    b.schedule(181, 182, 183, 0, awaits=tracegen.PIPE).wakeup(2_000_000, 8, 2, timer=True)
    return trace


def with_stacks():
    trace = Trace(cpus=1, end=3_000_000)
    trace.thread(7, "worker", cpu=0)
    stacks = Stacks(trace)
    stacks.sample(0, 10, ["main", "_Z4workv", ("/no/such/lib.so", 64)]).call(20, READ).irq(30)
    stacks.sample(0, 31, "main", "ksys_read").irq_exit(32)
    stacks.schedule(0, 40, 50, 60, 0, "main;load", "ksys_read;schedule", blocked=True)
    return trace


def trainer(pid=7, rank=0):
    process = gpugen.Process(pid=pid, rank=rank)
    process.device()
    process.kernel("void a::gemm<float>(int)", 10, 20, 30, 60, detail=gpugen.shape(), error=2)
    process.call(gpugen.STREAM_SYNC, "cuStreamSynchronize", 25, 65, stream=7)
    copy = process.call(gpugen.COPY, "cuMemcpyAsync", 100, 110, "HtoD", stream=8, detail=64)
    process.run(copy, 2_000_000, 2_000_100, "HtoD", gpugen.COPY, 8, detail=64, seen=2_000_200)
    spin = process.kernel("spin", 120, 130)
    process.collective("ncclAllReduce", 9, 0, rank, 2, 115, 135, flags=gpugen.QUEUED, call=spin)
    process.collective("MPI_Barrier", 8, 0, rank, 2, 136, 139, flags=gpugen.UNFINISHED)
    process.member(job=3, ranks=2, name="job")
    process.mark("step", 5, 140)
    process.hang("spin", 130, 900)
    process.loss("markers", 2)
    return process


def traces():
    first, live = threads(), Trace(cpus=1, end=3_000_000)
    live.thread(7, "worker", cpu=0)
    trainer().send(live.cpu(0), 2_500_000)
    trigger = tracegen.chunk(10, struct.pack("<QQII488s", 80, 130, 7, 0, b"why"))
    clocks = tracegen.chunk(9, struct.pack("<QQqQ", tracegen.ORIGIN_TICKS + 9, 9, 1 << 60, 9))
    yield from (first.encode(), drivers().encode(), live.encode())
    yield from (service().encode(), with_stacks().encode())
    for begin in (3_000_000, 4_000_000):
        slices = [first.slice(), threads(begin).slice(2)]
        yield tracegen.assemble(first.head() + trigger + clocks, slices)
    stored = tracegen.chunk(tracegen.NAMES, tracegen.zstd_frame(bytes(48)), encoding=1)
    yield tracegen.assemble(live.head() + stored, [live.slice()])
    with tempfile.NamedTemporaryFile() as file:
        yield Path(gpugen.write(file.name, [trainer(), trainer(8, 1)])).read_bytes()
        yield Path(gpugen.write(file.name, [trainer()], kernel=first)).read_bytes()


def profiles():
    def event(cat, name, ts, **args):
        return dict(ph="X", cat=cat, name=name, pid=5, tid=5, ts=ts, dur=2.5, args=args)

    shape = {"grid": [4, 3, 2], "block": [8, 1, 1], "registers per thread": 4, "shared memory": 8}
    nccl = {"Collective name": "allreduce", "In msg nelems": 2}
    place = {"device": 0, "stream": 7}
    events = [
        event("user_annotation", "step \u00e9\U0001f600\n", 1e3),
        event("cuda_runtime", "cudaLaunchKernel", 1001, correlation=1, cbid=430),
        event("cuda_driver", "cuGraphLaunch", 1002, correlation=1),
        event("kernel", "void a::k<float, 4>(int)", 1005, correlation=1, **place, **shape, **nccl),
        event("gpu_memcpy", "Memcpy HtoD", "1020", correlation=2, bytes=64, **place),
        event("cuda_runtime", "cudaStreamSynchronize", 1030, correlation=3),
        event("cuda_sync", "Stream Sync", 1030, correlation=3, **place),
        event("cpu_op", "aten::mm", 1040, dims=[[2, None], {"a": float("nan")}]),
        {"ph": "M", "name": "process_name", "pid": 5, "args": {"name": "trainer"}},
    ]
    whole = {
        "deviceProperties": [{"id": 0, "name": "A100"}],
        "distributedInfo": {"rank": 3},
        "host_name": "node",
        "traceEvents": events,
        "baseTimeNanoseconds": 1_711_964_646_000_000_000,
    }
    for text in (json.dumps(whole).encode(), json.dumps(events[1:4]).encode()):
        # What gzip only stores can be changed without spoiling the stream.
        yield from (text, gzip.compress(text, mtime=0), gzip.compress(text, 0, mtime=0))


def event_texts():
    for trace in (threads(), drivers()):
        yield run("rawtoevent", input=trace.encode()).stdout


def span_texts():
    spans = json.loads(run("eventtospan", input=next(event_texts())).stdout)
    spans["savedview"] = [["a \u00e9'", {"k": 1.5, "rows": [None, True]}]]
    spans["events"][:0] = [[0, 1e-6, 0, 7, 5, 0x281, 0, 0, "PC=ffffffff81000000"]]
    lines = spanjson.text(spanjson.busy_cpus(8))
    for text in (lines, json.dumps(spans).encode(), spanjson.page(lines)):
        yield from (text, gzip.compress(text, 0, mtime=0))


def raw_traces():
    """Only the start of each block, which raw.c pads out again."""
    for options in ({"flags": rawgen.IPC}, {"version": 2}, {"flags": rawgen.WRAP, "ring": 4}):
        trace = rawgen.RawTrace(block_entries=60, **options)
        cpus = [trace.cpu(0, 7, "cat", mhz=1500), trace.cpu(1)]
        trace.standard_names()
        for n in range(10):
            cpu, ticks = cpus[n % 2], trace.at(30_000 * n + 10)
            cpu.call(ticks + 5, rawgen.TIMER, fold=3)
            cpu.call(ticks, rawgen.READ)
            cpu.sample(ticks + 10, 1 << 63, mhz=900)
            for event in (0x201, 0x206, 0x208, 0x20A, 0x210, 0x214, 0x21A):
                cpu.entry(ticks + event, event, 7 + n)
            cpu.schedule(ticks + 1000, 8 + n % 2, "worker")
        data = trace.pack()
        stride = len(data) // len(trace.blocks)
        yield b"".join(data[at : at + 1024] for at in range(0, len(data), stride))


def small_inputs():
    """The first byte is a place in the table of small.c."""
    options = [b"1.5 GiB", b"200ms", b"syscalls, Faults idle", b"all"]
    options += [b"-200ms", b"03:14:15.9", b"2026-01-31T03:14:15+01:00"]
    names = [b"void a::(anonymous namespace)::k<4, b::c<float>, {lambda(int)#1}>(int) \xc3\xa9"]
    example = (TOP / "packaging/kutrace.conf").read_bytes()
    in_force = re.findall(rb"^#? ?(\[.*\]|[a-z-]+ = .*)$", example, re.MULTILINE)
    configurations = [b"\n".join(in_force), b'\xef\xbb\xbf[Ring]\r\nBUFFER = "8m" # c\r\n']
    blocks = [c.payload for c in tracegen.split(threads().encode()) if c.kind == tracegen.BLOCK]
    columns = [bytes(4) + blocks[0][:64], struct.pack("<HH", 1, 0) + blocks[0][:72] + bytes(3)]
    compressed = [tracegen.zstd_frame(data) for data in (*columns, blocks[0])]
    for parser, texts in enumerate([options, names, configurations, blocks, columns, compressed]):
        yield from (bytes([parser]) + text for text in texts)


def raw_import(**options):
    """The head of each block, as the target takes it."""
    trace = rawgen.RawTrace(block_entries=60, **options)
    a, b, at = trace.cpu(0, pid=7, name="cat", mhz=900), trace.cpu(1), trace.at
    trace.standard_names()
    a.call(at(1), rawgen.CLONE, fold=20, value=8)
    b.entry(at(1), rawgen.MWAIT, 0x20)
    b.schedule(at(3), 8, "child")
    points = [rawgen.REQUEST, rawgen.ENQUEUE, rawgen.REQUEST, rawgen.DEQUEUE, rawgen.RESPONSE]
    for i, event in enumerate([*points, rawgen.MARK_A, rawgen.IPI, 0x210, 0x211, 0x212]):
        (a, b)[i % 2].entry(at(4 + i), event, 1)
    a.call(at(20), rawgen.READ)
    a.schedule(at(21), 0)
    b.call(at(22), rawgen.TIMER)
    b.entry(at(23), rawgen.WAKEUP, 7)
    b.ret(at(24), rawgen.TIMER)
    b.sample(at(24), 0x401000, 800)
    b.schedule(at(25), 7)
    b.ret(at(26), rawgen.READ, 3)
    data = trace.pack()
    step = len(data) // len(trace.blocks)
    return b"R" + b"".join(data[start : start + 1024] for start in range(0, len(data), step))


def imports():
    yield from (raw_import(), raw_import(flags=rawgen.IPC), raw_import(version=2))
    span, user, point = foreign.span, foreign.user, foreign.point
    spans = [
        user(0, 5),
        user(0, 9, pid=0, cpu=1),
        point(2, rawgen.REQUEST, "get.1", arg=1),
        span(3, 6, rawgen.ENQUEUE, "disk", cpu=-1, pid=-1, rpc=1),
        span(5, 2, rawgen.CLONE, "clone", arg=3, value=8, ipc=5),
        span(7, 1, rawgen.SOFTIRQ, "BH:rx", arg=3),
        point(7.5, rawgen.WAKEUP, "runnable.8", arg=8),
        span(8, 1, rawgen.SCHED, "-sched-"),
        user(9, 5, pid=8, cpu=1),
        point(9, rawgen.REQUEST, "get.1", arg=1, cpu=1),
        span(1, 10, 0x280, "PC=main", cpu=1),
        point(12, rawgen.MARK_A, "mark_a=go", cpu=1),
    ]
    text = json.dumps(foreign.document(spans, flags=131))
    yield from (text.encode(), foreign.page(text).encode())
    row = {"cpu": 0x10000, "pid": -1}
    sums = [point(0, 0x20E, "1 ", **row), span(0, 4, 0x10007, "cat.7", **row)]
    yield json.dumps(foreign.document(sums)).encode()


def task_layout():
    """The first number of a task, which doubles its numbers to make room for a sign."""
    source = (TOP / "postproc/job/task.c").read_text()
    return varint(2 * int(re.search(r"#define LAYOUT (\w+)", source)[1], 0))


def digests(job):
    """What `kutrace stragglers --task` makes of each of the job's files."""
    version = task_layout()
    with tempfile.TemporaryDirectory() as folder:
        paths = [bytes(path) for path in job.write(folder).paths]
        requests = [version + bytes([0, len(path)]) + path + bytes(1) for path in paths]
        return b"".join(run("kutrace", "stragglers", "--task", input=r).stdout for r in requests)


def jobs():
    phases = [jobgen.rows(4, 2), jobgen.columns(4, 2, gpugen.FROM_ROOT)]
    yield digests(jobgen.Job(steps=6, phases=phases).delay(1, [2], 10**7))
    yield digests(jobgen.Job(steps=4, phases=phases, queued=True, marks=None).hang(2, 3))
    yield digests(jobgen.Job(3, 1, 3, queued=True, records=False))


SEEDS = {"trace": traces, "profile": profiles, "events": event_texts, "small": small_inputs}
SEEDS["spans"] = span_texts
SEEDS["imports"] = imports
SEEDS["raw"] = raw_traces
SEEDS["job"] = jobs


def write(folder, target):
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[target]()):
        (folder / str(number)).write_bytes(seed)


if __name__ == "__main__":
    for name in SEEDS:
        write(Path(sys.argv[1]) / name, name)
