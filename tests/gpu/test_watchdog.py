"""The hang watchdog, and the variables that it shares with CUTracer."""

import re
import threading
import time

import pytest

from fakecuda import TIMING_MODES, counts, finish_all, gpu_report
from tools import run

STUCK = """device 0; stream a; stream b
    kernel earlier stream=a; kernel _Z4lastv stream=a; sync stream=a
    sleep 100ms; kernel _Z5stuckv stream=a time=forever grid=7,3; kernel behind stream=a
    kernel elsewhere stream=b; sync stream=a"""


def first_report(lines, about=""):
    return next(line for line in lines if "suspected hang" in line and about in line)


def await_report(trial, about=""):
    """The program hangs for good, so a report that never comes must not hang the test."""
    limit = threading.Timer(120, trial.kill)
    limit.start()
    try:
        return first_report(trial.process.stderr, about)
    finally:
        limit.cancel()


def hangs_in_file(trial):
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        for trace in trial.folder.glob("gpu-*.trace"):
            if b'"suspect"' in run("kutrace", "gpu", "--json", trace, status=None).stdout:
                trial.process.kill()
                return gpu_report(trace, status=None)
        time.sleep(0.05)
    pytest.fail("no hang reached the file")


@pytest.mark.parametrize("mode", ["budget", "cupti"])
def test_a_hang_names_kernel_stream_rank_and_the_last_to_finish(cuda, mode):
    trial = cuda.start(STUCK, mode, DEADLOCK_TIMEOUT=0.5, RANK=3)
    report = hangs_in_file(trial)
    (hang,) = report["hangs"]
    assert (hang["suspect"], hang["last_finished"], hang["rank"]) == ("stuck()", "last()", 3)
    assert {r["stream"] for r in report["runs"] if r["name"] == "last()"} == {hang["stream"]}
    assert hang["duration_ns"] >= 500_000_000
    assert any(
        call["name"] == "cuStreamSynchronize" and call["count"] == 2 for call in report["calls"]
    )

    line = first_report(trial.finish().err.splitlines())
    assert line.startswith("kutrace: ") and trial.out == ""
    for part in "stuck", "last", "rank 3", f"stream {hang['stream']}":
        assert part in line


def test_a_hang_is_found_with_no_trace_running(cuda):
    trial = cuda.start(STUCK, "budget", DEADLOCK_TIMEOUT=0.2, KUTRACE_GPU_DIR=None)
    line = await_report(trial)
    assert "in stuck() (grid 7,3,1)" in line and "no rank" in line


def test_a_hang_is_found_while_the_driver_blocks(cuda):
    trial = cuda.start(STUCK, DEADLOCK_TIMEOUT=0.5, FAKE_CUDA_BLOCK="cuEventQuery")
    line = await_report(trial, "stream 2:")
    assert "in stuck()" in line and "the driver does not answer" in line


def test_a_hang_is_found_while_anchors_queue_behind_it(cuda):
    trial = cuda.start(STUCK, DEADLOCK_TIMEOUT=0.5, FAKE_CUDA_ONE_QUEUE=1)
    assert "last finished: last()" in await_report(trial, "in stuck()")


def test_a_hang_among_untimed_launches_lists_its_suspects(cuda):
    script = """device 0; kernel fine count=5000 time=0; sync; kernel fine count=5000 time=0
        kernel stuck time=forever; kernel behind count=3; sync"""
    trial = cuda.start(script, "budget", DEADLOCK_TIMEOUT=0.5, KUTRACE_GPU_BUDGET=0.01)
    (hang,) = hangs_in_file(trial)["hangs"]
    assert hang["suspects"] > 1 or hang["suspect"] == "stuck"
    assert hang["last_finished"] == "fine"


def test_the_default_timeout_is_ten_seconds(cuda):
    seconds = re.search(r"no progress seen for (\S+) s in stuck", await_report(cuda.start(STUCK)))
    assert 10 <= float(seconds[1]) < 20


@pytest.mark.parametrize("mode", TIMING_MODES)
def test_a_slow_kernel_is_reported_once_and_never_killed(cuda, mode):
    script = "device 0; kernel slow time=2s; sync; result"
    bare, trial = finish_all(
        [cuda.start(script, each, DEADLOCK_TIMEOUT=0.2) for each in ("bare", mode)]
    )
    assert trial.out == bare.out != ""
    assert trial.err.count("suspected hang") == len(trial.report["hangs"]) == 1
    assert trial.err.count("moving again") == 1


