"""The tables of `kutrace gpu`, on traces whose every figure is known."""

import math
import random
import statistics

import pytest

import gpugen
from gpugen import (
    BRACKETED,
    CAPTURED,
    COPY,
    FILTERED,
    GRAPH,
    MEMORY,
    MEMSET,
    NO_BOUND,
    STREAM_SYNC,
    Process,
    shape,
    write,
)
from gpureport import report, squeezed, text, use
from tools import SAMPLES, run
from tracegen import EXEC, RAW_NS, Trace


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.trace"


def bins(found):
    rows = found["latency"]["bins"]
    return {(b["from_ns"], b["to_ns"]): (b["count"], b["estimated"]) for b in rows if b["count"]}


def test_time_by_kernel_and_by_call(path):
    process = Process()
    process.kernel("small", 0, 10, 20, 120, error=3)
    process.kernel("_Z4gemmPfi", 200, 230, 300, 800, error=5)
    process.kernel("small", 900, 920, 1000, 1200, error=4)
    process.kernel("refused", 1300, 1305, result=701)
    process.kernel("captured", 1310, 1315, flags=CAPTURED)
    copy = process.call(COPY, "cuMemcpyHtoDAsync", 1400, 1500, "HtoD", stream=7, detail=4096)
    process.run(copy, 1500, 1900, "HtoD", COPY, error=NO_BOUND)
    fill = process.call(MEMSET, "cuMemsetD8Async", 1910, 1912, "memset", stream=7)
    process.run(fill, 1920, 1950, "memset", MEMSET)
    process.call(MEMORY, "cuMemAlloc", 2000, 5000, result=2)
    found = report(write(path, [process]))

    exact = {"uncertain": 0, "estimated": False}
    assert found["kernels"] == [
        {
            "name": "gemm(float*, int)",
            "count": 1,
            "device_ns": 500,
            "timed": 1,
            "measured_ns": 500,
            "error_ns": 10,
            **exact,
        },
        {
            "name": "small",
            "count": 2,
            "device_ns": 300,
            "timed": 2,
            "measured_ns": 300,
            "error_ns": 14,
            **exact,
        },
    ]
    assert [(c["name"], c["device_ns"], c["error_ns"]) for c in found["copies"]] == [
        ("HtoD", 400, None)
    ]
    assert [(m["count"], m["device_ns"]) for m in found["memsets"]] == [(1, 30)]
    assert [tuple(call.values()) for call in found["calls"]] == [
        ("cuMemAlloc", 1, 1, 3000, 3000),
        ("cuMemcpyHtoDAsync", 1, 0, 100, 100),
        ("cuLaunchKernel", 5, 1, 70, 30),
        ("cuMemsetD8Async", 1, 0, 2, 2),
    ]
    assert (found["failed_launches"], found["captured_launches"]) == (1, 1)
    assert (found["latency"]["count"], found["latency"]["unknown"]) == (3, 0)
    lines = squeezed(path)
    assert "300 ns 37.5% 150 ns 7 ns 2 small" in lines
    assert "70 ns 14 ns 30 ns 5 1 cuLaunchKernel" in lines
    assert "Launches that failed, and are not counted below: 1" in lines


def test_untimed_launches_are_estimated_or_unknown(path):
    process = Process()
    process.kernel("sampled", 0, 10, 100, 400)
    for enter in (500, 520):
        process.kernel("sampled", enter, enter + 10)
    process.kernel("never timed", 540, 550)
    process.kernel("left out", 560, 570, flags=FILTERED)
    process.call(STREAM_SYNC, "cuStreamSynchronize", 600, 50_000, stream=7)
    process.kernel("never timed", 60_000, 60_010)
    found = report(write(path, [process], end=100_000))

    keys = ("name", "count", "timed", "device_ns", "error_ns", "estimated")
    assert [tuple(kernel[key] for key in keys) for kernel in found["kernels"]] == [
        ("sampled", 3, 1, 900, 0, True),
        ("never timed", 2, 0, None, None, False),
    ]
    assert (found["latency"]["count"], found["latency"]["unknown"]) == (1, 4)
    assert found["filtered_launches"] == 1
    assert use(found["devices"][0]) == (300, 49_490, 10_220, 39_990)
    assert [gap["estimated"] for gap in found["gaps"]] == [True, True]
    lines = squeezed(path)
    assert "~900 ns 100.0% 300 ns 0 ns 3 1 sampled" in lines
    assert "unknown unknown unknown 2 0 never timed" in lines
    assert "unknown 4" in lines
    assert "The time after a launch that was never seen to finish is unknown." in lines


