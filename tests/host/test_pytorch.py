"""The PyTorch profiler's JSON as input: files made here, in every form that it takes."""

import gzip
import json
import random
import re
import struct
import subprocess

import pytest

import gpugen
import tracegen
from tools import BUILD, TOP, run

BASE_NS = 1_711_964_646_000_000_000
TS = 4_458_676_000_000  # microseconds after the base
PID = 4515


def call(name, correlation, at, dur=5, cat="cuda_runtime", tid=PID, pid=PID, **args):
    args["correlation"] = correlation
    return dict(ph="X", cat=cat, name=name, pid=pid, tid=tid, ts=TS + at, dur=dur, args=args)


def work(name, correlation, at, dur=10, cat="kernel", stream=7, device=0, **args):
    return call(
        name, correlation, at, dur, cat, stream, device, stream=stream, device=device, **args
    )


def launches(count):
    return [
        event
        for n in range(count)
        for event in (work(f"k{n}", n + 1, 100 * n + 20), call("cudaLaunchKernel", n + 1, 100 * n))
    ]


def profile(events, **members):
    return {"traceEvents": events, **members, "baseTimeNanoseconds": BASE_NS}


def encode(document, **options):
    return document if isinstance(document, bytes) else json.dumps(document, **options).encode()


def gpu(document, status=0):
    """The report, less what depends on how the file is spelled, and with "said" for stderr."""
    done = run(
        "kutrace", "gpu", "--json", "--runs", "--all", "-", input=encode(document), status=status
    )
    return json.loads(done.stdout) | {"said": done.stderr.decode()}


def refusal(document):
    done = run("kutrace", "gpu", "-", input=encode(document), status=1)
    assert not done.stdout
    return done.stderr.decode()


def names(report):
    return [each["name"] for each in report["runs"]]


def counts(rows):
    return {row["name"]: row["count"] for row in rows}


SHAPE = {"grid": [4, 3, 2], "block": [128, 2, 1], "registers per thread": 40, "shared memory": 400}
NCCL = {"Collective name": "allreduce", "In msg nelems": 2_049_000, "Out msg nelems": 1}
STEP = profile(
    [
        call("ProfilerStep#1", 0, 0, 1000, cat="user_annotation"),
        call("aten::mm", 0, 5, 30, cat="cpu_op", **{"Input Dims": [[2, 2], [], {"name": "no"}]}),
        work("gemm<float>", 1, 30, 50, device=1, **SHAPE),
        {"ph": "f", "id": 1, "pid": 0, "tid": 7, "ts": TS + 30, "cat": "ac2g", "name": "ac2g"},
        call("cudaLaunchKernel", 1, 10),
        call("cuLaunchKernelEx", 2, 100, cat="cuda_driver", tid=4520),
        work("ncclKernel", 2, 140, device=1, stream=40, **NCCL),
        call("cudaMemcpyAsync", 3, 200),
        work("Memcpy HtoD", 3, 210, cat="gpu_memcpy", device=1, bytes=5 << 30),
        call("cudaMemsetAsync", 4, 300),
        work("Memset", 4, 310, cat="gpu_memset", device=1, bytes=64),
        call("cudaDeviceSynchronize", 5, 400),
        {"name": "process_name", "ph": "M", "pid": PID, "tid": 0, "args": {"name": "trainer"}},
        {"name": "process_name", "ph": "M", "pid": 1, "tid": 0, "args": {"name": "GPU 1"}},
    ],
    deviceProperties=[{"id": 0, "name": "unused"}, {"name": "NVIDIA A100", "id": 1}],
    distributedInfo={"pg_config": [{"rank": 9}], "rank": 3},
    host_name="node7",
)


def test_a_step_is_read_whole():
    report = gpu(STEP)
    gemm, nccl, copy, memset = report["runs"]
    assert (report["start_raw_ns"], report["duration_ns"]) == (BASE_NS + TS * 1000, 1_000_000)
    assert [gemm[f"{key}_ns"] for key in ("enter", "return", "start", "end")] == [
        10_000,
        15_000,
        30_000,
        80_000,
    ]
    assert gemm["start_error_ns"] is None and gemm["end_error_ns"] is None
    assert [gemm[key] for key in ("grid", "block", "registers", "shared_bytes")] == [
        *SHAPE.values()
    ]
    assert (gemm["name"], gemm["api"], gemm["stream"], gemm["tid"]) == (
        "gemm<float>",
        "cudaLaunchKernel",
        7,
        PID,
    )
    assert (nccl["remark"], nccl["stream"], nccl["tid"]) == (
        "allreduce of 2,049,000 elements",
        40,
        4520,
    )
    assert (copy["bytes"], memset["bytes"]) == (5 << 30, 64)
    assert counts(report["kernels"]) == {"gemm<float>": 1, "ncclKernel": 1}
    assert (counts(report["copies"]), counts(report["memsets"])) == (
        {"Memcpy HtoD": 1},
        {"Memset": 1},
    )
    assert [(each["device"], each["model"]) for each in report["devices"]] == [(1, "NVIDIA A100")]
    (process,) = report["processes"]
    assert [process[key] for key in ("ns_pid", "name", "rank", "local_rank")] == [
        PID,
        "trainer",
        3,
        None,
    ]
    assert report["host"] == "node7" and not any(report["losses"].values())


