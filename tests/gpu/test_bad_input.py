"""Whatever goes wrong costs at most markers. The program never notices, and the loss is told."""

import re
import signal
import time
from pathlib import Path

import pytest

from fakecuda import FAKE, TIMING_MODES, assert_within_bounds, counts, gpu_report, losses
from tools import run

WORK = "device 0; kernel k count=10; sync; result"


def timed(report):
    return sum(kernel["timed"] for kernel in report["kernels"])


@pytest.mark.parametrize("mode", ["events", "both"])
def test_no_driver(cuda, tmp_path, mode):
    if cuda("say found", "bare", route="dlsym", driver=tmp_path).out != "no driver\n":
        pytest.skip("this machine has a real driver")
    assert cuda.unchanged(WORK, mode, route="dlsym", driver=tmp_path).out == "no driver\n"


@pytest.mark.parametrize("mode", TIMING_MODES)
@pytest.mark.parametrize("route", ["linked", "resolver"])
def test_no_device_no_init_and_no_context(cuda, mode, route):
    script = "kernel k; sync; device 0; thread; kernel k; copy any; sync stream=own; end; join"
    assert "cuInit: 100" in cuda.unchanged(script, mode, route=route, FAKE_CUDA_DEVICES=0).out
    report = cuda.unchanged(script, mode, route=route).report
    assert counts(report) == {} and report["failed_launches"] >= 2


@pytest.mark.parametrize("route", ["dlsym", "old-resolver"])
def test_a_driver_that_cannot_name_kernels_still_has_them_timed(cuda, route):
    script = """device 0; stream a; stream b; kernel one stream=a count=2; kernel two stream=b; sync
        kernel missing handle=kernel; sync api=v2; result"""
    trial = cuda.unchanged(script, route=route, driver=FAKE / "11080")
    assert sum(counts(trial.report).values()) == timed(trial.report) == 3
    assert len(trial.report["streams"]) == 3
    assert_within_bounds(trial.report, trial.truth)


def test_a_driver_too_old_for_timing_gives_host_markers(cuda):
    trial = cuda.unchanged(f"{WORK}; kernel k api=ex", route="dlsym", driver=FAKE / "9020")
    assert sum(counts(trial.report).values()) == 10
    assert timed(trial.report) + trial.report["losses"]["old_driver"] >= 10
    assert_within_bounds(trial.report, trial.truth)


@pytest.mark.parametrize(
    "function",
    """cuEventCreate cuEventRecord cuEventQuery cuEventElapsedTime cuStreamCreate
    cuStreamIsCapturing cuStreamGetId cuStreamGetCtx cuCtxGetCurrent cuCtxPushCurrent cuFuncGetName
    cuFuncGetAttribute cuDeviceGetName cuDeviceGetUuid""".split(),
)
def test_a_driver_that_refuses_the_shim(cuda, function):
    trial = cuda.unchanged(WORK, FAKE_CUDA_FAIL=function)
    assert sum(counts(trial.report).values()) == 10
    assert timed(trial.report) + sum(losses(trial.report).values()) >= 10


@pytest.mark.parametrize("mode", TIMING_MODES)
def test_a_failed_launch_is_not_counted(cuda, mode):
    script = """device 0; kernel k; kernel k fail=701; kernel k grid=0; kernel never fail=2 api=ex
        copy any fail=1; graph missing; kernel k; sync; result"""
    trial = cuda.unchanged(script, mode)
    assert {name: count for name, count in counts(trial.report).items() if count} == {"k": 2}
    assert (trial.report["failed_launches"], losses(trial.report)) == (5, {})
    assert_within_bounds(trial.report, trial.truth)


@pytest.mark.parametrize("mode", TIMING_MODES)
def test_a_sticky_error_reaches_the_program(cuda, mode):
    script = """device 0; kernel good; sync; sleep 50ms; kernel faults fault=1 time=1ms; sync
        kernel good count=3; sleep 50ms; sync; reset 0; device 0; kernel good; sync"""
    trial = cuda.unchanged(script, mode, DEADLOCK_TIMEOUT=5)
    assert trial.out.count(": 700\n") == 5 and trial.report["failed_launches"] == 3
    assert (counts(trial.report)["good"], counts(trial.report)["faults"]) == (2, 1)
    assert timed(trial.report) + sum(losses(trial.report).values()) >= 3


@pytest.mark.parametrize("mode", TIMING_MODES)
def test_a_capture_that_the_program_breaks_fails_in_the_same_way(cuda, mode):
    script = """device 0; stream a blocking=1; capture stream=a; kernel inside stream=a
        kernel on_legacy; kernel inside stream=a; sync stream=a; sync; end-capture g stream=a
        kernel after stream=a; sync; result"""
    trial = cuda.unchanged(script, mode)
    assert "cuLaunchKernel: 906" in trial.out and timed(trial.report) == 1


