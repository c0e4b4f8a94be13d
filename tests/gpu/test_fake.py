"""The fake driver must itself catch the faults that the other tests rely on it to catch."""

import signal

import pytest

from fakecuda import FAKE, MS, US


def test_streams_run_in_order_and_apart_and_the_legacy_stream_joins_blocking_ones(cuda):
    script = """device 0; stream a blocking=1; stream b
        kernel first stream=a time=forever; kernel apart stream=b latency=7ms time=3us
        kernel second stream=b time=1ms; kernel legacy"""
    first, apart, second, legacy = cuda(script, "bare").truth
    assert (apart.start_ns - apart.enter_ns, apart.end_ns - apart.start_ns) == (7 * MS, 3 * US)
    assert second.start_ns == max(apart.end_ns, second.enter_ns + US)
    assert second.end_ns < first.end_ns <= legacy.start_ns


@pytest.mark.parametrize(
    "mode, during, survives",
    [
        (0, "sync stream=a", False),
        (2, "sync", False),
        (2, "record inside stream=a; query inside", False),
        (2, "kernel on_the_legacy_stream", False),
        (0, "thread; query early; end; join", False),
        (1, "thread; query early; end; join", True),
        (1, "query early", False),
        (2, "query early", True),
    ],
)
def test_forbidden_calls_break_a_capture(cuda, mode, during, survives):
    script = f"""device 0; stream a blocking=1; record early; sync
        capture stream=a mode={mode}; kernel k stream=a; {during}; end-capture g stream=a"""
    assert ("cuStreamEndCapture: 901" not in cuda(script, "bare").out) == survives


@pytest.mark.parametrize(
    "script",
    [
        "context 0; record e; destroy-context; query e",
        "device 0; record e; reset 0; device 0; record other; query e",
        "device 0; stream a; destroy-stream a; sync stream=a",
    ],
)
def test_a_stale_handle_aborts(cuda, script):
    assert "has been destroyed" in cuda(script, "bare", status=-signal.SIGABRT).err


def test_cupti_takes_one_subscriber(cuda):
    subscribe = f"subscribe {FAKE}/libcupti.so.13"
    assert cuda(f"{subscribe}; {subscribe}", "bare").out == "2: cuptiSubscribe: 39\n"
