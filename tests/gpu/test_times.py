"""Device times against the fake driver's truth, on a clock that is seconds off and drifts."""

import pytest

from fakecuda import (
    MS,
    TIMING_MODES,
    US,
    assert_within_bounds,
    counts,
    finish_all,
    losses,
    pair_with_truth,
)

LATENCIES = [5 * US, 30 * US, 150 * US, 700 * US, 3 * MS, 15 * MS, 50 * MS]
CLOCKS = [
    {"FAKE_CUDA_OFFSET_NS": 3_595_600_000, "FAKE_CUDA_DRIFT_PPM": 100},
    {"FAKE_CUDA_OFFSET_NS": -5_000_000_000, "FAKE_CUDA_DRIFT_PPM": -100, "FAKE_CUDA_TICK_NS": 500},
]


def bin_of(report, ns):
    bins = report["latency"]["bins"]
    return next(i for i, row in enumerate(bins) if row["to_ns"] is None or ns < row["to_ns"])


def assert_in_the_right_bins(trial):
    """Each latency is in its true bin, unless its bound reaches another."""
    report = trial.report
    least, most = ([0] * len(report["latency"]["bins"]) for _ in range(2))
    for entry, (work,) in pair_with_truth(report, trial.truth):
        latency = work.start_ns - report["start_raw_ns"] - entry["enter_ns"]
        error = entry["start_error_ns"] or 0
        low, high = bin_of(report, latency - error), bin_of(report, latency + error)
        least[low] += low == high
        for i in range(low, high + 1):
            most[i] += 1
    for low, row, high in zip(least, report["latency"]["bins"], most, strict=True):
        assert low <= row["count"] <= high, row
    assert report["latency"]["count"] == len(trial.truth)


def plant(how):
    launches = "".join(f"kernel after_{ns} {how}={ns} time=20us; sync\n" for ns in LATENCIES)
    return f"device 0; repeat 5\n{launches} end"


@pytest.mark.parametrize("clock", CLOCKS)
@pytest.mark.parametrize("how", ["hold", "stall", "latency"])
@pytest.mark.parametrize("mode", TIMING_MODES)
def test_planted_latencies_are_within_bounds_and_in_the_right_bins(cuda, mode, how, clock):
    trial = cuda(plant(how), mode, **clock)
    assert counts(trial.report) == {f"after_{ns}": 5 for ns in LATENCIES}
    assert_within_bounds(trial.report, trial.truth)
    assert_in_the_right_bins(trial)


@pytest.mark.parametrize("clock", CLOCKS)
def test_bounds_are_tight_enough_to_mean_something(cuda, clock):
    """The best of many, since a preempted reading rightly has a wide bound."""
    runs = cuda(plant("hold"), **clock).report["runs"]
    for ns in LATENCIES[2:]:
        best = min(
            (r for r in runs if r["name"] == f"after_{ns}"), key=lambda r: r["start_error_ns"]
        )
        assert best["flags"] == [] and best["start_error_ns"] < 50 * US


def test_a_start_that_events_cannot_see_is_flagged(cuda):
    trial = cuda("device 0; repeat 3; kernel loads_its_code stall=30ms; sync; end")
    assert all("start_estimated" in entry["flags"] for entry in trial.report["runs"])
    assert trial.report["latency"]["estimated"] == trial.report["kernels"][0]["uncertain"] == 3
    assert_within_bounds(trial.report, trial.truth)


def test_only_cupti_sees_a_kernel_wait_once_its_stream_is_ready(cuda):
    """As for processors that another stream holds. Events count that wait as the kernel's."""
    script = "device 0; kernel first time=300ms; kernel late time=1ms latency=600ms; sync"
    trial = cuda(script, "cupti")
    assert_within_bounds(trial.report, trial.truth)

    trial = cuda(script)
    (first, late), (_, entry) = trial.truth, trial.report["runs"]
    ready_ns = max(first.end_ns, late.enter_ns) - trial.report["start_raw_ns"]
    assert abs(entry["start_ns"] - ready_ns) <= entry["start_error_ns"] + US


def test_a_copy_to_the_host_shows_that_untimed_work_is_done(cuda):
    trial = cuda("device 0; kernel k time=20ms; result", "markers")
    assert not any("no_end" in entry["flags"] for entry in trial.report["runs"])
    assert_within_bounds(trial.report, trial.truth)


@pytest.mark.parametrize("mode", TIMING_MODES)
def test_a_kernel_may_start_and_end_before_its_launch_returns(cuda, mode):
    trial = cuda("device 0; repeat 5; kernel quick time=100us linger=5ms; end; sync", mode)
    assert_within_bounds(trial.report, trial.truth)
    assert trial.report["latency"]["negative"] == 0


