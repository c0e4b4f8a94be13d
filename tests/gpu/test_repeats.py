"""A kernel's later launches take a shortcut, which must record what the long way would."""

import pytest

from fakecuda import assert_within_bounds, counts

APIS = ["", "api=ex", "api=cooperative"]


@pytest.mark.parametrize("api", APIS)
def test_each_launch_has_its_own_shape(cuda, api):
    launches = [f"kernel k grid={n},2,3 block=4,{n},6 shared={n}00 {api}" for n in (1, 2, 3)]
    trial = cuda(f"device 0; {'; '.join(launches)}; sync", "events")
    runs = trial.report["runs"]
    assert [(run["grid"], run["block"], run["shared_bytes"], run["registers"]) for run in runs] == [
        ([n, 2, 3], [4, n, 6], 64 + 100 * n, 16) for n in (1, 2, 3)
    ]
    assert_within_bounds(trial.report, trial.truth)


@pytest.mark.parametrize("mode", ["markers", "events"])
@pytest.mark.parametrize("api", APIS)
def test_a_repeat_may_fail_or_be_captured(cuda, mode, api):
    launch = f"kernel k stream=a {api}"
    script = f"""device 0; stream a; {launch} block=2048; {launch} count=2; {launch} block=2048
        capture stream=a; {launch} count=4; end-capture g stream=a; {launch}; sync; result"""
    report = cuda.unchanged(script, mode).report
    assert counts(report) == {"k": 3}
    assert (report["failed_launches"], report["captured_launches"]) == (2, 4)