def test_with_no_device_times_latency_is_unknown_and_not_zero(path):
    process = Process()
    process.kernel("k", 0, 10)
    latency = report(write(path, [process], end=1000))["latency"]
    assert (latency["count"], latency["unknown"]) == (0, 1)
    assert {latency[key] for key in ("min_ns", "median_ns", "p99_ns", "max_ns")} == {None}
    assert "median" not in text(path)


def launches_with(latencies):
    process = Process()
    for number, latency in enumerate(latencies):
        enter = 10**9 + number * 1000
        process.kernel("k", enter, enter + 1, enter + latency, enter + latency + 5)
    return process


def test_each_latency_is_in_its_bin_and_none_is_clamped(path):
    process = launches_with([-7000, -1, 0, 999, 1000, 4999, 5000, 50_000_000, 12 * 10**9])
    process.kernel(
        "k", 2 * 10**9, 2 * 10**9 + 6000, 2 * 10**9 + 100, 3 * 10**9, run_flags=BRACKETED
    )
    found = report(write(path, [process]))

    assert bins(found) == {
        (None, 0): (2, 0),
        (0, 1000): (2, 0),
        (1000, 2000): (1, 0),
        (2000, 5000): (1, 0),
        (5000, 10_000): (2, 1),
        (50_000_000, 100_000_000): (1, 0),
        (10**10, None): (1, 0),
    }
    keys = ("negative", "estimated", "min_ns", "median_ns", "max_ns")
    assert [found["latency"][key] for key in keys] == [2, 1, -7000, 2999, 12 * 10**9]
    assert found["violations"] == 2
    lines = squeezed(path)
    assert f"negative 2 - {'#' * 60}" in lines
    assert f"5 us to 10 us 2 1 {'#' * 30}{'~' * 30}" in lines
    assert any("least -7.00 us" in line for line in lines)


@pytest.mark.parametrize("sign", [1, -1])
def test_quantiles_are_within_a_thousandth(path, sign):
    dice = random.Random(1)
    latencies = sorted(sign * int(dice.lognormvariate(12, 0.1)) for _ in range(2000))
    found = report(write(path, [launches_with(latencies)]))["latency"]
    assert found["median_ns"] == pytest.approx(statistics.median(latencies), rel=0.001)
    assert found["p99_ns"] == pytest.approx(latencies[math.ceil(0.99 * 2000) - 1], rel=0.001)


def test_a_graph_has_one_latency_and_its_kernels_count(path):
    process = Process()
    launch = process.call(GRAPH, "cuGraphLaunch", 0, 100, "graph 1", stream=7)
    process.run(launch, 3000, 4000, "first")
    process.run(launch, 9000, 9500, "second")
    found = report(write(path, [process]))
    assert bins(found) == {(2000, 5000): (1, 0)}
    assert [(k["name"], k["device_ns"]) for k in found["kernels"] + found["graphs"]] == [
        ("first", 1000),
        ("second", 500),
        ("graph 1", 6500),
    ]
    assert [gap["inside_graph"] for gap in found["gaps"]] == [True]
    assert "until a graph's second\n    It lies inside a graph" in text(path)