def test_no_rank_is_not_rank_0():
    assert gpu(profile(launches(1)))["processes"][0]["rank"] is None
    assert gpu(profile(launches(1), distributedInfo={"rank": 0}))["processes"][0]["rank"] == 0


def backwards(value):
    if isinstance(value, dict):
        return {key: backwards(value[key]) for key in reversed(value)}
    is_objects = isinstance(value, list) and all(isinstance(each, dict) for each in value)
    return [backwards(each) for each in reversed(value)] if is_objects else value


def with_argument(text):
    return encode(STEP).replace(b'"args": {', b'"args": {"x": ' + text + b", ")


def older(text):
    for new, old in (b"cuda_runtime", b"Runtime"), (b"kernel", b"Kernel"), (b"gpu_mem", b"Mem"):
        text = text.replace(b'"cat": "' + new, b'"cat": "' + old)
    text = re.sub(rb'"stream": \d+, "device": \d+, ', b"", text)
    text = re.sub(rb'"tid": (7|40),', rb'"tid": "stream \1",', text)
    return re.sub(rb'"(pid|tid)": (\d+)', rb'"\1": "\2"', text)


PLAIN = encode(STEP)
SPELLINGS = {
    "compact": encode(STEP, separators=(",", ":")),
    "pretty, with CRLF": encode(STEP, indent="\t").replace(b"\n", b"\r\n") + b"\r\n",
    "byte order mark": b"\xef\xbb\xbf" + PLAIN,
    "leading blanks": b"\n " * 50_000 + PLAIN,
    "backwards": encode(backwards(STEP)),
    "escaped keys": PLAIN.replace(b'"ts"', rb'"\u0074s"'),
    "exponents": re.sub(rb'"ts": (\d)(\d{12})', rb'"ts": \1.\2E+12', PLAIN),
    "quoted numbers": re.sub(rb'"(ts|dur|correlation|baseTime\w+)": (\d+)', rb'"\1": "\2"', PLAIN),
    "constants": with_argument(
        b"[NaN, Infinity, -Infinity, inf, -nan, true, false, null, -1e-400]"
    ),
    "trailing commas": PLAIN.replace(b"}}", b"},}").replace(b"}]", b"},]"),
    "brackets in strings": with_argument(rb'"}]\\\"{[\\"'),
    "huge strings": with_argument(b'"' + rb"x\n" * 100_000 + b'"'),
    "deep nesting": with_argument(b'[{"a":' * 50_000 + b"0" + b"}]" * 50_000),
    "older kineto": older(PLAIN),
    "gzip": gzip.compress(PLAIN),
    "gzip members": b"".join(map(gzip.compress, (PLAIN[:99], b"", PLAIN[99:]))) + bytes(512),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spelling_changes_nothing(spelling):
    assert SPELLINGS[spelling] != PLAIN
    assert gpu(SPELLINGS[spelling]) == gpu(PLAIN)


def test_a_bare_array():
    assert gpu(STEP["traceEvents"])["runs"] == gpu(STEP)["runs"]


def test_tokens_may_straddle_the_buffer():
    """The events are of odd length, so the buffer's edge comes to lie at each of their bytes."""
    event = (
        rb'{"ph":"X","cat":"kernel","name":"a\ud83d\ude00\n","pid":0,"tid":7,"ts":1.25,"dur":15}, '
    )
    assert len(event) % 2
    text = gzip.compress(b"[" + event * (1 << 16) + b"]", 1)
    (kernel,) = json.loads(run("kutrace", "gpu", "--json", "-", input=text).stdout)["kernels"]
    assert (kernel["name"], kernel["count"], kernel["device_ns"]) == (
        "a😀\n",
        1 << 16,
        15_000 << 16,
    )


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (rb"\"\\\/\b\f\n\r\t\u00e9\u20AC", '"\\/\b\f\n\r\té€'),
        (rb"\ud83d\ude00" + "😀".encode(), "😀😀"),
        (rb"\ud83dx\ude00\ud83d\ud83d\ude00", "\ufffdx\ufffd\ufffd😀"),
        (rb"C:\Users\u12", r"C:\Users\u12"),
        (b"raw\t\xff", "raw\t\\xff"),
        (b"k" * 100_000, "k" * 65_535),
    ],
    ids=["escapes", "pairs", "lone surrogates", "stray backslashes", "raw bytes", "huge"],
)
def test_names(written, read):
    assert names(gpu(encode(profile(launches(1))).replace(b"k0", written))) == [read]