@pytest.mark.parametrize(
    "make, destroy",
    [
        ("context 0", "destroy-context"),
        ("context 0", "destroy-context api=detach"),
        ("device 0", "reset 0"),
        ("device 0", "release 0"),
    ],
)
def test_a_destroyed_context(cuda, make, destroy):
    script = f"""repeat 20; {make}; kernel done; sync; kernel cut time=forever count=2; sleep 3ms
        {destroy}; end; sync; {make}; kernel done; sync"""
    report = cuda.unchanged(script).report
    assert counts(report) == {"done": 21, "cut": 40}
    assert (timed(report), losses(report)) == (21, {"context": 40})


def test_a_context_that_is_still_retained_goes_on(cuda):
    script = "device 0; device 0; kernel k time=50ms; release 0; kernel k; sync"
    trial = cuda(script)
    assert (trial.out, timed(trial.report), losses(trial.report)) == ("", 2, {})


def test_a_destroyed_stream_finishes_its_work(cuda):
    script = (
        "device 0; repeat 200; stream a; kernel k stream=a time=20ms; destroy-stream a; end; sync"
    )
    trial = cuda(script)
    assert (timed(trial.report), losses(trial.report)) == (200, {})
    assert_within_bounds(trial.report, trial.truth)


@pytest.mark.parametrize("mode", TIMING_MODES)
def test_exit_during_work(cuda, mode):
    script = "device 0; kernel done; sync; kernel cut time=forever count=3; say bye; exit 7"
    report = cuda.unchanged(script, mode).report
    assert counts(report) == {"done": 1, "cut": 3}
    assert (timed(report), sum(losses(report).values())) == (1, 3)
    assert "no_end" in report["runs"][-1]["flags"] and report["notes"]


@pytest.mark.parametrize("mode", TIMING_MODES)
def test_exit_while_other_threads_launch_and_wait(cuda, mode):
    script = """device 0; thread; device 1; kernel k time=forever; touch waits; sync; end
        thread; device 0; kernel k; touch runs; repeat 1000000; kernel k time=0; sleep 20us; end
        end; await waits; await runs; exit 7"""
    for _ in range(5):
        assert counts(cuda(script, mode, status=7, FAKE_CUDA_TRUTH=None).report)["k"] >= 2


def test_exit_while_the_driver_blocks(cuda):
    script = "device 0; kernel k time=forever; sleep 100ms; exit 7"
    assert counts(cuda(script, status=7, FAKE_CUDA_BLOCK="cuEventQuery").report) == {"k": 1}


def wait_for_kernels(trial, count):
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        for trace in trial.folder.glob("gpu-*.trace"):
            if (
                f'"count": {count},'
                in run("kutrace", "gpu", "--json", trace, status=None).stdout.decode()
            ):
                return
        time.sleep(0.05)
    pytest.fail("the markers never reached the file")


@pytest.mark.parametrize("mode", ["events", "both"])
def test_a_bare_exit_loses_nothing_if_the_shim_is_preloaded(cuda, mode):
    report = cuda("device 0; kernel k count=17; sync; _exit 3", mode, status=3).report
    assert (counts(report), timed(report)) == ({"k": 17}, 17)
    assert not any("killed" in note for note in report["notes"])


@pytest.mark.parametrize("mode", ["events", "both"])
def test_a_call_before_cuinit_costs_no_times_at_the_exit(cuda, mode):
    report = cuda.unchanged("sync; device 0; kernel k count=17; sync", mode).report
    assert (timed(report), losses(report)) == (17, {})


@pytest.mark.parametrize(
    "mode, end, status",
    [
        ("cupti", "_exit 3", 3),
        *((mode, "raise 9", -9) for mode in TIMING_MODES),
        *((mode, "exec true", 0) for mode in TIMING_MODES),
    ],
)
def test_an_abrupt_end_leaves_a_readable_file(cuda, mode, end, status):
    trial = cuda.start(f"device 0; kernel k count=17; sync; await go; {end}", mode)
    wait_for_kernels(trial, 17)
    (trial.folder / "go").touch()
    assert trial.finish().status == status
    assert counts(trial.report) == {"k": 17}
    assert any("killed" in note for note in trial.report["notes"])


def is_not_main(task):
    return task.name != task.parent.parent.name


def blocks(task, number):
    mask = re.search(r"SigBlk:\s*(\w+)", (task / "status").read_text())[1]
    return int(mask, 16) >> (number - 1) & 1