def test_use_is_the_union_over_streams_and_processes(path):
    dice = random.Random(2)
    processes = [Process(pid=10 + rank, rank=rank) for rank in range(3)]
    busy = {}
    for process, uuid in zip(processes, [b"shared", b"shared", b"own"], strict=True):
        process.device(0, uuid=uuid)
        for start in sorted(dice.sample(range(1, 20_000), 60)):
            stream, end = dice.choice([7, 8]), start + dice.randrange(300)
            process.kernel("k", 0, 1, start, end, stream)
            for owner in (uuid, (process.pid - 10, stream)):
                busy.setdefault(owner, set()).update(range(start, end))
    found = report(write(path, processes, end=21_000), "--gaps", 1000)

    assert [d["busy_ns"] for d in found["devices"]] == [len(busy[b"shared"]), len(busy[b"own"])]
    assert found["devices"][1]["uuid"] == "GPU-6f776e00-0000-0000-0000-000000000000"
    assert {(s["process"], s["stream"]): s["busy_ns"] for s in found["streams"]} == {
        owner: len(times) for owner, times in busy.items() if isinstance(owner, tuple)
    }
    gaps = [gap for gap in found["gaps"] if gap["device"] == 0]
    idle = {t for g in gaps for t in range(g["start_ns"], g["start_ns"] + g["duration_ns"])}
    assert idle == set(range(min(busy[b"shared"]), max(busy[b"shared"]))) - busy[b"shared"]
    assert (found["devices"][0]["gaps"], found["devices"][0]["gap_ns"]) == (len(gaps), len(idle))
    assert [gap for gap in report(path, "--gaps", 7)["gaps"] if gap["device"] == 0] == gaps[:7]
    assert report(path, "--gaps", 0)["gaps"] == []


@pytest.mark.parametrize(
    ("began_in_trace", "expected"), [(True, (1000, 0, 9000, 0)), (False, (1000, 0, 7000, 2000))]
)
def test_time_before_the_first_run_is_idle_only_if_the_start_was_seen(
    path, began_in_trace, expected
):
    trace, process = Trace(cpus=1, end=10_000), Process(pid=7)
    trace.thread(7, "train", cpu=0)
    if began_in_trace:
        trace.cpu(0).task(100, EXEC, 7, "train")
    process.kernel("k", 1500, 1600, 2000, 3000)
    found = report(write(path, [process], kernel=trace))
    assert use(found["devices"][0]) == use(found["streams"][0]) == expected
    assert ("began mid-run" in text(path)) != began_in_trace


def test_only_the_window_counts(path):
    trace, process = Trace(cpus=1, begin=1000, end=2000), Process(pid=7)
    trace.thread(7, "train", cpu=0)
    process.kernel("before", 100, 110, 200, 300)
    process.kernel("into", 400, 410, 900, 1200)
    process.kernel("out of", 1500, 1510, 1800, 2600)
    process.kernel("after", 1900, 1910, 2600, 2700)
    found = report(write(path, [process], kernel=trace))
    assert use(found["devices"][0]) == (400, 0, 600, 0)
    assert [(gap["start_ns"], gap["duration_ns"]) for gap in found["gaps"]] == [(200, 600)]
    assert (found["latency"]["count"], found["latency"]["unknown"]) == (2, 1)
    assert found["start_raw_ns"] == RAW_NS + 1000


@pytest.mark.parametrize("reason", gpugen.LOSSES)
def test_losses_are_counted_and_cast_doubt_on_idle_time(path, reason):
    process = Process()
    process.kernel("k", 0, 10, 20, 30)
    process.loss(reason, 41)
    found = report(write(path, [process], end=1000))
    assert found["losses"] == dict.fromkeys(gpugen.LOSSES, 0) | {reason: 41}
    assert any("41" in note for note in found["notes"])
    leaves_no_marker = reason in ("markers", "cupti", "functions")
    assert found["idle_may_hide_work"] == ("may hide work" in text(path)) == leaves_no_marker


def test_no_rank_is_not_rank_0_and_a_hang_names_its_kernel(path):
    ranked, plain = Process(10, rank=0, local_rank=0), Process(11, name="solo")
    plain.kernel("k", 0, 10, 20, 30)
    ranked.kernel("fine", 0, 10, 20, 1000, stream=9)
    ranked.kernel("stuck", 20, 30, stream=9)
    ranked.hang("stuck", 1000, 10**10 + 1000, "fine", stream=9)
    found = report(write(path, [ranked, plain]))

    assert [(p["ns_pid"], p["rank"], p["local_rank"]) for p in found["processes"]] == [
        (10, 0, 0),
        (11, None, None),
    ]
    keys = ("rank", "stream", "suspect", "last_finished", "since_ns", "duration_ns")
    assert [found["hangs"][0][key] for key in keys] == [0, 9, "stuck", "fine", 1000, 10**10]
    assert (
        "Suspected hang: stream 9 of rank 0, on device 0, "
        "made no progress for 10.00 s from 0.000001 s.\n"
        "  It was stuck in stuck\n  The last launch to finish was fine\n"
    ) in text(path)
    assert "none none unknown 11 solo" in squeezed(path)


