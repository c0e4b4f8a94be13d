"""The limits of docs/limits.md: small files that ask for too much, read within 1 GiB."""

import ctypes
import gzip
import json
import random
import resource
import struct

import pytest

import gpugen
import tracegen
from reports import READERS
from tools import run
from tracegen import BLOCK, GPU, NAMES, THREADS, Trace

MIB = 1 << 20


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    # Many times what any of these needs, and a small part of what they would take unchecked.
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


def said(command, data, status):
    """All that the command prints."""
    words = ["-o", "/dev/null"] if command in ("html", "merge", "cut") else []
    words = [*READERS.get(command, [command]), *words]
    done = run("kutrace", *words, "/dev/stdin", input=data, status=status, preexec_fn=cap)
    return " ".join((done.stderr + done.stdout).decode(errors="replace").split())


def packed(kind, payload, number=0):
    zstd = ctypes.CDLL("libzstd.so.1")
    room, payload = ctypes.create_string_buffer(2 * MIB), bytes(payload)
    sizes = map(ctypes.c_size_t, (len(room), len(payload)))
    size = zstd.ZSTD_compress(room, next(sizes), payload, next(sizes), 1)
    size_stored = -(-max(size, len(payload) // 256 + 1) // 8) * 8
    return tracegen.chunk(kind, room[:size].ljust(size_stored, b"\0"), number, encoding=1)


def with_blocks(trace, times):
    """The file of `trace`, with its one block packed, and repeated at its first instant."""
    description, block = tracegen.split(tracegen.signature() + trace.slice())
    instant = block.payload[:24] + block.payload[16:24] + block.payload[32:]
    return tracegen.assemble(trace.head(), [description.raw + packed(BLOCK, instant, 1) * times])


def with_packets(packets, kernel=None):
    kernel = kernel or Trace(cpus=1, end=10**9)
    chunks = (packed(GPU, b"".join(packets[at : at + 500])) for at in range(0, len(packets), 500))
    return tracegen.assemble(kernel.head(), [kernel.slice()], b"".join(chunks))


def of_process(process, **options):
    return with_packets(process.packets(0), **options)


@pytest.mark.parametrize("command", ["check", "gpu", "html", "merge", *READERS])
def test_zstd_s_expansion(command):
    trace = Trace(cpus=1, end=1000)
    threads = tracegen.chunk(THREADS, tracegen.zstd_frame(b"", run=MIB), 1, encoding=1)
    data = tracegen.assemble(trace.head(), [trace.slice() + threads * 20_000])
    assert "expands more than the format allows" in said(command, data, 1)


def test_a_chunk_s_size():
    trace = Trace(cpus=1, end=1000)
    for large in (
        tracegen.chunk(NAMES, bytes(MIB + 8)),
        tracegen.chunk(NAMES, tracegen.zstd_frame(b"", run=MIB + 8), encoding=1),
    ):
        data = tracegen.assemble(trace.head() + large, [trace.slice()])
        assert "damaged" in said("check", data, 1)


def test_cpus():
    def of(cpus):
        trace = Trace(cpus=cpus, end=1000)
        trace.missing = set(range(1, cpus))
        return trace.encode()

    said("html", of(8192), 0)
    assert all("limit of 8,192 CPUs" in said(name, of(8193), 1) for name in [*READERS, "view"])


@pytest.mark.parametrize("command", ["summary", "offcpu", "latency", "why"])
def test_threads(command):
    trace = Trace(cpus=1, end=1000)
    for _ in range(1000):
        trace.cpu(0).task(0, tracegen.BIRTH, 7, "again")
    assert "limit of 2,097,152 threads" in said(command, with_blocks(trace, 2200), 1)


def test_a_slice_that_memory_cannot_hold():
    """The limit of a slice is above this cap, so memory ends first."""
    trace = Trace(cpus=1, end=1000)
    noise = random.Random(1).randbytes(1200).ljust(MIB, b"\0")
    data = tracegen.assemble(trace.head(), [trace.slice() + packed(THREADS, noise, 1) * 3000])
    assert "out of memory" in said("summary", data, 1)


@pytest.mark.parametrize("command", ["summary", "cut"])
def test_the_table_of_names(command):
    trace = Trace(cpus=1, end=1000)
    names = b"".join(struct.pack("<II40s", 0, 0, text) for text in (b"a", b"b")) * 10_000
    data = tracegen.assemble(trace.head() + packed(NAMES, names) * 60, [trace.slice()])
    assert "limit of 1,048,576 names" in said(command, data, 1)


def test_frames():
    trace = Trace(cpus=1, end=10**6)
    trace.thread(7, "deep", cpu=0)
    for time in range(5000):
        trace.cpu(0).irq(time)
    done = run("kutrace", "check", "--json", "-", input=trace.encode(), status=1, preexec_fn=cap)
    assert json.loads(done.stdout)["missing_returns"] == 5000 - 11


def test_names_of_latencies():
    trace = Trace(cpus=1, end=10**6)
    trace.thread(7, "caller", cpu=0)
    for number in range(1000, 3000):
        trace.cpu(0).call(10 * number, number).ret(10 * number + 5)
    assert "limit of 1,024 names" in said("latency", trace.encode(), 0)
    words = ["latency", "--json", "-", "--of", "calls,syscall_2999"]
    calls = json.loads(run("kutrace", *words, input=trace.encode()).stdout)["calls"]
    assert sum(row["count"] for row in calls) == 2000 and len(calls) == 1026
    assert "syscall_2999" in (row["name"] for row in calls)


def test_events_that_each_touch_every_thread():
    trace = Trace(cpus=1, end=1000)
    for tid in range(1, 4000):
        trace.cpu(0).wakeup(0, tid).word(0, 0x227, 1)
    assert "limit on work" in said("summary", with_blocks(trace, 30), 1)


def test_slices_that_each_touch_every_cpu():
    trace = Trace(cpus=8192, end=0)
    trace.missing = set(range(8192))
    data = tracegen.assemble(trace.head(), [trace.slice(1), trace.slice(2)] * 4000)
    assert "limit on work" in said("summary", data, 1)


@pytest.mark.parametrize(
    "what, most", [("devices", 4096), ("streams", 131_072), ("threads", 131_072), ("hangs", 4096)]
)
def test_the_gpu_s_objects(what, most):
    process = gpugen.Process()
    for number in range(most + 1):
        if what == "hangs":
            process.hang("k", number, number + 1)
        else:
            key = {"devices": "device", "streams": "stream", "threads": "tid"}[what]
            process.call(
                gpugen.KERNEL, "launch", number, number + 1, "k", **{"stream": 7, key: number}
            )
    assert f"limit of {most:,} {what}" in said("gpu", of_process(process), 0)


def test_gpu_processes():
    packets = [packet for _ in range(65_537) for packet in gpugen.Process().packets(0)]
    assert "limit of 65,536 processes" in said("gpu", with_packets(packets), 0)


def test_gpu_names_that_claim_to_be_long():
    process = gpugen.Process()
    process.kernel("honest", 10, 20, 30, 40)
    for number in range(100, 30_000):
        process.record(3, struct.pack("<II8s", 64_520, 64_512, b"the end"), name=number)
    text = said("gpu", of_process(process), 0)
    assert "limit of 256 MiB of names" in text and "honest" in text


def test_a_long_label_that_many_marks_share():
    process = gpugen.Process()
    label = random.Random(1).randbytes(30_000).hex()
    for time in range(5000):
        process.mark(label, time, time + 1)
    page = run("kutrace", "html", "-o-", "-", input=of_process(process), preexec_fn=cap).stdout
    assert len(page) < 5000 * 1024


def test_syncs_that_each_touch_every_stream():
    process = gpugen.Process()
    for stream in range(20_000):
        process.kernel("k", 1, 2, stream=stream)
    for _ in range(20_000):
        process.call(gpugen.DEVICE_SYNC, "sync", 3, 4)
    assert "limit on work" in said("gpu", of_process(process), 0)


def test_a_c_plus_plus_name_that_doubles_sixty_times():
    def earlier(number):
        digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
        return f"S{digits[number // 36].strip('0')}{digits[number % 36]}_"

    bomb = "_Z1f1AIiE" + "".join(f"S_I{earlier(n) * 2}E" for n in range(60))
    process = gpugen.Process()
    process.kernel("_Z6honestIfEvPT_", 10, 20, 30, 40)
    process.kernel(bomb, 50, 60, 70, 80)
    text = said("gpu", of_process(process), 0)
    assert "left mangled" in text and "honest<float>" in text and "_Z1f1AIiE" in text


KERNEL = b'{"ph": "X", "cat": "kernel", "ts": 5, "dur": 1, "pid": 0, "tid": 7, "name": "%s"},'


def test_gzip_s_expansion():
    data = gzip.compress(b"[" + KERNEL % b"k") + gzip.compress(b" " * 16 * MIB) * 1000
    assert "expands past the limit" in said("gpu", data, 1)


def test_a_profile_s_names(tmp_path):
    with open(tmp_path / "long.json", "wb") as file:
        file.write(b"[")
        for number in range(4200):
            file.write(KERNEL % (b"%d" % number).ljust(65_000, b"x"))
    done = run("kutrace", "gpu", file.name, status=1, preexec_fn=cap)
    (tmp_path / "long.json").unlink()
    assert b"256 MiB of them" in done.stderr


def test_the_depth_of_json():
    def nested(depth):
        return (
            b'{"deep": '
            + b"[" * depth
            + b"]" * depth
            + b', "traceEvents": ['
            + KERNEL % b"k"
            + b"]}"
        )

    said("gpu", nested(MIB), 0)
    assert "less nesting" in said("gpu", nested(MIB + 1), 1)


def test_a_string_of_json():
    data = b"[" + KERNEL % (b"x" * 20 * MIB) + b"]"
    report = json.loads(run("kutrace", "gpu", "--json", "-", input=data, preexec_fn=cap).stdout)
    assert report["kernels"][0]["name"] == "x" * 65_535


def test_a_line_of_event_text():
    line = b"100 1 512 0  7 0  7 0 0 x.7 (200)\n"
    done = run("eventtospan", input=b"1" * 20 * MIB + b"\n" + line, status=1, preexec_fn=cap)
    assert b"line 1: the line is far too long" in done.stderr and b"1 of 2 lines" in done.stderr


def test_a_configuration_without_end():
    done = run("kutrace", "daemon", "--check", "-c", "/dev/zero", status=1, preexec_fn=cap)
    assert b"larger than 256" in done.stderr
