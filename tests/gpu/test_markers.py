"""What the shim records, by each route to the driver."""

import os

import pytest

from fakecuda import MS, TIMING_MODES, assert_within_bounds, counts, losses, pair_with_truth
from tools import run

ROUTES = ["linked", "dlsym", "resolver", "old-resolver"]
EVERYTHING = """device 0; stream a
    kernel plain count=3; kernel extended api=ex stream=a; kernel together api=cooperative
    kernel from_library handle=kernel stream=a; kernel refused block=2048
    copy to-device stream=a; copy to-host; copy on-device; copy any; copy peer; copy blocking
    memset 8; memset blocking; memset 32 stream=a; host-function stream=a
    allocate 4096; allocate 0
    record e stream=a; sync event=e; sync stream=a; sync api=v2; sync; result"""


def calls(report):
    """By the function's name, without the suffixes that a route may or may not show."""
    totals = {}
    for call in report["calls"]:
        count, failed = totals.get(name := call["name"].split("_")[0], (0, 0))
        totals[name] = count + call["count"], failed + call["failed"]
    return totals


def assert_everything_is_there(report):
    assert counts(report) == {"plain": 3, "extended": 1, "together": 1, "from_library": 1}
    assert sum(counts(report, "copies").values()) == 6 + 2  # "result" makes two
    assert sum(counts(report, "memsets").values()) == 3
    assert sum(counts(report, "host_functions").values()) == 1
    assert (report["failed_launches"], losses(report)) == (1, {})
    expected = {
        "cuMemAlloc": (4, 1),
        "cuMemFree": (1, 0),
        "cuEventRecord": (1, 0),
        "cuEventSynchronize": (1, 0),
        "cuStreamSynchronize": (1, 0),
        "cuCtxSynchronize": (2, 0),
    }
    assert {name: calls(report).get(name) for name in expected} == expected


@pytest.mark.parametrize("default_stream", ["", ",per-thread"])
@pytest.mark.parametrize("route", ROUTES)
def test_every_route_is_caught(cuda, route, default_stream):
    trial = cuda.unchanged(EVERYTHING, route=route + default_stream)
    assert_everything_is_there(trial.report)
    assert_within_bounds(trial.report, trial.truth)
    assert sum(entry["launches"] for entry in trial.report["runs"]) == len(trial.truth)
    assert trial.err == ""
    run("kutrace", "check", trial.trace)


@pytest.mark.parametrize("route", ["linked", "resolver,per-thread"])
@pytest.mark.parametrize("mode", ["markers", "budget", "cupti", "both"])
def test_every_mode_counts_each_call_once(cuda, mode, route):
    trial = cuda.unchanged(EVERYTHING, mode, route=route)
    assert_everything_is_there(trial.report)
    assert_within_bounds(trial.report, trial.truth)


@pytest.mark.parametrize("mode", TIMING_MODES)
@pytest.mark.parametrize("how", ["", "api=ex", "api=cooperative", "handle=kernel"])
def test_a_kernel_has_its_name_shape_and_resources(cuda, mode, how):
    script = f"device 1; kernel _Z3addIfEvPT_ grid=70000,3,2 block=8,4,2 shared=100 {how}; sync"
    (entry,) = cuda(script, mode).report["runs"]
    registers = 16 * len("_Z3addIfEvPT_")
    assert entry["name"] == "void add<float>(float*)"
    assert (entry["device"], entry["grid"], entry["block"]) == (1, [70000, 3, 2], [8, 4, 2])
    assert (entry["registers"], entry["shared_bytes"]) == (registers, 4 * registers + 100)


@pytest.mark.parametrize("mode", TIMING_MODES)
def test_copies_and_memsets_have_their_sizes(cuda, mode):
    script = """device 0; copy to-device bytes=1; copy to-host bytes=2; copy on-device bytes=3
        copy any bytes=4; copy peer bytes=5; copy blocking bytes=6
        memset 8 bytes=7; memset 32 bytes=8; memset blocking bytes=9; sync"""
    runs = sorted(cuda(script, mode).report["runs"], key=lambda entry: entry["enter_ns"])
    assert [entry["bytes"] for entry in runs] == list(range(1, 10))


@pytest.mark.parametrize("mode", ["markers", *TIMING_MODES])
@pytest.mark.parametrize("route", ["resolver", "resolver,per-thread"])
def test_streams_are_told_apart_as_the_driver_does(cuda, mode, route):
    body = "kernel k; kernel k stream=legacy; kernel k stream=own; sync"
    script = f"""device 0; stream a; kernel k stream=a; sync stream=a; destroy-stream a
        stream reused; kernel k stream=reused; sync; {body}
        thread; device 0; {body}; end; join
        device 1; {body}"""
    trial = cuda(script, mode, route=route)
    pairs = {
        ((entry["device"], entry["stream"]), (work.device, work.stream))
        for entry, works in pair_with_truth(trial.report, trial.truth)
        for work in works
    }
    ours, theirs = map(set, zip(*pairs, strict=True))
    assert len(ours) == len(theirs) == len(pairs) == 7
    assert all(our[0] == their[0] for our, their in pairs)