@pytest.mark.parametrize("is_named", [True, False])
def test_a_sender_cannot_claim_another_s_pid(path, is_named):
    trace = Trace(cpus=1, end=1000)
    trace.thread(100, "victim")
    if is_named:
        trace.thread(200, "forger")
    trace.cpu(0).schedule(10, 20, 30, 200)
    forged = Process(pid=100, pid_ns=0xEFFFFFFC)
    forged.kernel("k", 100, 200, 300, 400)
    forged.send(trace.cpu(0), 500)
    trace.write(path)
    assert [process["pid"] for process in report(path)["processes"]] == [200 if is_named else None]


def test_runs_are_listed_on_request(path):
    process = Process(pid=5)
    process.kernel("k", 0, 10, 20, 50, error=2, detail=shape((4, 2, 1), (64, 1, 1), 32, 1024))
    process.run(0, 60, 70, "orphan", COPY, error=NO_BOUND, detail=512)
    assert "runs" not in report(write(path, [process]))
    kernel, orphan = report(path, "--runs")["runs"]

    assert kernel == {
        "kind": "kernel",
        "name": "k",
        "remark": None,
        "process": 0,
        "device": 0,
        "stream": 7,
        "tid": 5,
        "api": "cuLaunchKernel",
        "enter_ns": 0,
        "return_ns": 10,
        "start_ns": 20,
        "start_error_ns": 2,
        "end_ns": 50,
        "end_error_ns": 2,
        "launches": 1,
        "flags": [],
        "grid": [4, 2, 1],
        "block": [64, 1, 1],
        "registers": 32,
        "shared_bytes": 1024,
        "bytes": None,
    }
    assert orphan["bytes"] == 512
    assert {orphan[key] for key in ("tid", "api", "enter_ns", "start_error_ns", "grid")} == {None}
    assert squeezed(path, "--runs")[-2:] == [
        "0.000000 s 30 ns 20 ns 0 7 k",
        "0.000000 s 10 ns unknown 0 7 orphan",
    ]


LAMBDA = "at::native::(anonymous namespace)::clamp(at::Tensor&)::{lambda()#1}::operator()() const"
CAST = "(cub::BlockLoadAlgorithm)3"


@pytest.mark.parametrize(
    ("name", "short"),
    [
        ("void saxpy<float>(int, float*)", "void saxpy<float>(int, float*)"),
        (f"void ns::gemm<float, 128>({'float const*, ' * 9}int)", "ns::gemm<float, 128>"),
        (
            f"void at::apply<4, {LAMBDA}, {CAST}>(int, {LAMBDA})",
            "at::apply<4, at::native::clamp, 3>",
        ),
        (
            f"void {'space::' * 12}scan<a::Policy<int>, unsigned int>(int)",
            "scan<Policy<int>,unsigned int>",
        ),
        (
            f"void map<{'128, float const*, ' * 9}Mul<float>, Array<char*, 3> >(int)",
            "map<Mul,Array>",
        ),
        (f"void tile<{'128, ' * 40}1>(int)", f"tile<{'128,' * 14}1..."),
        ("enumerate(Loader)#" + "x" * 80, "enumerate(Loader)#" + "x" * 44 + "..."),
        ("x" + "é" * 60, "x" + "é" * 30 + "..."),
    ],
)
def test_long_names_are_short_unless_all_is_asked_for(path, name, short):
    process = Process()
    process.kernel(name, 0, 10, 20, 30)
    write(path, [process])
    assert f"10 ns 100.0% 10 ns 0 ns 1 {short}" in squeezed(path)
    assert f"  {name}\n" in text(path, "--all")


@pytest.mark.parametrize(
    "name",
    [
        b'\x1b[2J\n\xff</script>"\\%s%n',
        b"<" * 3000,
        b"(" * 3000 + b")",
        b"a<" * 900 + b"::)",
        b">>>" * 90 + b"<",
        b"void (" + b"\x80" * 200 + b")",
    ],
    ids=range(6),
)
def test_names_of_any_bytes_stay_text(path, name):
    process = Process(name=name[:16])
    process.device(0, name[:64])
    process.mark(name, 0, 5000)
    process.kernel(name, 0, 10, 20, 30)
    process.call(MEMORY, name, 100, 4000)
    process.kernel(name, 4000, 4010, 4020, 4030)
    process.hang(name, 4030, 5000, name)
    found = report(write(path, [process]), "--runs")
    assert (
        found["kernels"][0]["name"]
        == found["gaps"][0]["mark"]
        == name.decode(errors="backslashreplace")
    )
    for options in (["--runs"], ["--all"]):
        assert all(line.isprintable() for line in text(path, *options).split("\n"))