@pytest.mark.parametrize(
    ("ts", "ns"),
    [
        ("1712195495505582.987", 1712195495505582987),
        ("1712195495505582.98749", 1712195495505582987),
        ("1712195495505582.9995", 1712195495505583000),
        ("1.712195495505582987e15", 1712195495505582987),
        ("1712195495505582987000e-6", 1712195495505582987),
        ("0", 0),
    ],
)
def test_times_are_exact(ts, ns):
    report = gpu(
        b'[{"ph":"X","cat":"kernel","name":"k","pid":0,"tid":7,"ts":%b,"dur":1e-3}]' % ts.encode()
    )
    assert (report["start_raw_ns"], report["kernels"][0]["device_ns"]) == (ns, 1)


def test_negative_times_keep_their_distances():
    events = [event | {"ts": event["ts"] - TS - 100} for event in launches(3)]
    assert gpu(events)["runs"] == gpu(launches(3))["runs"]


@pytest.mark.parametrize(
    "times",
    [
        {"ts": 0, "dur": 0},
        {"ts": 0, "dur": 10},
        {"ts": 0, "dur": BASE_NS // 1000},
        {"dur": -BASE_NS // 1000},
        {"ts": -BASE_NS // 1000, "dur": 0},
        {"ts": float("nan")},
        {"dur": 1e300},
        {"dur": None},
    ],
    ids=str,
)
def test_a_run_with_no_time_is_counted_but_not_placed(times):
    events = launches(3)
    events[2] |= times
    report = gpu(profile(events))
    assert (report["duration_ns"], report["losses"]["cupti"]) == (230_000, 1)
    kernels = {row["name"]: (row["count"], row["device_ns"]) for row in report["kernels"]}
    assert kernels == {"k0": (1, 10_000), "k1": (1, None), "k2": (1, 10_000)}


def test_a_start_before_the_launch_stays_negative():
    report = gpu([work("early", 1, 0), call("cudaLaunchKernel", 1, 3)])
    assert (report["latency"]["min_ns"], report["latency"]["negative"]) == (-3000, 1)


def test_a_graph_launch_has_many_runs():
    report = gpu(
        [call("cudaGraphLaunch", 9, 0), work("a", 9, 10), work("a", 9, 30), work("b", 5, 50)]
    )
    assert (counts(report["graphs"]), counts(report["kernels"])) == ({"graph": 1}, {"a": 2, "b": 1})
    assert [each["api"] for each in report["runs"]] == ["cudaGraphLaunch", "cudaGraphLaunch", None]


@pytest.mark.parametrize(
    ("function", "args", "api"),
    [
        ("hipExtModuleLaunchKernel", {"stream": "0x5591c0"}, "hipExtModuleLaunchKernel"),
        ("INVALID", {"cbid": 430}, "cudaLaunchKernelExC"),
    ],
)
def test_other_names_of_a_launch(function, args, api):
    report = gpu([call(function, 1, 0, **args), work("k", 1, 20)])
    assert [(each["api"], each["stream"]) for each in report["runs"]] == [(api, 7)]
    assert (counts(report["kernels"]), report["latency"]["median_ns"]) == ({"k": 1}, 20_000)


@pytest.mark.parametrize("order", [1, -1])
def test_a_launch_through_runtime_and_driver_counts_once(order):
    calls = [call("cudaGraphLaunch", 1, 0, 9), call("cuGraphLaunch", 1, 2, 5, cat="cuda_driver")]
    report = gpu([*calls[::order], work("k", 1, 20)])
    assert (counts(report["graphs"]), report["latency"]["median_ns"]) == ({"graph": 1}, 20_000)
    assert counts(report["calls"]) == {"cudaGraphLaunch": 1, "cuGraphLaunch": 1}


def test_a_run_that_lacks_its_name_or_stream_is_not_hidden():
    report = gpu([work("", 1, 0), work("nowhere", 2, 20, stream=None)])
    assert (counts(report["kernels"]), report["losses"]["markers"]) == ({"(no name)": 1}, 1)


def test_calls_with_no_correlation_are_all_kept():
    report = gpu([call("cudaMalloc", None, 10 * n) for n in range(3)] + launches(1))
    assert counts(report["calls"])["cudaMalloc"] == 3


def test_a_cut_keeps_the_whole_events():
    text = encode(profile(launches(2)))
    ends = [found.end() for found in re.finditer(rb"}}", text)]
    for size in range(ends[1], len(text), 3):
        report = gpu(text[:size], status=1)
        assert f"the JSON is cut: it stops at byte {size}" in report["said"]
        assert names(report) == (["k0", "k1"] if size >= ends[2] else ["k0"])
    assert "stops at byte 30, and no CUDA activity could be read" in refusal(text[:30])


@pytest.mark.parametrize(
    "damage",
    [b'"k1', b'"{"a": [{"b": 1}, {"c": 2}]}"', b"", b"12x", b"\0" * 100_000, b"[" * 2_000_000],
    ids=["lost quote", "unescaped quotes", "no value", "bad number", "zeros", "endless nesting"],
)
def test_damage_costs_only_its_event(damage):
    text = encode(
        profile([work(f"k{n}", 0, 100 * n) for n in range(3)], distributedInfo={"rank": 3})
    )
    report = gpu(text.replace(b'"k1"', damage), status=1)
    assert (names(report), report["processes"][0]["rank"]) == (["k0", "k2"], 3)
    (offset,) = re.findall(r"the JSON is damaged at byte (\d+): expected", report["said"])
    assert 0 <= int(offset) - text.index(b'"k1"') <= len(damage) + 3


def test_damage_before_the_events_and_after():
    report = gpu(b'{"note": "a "b"", ' + PLAIN[1:-1], status=1)
    assert report["runs"] == gpu(PLAIN)["runs"]
    assert "at byte 13: expected ',' or '}' (the first of 2 faults)" in report["said"]
    assert (
        f"more follows the end of the JSON, from byte {len(PLAIN)}"
        in gpu(PLAIN * 2, status=1)["said"]
    )


def test_a_broken_gzip_stream():
    packed = gzip.compress(encode(profile(launches(1000))))
    half = len(packed) // 2
    report = gpu(packed[:half], status=1)
    assert f"the gzip stream is cut at byte {half}" in report["said"]
    assert 400 < len(names(report)) < 600
    assert names(report) == [f"k{n}" for n in range(len(report["runs"]))]
    for broken in packed[:-8] + bytes(8), packed + b"junk":
        report = gpu(broken, status=1)
        assert "the gzip stream is damaged at byte" in report["said"] and len(names(report)) == 1000


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"nodes": []}, 'no "traceEvents"'),
        (["a", 2], 'no "traceEvents"'),
        (profile([]), "ProfilerActivity.CUDA"),
        (profile(STEP["traceEvents"][:2]), "ProfilerActivity.CUDA"),
        (gzip.compress(b"\x89KUTRACE", mtime=0), "gunzip it first"),
        ([call("cudaFree", 1, 0, pid=11), call("cudaFree", 1, 0, pid=12)], "processes 11 and 12"),
    ],
    ids=["object", "array", "empty", "CPU only", "gzipped trace", "two processes"],
)
def test_what_cannot_be_read_says_why(document, message):
    assert message in refusal(document)