@pytest.mark.parametrize("mode", TIMING_MODES)
@pytest.mark.parametrize(
    "start, handle, forget",
    [
        ("device 0", "", "unload"),
        ("device 0", "handle=kernel", "unload"),
        ("device 0", "", "reset 0; device 0"),
        ("device 0", "", "release 0; device 0"),
        ("context 0", "", "destroy-context; context 1"),
    ],
)
def test_a_reused_handle_gets_its_new_name(cuda, mode, start, handle, forget):
    script = f"{start}; kernel old {handle}; sync; {forget}; kernel new {handle} count=2; sync"
    trial = cuda(script, mode)
    assert (trial.out, counts(trial.report)) == ("", {"old": 1, "new": 2})
    assert_within_bounds(trial.report, trial.truth)


@pytest.mark.parametrize("mode", TIMING_MODES)
def test_names_may_be_many_long_and_any_bytes(cuda, mode):
    names = [f"k{i}" for i in range(5000)] + ["x" * 20000]
    script = "device 0\n" + "".join(f"kernel {name} time=1\n" for name in names)
    trial = cuda(script.encode() + b'kernel \xff"\x1b<\nsync', mode)
    assert counts(trial.report) == dict.fromkeys([*names, '\\xff"\x1b<'], 1)


@pytest.mark.parametrize("mode", ["budget", *TIMING_MODES])
@pytest.mark.parametrize("stream", ["own", "shared"])
def test_threads_launch_at_once(cuda, mode, stream):
    worker = f"repeat 20; kernel k{{}} stream={stream} count=25 time=3us; sync stream={stream}; end"
    threads = "".join(f"thread; device 0; {worker.format(i)}; end\n" for i in range(6))
    trial = cuda.unchanged(f"device 0; stream shared\n{threads} join; result", mode)
    assert counts(trial.report) == {f"k{i}": 500 for i in range(6)}
    assert (trial.report["violations"], losses(trial.report)) == (0, {})
    # In a shared stream, the order of the calls need not be that of their work.
    singles = [entry for entry in trial.report["runs"] if stream == "own" or entry["launches"] == 1]
    assert_within_bounds(trial.report | {"runs": singles}, trial.truth)


def test_threads_may_come_and_go(cuda):
    script = "device 0; repeat 300; thread; device 0; kernel k; end; join; end; sync"
    trial = cuda(script)
    assert (counts(trial.report), losses(trial.report)) == ({"k": 300}, {})


@pytest.mark.parametrize("mode", TIMING_MODES)
def test_a_sync_lasts_until_its_work_is_done(cuda, mode):
    trial = cuda("device 0; stream a; kernel k stream=a time=200ms; sync stream=a", mode)
    (sync,) = (call for call in trial.report["calls"] if call["name"] == "cuStreamSynchronize")
    (entry,) = trial.report["runs"]
    assert 0 < sync["total_ns"] <= trial.report["duration_ns"] - entry["return_ns"]
    assert trial.report["duration_ns"] >= 200 * MS


@pytest.mark.parametrize(
    "settings, ranks",
    [
        ({}, (None, None)),
        ({"RANK": 0, "LOCAL_RANK": 0}, (0, 0)),
        ({"RANK_ID": 11, "DEVICE_ID": 3}, (11, 3)),
        ({"RANK": 5, "RANK_ID": 6, "DEVICE_ID": 1}, (5, 1)),
        ({"RANK": "", "RANK_ID": 6}, (6, None)),
        ({"RANK": "first", "LOCAL_RANK": "-2"}, (None, None)),
    ],
)
def test_no_rank_is_not_rank_0(cuda, settings, ranks):
    trial = cuda("device 0; kernel k; sync", **settings)
    (process,) = trial.report["processes"]
    assert (process["rank"], process["local_rank"]) == ranks
    assert (process["ns_pid"], process["name"]) == (trial.process.pid, "cuda_script")


def test_ranks_that_number_devices_differently_share_them_by_uuid(cuda, tmp_path):
    for rank, visible in enumerate(["0,1", "1", "1,0"]):
        settings = {"RANK": rank, "CUDA_VISIBLE_DEVICES": visible, "KUTRACE_GPU_DIR": tmp_path}
        last = cuda("device 0; kernel k; sync", **settings)
    last.folder = tmp_path
    devices = {device["uuid"][-2:]: device["runs"] for device in last.report["devices"]}
    assert devices == {"00": 1, "01": 2}
    assert {device["model"] for device in last.report["devices"]} == {"Simulated GPU"}
    assert sorted(process["rank"] for process in last.report["processes"]) == [0, 1, 2]


@pytest.mark.parametrize("mode", ["budget", "cupti"])
def test_with_nowhere_to_write_the_shim_asks_nothing_of_the_driver(cuda, mode):
    if os.path.exists("/dev/kutrace_mark"):
        pytest.skip("this machine has the module loaded, and may be tracing")
    trial = cuda.unchanged(EVERYTHING, mode, KUTRACE_GPU_DIR=None)
    assert trial.driver_calls == cuda.trials[0].driver_calls
    assert not list(trial.folder.glob("*.trace"))


def test_a_program_that_never_calls_the_driver_leaves_no_file(cuda):
    trial = cuda("say hello")
    assert (trial.out, trial.err) == ("hello\n", "")
    assert not list(trial.folder.iterdir())


def test_memory_stays_flat(cuda):
    script = """device 0; repeat 2
        repeat 300; kernel k count=1000 time=0; stream a; kernel k stream=a; destroy-stream a; end
        sync; memory; end"""
    first, second = map(int, cuda(script, "budget", FAKE_CUDA_TRUTH=None).out.split())
    # Under load the shim's buffers fill further, but 300,000 markers would take 21 MB.
    assert second - first < 10_000
