"""Faults that other GPU tools have had. Each test cites the report of one."""

import pytest

from fakecuda import FAKE, MS, TIMING_MODES, US, assert_within_bounds, counts, losses

GRAPH = """device 0; stream a blocking=1; kernel before stream=a time=1ms; capture stream=a
    kernel inside stream=a count=4 time=100us; memset 8 stream=a; end-capture g stream=a"""


@pytest.mark.parametrize("offset_ns", [-3_595_600_000, 3_595_600_000])
@pytest.mark.parametrize("mode", TIMING_MODES)
def test_latencies_do_not_all_read_zero(cuda, mode, offset_ns):
    """https://github.com/eunomia-bpf/bpftime/issues/484"""
    script = "device 0; repeat 9; kernel k hold=40ms; sync; end"
    latency = cuda(script, mode, FAKE_CUDA_OFFSET_NS=offset_ns).report["latency"]
    assert latency["count"] == 9 and 20 * MS < latency["median_ns"] < 80 * MS


def test_other_libraries_names_are_left_alone(cuda):
    """https://github.com/Project-HAMi/HAMi-core/pull/215"""
    trial = cuda.unchanged([FAKE / "lookups", "foreign"])
    assert trial.out.startswith("by handle: first\nin its own scope: first\n")


@pytest.mark.parametrize("route", ["resolver", "old-resolver"])
def test_the_resolver_may_be_asked_for_itself(cuda, route):
    """https://github.com/tkestack/gpu-manager/issues/169. Both routes go on with its answer."""
    assert counts(cuda("device 0; kernel k; sync", route=route).report) == {"k": 1}


@pytest.mark.parametrize("route", ["linked", "dlsym", "resolver", "resolver,per-thread"])
def test_a_graph_launch_is_timed_as_one(cuda, route):
    """https://github.com/Project-HAMi/HAMi/issues/1445"""
    trial = cuda.unchanged(f"{GRAPH}; graph g stream=a count=3; graph g; sync; result", route=route)
    (graph,) = trial.report["graphs"]
    assert (graph["count"], graph["timed"], counts(trial.report)) == (4, 4, {"before": 1})
    assert trial.report["captured_launches"] == 5
    assert_within_bounds(trial.report, trial.truth)


def test_cupti_sees_the_kernels_inside_a_graph(cuda):
    report = cuda.unchanged(f"{GRAPH}; graph g stream=a count=3; sync; result", "cupti").report
    assert counts(report) == {"before": 1, "inside": 12}
    assert (report["graphs"][0]["count"], report["captured_launches"]) == (3, 5)
    assert [k["device_ns"] for k in report["kernels"] if k["name"] == "inside"] == [1200 * US]


@pytest.mark.parametrize("capture_mode", [0, 1, 2])
@pytest.mark.parametrize("stream", ["fresh", "used", "own"])
@pytest.mark.parametrize("mode", ["budget", "cupti"])
def test_launch_wrappers_do_not_break_a_capture(cuda, mode, stream, capture_mode):
    """https://github.com/grgalex/nvshare/issues/22"""
    script = f"""device 0; stream fresh; stream used blocking=1; stream other
        kernel k stream=used overlap=1; kernel k overlap=1
        capture stream={stream} mode={capture_mode}
        kernel inside stream={stream}; copy any stream={stream}; record e stream={stream}
        kernel k stream=other; sleep 30ms; kernel inside stream={stream} api=ex
        end-capture g stream={stream}; graph g; sync; result"""
    trial = cuda.unchanged(script, mode)
    assert trial.out.startswith("kernels 5 ") and trial.report["captured_launches"] == 3


def test_polling_does_not_break_another_threads_capture(cuda):
    """https://github.com/pytorch/pytorch/pull/104487"""
    script = """device 0; stream a blocking=1; stream b; stream c; kernel first
        thread; device 0; repeat 100; kernel busy stream=b time=3ms; sleep 2ms; end; end
        kernel in_flight stream=a time=150ms; kernel grouped stream=c overlap=1 time=100ms
        capture stream=a; repeat 30; kernel inside stream=a; sleep 10ms; end; end-capture g stream=a
        join; graph g; sync; result"""
    trial = cuda.unchanged(script, DEADLOCK_TIMEOUT=0.05)
    assert trial.out.startswith("kernels 133 ") and losses(trial.report) == {}
    assert_within_bounds(trial.report, trial.truth)


def test_the_preloaded_shim_leaves_cupti_to_other_profilers(cuda):
    """https://github.com/pytorch/pytorch/issues/117935"""
    cupti = FAKE / "libcupti.so.13"
    trial = cuda(f"device 0; kernel k; subscribe {cupti}; kernel k; sync", KUTRACE_CUPTI=cupti)
    assert (trial.out, counts(trial.report)) == ("", {"k": 2})


def test_the_timestamp_callback_is_registered_once(cuda):
    """https://github.com/pytorch/pytorch/issues/192021. The fake aborts on a second time."""
    assert cuda([FAKE / "lookups", "inject-twice"], "cupti").out == "1\n"
    trial = cuda("device 0; kernel k; sync; reset 0; device 0; device 1; kernel k; sync", "cupti")
    assert len(trial.report["runs"]) == 2
    assert_within_bounds(trial.report, trial.truth)


def test_cuptis_times_going_bad_are_counted(cuda):
    """https://github.com/parca-dev/parcagpu/issues/23"""
    script = f"{GRAPH}; repeat 200; graph g stream=a count=10; sync; end"
    report = cuda(script, "cupti", FAKE_CUPTI_BAD_AFTER=9001).report
    assert report["graphs"][0]["count"] == 2000
    assert report["violations"] + report["losses"]["cupti"] == 1000
    assert report["notes"]


def test_a_start_before_its_own_launch_is_shown_and_not_clamped(cuda):
    """https://github.com/pytorch/kineto/issues/1380"""
    script = "device 0; repeat 10; kernel k; sync; end"
    report = cuda(script, "cupti", FAKE_CUPTI_SKEW_NS=-2000 * MS).report
    assert report["violations"] == report["latency"]["negative"] == 10
    assert -2000 * MS < report["latency"]["min_ns"] < -1000 * MS
    assert all("violation" in entry["flags"] for entry in report["runs"])


def test_a_forked_child_does_not_flush_cupti(cuda):
    """https://github.com/HPCToolkit/hpctoolkit/issues/195. The fake aborts if it does."""
    script = "device 0; kernel k time=50ms; fork; sleep 30ms; say child; end; sync; result"
    trial = cuda.unchanged(script, "cupti")
    assert "misuse" not in trial.err and counts(trial.report) == {"k": 1}