def test_long_tables_show_their_top(path):
    process = Process()
    for number in range(20):
        process.kernel(
            f"kernel{number}", 0, 1, 100 * number + 1, 100 * number + 21 - number, number
        )
    write(path, [process])
    assert text(path).count("... and 5 more; --all lists them") == 2
    assert "kernel19" in text(path, "--all") and "stream 19 " in text(path, "--all")


def test_a_trace_without_markers_says_how_to_get_them(path):
    found = report(Trace(cpus=1, end=1000).write(path))
    assert found["kernels"] == found["devices"] == found["gaps"] == []
    assert "kutrace record --gpu" in found["why_empty"] and found["why_empty"] in text(path)
    assert "made no CUDA call" in text(write(path, [Process()], end=1000))


def test_a_cut_trace_gives_what_is_whole_with_status_1(path):
    whole, cut = Process(10), Process(11)
    whole.kernel("kept", 0, 10, 20, 30)
    cut.kernel("lost", 0, 10, 20, 30)
    path.write_bytes(write(path, [whole, cut]).read_bytes()[:-100])
    found = report(path, status=1)
    assert found["damaged"] and [kernel["name"] for kernel in found["kernels"]] == ["kept"]
    assert "may hide work" in text(path, status=1)


def test_abridged_calls_read_like_whole_ones(path):
    def read(process):
        for call in range(1, 5):
            process.run(call, 1000 * call, 1000 * call + 500)
        return report(write(path, [process]), "--all", "--runs")

    small, large = shape(grid=(2, 1, 1)), shape(grid=(9, 8, 7), registers=40)
    whole, abridged = Process(), Process()
    for process in (whole, abridged):
        process.kernel("a", 100, 110, tid=5, device=0, detail=small)
    whole.kernel("b", 200, 220, tid=5, detail=small)
    whole.kernel("a", 350, 380, tid=5, detail=large)
    whole.kernel("c", 400, 440, tid=5, detail=large)
    abridged.next_call(gpugen.KERNEL, 100, 20, "b")
    abridged.next_call(gpugen.KERNEL, 150, 30, "a", detail=large)
    abridged.next_call(gpugen.KERNEL, 50, 40, "c")
    found = read(abridged)
    assert found == read(whole)
    assert [each["grid"][0] for each in found["runs"]] == [2, 2, 9, 9]


def test_an_abridged_call_needs_a_sound_one_before_it(path):
    process = Process()
    process.next_call(gpugen.KERNEL, 1, 1, "follows nothing")
    process.kernel("kept", 10, 20, 30, 40)
    process.record(9)
    process.next_call(gpugen.KERNEL, 1, 1, "follows a stump")
    write(path, [process])
    assert [kernel["name"] for kernel in report(path)["kernels"]] == ["kept"]
    assert "Malformed GPU markers that were skipped: 3." in text(path)


def test_an_unusable_temporary_folder_is_named(path):
    process = Process()
    process.kernel("k", 0, 10, 20, 30)
    absent = str(path.parent / "absent")
    done = run("kutrace", "gpu", write(path, [process]), status=1, env={"TMPDIR": absent})
    assert absent.encode() in done.stderr and not done.stdout


@pytest.mark.parametrize(
    ("sample", "median_ns", "within_ns"),
    [("a100-nccl", 12_800, 50), ("v100-deep-queue", 76_500_000, 50_000)],
)
def test_real_profiles_have_their_known_median_and_fit_the_terminal(sample, median_ns, within_ns):
    profile = SAMPLES / "gpu" / f"{sample}.json.gz"
    if not profile.exists():
        pytest.skip(f"{profile} is missing")
    found = report(profile, "--gaps", 10_000)
    assert found["latency"]["median_ns"] == pytest.approx(median_ns, abs=within_ns)
    assert max(map(len, text(profile, "--runs").splitlines()[1:])) <= 120