def test_times_hold_through_long_kernels_and_idle_seconds(cuda):
    script = """device 0; kernel long time=1500ms; kernel behind count=20; sync
        sleep 1500ms; kernel after_idle hold=1ms count=20; sync"""
    for trial in finish_all([cuda.start(script, **clock) for clock in CLOCKS]):
        assert_within_bounds(trial.report, trial.truth)
        # Drift alone would be 150 us.
        behind = [entry for entry in trial.report["runs"] if entry["name"] == "behind"]
        assert min(entry["end_error_ns"] for entry in behind) < 50 * US


@pytest.mark.parametrize("depth", [3, 30])
def test_anchors_may_queue_behind_the_programs_work(cuda, depth):
    """As they can with CUDA_DEVICE_MAX_CONNECTIONS=1."""
    script = f"device 0; repeat 3; kernel k time=10ms count={depth}; sync; end"
    trial = cuda(script, FAKE_CUDA_ONE_QUEUE=1)
    assert (trial.report["kernels"][0]["timed"], losses(trial.report)) == (3 * depth, {})
    assert_within_bounds(trial.report, trial.truth)


def test_a_slow_device_widens_the_bounds(cuda):
    trial = cuda("device 0; repeat 20; kernel k hold=2ms; sync; end", FAKE_CUDA_LATENCY_NS=300 * US)
    assert_within_bounds(trial.report, trial.truth)
    assert min(entry["end_error_ns"] for entry in trial.report["runs"]) >= 150 * US


@pytest.mark.parametrize("mode", TIMING_MODES)
def test_streams_wait_for_each_other_on_two_devices(cuda, mode):
    body = """stream a; stream b blocking=1; repeat 10
        kernel producer stream=a time=2ms; record e{0} stream=a; wait e{0} stream=b
        kernel consumer stream=b time=300us; kernel legacy; copy to-host stream=b; end"""
    trial = cuda(
        f"device 0; {body.format(0)}; device 1; {body.format(1)}; sync; device 0; sync", mode
    )
    assert (trial.out, len(trial.report["runs"])) == ("", 80)
    assert_within_bounds(trial.report, trial.truth)


def test_past_the_budget_launches_form_groups_that_hold_the_truth(cuda):
    script = """device 0; stream a; repeat 40
        repeat 100; kernel short time=3us count=2; kernel long time=20us; kernel side stream=a; end
        sync; end"""
    trial = cuda(script, "budget", FAKE_CUDA_EVENT_COST_NS=2500)
    report = trial.report
    assert counts(report) == {"short": 8000, "long": 4000, "side": 4000}
    assert sum(entry["launches"] for entry in report["runs"]) == 16000
    assert_within_bounds(report, trial.truth)
    for kernel in report["kernels"]:
        each_ns = {"short": 3 * US, "long": 20 * US, "side": 10 * US}[kernel["name"]]
        assert abs(kernel["measured_ns"] - kernel["timed"] * each_ns) <= kernel["error_ns"]
        assert kernel["estimated"] == (kernel["timed"] < kernel["count"])

    # 1% of the thread is 4,000 events a second, and there is a second's worth to begin with.
    timed = sum(kernel["timed"] for kernel in report["kernels"])
    assert 0 < timed <= 4000 * (1 + report["duration_ns"] / 1e9)
    assert all("group" in entry["flags"] for entry in report["runs"] if entry["launches"] > 1)


def test_with_no_events_device_times_are_unknown_and_not_zero(cuda):
    trial = cuda("device 0; kernel k count=10 time=1ms; sync", "markers")
    (kernel,) = trial.report["kernels"]
    assert (kernel["count"], kernel["device_ns"]) == (10, None)
    assert (trial.report["latency"]["unknown"], trial.report["latency"]["median_ns"]) == (10, None)
    assert trial.driver_calls["cuEventRecord"] == 0
    assert_within_bounds(trial.report, trial.truth)


def test_events_do_not_part_a_dependent_launch_from_its_predecessor(cuda):
    trial = cuda(
        "device 0; stream a; kernel k stream=a overlap=1 count=20 time=1ms hold=500ms; sync"
    )
    pairs = list(zip(trial.truth, trial.truth[1:], strict=False))
    assert len(pairs) == 19 and all(second.start_ns < first.end_ns for first, second in pairs)
    assert (counts(trial.report), losses(trial.report)) == ({"k": 20}, {})
    assert_within_bounds(trial.report, trial.truth)