def test_random_damage_never_crashes():
    chance = random.Random(1)
    for _ in range(150):
        text = bytearray(PLAIN)
        for _ in range(3):
            at = chance.randrange(1, len(text))
            text[at : at + chance.randrange(3)] = chance.choice(
                [b"", b"-", b"99999", b"e9", b'"', b"]"]
            )
        done = run("kutrace", "gpu", "-", input=text, status=None)
        assert done.returncode == 0 or (done.returncode == 1 and done.stderr), text


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_every_command_reads_a_profile(tmp_path, pack):
    path = tmp_path / "profile"
    path.write_bytes(pack(PLAIN))
    run("kutrace", "check", path)
    summary = json.loads(run("kutrace", "summary", "--json", path).stdout)
    assert (summary["duration_ns"], summary["cpus"]) == (1_000_000, [])
    assert b"gemm<float>" in run("kutrace", "gpu", path).stdout
    run("kutrace", "html", path, "-o", tmp_path / "page.html")
    assert b"node7" in (tmp_path / "page.html").read_bytes()
    assert b"kutrace gpu" in run("rawtoevent", path, status=1).stderr


def test_ranks_merge(tmp_path):
    """Containers give every rank the same pid, so only the rank tells these apart."""
    paths = [tmp_path / f"rank{rank}.json" for rank in range(2)]
    for rank, path in enumerate(paths):
        path.write_bytes(encode(profile(launches(2), distributedInfo={"rank": rank})))
    run("kutrace", "merge", "-o", tmp_path / "job.trace", *paths)
    report = gpu((tmp_path / "job.trace").read_bytes())
    assert sorted(process["rank"] for process in report["processes"]) == [0, 1]
    assert counts(report["kernels"]) == {"k0": 2, "k1": 2}