def test_signals_go_to_the_programs_own_threads(cuda):
    trial = cuda.start("device 0; kernel k; sync; await never")
    wait_for_kernels(trial, 1)
    main, *ours = sorted(Path(f"/proc/{trial.process.pid}/task").iterdir(), key=is_not_main)
    assert ours and all(blocks(task, signal.SIGTERM) for task in ours)
    assert not blocks(main, signal.SIGTERM)
    trial.process.terminate()
    assert trial.finish().status == -signal.SIGTERM


@pytest.mark.parametrize("mode", TIMING_MODES)
def test_a_forked_child_repeats_none_of_its_parents_markers(cuda, mode):
    script = """device 0; thread; device 0; repeat 200; kernel k; sleep 100us; end; end
        repeat 20; kernel k; fork; kernel in_child; sync; end; end; join; sync; result"""
    report = cuda.unchanged(script, mode, FAKE_CUDA_TRUTH=None).report
    assert (counts(report)["k"], timed(report), losses(report)) == (220, 220, {})


def test_a_forked_child_repeats_none_of_its_parents_losses(cuda):
    script = """context 0; kernel cut time=forever; destroy-context; fork; sync; end"""
    assert losses(cuda(script).report) == {"context": 1}


@pytest.mark.parametrize("mode", TIMING_MODES)
def test_children_forked_before_cuinit_are_traced_apart(cuda, mode):
    script = """sync; repeat 2; fork; device 0; kernel child; sync; end; end
        device 0; kernel parent; sync"""
    trial = cuda.unchanged(script, mode)
    assert counts(trial.report) == {"child": 2, "parent": 1}
    assert len({process["ns_pid"] for process in trial.report["processes"]}) == 3
    assert_within_bounds(trial.report, trial.truth)


@pytest.mark.parametrize("mode", TIMING_MODES)
def test_a_folder_that_cannot_be_written(cuda, tmp_path, mode):
    (tmp_path / "file").touch()
    trial = cuda.unchanged(WORK, mode, KUTRACE_GPU_DIR=tmp_path / "file/folder")
    (line,) = trial.err.splitlines()
    assert line.startswith("kutrace: ") and "file/folder" in line


def test_a_file_that_cannot_grow(cuda):
    """The limit on a file's size stands in for a full disk, and raises SIGXFSZ besides."""
    script = "device 0; repeat 20; kernel k count=500 time=0; sleep 10ms; end; sync; result"
    limit = ["prlimit", "--fsize=50000"]
    trial = cuda.unchanged(script, "markers", prefix=limit, FAKE_CUDA_TRUTH=None)
    assert "kutrace: " in trial.err and "too large" in trial.err
    report = gpu_report(trial.trace, status=None)
    assert sum(counts(report).values()) < 10000 and report["notes"]


def test_a_flood_is_stored_or_counted(cuda):
    trial = cuda.unchanged(
        "device 0; kernel k count=1000000 time=0; result", "markers", FAKE_CUDA_TRUTH=None
    )
    stored = sum(call["count"] for call in trial.report["calls"])
    assert stored + trial.report["losses"]["markers"] == 1000000 + 2 + 2


@pytest.mark.parametrize(
    "settings", [{"FAKE_CUPTI_TAKEN": 1}, {"KUTRACE_CUPTI": "/no/such/libcupti.so"}]
)
def test_without_cupti_the_preloaded_wrappers_take_over(cuda, settings):
    trial = cuda.unchanged(WORK, "both", **settings)
    assert "kutrace: " in trial.err and "CUPTI" in trial.err
    assert counts(trial.report) == {"k": 10} and timed(trial.report) == 10
    assert "CUPTI" in cuda.unchanged(WORK, "cupti", **settings).err


def test_records_that_cupti_drops_are_counted(cuda):
    report = cuda("device 0; kernel k count=100; sync", "cupti", FAKE_CUPTI_DROP_EVERY=10).report
    assert (counts(report), timed(report), losses(report)) == ({"k": 100}, 90, {"cupti": 10})


@pytest.mark.parametrize(
    "name, value",
    [
        ("KUTRACE_GPU_BUDGET", "lots"),
        ("KUTRACE_GPU_BUDGET", "-1"),
        ("DEADLOCK_TIMEOUT", "soon"),
        ("DEADLOCK_TIMEOUT", "nan"),
        ("KERNEL_ITER_BEGIN", "3rd"),
    ],
)
def test_a_bad_setting_is_named_and_ignored(cuda, name, value):
    trial = cuda.unchanged(WORK, **{name: value})
    assert name in trial.err and value in trial.err
    assert (counts(trial.report), timed(trial.report)) == ({"k": 10}, 10)