DEEP_QUEUE = "kernel deep_queue time=10ms count=300; sync"
IDLE = [
    "kernel then_idle; sleep 3s",
    "kernel done_before_its_call linger=100ms; sleep 3s",
    "kernel untimed count=20000 time=0; sleep 3s",
    "stream a; capture stream=a; kernel captured stream=a; sleep 3s; end-capture g stream=a",
]


@pytest.mark.parametrize("mode", ["budget", "markers", "cupti"])
def test_progress_and_idleness_are_no_hang(cuda, mode):
    scripts = IDLE if mode == "markers" else [*IDLE, DEEP_QUEUE]
    trials = [cuda.start(f"device 0; {script}", mode, DEADLOCK_TIMEOUT=1.5) for script in scripts]
    for script, trial in zip(scripts, finish_all(trials), strict=True):
        assert (trial.err, trial.report["hangs"]) == ("", []), script


def test_with_no_events_a_long_sync_is_suspected_until_it_returns(cuda):
    """Nothing then shows how far a stream has come."""
    script = "device 0; kernel deep_queue time=10ms count=150; sync"
    suspicion, relief = cuda(script, "markers", DEADLOCK_TIMEOUT=0.2).err.splitlines()
    assert "in one of 150 launches" in suspicion and "moving again" in relief


def test_a_hang_inside_a_blocking_launch_is_found(cuda):
    script = "device 0; kernel fine; sync; kernel stuck grid=9 stall=forever"
    trial = cuda.start(script, DEADLOCK_TIMEOUT=0.3, CUDA_LAUNCH_BLOCKING=1)
    assert "in stuck (grid 9,1,1); last finished: fine" in await_report(trial)


def test_a_timeout_of_zero_turns_the_watchdog_off(cuda):
    trial = cuda("device 0; kernel slow time=500ms; sync", DEADLOCK_TIMEOUT=0)
    assert (trial.err, trial.report["hangs"]) == ("", [])


def test_messages_reach_stdout_only_when_asked(cuda):
    script, noisy = (
        "device 0; kernel slow time=1s; sync",
        {"DEADLOCK_TIMEOUT": 0.1, "TOOL_VERBOSE": 1},
    )
    trials = [cuda.start(script, LOG_TO_STDOUT=value, **noisy) for value in (None, 0, 1)]
    *unasked, trial = finish_all(trials)
    assert all(quiet.out == "" and "suspected hang" in quiet.err for quiet in unasked)
    assert trial.err == "" and "suspected hang" in trial.out
    assert all(line.startswith("kutrace: ") for line in trial.out.splitlines())


def test_verbose_logs_launches_and_resolver_requests(cuda):
    lines = cuda("device 0; kernel chatty count=2; sync", TOOL_VERBOSE=1).err.splitlines()
    assert sum("chatty" in line for line in lines) >= 2
    assert any("cuLaunchKernelEx" in line and "11060" in line for line in lines)


@pytest.mark.parametrize("mode", TIMING_MODES)
@pytest.mark.parametrize(
    "settings, kept",
    [
        ({"FUNC_NAME_FILTER": "gemm"}, {"sgemm": 5}),
        ({"FUNC_NAME_FILTER": "gemm,,_Z3add"}, {"sgemm": 5, "void add<float>(float*)": 3}),
        ({"FUNC_NAME_FILTER": "add<float>"}, {"void add<float>(float*)": 3}),
        ({"FUNC_NAME_FILTER": "nothing, gemm, "}, {"sgemm": 5}),
        ({"FUNC_NAME_FILTER": "nothing"}, {}),
        ({"KERNEL_ITER_BEGIN": 2}, {"sgemm": 3, "void add<float>(float*)": 1}),
        ({"KERNEL_ITER_BEGIN": 4, "FUNC_NAME_FILTER": "gemm"}, {"sgemm": 1}),
    ],
)
def test_filters_leave_out_kernels_and_say_how_many(cuda, mode, settings, kept):
    script = """device 0; kernel sgemm count=5; kernel _Z3addIfEvPT_ count=3; kernel other
        sync; result"""
    report = cuda.unchanged(script, mode, **settings).report
    assert counts(report) == kept
    assert report["filtered_launches"] == 9 - sum(kept.values())


@pytest.mark.parametrize("name", ["INSTRS", "INSTR_BEGIN", "INSTR_END"])
def test_instruction_level_variables_get_a_notice(cuda, name):
    trial = cuda.unchanged("device 0; kernel k; sync; result", **{name: 1})
    (line,) = trial.err.splitlines()
    assert name in line and "not supported" in line