def records(tmp_path, events, wanted):
    """The head's kind and flags, and the body, of each record of one type."""
    run("kutrace", "merge", "-o", tmp_path / "t.trace", "-", input=encode(events))
    chunks = tracegen.split((tmp_path / "t.trace").read_bytes())
    data = b"".join(chunk.payload for chunk in chunks if chunk.kind == tracegen.GPU)
    at = packet_end = 0
    while at < len(data):
        if at == packet_end:
            packet_end += struct.unpack_from("<I", data, at)[0]
            at += 64
        record_type, words, kind, flags = data[at : at + 4]
        if record_type == wanted:
            yield kind, flags, data[at + 8 : at + 8 * words]
        at += 8 * words


def test_a_function_s_name_gives_its_kind(tmp_path):
    kinds = {
        "cudaLaunchCooperativeKernel": (gpugen.KERNEL, 0),
        "hipModuleLaunchKernel": (gpugen.KERNEL, 0),
        "cudaLaunchHostFunc": (gpugen.HOST_FUNCTION, 0),
        "hipGraphLaunch": (gpugen.GRAPH, 0),
        "cudaGraphAddMemcpyNode": (gpugen.OTHER_CALL, 0),
        "cuMemcpyDtoH_v2": (gpugen.COPY, gpugen.BLOCKING),
        "cudaMemcpy2DAsync": (gpugen.COPY, 0),
        "cuMemsetD8Async": (gpugen.MEMSET, 0),
        "cudaStreamSynchronize_ptsz": (gpugen.STREAM_SYNC, 0),
        "cuCtxSynchronize": (gpugen.DEVICE_SYNC, 0),
        "hipEventSynchronize": (gpugen.EVENT_SYNC, 0),
        "cudaEventRecordWithFlags": (gpugen.EVENT_RECORD, 0),
        "cuMemAlloc_v2": (gpugen.MEMORY, 0),
        "cudaMemGetInfo": (gpugen.OTHER_CALL, 0),
    }
    events = [call(name, n + 1, 10 * n) for n, name in enumerate(kinds)]
    assert [found[:2] for found in records(tmp_path, events, 1)] == [*kinds.values()]


@pytest.mark.parametrize("order", [1, -1])
def test_a_sync_learns_its_stream(tmp_path, order):
    events = [
        call("cudaStreamSynchronize", 1, 0),
        work("Stream Sync", 1, 1, cat="cuda_sync", stream=20, device=2),
        call("cudaDeviceSynchronize", 2, 10),
        work("Context Sync", 2, 11, cat="cuda_sync", stream=-1, device=3),
        call("cudaStreamSynchronize", 3, 20),
    ]
    calls = records(tmp_path, events[::order], 1)
    found = [struct.unpack_from("<32xIH", body) for _, _, body in calls]
    assert found == [(20, 2), (gpugen.NO_STREAM, 3), (gpugen.NO_STREAM, 0xFFFF)]


def test_an_annotation_is_a_mark(tmp_path):
    ((_, _, body),) = records(tmp_path, STEP, 5)
    begin_ns = BASE_NS + TS * 1000
    assert struct.unpack_from("<QQI", body) == (begin_ns, begin_ns + 1_000_000, PID)
    assert b"ProfilerStep#1" in (tmp_path / "t.trace").read_bytes()


def test_a_build_without_zlib_says_what_it_lacks(tmp_path):
    program = tmp_path / "rawtoevent"
    parts = ["postproc/cli/rawtoevent.c", "postproc/import/source.c", "codec/frame.c"]
    parts += [*TOP.glob("symbols/*.c"), BUILD / "obj/libpostproc.a"]
    subprocess.run(["cc", "-D_GNU_SOURCE", "-I.", "-o", program, *parts], cwd=TOP, check=True)
    assert b"lacks zlib" in run(program, "-", input=gzip.compress(PLAIN), status=1).stderr
